//! Declarations, in the one form that every stage shares.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result, bail};

/// One of the libraries, in the order in which they claim the types that they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Library {
    Cudart,
    Cufft,
    Cublas,
    Driver,
}

impl Library {
    pub const ALL: [Self; 4] = [Self::Cudart, Self::Cufft, Self::Cublas, Self::Driver];

    pub fn module(self) -> &'static str {
        match self {
            Self::Cudart => "cudart",
            Self::Cufft => "cufft",
            Self::Cublas => "cublas",
            Self::Driver => "driver",
        }
    }

    pub fn status(self) -> &'static str {
        match self {
            Self::Cudart => "cudaError_t",
            Self::Cufft => "cufftResult",
            Self::Cublas => "cublasStatus_t",
            Self::Driver => "CUresult",
        }
    }
}

/// Declarations by name.
pub type Items = BTreeMap<String, Item>;

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Function(Function),
    Enum(BTreeMap<String, i32>),
    Record(Record),
    /// A struct that is only ever pointed to.
    Opaque,
    Alias(Type),
    Constant(Type, Value),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub symbol: String,
    pub signature: Signature,
    /// The majors under which it may be called. Empty for any.
    pub majors: BTreeSet<u32>,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub arguments: Vec<(String, Type)>,
    pub output: Option<Type>,
}

/// The names of arguments are no part of the ABI.
impl PartialEq for Signature {
    fn eq(&self, other: &Self) -> bool {
        self.output == other.output && self.types().eq(other.types())
    }
}

/// A struct or a union.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub is_union: bool,
    pub align: Option<usize>,
    pub fields: Vec<Field>,
    /// Whether a later version may add fields without changing the ABI.
    pub may_grow: bool,
    /// The record in which it is declared, if it has no name in C.
    pub parent: Option<String>,
    /// Members that share a field's storage, each with that field's name.
    pub overlays: Vec<(Field, String)>,
}

/// The field that stands for a union without a name.
pub const ANONYMOUS: &str = "anonymous";

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub is_public: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Integer(i64),
    /// A pointer with a special meaning.
    Address(usize),
    /// A constant of the enum that is its type.
    Variant(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Named(String),
    Pointer { is_const: bool, to: Box<Type> },
    Array(Box<Type>, usize),
    Callback(Box<Signature>),
}

impl Item {
    /// Calls `visit` on the name of every type that this mentions.
    pub fn visit_names(&mut self, visit: &mut dyn FnMut(&mut String)) {
        match self {
            Self::Function(function) => function.signature.visit_names(visit),
            Self::Record(record) => {
                let overlays = record.overlays.iter_mut().map(|(field, _)| field);
                for field in record.fields.iter_mut().chain(overlays) {
                    field.ty.visit_names(visit);
                }
            }
            Self::Alias(ty) | Self::Constant(ty, _) => ty.visit_names(visit),
            Self::Enum(_) | Self::Opaque => {}
        }
    }

    /// The names of the types that this mentions, primitives included.
    pub fn mentions(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        self.clone().visit_names(&mut |name| {
            names.insert(name.clone());
        });
        names
    }
}

impl Signature {
    pub fn from_syntax(signature: &syn::Signature) -> Result<Self> {
        if signature.variadic.is_some() {
            bail!("variadic functions are not supported");
        }
        let arguments = signature.inputs.iter().map(|argument| match argument {
            syn::FnArg::Typed(syn::PatType { pat, ty, .. }) => match &**pat {
                syn::Pat::Ident(name) => Ok((name.ident.to_string(), Type::from_syntax(ty)?)),
                _ => bail!("an argument has no name"),
            },
            syn::FnArg::Receiver(_) => bail!("methods are not supported"),
        });
        Self::new(arguments.collect::<Result<_>>()?, &signature.output)
    }

    fn new(arguments: Vec<(String, Type)>, output: &syn::ReturnType) -> Result<Self> {
        let output = match output {
            syn::ReturnType::Default => None,
            syn::ReturnType::Type(_, ty) => Some(Type::from_syntax(ty)?),
        };
        Ok(Self { arguments, output })
    }

    /// The arguments' types.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        self.arguments.iter().map(|(_, ty)| ty)
    }

    /// The same with every alias replaced by what it stands for.
    pub fn resolve(&self, items: &Items) -> Self {
        let arguments = self.types().map(|ty| ("_".to_owned(), ty.resolve(items)));
        Self {
            arguments: arguments.collect(),
            output: self.output.as_ref().map(|ty| ty.resolve(items)),
        }
    }

    fn visit_names(&mut self, visit: &mut dyn FnMut(&mut String)) {
        let arguments = self.arguments.iter_mut().map(|(_, ty)| ty);
        for ty in arguments.chain(&mut self.output) {
            ty.visit_names(visit);
        }
    }
}

impl Record {
    pub fn from_syntax<'a>(
        is_union: bool,
        attributes: &[syn::Attribute],
        fields: impl IntoIterator<Item = &'a syn::Field>,
    ) -> Result<Self> {
        let mut record = Self {
            is_union,
            ..Self::default()
        };
        for attribute in attributes {
            record.may_grow |= attribute.path().is_ident("non_exhaustive");
            if attribute.path().is_ident("repr") {
                attribute.parse_nested_meta(|meta| {
                    if meta.path.is_ident("align") {
                        let bytes;
                        syn::parenthesized!(bytes in meta.input);
                        record.align = Some(bytes.parse::<syn::LitInt>()?.base10_parse()?);
                    } else if !meta.path.is_ident("C") {
                        return Err(meta.error("unsupported representation"));
                    }
                    Ok(())
                })?;
            }
        }
        for field in fields {
            let name = field.ident.as_ref().context("a field has no name")?;
            record.fields.push(Field {
                name: name.to_string(),
                ty: Type::from_syntax(&field.ty)?,
                is_public: matches!(field.vis, syn::Visibility::Public(_)),
            });
        }
        Ok(record)
    }

    pub fn has_reserved_space(&self) -> bool {
        self.fields.iter().any(|field| !field.is_public)
    }
}

impl Type {
    pub fn named(name: &str) -> Self {
        Self::Named(name.to_owned())
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Named(name) => Some(name),
            _ => None,
        }
    }

    pub fn from_syntax(ty: &syn::Type) -> Result<Self> {
        Ok(match ty {
            syn::Type::Path(path) => {
                let last = path.path.segments.last().context("a path is empty")?;
                match &last.arguments {
                    syn::PathArguments::None => Self::Named(last.ident.to_string()),
                    syn::PathArguments::AngleBracketed(list) if last.ident == "Option" => {
                        Self::callback(list.args.first())?
                    }
                    _ => bail!("`{}` is not supported", last.ident),
                }
            }
            syn::Type::Ptr(pointer) => Self::Pointer {
                is_const: pointer.const_token.is_some(),
                to: Box::new(Self::from_syntax(&pointer.elem)?),
            },
            syn::Type::Array(array) => Self::Array(
                Box::new(Self::from_syntax(&array.elem)?),
                integer(&array.len)?.try_into()?,
            ),
            _ => bail!("this kind of type is not supported"),
        })
    }

    fn callback(argument: Option<&syn::GenericArgument>) -> Result<Self> {
        let Some(syn::GenericArgument::Type(syn::Type::BareFn(function))) = argument else {
            bail!("only functions can be optional");
        };
        let arguments = function.inputs.iter().map(|argument| {
            let name = argument.name.as_ref();
            let name = name.map_or("_".to_owned(), |(name, _)| name.to_string());
            Ok((name, Self::from_syntax(&argument.ty)?))
        });
        let signature = Signature::new(arguments.collect::<Result<_>>()?, &function.output)?;
        Ok(Self::Callback(Box::new(signature)))
    }

    /// The same with every alias replaced by what it stands for.
    pub fn resolve(&self, items: &Items) -> Self {
        match self {
            Self::Named(name) => match items.get(name) {
                Some(Item::Alias(target)) => target.resolve(items),
                _ => self.clone(),
            },
            Self::Pointer { is_const, to } => Self::Pointer {
                is_const: *is_const,
                to: Box::new(to.resolve(items)),
            },
            Self::Array(element, length) => Self::Array(Box::new(element.resolve(items)), *length),
            Self::Callback(signature) => Self::Callback(Box::new(signature.resolve(items))),
        }
    }

    fn visit_names(&mut self, visit: &mut dyn FnMut(&mut String)) {
        match self {
            Self::Named(name) => visit(name),
            Self::Pointer { to: inner, .. } | Self::Array(inner, _) => inner.visit_names(visit),
            Self::Callback(signature) => signature.visit_names(visit),
        }
    }
}

/// Whether this names a type of Rust's or of `core::ffi`.
pub fn is_primitive(name: &str) -> bool {
    let is_sized_number = name
        .strip_prefix(['i', 'u', 'f'])
        .is_some_and(|bits| ["8", "16", "32", "64", "size"].contains(&bits));
    is_sized_number || name.starts_with("c_")
}

/// The value of an integer literal, which may be negated.
pub fn integer(expression: &syn::Expr) -> Result<i64> {
    match expression {
        syn::Expr::Lit(syn::ExprLit {
            lit: syn::Lit::Int(literal),
            ..
        }) => Ok(literal.base10_parse()?),
        syn::Expr::Unary(syn::ExprUnary {
            op: syn::UnOp::Neg(_),
            expr,
            ..
        }) => Ok(-integer(expr)?),
        _ => bail!("expected an integer"),
    }
}

/// As Rust writes it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Pointer { is_const: true, to } => write!(f, "*const {to}"),
            Self::Pointer { to, .. } => write!(f, "*mut {to}"),
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            Self::Callback(signature) => write!(f, "Option<unsafe extern \"C\" fn{signature}>"),
        }
    }
}

/// As Rust writes it after a function's name.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = self.arguments.iter();
        let arguments = arguments.map(|(name, ty)| format!("{name}: {ty}"));
        write!(f, "({})", join(arguments))?;
        match &self.output {
            Some(output) => write!(f, " -> {output}"),
            None => Ok(()),
        }
    }
}

/// A comma-separated list.
pub fn join(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// The generated declarations of one library.
#[derive(Debug, Default)]
pub struct Bindings {
    /// What the library's own module defines.
    pub common: Items,
    /// The types that it takes from `cudart`.
    pub shared: BTreeSet<String>,
    /// Empty if nothing differs between majors.
    pub majors: BTreeMap<u32, MajorModule>,
}

/// All that is valid for one major.
#[derive(Debug, Default)]
pub struct MajorModule {
    pub own: Items,
    /// The names that it takes from the library's module.
    pub common: BTreeSet<String>,
}

impl Bindings {
    /// Every item that a program sees under one major, with the module that defines it.
    pub fn visible(&self, major: u32) -> impl Iterator<Item = (Option<u32>, &String, &Item)> {
        let module = self.majors.get(&major);
        let common = self
            .common
            .iter()
            .filter(move |(name, item)| match (module, item) {
                (Some(module), _) => module.common.contains(*name),
                (None, Item::Function(it)) => it.majors.is_empty() || it.majors.contains(&major),
                (None, _) => true,
            });
        let own = module.into_iter().flat_map(|module| &module.own);
        let common = common.map(|(name, item)| (None, name, item));
        common.chain(own.map(move |(name, item)| (Some(major), name, item)))
    }
}

/// The files of one `generated` folder, by name.
pub type Files = BTreeMap<String, String>;
