//! Reads generated files back, so that checks judge the Rust that is really there.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Ident, LitInt, LitStr, Token, braced, bracketed, parenthesized};

use super::model::Files;
use super::model::{Bindings, Field, Function, Item, Items, Library, MajorModule};
use super::model::{Signature, Type, Value, integer};
use super::parse::{renaming, type_definition};

pub fn bindings(library: Library, files: &Files) -> Result<Bindings> {
    let mut modules = BTreeMap::<Option<u32>, Module>::new();
    for (file, text) in files {
        let major = || file.strip_prefix('v')?.strip_suffix(".rs")?.parse().ok();
        let module = modules.entry(major()).or_default();
        let read = module.read(text);
        read.with_context(|| format!("cannot read {}/generated/{file}", library.module()))?;
    }
    let mut bindings = Bindings::default();
    for (major, module) in modules {
        let (own, common) = module.finish();
        match major {
            None => (bindings.common, bindings.shared) = (own, common),
            Some(major) => drop(bindings.majors.insert(major, MajorModule { own, common })),
        }
    }
    Ok(bindings)
}

#[derive(Default)]
struct Module {
    items: Items,
    reexports: BTreeSet<String>,
    synonyms: Vec<(String, String)>,
}

impl Module {
    fn read(&mut self, text: &str) -> Result<()> {
        for item in syn::parse_file(text)?.items {
            match item {
                syn::Item::Mod(_) => {}
                syn::Item::Use(item) if matches!(item.vis, syn::Visibility::Inherited) => {}
                syn::Item::Use(item) => match renaming(&item.tree) {
                    Some(synonym) => self.synonyms.push(synonym),
                    None => imported_names(&item.tree, &mut self.reexports),
                },
                syn::Item::Macro(item) => self.read_macro(item.mac)?,
                syn::Item::Const(item) => {
                    let constant = Item::Constant(Type::from_syntax(&item.ty)?, value(&item.expr)?);
                    self.items.insert(item.ident.to_string(), constant);
                }
                item => self.items.extend([type_definition(&item)?]),
            }
        }
        Ok(())
    }

    fn read_macro(&mut self, call: syn::Macro) -> Result<()> {
        let name = call.path.segments.last().context("a macro has no name")?;
        let items = &mut self.items;
        let mut each = |entry: fn(ParseStream) -> syn::Result<(String, Item)>,
                        input: ParseStream| {
            while !input.is_empty() {
                items.extend([entry(input)?]);
            }
            Ok(())
        };
        match name.ident.to_string().as_str() {
            "functions" => call.parse_body_with(|input: ParseStream| {
                input.parse::<syn::Path>()?;
                input.parse::<Token![;]>()?;
                each(function, input)
            }),
            "codes" | "enums" => call.parse_body_with(|it: ParseStream| each(enumeration, it)),
            "opaque" => call.parse_body_with(|input: ParseStream| each(opaque, input)),
            "overlay" => (|input: ParseStream| overlay(input, items)).parse2(call.tokens),
            "plain_data" => Ok(()),
            other => bail!("`{other}!` is not known"),
        }?;
        Ok(())
    }

    fn finish(mut self) -> (Items, BTreeSet<String>) {
        for (name, target) in self.synonyms {
            let item = match self.items.get(&target) {
                Some(function @ Item::Function(_)) => function.clone(),
                _ => Item::Alias(Type::Named(target)),
            };
            self.items.insert(name, item);
        }
        (self.items, self.reexports)
    }
}

fn imported_names(tree: &syn::UseTree, names: &mut BTreeSet<String>) {
    match tree {
        syn::UseTree::Path(path) => imported_names(&path.tree, names),
        syn::UseTree::Group(it) => it.items.iter().for_each(|it| imported_names(it, names)),
        syn::UseTree::Name(name) => names.extend([name.ident.to_string()]),
        syn::UseTree::Rename(_) | syn::UseTree::Glob(_) => {}
    }
}

fn value(expression: &syn::Expr) -> Result<Value> {
    Ok(match expression {
        syn::Expr::Call(call) => {
            let address = call.args.first().context("a pointer has no address")?;
            Value::Address(integer(address)?.try_into()?)
        }
        syn::Expr::Path(it) => {
            let last = it.path.segments.last().context("a path is empty")?;
            Value::Variant(last.ident.to_string())
        }
        _ => Value::Integer(integer(expression)?),
    })
}

/// `pub fn name(argument: type) -> type as "symbol" where major in [12, 13];`
fn function(input: ParseStream) -> syn::Result<(String, Item)> {
    input.parse::<Token![pub]>()?;
    input.parse::<Token![fn]>()?;
    let name = input.parse::<Ident>()?.to_string();
    let list;
    parenthesized!(list in input);
    let arguments = list.parse_terminated(argument, Token![,])?;
    let output = input.parse::<Option<Token![->]>>()?;
    let signature = Signature {
        arguments: arguments.into_iter().collect(),
        output: output.map(|_| ty(input)).transpose()?,
    };
    let symbol = match input.parse::<Option<Token![as]>>()? {
        Some(_) => input.parse::<LitStr>()?.value(),
        None => name.clone(),
    };
    let mut majors = BTreeSet::new();
    if input.parse::<Option<Token![where]>>()?.is_some() {
        input.parse::<Ident>()?;
        input.parse::<Token![in]>()?;
        let list;
        bracketed!(list in input);
        for major in list.parse_terminated(LitInt::parse, Token![,])? {
            majors.insert(major.base10_parse()?);
        }
    }
    input.parse::<Token![;]>()?;
    let function = Function {
        symbol,
        signature,
        majors,
    };
    Ok((name, Item::Function(function)))
}

/// `name { constant = 1, }`
fn enumeration(input: ParseStream) -> syn::Result<(String, Item)> {
    let name = input.parse::<Ident>()?.to_string();
    let body;
    braced!(body in input);
    let variant = |input: ParseStream| {
        let name = input.parse::<Ident>()?.to_string();
        input.parse::<Token![=]>()?;
        Ok((name, input.parse::<LitInt>()?.base10_parse()?))
    };
    let variants = body.parse_terminated(variant, Token![,])?;
    Ok((name, Item::Enum(variants.into_iter().collect())))
}

/// `name,`
fn opaque(input: ParseStream) -> syn::Result<(String, Item)> {
    let name = input.parse::<Ident>()?.to_string();
    input.parse::<Token![,]>()?;
    Ok((name, Item::Opaque))
}

/// `record.field as member: type`
fn overlay(input: ParseStream, items: &mut Items) -> syn::Result<()> {
    let Some(Item::Record(record)) = items.get_mut(&input.parse::<Ident>()?.to_string()) else {
        return Err(input.error("an overlay comes before its record"));
    };
    input.parse::<Token![.]>()?;
    let field = input.parse::<Ident>()?.to_string();
    input.parse::<Token![as]>()?;
    let (name, ty) = argument(input)?;
    let member = Field {
        name,
        ty,
        is_public: true,
    };
    record.overlays.push((member, field));
    Ok(())
}

/// `name: type`
fn argument(input: ParseStream) -> syn::Result<(String, Type)> {
    let name = input.parse::<Ident>()?.to_string();
    input.parse::<Token![:]>()?;
    Ok((name, ty(input)?))
}

fn ty(input: ParseStream) -> syn::Result<Type> {
    Type::from_syntax(&input.parse()?).map_err(|error| input.error(error))
}
