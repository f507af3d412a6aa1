//! First stage: what one version's headers declare.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::headers::Headers;
use super::model::{Function, Item, Items, Library, Record, Signature, Type, integer};
use super::{macros, tidy};
use crate::manifest::{DRIVER_SYMBOLS, DRIVER_TYPES};

/// A library's declarations, with every type that they need.
pub fn parse(headers: &Headers, library: Library) -> Result<Items> {
    let source = headers.source(library)?;
    let mut items = from_bindgen(&bindgen(headers, library, &source)?)?;
    tidy::tidy(&mut items)?;
    macros::add(&mut items, library, &headers.macros("clang", &source)?)?;
    if library == Library::Driver {
        items = items.into_iter().map(without_version_suffix).collect();
    }
    Ok(items)
}

fn bindgen(headers: &Headers, library: Library, source: &str) -> Result<String> {
    let builder = bindgen::builder()
        .header_contents("bindings.h", source)
        .clang_args(headers.compiler_arguments())
        .default_enum_style(bindgen::EnumVariation::NewType {
            is_bitfield: false,
            is_global: false,
        })
        .generate_comments(false)
        .layout_tests(false)
        .with_codegen_config(bindgen::CodegenConfig::FUNCTIONS | bindgen::CodegenConfig::TYPES)
        .formatter(bindgen::Formatter::None);
    let builder = match library {
        Library::Cudart => builder.allowlist_file(
            r".*/(cuda_runtime_api|cuComplex|(device|driver|library|surface|texture|vector)_types)\.h",
        ),
        Library::Cufft => builder.allowlist_file(r".*/cufft\.h"),
        Library::Cublas => builder.allowlist_item("cublas.*"),
        Library::Driver => builder
            .allowlist_function(DRIVER_SYMBOLS.join("|"))
            .allowlist_type(DRIVER_TYPES.join("|")),
    };
    Ok(builder.generate()?.to_string())
}

/// Reads bindgen's output. Anything unforeseen is an error, so that nothing is dropped unseen.
pub fn from_bindgen(rust: &str) -> Result<Items> {
    let mut items = Items::new();
    for item in syn::parse_file(rust)?.items {
        match item {
            syn::Item::ForeignMod(block) => {
                for item in block.items {
                    let syn::ForeignItem::Fn(syn::ForeignItemFn { sig, .. }) = item else {
                        bail!("variables are not supported");
                    };
                    let name = sig.ident.to_string();
                    let function = Function {
                        signature: Signature::from_syntax(&sig).context(name.clone())?,
                        symbol: name.clone(),
                        majors: Default::default(),
                    };
                    items.insert(name, Item::Function(function));
                }
            }
            // An enum's newtype says nothing that the block of its constants does not.
            syn::Item::Struct(item) if matches!(item.fields, syn::Fields::Unnamed(_)) => {}
            syn::Item::Impl(block) => {
                let name = Type::from_syntax(&block.self_ty)?.to_string();
                let variants = variants(&block).context(name.clone())?;
                items.insert(name, Item::Enum(variants));
            }
            syn::Item::Use(item) => {
                let (name, target) = renaming(&item.tree).context("an import renames nothing")?;
                items.insert(name, Item::Alias(Type::Named(target)));
            }
            item => {
                let (name, item) = type_definition(&item)?;
                items.insert(name, item);
            }
        }
    }
    Ok(items)
}

/// Reads a struct, a union or a type alias.
pub fn type_definition(item: &syn::Item) -> Result<(String, Item)> {
    let record = |record: Record| match record.fields.as_slice() {
        [field] if field.name == "_unused" => Item::Opaque,
        _ => Item::Record(record),
    };
    let (name, definition) = match item {
        syn::Item::Struct(it) => (
            &it.ident,
            Record::from_syntax(false, &it.attrs, &it.fields).map(record),
        ),
        syn::Item::Union(it) => (
            &it.ident,
            Record::from_syntax(true, &it.attrs, &it.fields.named).map(record),
        ),
        syn::Item::Type(it) => (&it.ident, Type::from_syntax(&it.ty).map(Item::Alias)),
        _ => bail!("this kind of item is not supported"),
    };
    Ok((name.to_string(), definition.context(name.to_string())?))
}

/// The new and the old name in `use path::old as new`.
pub fn renaming(tree: &syn::UseTree) -> Option<(String, String)> {
    match tree {
        syn::UseTree::Path(path) => renaming(&path.tree),
        syn::UseTree::Rename(it) => Some((it.rename.to_string(), it.ident.to_string())),
        _ => None,
    }
}

fn variants(block: &syn::ItemImpl) -> Result<BTreeMap<String, i32>> {
    let variants = block.items.iter().map(|item| {
        let syn::ImplItem::Const(constant) = item else {
            bail!("bit fields are not supported");
        };
        let syn::Expr::Call(call) = &constant.expr else {
            bail!("`{}` has no value", constant.ident);
        };
        let value = integer(call.args.first().context("a constant has no value")?)?;
        // Enums are unsigned on Linux and signed on Windows. The bits are what is passed.
        let value = i32::try_from(value).or(u32::try_from(value).map(u32::cast_signed))?;
        Ok((constant.ident.to_string(), value))
    });
    variants.collect()
}

/// A later form keeps its symbol's name where the plain one is taken.
fn without_version_suffix((name, item): (String, Item)) -> (String, Item) {
    match (name.rsplit_once("_v"), &item) {
        (Some((plain, _)), Item::Function(_)) if !DRIVER_SYMBOLS.contains(&plain) => {
            (plain.to_owned(), item)
        }
        _ => (name, item),
    }
}
