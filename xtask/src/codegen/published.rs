//! Keeps the promise that a published path never vanishes or changes type.

use std::collections::BTreeMap;

use super::model::{Bindings, Item, Items, Library, Record, join};
use crate::manifest::{FIRST_RELEASE_MAJOR, TOOLKITS};

/// What programs can depend on, by subject.
type Facts = BTreeMap<String, String>;

/// One line for each thing that `old` offers and `new` does not.
pub fn breaks(old: &BTreeMap<Library, Bindings>, new: &BTreeMap<Library, Bindings>) -> Vec<String> {
    let new = facts(new);
    let lines = facts(old)
        .into_iter()
        .filter_map(|(subject, was)| match new.get(&subject) {
            None => Some(format!("{subject} would vanish")),
            Some(is) if *is != was => {
                Some(format!("{subject} would change from `{was}` to `{is}`"))
            }
            Some(_) => None,
        });
    lines.collect()
}

fn facts(libraries: &BTreeMap<Library, Bindings>) -> Facts {
    let mut facts = Facts::new();
    for (library, bindings) in libraries {
        let library = library.module();
        let mut scope = libraries[&Library::Cudart].common.clone();
        scope.extend(bindings.common.clone());
        for (name, item) in &bindings.common {
            describe(format!("{library}::{name}"), item, &scope, &mut facts);
        }
        for name in &bindings.shared {
            facts.insert(format!("{library}::{name}"), format!("cudart::{name}"));
        }
        for (major, module) in &bindings.majors {
            let mut scope = scope.clone();
            scope.extend(module.own.clone());
            let path = |name| format!("{library}::v{major}::{name}");
            for (name, item) in &module.own {
                describe(path(name), item, &scope, &mut facts);
            }
            for name in &module.common {
                facts.insert(path(name), format!("{library}::{name}"));
            }
        }
    }
    facts
}

fn describe(path: String, item: &Item, scope: &Items, facts: &mut Facts) {
    let description = match item {
        Item::Function(function) => {
            // A function without a guard gains one when a later major changes it.
            for major in TOOLKITS.iter().map(|toolkit| toolkit.version.0) {
                let is_implied = function.majors.is_empty() && major <= FIRST_RELEASE_MAJOR;
                if is_implied || function.majors.contains(&major) {
                    facts.insert(format!("{path} under CUDA {major}"), String::new());
                }
            }
            format!(
                "fn {}{}",
                function.symbol,
                function.signature.resolve(scope)
            )
        }
        Item::Enum(variants) => {
            for (name, value) in variants {
                facts.insert(format!("{path}::{name}"), value.to_string());
            }
            "enum".to_owned()
        }
        Item::Record(record) => describe_record(&path, record, scope, facts),
        Item::Opaque => "opaque struct".to_owned(),
        Item::Alias(ty) => format!("type = {}", ty.resolve(scope)),
        Item::Constant(ty, value) => format!("const: {} = {value:?}", ty.resolve(scope)),
    };
    facts.insert(path, description);
}

fn describe_record(path: &str, record: &Record, scope: &Items, facts: &mut Facts) -> String {
    for field in record.fields.iter().filter(|field| field.is_public) {
        let ty = field.ty.resolve(scope);
        facts.insert(format!("{path}.{}", field.name), ty.to_string());
    }
    for (member, _) in &record.overlays {
        let ty = member.ty.resolve(scope);
        facts.insert(format!("{path}.{}()", member.name), ty.to_string());
    }
    if record.is_union {
        return "union".to_owned();
    }
    if !record.may_grow {
        // Programs write such a struct as a literal, which a new field would break.
        let fields = join(record.fields.iter().map(|field| &field.name));
        facts.insert(format!("the literal of {path}"), fields);
    }
    "struct".to_owned()
}
