//! Rewrites bindgen's declarations into ones that later versions will not break.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::layout;
use super::model::{ANONYMOUS, Item, Items, Record, Type};
use crate::manifest::{KEPT, LEFT_OUT};

pub fn tidy(items: &mut Items) -> Result<()> {
    name_enums_by_their_typedefs(items);
    leave_out_sentinels(items);
    hide_reserved_fields(items);
    name_nested_records(items);
    flatten_anonymous_unions(items)?;
    mark_what_may_grow(items);
    for (name, item) in items {
        let fields = match item {
            Item::Record(record) => record.fields.as_slice(),
            _ => &[],
        };
        let mut names = fields.iter().map(|field| &field.name).chain([name]);
        ensure!(
            !names.any(|name| name.contains("bindgen")),
            "`{name}` has a part without a stable name"
        );
    }
    Ok(())
}

fn rename(items: &mut Items, old: &str, new: &str) {
    if let Some(item) = items.remove(old) {
        items.insert(new.to_owned(), item);
    }
    for item in items.values_mut() {
        item.visit_names(&mut |name| {
            if name == old {
                new.clone_into(name);
            }
        });
    }
}

fn record<'a>(items: &'a Items, ty: &Type) -> Option<&'a Record> {
    match items.get(ty.name()?) {
        Some(Item::Record(record)) => Some(record),
        _ => None,
    }
}

fn records(items: &mut Items) -> impl Iterator<Item = (&String, &mut Record)> {
    items.iter_mut().filter_map(|(name, item)| match item {
        Item::Record(record) => Some((name, record)),
        _ => None,
    })
}

/// Programs write `cufftResult`, not `cufftResult_t`, so that is the name to show in messages.
fn name_enums_by_their_typedefs(items: &mut Items) {
    let typedefs: Vec<_> = items
        .iter()
        .filter_map(|(name, item)| match item {
            Item::Alias(Type::Named(tag)) if matches!(items.get(tag), Some(Item::Enum(_))) => {
                Some((tag.clone(), name.clone()))
            }
            _ => None,
        })
        .collect();
    for (tag, name) in typedefs {
        if matches!(items.get(&tag), Some(Item::Enum(_))) {
            rename(items, &tag, &name);
            if !tag.ends_with("_enum") {
                items.insert(tag, Item::Alias(Type::Named(name)));
            }
        }
    }
}

fn leave_out_sentinels(items: &mut Items) {
    for item in items.values_mut() {
        let Item::Enum(variants) = item else { continue };
        let last = variants.values().copied().max();
        variants.retain(|name, value| {
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
            let is_limit = name.ends_with("Max") || name.ends_with("_MAX");
            let is_placeholder = stem.ends_with("Reserved") || stem.ends_with("_RESERVED");
            let is_sentinel = is_limit && Some(*value) == last || is_placeholder;
            KEPT.contains(&name.as_str()) || !(is_sentinel || LEFT_OUT.contains(&name.as_str()))
        });
    }
}

fn hide_reserved_fields(items: &mut Items) {
    const RESERVED: [&str; 7] = [
        "__cudaReserved",
        "_internal_padding",
        "_oversize",
        "pad",
        "padding",
        "reserved",
        "unused",
    ];
    let before = items.clone();
    let mut wrappers = Vec::new();
    for field in records(items).flat_map(|(_, record)| &mut record.fields) {
        let stem = field.name.trim_end_matches(|c: char| c.is_ascii_digit());
        field.is_public = !RESERVED.contains(&stem);
        // A nested struct that only wraps the reserved space would be a public type of no use.
        if !field.is_public
            && field.ty.to_string().contains("__bindgen_ty_")
            && let Some([inner]) = record(&before, &field.ty).map(|it| it.fields.as_slice())
        {
            wrappers.push(std::mem::replace(&mut field.ty, inner.ty.clone()));
        }
    }
    for wrapper in wrappers {
        items.remove(&wrapper.to_string());
    }
}

/// bindgen numbers nested types, and the numbers shift when a version adds one. A field's name
/// does not.
fn name_nested_records(items: &mut Items) {
    for field in records(items).flat_map(|(_, record)| &mut record.fields) {
        if field.name == "__bindgen_anon_1" {
            field.name = ANONYMOUS.to_owned();
        }
    }
    let is_numbered = |name: &str| name.contains("__bindgen_ty_");
    loop {
        let next = records(items)
            .filter(|(parent, _)| !is_numbered(parent))
            .find_map(|(parent, record)| {
                let mut fields = record.fields.iter();
                let field = fields.find(|field| field.ty.name().is_some_and(is_numbered))?;
                Some((parent.clone(), field.clone()))
            });
        let Some((parent, field)) = next else { return };
        let name = format!("{parent}_{}", field.name);
        rename(items, &field.ty.to_string(), &name);
        if let Some(Item::Record(record)) = items.get_mut(&name) {
            record.parent = Some(parent);
        }
    }
}

/// A version can wrap a field in an anonymous union without breaking C programs. For Rust the
/// field stays a field, and the union's other members overlay it.
fn flatten_anonymous_unions(items: &mut Items) -> Result<()> {
    let before = items.clone();
    let mut flattened = Vec::new();
    for (name, parent) in records(items) {
        for field in parent.fields.iter_mut().filter(|it| it.name == ANONYMOUS) {
            let Some(union) = record(&before, &field.ty).filter(|it| it.is_union) else {
                continue;
            };
            if let [first, others @ ..] = union.fields.as_slice()
                && !union.has_reserved_space()
                && layout::of(&first.ty, &before)? == layout::of(&field.ty, &before)?
            {
                flattened.push((field.ty.to_string(), name.clone()));
                let overlays = others.iter().map(|it| (it.clone(), first.name.clone()));
                parent.overlays.extend(overlays);
                *field = first.clone();
            }
        }
    }
    for (union, parent) in flattened {
        items.remove(&union);
        for (_, record) in records(items) {
            if record.parent.as_ref() == Some(&union) {
                record.parent = Some(parent.clone());
            }
        }
    }
    Ok(())
}

/// A struct can grow into its own reserved space, or into that of a union that holds it.
fn mark_what_may_grow(items: &mut Items) {
    let padded_unions = records(items).filter(|(_, it)| it.is_union && it.has_reserved_space());
    let members: BTreeSet<_> = padded_unions
        .flat_map(|(_, union)| union.fields.iter().map(|field| field.ty.to_string()))
        .collect();
    for (name, record) in records(items) {
        record.may_grow =
            !record.is_union && (record.has_reserved_space() || members.contains(name));
    }
}
