//! Small imaginary libraries, written as bindgen would print them.

use std::collections::BTreeSet;

use super::model::{Items, Record, Type, Value};
use super::*;
use crate::manifest::Version;

fn items(rust: &str) -> Items {
    let mut items = parse::from_bindgen(rust).unwrap();
    tidy::tidy(&mut items).unwrap();
    items
}

fn compare(versions: &[(u32, &str)]) -> Result<Bindings> {
    let versions = versions.iter().zip(0..);
    let versions = versions.map(|(&(major, rust), minor)| (Version(major, minor), items(rust)));
    compare::by_major(&versions.collect::<Vec<_>>())
}

fn breaks(old: &[(u32, &str)], new: &[(u32, &str)]) -> Vec<String> {
    let [old, new] = [old, new].map(|it| [(Library::Cudart, compare(it).unwrap())].into());
    published::breaks(&old, &new)
}

fn guard(item: &Item) -> Vec<u32> {
    let Item::Function(function) = item else {
        panic!("{item:?} is no function");
    };
    function.majors.iter().copied().collect()
}

fn record(item: &Item) -> &Record {
    let Item::Record(record) = item else {
        panic!("{item:?} is no record");
    };
    record
}

const NONE: &str = "";
const ONE: &str = "extern { fn f(a: c_int); }";
const TWO: &str = "extern { fn f(a: c_int, b: c_int); }";
const SMALL: &str = "struct s { pub a: c_int } extern { fn g(p: *mut s); }";
const LARGE: &str = "struct s { pub a: c_int, pub b: c_int } extern { fn g(p: *mut s); }";

#[test]
fn an_unchanged_function_is_common_whatever_its_arguments_are_called() {
    let bindings = compare(&[(12, ONE), (13, "extern { fn f(renamed: c_int); }")]).unwrap();
    assert_eq!(guard(&bindings.common["f"]), [0; 0]);
    assert!(bindings.majors.is_empty());
}

#[test]
fn a_new_function_is_common_but_refused_under_older_majors() {
    let bindings = compare(&[(11, NONE), (12, ONE), (13, ONE)]).unwrap();
    assert_eq!(guard(&bindings.common["f"]), [12, 13]);
}

#[test]
fn a_changed_function_or_one_whose_struct_changes_is_per_major() {
    for (old, new, name) in [(ONE, TWO, "f"), (SMALL, LARGE, "g")] {
        let bindings = compare(&[(12, old), (13, new)]).unwrap();
        assert!(bindings.common.is_empty());
        assert_eq!(guard(&bindings.majors[&12].own[name]), [12]);
        assert_eq!(guard(&bindings.majors[&13].own[name]), [13]);
    }
}

#[test]
fn a_later_major_that_changes_or_drops_a_common_function_leaves_its_path() {
    for (old, new, name) in [(ONE, TWO, "f"), (SMALL, LARGE, "g"), (ONE, NONE, "f")] {
        let versions = [(11, old), (12, old), (13, old), (14, new)];
        let bindings = compare(&versions).unwrap();
        assert_eq!(guard(&bindings.common[name]), [11, 12, 13]);
        assert_eq!(bindings.visible(14).any(|it| it.1 == name), new != NONE);
        assert_eq!(breaks(&versions[..3], &versions), [""; 0]);
    }
}

#[test]
fn a_change_within_a_major_is_an_error_that_names_the_item() {
    for (old, new, name) in [(ONE, TWO, ": f"), (SMALL, LARGE, ": s")] {
        let error = compare(&[(13, old), (13, new)]).unwrap_err().to_string();
        assert!(error.ends_with(name), "{error}");
    }
}

#[test]
fn a_field_carved_out_of_reserved_space_breaks_nothing() {
    let old = "struct s { pub a: c_int, pub reserved: [c_int; 4] }";
    let new = "struct s { pub a: c_int, pub b: c_int, pub reserved: [c_int; 3] }";
    let bindings = compare(&[(13, old), (13, new)]).unwrap();
    let fields = record(&bindings.common["s"]).fields.iter();
    let fields: Vec<_> = fields.map(|it| (&*it.name, it.is_public)).collect();
    assert_eq!(fields, [("a", true), ("b", true), ("reserved", false)]);
    assert_eq!(breaks(&[(13, old)], &[(13, old), (13, new)]), [""; 0]);
}

#[test]
fn a_field_wrapped_in_an_anonymous_union_stays_a_field() {
    let new = "struct s { pub __bindgen_anon_1: s__bindgen_ty_1 }
               union s__bindgen_ty_1 { pub a: c_int, pub half: c_short }
               extern { fn g(p: *mut s); }";
    let bindings = compare(&[(13, SMALL), (13, new)]).unwrap();
    assert_eq!(record(&bindings.common["s"]).overlays[0].0.name, "half");
    assert_eq!(breaks(&[(13, SMALL)], &[(13, SMALL), (13, new)]), [""; 0]);
}

#[test]
fn a_struct_may_grow_only_as_far_as_the_union_that_holds_it() {
    let holder = "union u { pub reserved: [c_int; 2], pub member: s }";
    let [one, two, three] = ["", "pub b: c_int", "pub b: [c_int; 2]"]
        .map(|more| format!("{holder} struct s {{ pub a: c_int, {more} }}"));
    assert_eq!(breaks(&[(13, &one)], &[(13, &one), (13, &two)]), [""; 0]);
    assert!(compare(&[(13, &one), (13, &three)]).is_err());
}

#[test]
fn a_layout_that_differs_only_on_windows_is_a_change() {
    let old = "struct s { pub p: usize, pub reserved: [c_long; 2] }";
    let new = "struct s { pub p: usize, pub q: usize, pub reserved: [c_long; 1] }";
    assert!(compare(&[(13, old), (13, new)]).is_err());
}

#[test]
fn enums_are_united_without_their_sentinels() {
    let old = "impl e { const eOld: e = e(0); const eMax: e = e(1); }";
    let new = "impl e { const eNew: e = e(1); const eMax: e = e(2); }";
    let bindings = compare(&[(12, old), (13, new)]).unwrap();
    let united = [("eOld".to_owned(), 0), ("eNew".to_owned(), 1)];
    assert_eq!(bindings.common["e"], Item::Enum(united.into()));
    assert!(compare(&[(12, old), (13, "impl e { const eOld: e = e(5); }")]).is_err());
}

#[test]
fn removals_and_changes_of_published_items_are_named() {
    assert_eq!(
        breaks(&[(13, ONE)], &[(13, NONE)])[0],
        "cudart::f would vanish"
    );
    assert_eq!(
        breaks(&[(13, ONE)], &[(13, TWO)]),
        ["cudart::f would change from `fn f(_: c_int)` to `fn f(_: c_int, _: c_int)`"]
    );
    assert_eq!(
        breaks(&[(13, SMALL)], &[(13, LARGE)]),
        ["the literal of cudart::s would change from `a` to `a, b`"]
    );
}

#[test]
fn macros_keep_the_type_and_value_that_c_gives_them() {
    let translate = |body: &str| {
        let mut items = items("type handle = *mut c_void;");
        let macros = [("cudaSample".to_owned(), body.to_owned())].into();
        macros::add(&mut items, Library::Cudart, &macros).ok()?;
        items.remove("cudaSample")
    };
    let constant = |ty, value| Some(Item::Constant(Type::named(ty), value));
    let all_ones = Value::Integer(u32::MAX.into());
    assert_eq!(translate("(~0u)"), constant("c_uint", all_ones));
    assert_eq!(
        translate("((int)-2)"),
        constant("c_int", Value::Integer(-2))
    );
    assert_eq!(
        translate("((handle)0x1)"),
        constant("handle", Value::Address(1))
    );
    assert_eq!(translate("1 << 4"), None);
}

#[test]
fn every_committed_major_offers_the_types_that_its_items_mention() {
    let bindings = read::bindings(Library::Cudart, &committed(Library::Cudart).unwrap()).unwrap();
    assert!(bindings.majors.len() >= 3);
    for &major in bindings.majors.keys() {
        let visible: BTreeSet<_> = bindings.visible(major).map(|it| it.1).collect();
        for (_, name, item) in bindings.visible(major) {
            let mut needs = item.mentions().into_iter();
            let missing = needs.find(|it| !model::is_primitive(it) && !visible.contains(it));
            // A common record also shows the fields that later majors added.
            let is_record = matches!(item, Item::Record(_));
            assert!(
                is_record || missing.is_none(),
                "v{major}::{name} needs {missing:?}"
            );
        }
    }
}
