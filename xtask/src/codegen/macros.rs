//! Turns the headers' macros into constants and aliases.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::model::{Item, Items, Library, Type, Value};
use crate::manifest::{DRIVER_MACROS, LEFT_OUT, MACRO_TYPES};

/// Adds the macros that belong to `library`. One that is not understood is an error.
pub fn add(items: &mut Items, library: Library, macros: &BTreeMap<String, String>) -> Result<()> {
    let prefixes: &[&str] = match library {
        Library::Cudart => &["cuda", "CUDA_IPC_HANDLE_SIZE"],
        Library::Cufft => &["CUFFT_"],
        Library::Cublas => &["cublas"],
        Library::Driver => DRIVER_MACROS,
    };
    for (name, body) in macros {
        let is_ours = prefixes.iter().any(|prefix| name.starts_with(prefix));
        // cuBLAS 12.0 renames a few functions that do not exist, such as `cublasCrotg_64`.
        let is_dangling = body.replace("_v2", "") == *name && !items.contains_key(body);
        if is_ours && !is_dangling && !LEFT_OUT.contains(&name.as_str()) {
            let item = translate(name, body, items)
                .with_context(|| format!("cannot translate `#define {name} {body}`"))?;
            items.insert(name.clone(), item);
        }
    }
    Ok(())
}

fn translate(name: &str, body: &str, items: &Items) -> Option<Item> {
    let words: Vec<_> = body
        .split(['(', ')', ' '])
        // This wrapper is the identity unless a C program opts into per-thread default streams.
        .filter(|word| !word.is_empty() && *word != "__CUDART_API_PTSZ")
        .collect();
    match words[..] {
        [word] => match number(word) {
            Some(value) => Some(integer(name, value)),
            None => synonym(word, items),
        },
        ["int", word] => Some(Item::Constant(
            Type::named("c_int"),
            Value::Integer(number(word)?),
        )),
        [handle, word] if items.contains_key(handle) => Some(Item::Constant(
            Type::named(handle),
            Value::Address(number(word)?.try_into().ok()?),
        )),
        _ => None,
    }
}

fn integer(name: &str, value: i64) -> Item {
    let listed = MACRO_TYPES.iter().find(|(it, _)| name.starts_with(it));
    let default = if value < 0 { "c_int" } else { "c_uint" };
    let ty = listed.map_or(default, |(_, ty)| ty);
    Item::Constant(Type::named(ty), Value::Integer(value))
}

fn synonym(target: &str, items: &Items) -> Option<Item> {
    match items.get(target) {
        Some(item @ (Item::Function(_) | Item::Constant(..))) => Some(item.clone()),
        Some(_) => Some(Item::Alias(Type::named(target))),
        None => items.iter().find_map(|(name, item)| match item {
            Item::Enum(variants) if variants.contains_key(target) => Some(Item::Constant(
                Type::named(name),
                Value::Variant(target.to_owned()),
            )),
            _ => None,
        }),
    }
}

fn number(word: &str) -> Option<i64> {
    if let Some(operand) = word.strip_prefix('~') {
        let operand = number(operand.strip_suffix(['u', 'U'])?)?;
        return Some((!u32::try_from(operand).ok()?).into());
    }
    let digits = word.trim_end_matches(['u', 'U']);
    match digits.strip_prefix("0x") {
        Some(hexadecimal) => i64::from_str_radix(hexadecimal, 16).ok(),
        None => digits.parse().ok(),
    }
}
