//! Second stage: what the versions have in common, and what belongs to one major.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use super::layout;
use super::model::{Bindings, Item, Items, MajorModule, Record};
use crate::manifest::{FIRST_RELEASE_MAJOR, Version};

/// For each common item, the majors under which its common declaration is right.
type Validity = BTreeMap<String, BTreeSet<u32>>;

/// Compares the versions of a toolkit library, given oldest first.
pub fn by_major(versions: &[(Version, Items)]) -> Result<Bindings> {
    let mut majors = BTreeMap::new();
    for minors in versions.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
        majors.insert(minors[0].0.0, one_abi(minors)?);
    }
    let validity = validity(&majors)?;

    let mut bindings = Bindings::default();
    for (&major, items) in &majors {
        let mut module = MajorModule::default();
        for (name, item) in items {
            match validity.get(name).filter(|valid| valid.contains(&major)) {
                Some(valid) => {
                    let everywhere = valid.len() == majors.len();
                    let guard = valid.iter().copied().filter(|_| !everywhere);
                    supersede(&mut bindings.common, name, guarded(item, guard));
                    module.common.insert(name.clone());
                }
                None => supersede(&mut module.own, name, guarded(item, [major])),
            }
        }
        bindings.majors.insert(major, module);
    }
    if bindings.majors.values().all(|module| module.own.is_empty()) {
        bindings.majors.clear();
    }
    Ok(bindings)
}

/// Unites versions, oldest first, that must not differ in anything that they share.
pub fn one_abi(versions: &[(Version, Items)]) -> Result<Items> {
    let mut united = Items::new();
    for (version, items) in versions {
        let changed = items
            .keys()
            .map(|name| match extends(name, &united, items) {
                Ok(true) => Ok(None),
                Ok(false) => Ok(Some(name.as_str())),
                Err(error) => Err(error),
            });
        let changed: Vec<_> = changed
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        if !changed.is_empty() {
            let changed = changed.join(", ");
            bail!("CUDA {version} changes what earlier versions of its ABI declare: {changed}");
        }
        for (name, item) in items {
            supersede(&mut united, name, item.clone());
        }
    }
    Ok(united)
}

/// Replaces an item by its newer form. An enum keeps the constants that the newer form dropped.
fn supersede(items: &mut Items, name: &str, newer: Item) {
    match (items.get_mut(name), newer) {
        (Some(Item::Enum(variants)), Item::Enum(newer)) => variants.extend(newer),
        (_, newer) => drop(items.insert(name.to_owned(), newer)),
    }
}

fn guarded(item: &Item, majors: impl IntoIterator<Item = u32>) -> Item {
    let mut item = item.clone();
    if let Item::Function(function) = &mut item {
        function.majors = majors.into_iter().collect();
    }
    item
}

/// Decides what is common, in a way that adding a major cannot undo.
///
/// An item is judged once, when it is first published: it is common if the newest major has it
/// and all that have it agree. A major that changes it later only drops out of its validity.
fn validity(majors: &BTreeMap<u32, Items>) -> Result<Validity> {
    let mut judged_at = BTreeMap::new();
    let mut validity = Validity::new();
    for (&major, items) in majors {
        for name in items.keys() {
            judged_at
                .entry(name)
                .or_insert(major.max(FIRST_RELEASE_MAJOR));
            validity.entry(name.clone()).or_default().insert(major);
        }
    }
    validity.retain(|name, valid| valid.contains(&judged_at[name]));

    loop {
        let mut misfits = Vec::new();
        for (name, valid) in &validity {
            if let Some(major) = first_misfit(name, valid, majors, &validity)? {
                misfits.push((name.clone(), major));
            }
        }
        if misfits.is_empty() {
            return Ok(validity);
        }
        for (name, major) in misfits {
            if major <= judged_at[&name] {
                validity.remove(&name);
            } else if let Some(valid) = validity.get_mut(&name) {
                valid.remove(&major);
            }
        }
    }
}

/// The first major in which an item changes, or depends on a type that is not common there.
fn first_misfit(
    name: &str,
    valid: &BTreeSet<u32>,
    majors: &BTreeMap<u32, Items>,
    validity: &Validity,
) -> Result<Option<u32>> {
    let mut previous = &Items::new();
    for major in valid {
        let items = &majors[major];
        let mut needs = items[name].mentions();
        if let Item::Record(record) = &items[name] {
            needs.extend(record.parent.clone());
        }
        let is_common = |need| validity.get(need).is_some_and(|it| it.contains(major));
        let mut needs = needs.iter().filter(|need| items.contains_key(*need));
        if !needs.all(is_common) || !extends(name, previous, items)? {
            return Ok(Some(*major));
        }
        previous = items;
    }
    Ok(None)
}

/// Whether the newer declaration of `name` is also right for the older library.
fn extends(name: &str, older: &Items, newer: &Items) -> Result<bool> {
    let (Some(old), Some(new)) = (older.get(name), newer.get(name)) else {
        return Ok(true);
    };
    Ok(match (old, new) {
        (Item::Function(old), Item::Function(new)) => {
            old.symbol == new.symbol && old.signature.resolve(older) == new.signature.resolve(newer)
        }
        (Item::Enum(old), Item::Enum(new)) => {
            for (name, value) in old {
                ensure!(
                    new.get(name).is_none_or(|new| new == value),
                    "`{name}` changes its value; if it is a sentinel, add it to `LEFT_OUT`"
                );
            }
            true
        }
        (Item::Record(old), Item::Record(new)) => {
            let takes_it =
                |it: &Item| matches!(it, Item::Function(_)) && it.mentions().contains(name);
            let is_only_held = || new.may_grow && !newer.values().any(takes_it);
            record_extends((old, older), (new, newer), is_only_held)?
        }
        (Item::Alias(old), Item::Alias(new)) => old.resolve(older) == new.resolve(newer),
        _ => old == new,
    })
}

fn record_extends(
    (old, older): (&Record, &Items),
    (new, newer): (&Record, &Items),
    is_only_held: impl Fn() -> bool,
) -> Result<bool> {
    let (old_layout, old_offsets) = layout::of_record(old, older)?;
    let (new_layout, new_offsets) = layout::of_record(new, newer)?;
    let new_fields: Vec<_> = new.fields.iter().zip(new_offsets).collect();
    let mut old_fields = old.fields.iter().zip(old_offsets);
    let fields_stay = old_fields.all(|(old, old_offset)| {
        !old.is_public
            || new_fields.iter().any(|(new, offset)| {
                (&new.name, *offset) == (&old.name, old_offset)
                    && new.ty.resolve(newer) == old.ty.resolve(older)
            })
    });
    // A struct that is only ever held by another may grow: the holder's size is what counts.
    let fits = old_layout == new_layout || is_only_held() && !old.has_reserved_space();
    Ok(old.is_union == new.is_union && fields_stay && fits)
}
