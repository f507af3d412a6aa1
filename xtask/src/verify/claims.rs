//! Restates the Rust declarations as conditions in C.

use super::gcc::{Claim, NUMBER, TranslationUnit};
use crate::codegen::model::{ANONYMOUS, Bindings, Field, Function, Item, Items, Library, Record};
use crate::codegen::model::{Signature, Type, Value, is_primitive, join};

/// The claims of every item that is visible under `major`.
pub fn all(
    library: Library,
    bindings: &Bindings,
    major: u32,
    scope: &Items,
    unit: &TranslationUnit,
) -> Vec<Claim> {
    let mut writer = Writer {
        scope,
        unit,
        claims: Vec::new(),
    };
    for (module, name, item) in bindings.visible(major) {
        let module = module.map_or(String::new(), |major| format!("v{major}::"));
        let path = format!("{}::{module}{name}", library.module());
        match item {
            Item::Function(it) if library == Library::Driver => writer.driver_function(&path, it),
            Item::Function(it) => writer.function(&format!("{path} in CUDA {major}"), name, it),
            Item::Enum(variants) => {
                let ty = writer.named(name);
                writer.layout(&path, ty.as_deref(), false);
                for variant in variants.keys() {
                    writer.value(&format!("{path}::{variant}"), variant, "(int)", ".0");
                }
            }
            Item::Record(record) => writer.record(&path, name, record),
            Item::Opaque => {
                let condition = writer.named(name).map(|ty| format!("sizeof({ty} *)"));
                writer.claim(format!("the name of {path}"), condition, None);
            }
            Item::Alias(target) => writer.same_type(&path, writer.named(name), target),
            Item::Constant(_, Value::Integer(_)) => writer.value(&path, name, "(long long)", ""),
            Item::Constant(_, Value::Variant(_)) => writer.value(&path, name, "(int)", ".0"),
            Item::Constant(_, Value::Address(_)) => {
                writer.value(&path, name, "(long long)", ".addr()")
            }
        }
    }
    writer.claims
}

struct Writer<'a> {
    scope: &'a Items,
    unit: &'a TranslationUnit<'a>,
    claims: Vec<Claim>,
}

impl Writer<'_> {
    fn claim(&mut self, subject: String, condition: Option<String>, rust: Option<String>) {
        self.claims.push(Claim {
            subject,
            condition,
            rust,
            is_of_newest_only: false,
        });
    }

    fn function(&mut self, path: &str, name: &str, function: &Function) {
        let is_there = self.unit.has(name);
        let symbol = &function.symbol;
        let condition = format!("!__builtin_strcmp(EXPANSION({name}), \"{symbol}\")");
        let subject = format!("the symbol of {path}");
        self.claim(subject, is_there.then_some(condition), None);
        self.signature(path, is_there.then_some(name), &function.signature);
    }

    /// The header's macros would lead the plain name to the newest symbol, which may not be ours.
    fn driver_function(&mut self, path: &str, function: &Function) {
        let symbol = Some(function.symbol.as_str()).filter(|it| self.unit.has(it));
        self.signature(path, symbol, &function.signature);
    }

    fn signature(&mut self, path: &str, name: Option<&str>, signature: &Signature) {
        // A function that is there must not escape through a type that is not.
        let condition = name.map(|name| match self.pointer_to(signature) {
            Some(ty) => format!("__builtin_types_compatible_p(typeof(&{name}), {ty})"),
            None => "0".to_owned(),
        });
        self.claim(format!("the signature of {path}"), condition, None);
    }

    fn value(&mut self, path: &str, name: &str, cast: &str, accessor: &str) {
        let condition = format!("{cast}({name}) == {NUMBER}");
        let condition = self.unit.has(name).then_some(condition);
        let rust = format!("{path}{accessor}");
        self.claim(format!("the value of {path}"), condition, Some(rust));
    }

    fn same_type(&mut self, path: &str, c: Option<String>, rust: &Type) {
        let types = c.zip(self.ty(rust));
        let condition = types.map(|(c, rust)| format!("__builtin_types_compatible_p({c}, {rust})"));
        self.claim(format!("the type of {path}"), condition, None);
    }

    fn layout(&mut self, path: &str, ty: Option<&str>, has_grown: bool) {
        let mut compare = |what: &str, operator: &str, relation: &str, function: &str| {
            self.claims.push(Claim {
                subject: format!("the {what} of {path}"),
                condition: ty.map(|ty| format!("{operator}({ty}) {relation} {NUMBER}")),
                rust: Some(format!("{function}::<{path}>()")),
                is_of_newest_only: has_grown && what == "size",
            });
        };
        compare("alignment", "_Alignof", "==", "align_of");
        compare("size", "sizeof", "==", "size_of");
        if has_grown {
            compare("capacity", "sizeof", "<=", "size_of");
        }
    }

    fn record(&mut self, path: &str, name: &str, record: &Record) {
        // C cannot name an anonymous union. Its members are checked as members of its parent.
        if name.ends_with(&format!("_{ANONYMOUS}")) {
            return;
        }
        let ty = self.named(name);
        let ty = ty.as_deref();
        self.layout(path, ty, record.may_grow && !record.has_reserved_space());
        for (member, place) in self.members(record) {
            let c_name = c_name(&member.name);
            let subject = format!("{path}.{}", member.name);
            let offset = ty.map(|ty| format!("__builtin_offsetof({ty}, {c_name}) == {NUMBER}"));
            let rust = format!("offset_of!({path}, {place})");
            self.claim(format!("the offset of {subject}"), offset, Some(rust));
            self.same_type(
                &subject,
                ty.map(|ty| type_of_member(ty, c_name)),
                &member.ty,
            );
        }
    }

    /// What C sees as a record's public members, each with the Rust field at its offset.
    fn members(&self, record: &Record) -> Vec<(Field, String)> {
        let mut members = record.overlays.clone();
        for field in record.fields.iter().filter(|field| field.is_public) {
            match field.ty.name().and_then(|name| self.scope.get(name)) {
                Some(Item::Record(union)) if field.name == ANONYMOUS => {
                    let inner = self.members(union).into_iter();
                    members.extend(inner.map(|(it, place)| (it, format!("{ANONYMOUS}.{place}"))));
                }
                _ => members.push((field.clone(), field.name.clone())),
            }
        }
        members
    }

    /// A type in C, or `None` if these headers lack a part of it.
    fn ty(&self, ty: &Type) -> Option<String> {
        match ty {
            Type::Named(name) if is_primitive(name) => Some(primitive(name).to_owned()),
            Type::Named(name) => self.named(name),
            Type::Pointer { is_const: true, to } => {
                Some(format!("typeof({}) const *", self.ty(to)?))
            }
            Type::Pointer { to, .. } => Some(format!("typeof({}) *", self.ty(to)?)),
            Type::Array(of, length) => Some(format!("typeof({})[{length}]", self.ty(of)?)),
            Type::Callback(signature) => self.pointer_to(signature),
        }
    }

    fn pointer_to(&self, signature: &Signature) -> Option<String> {
        let arguments: Option<Vec<_>> = signature.types().map(|ty| self.ty(ty)).collect();
        let arguments = Some(join(arguments?)).filter(|list| !list.is_empty());
        let output = signature.output.as_ref();
        let output = output.map_or(Some("void".to_owned()), |ty| self.ty(ty))?;
        Some(format!(
            "{output} (*)({})",
            arguments.as_deref().unwrap_or("void")
        ))
    }

    fn named(&self, name: &str) -> Option<String> {
        self.unit.type_name(name).or_else(|| {
            // A nested record has no name in C, only a member of which it is the type.
            let mut parents = self
                .scope
                .iter()
                .filter(|(it, _)| name.starts_with(&format!("{it}_")));
            parents.find_map(|(parent, item)| {
                let Item::Record(record) = item else {
                    return None;
                };
                let mut members = self.members(record).into_iter();
                let (member, _) = members.find(|(it, _)| it.ty.name() == Some(name))?;
                Some(type_of_member(&self.named(parent)?, c_name(&member.name)))
            })
        })
    }
}

fn type_of_member(record: &str, member: &str) -> String {
    format!("typeof((({record} *)0)->{member})")
}

/// A member whose name is a keyword in Rust has gained an underscore.
fn c_name(field: &str) -> &str {
    let stem = field.strip_suffix('_');
    stem.filter(|stem| syn::parse_str::<syn::Ident>(stem).is_err())
        .unwrap_or(field)
}

fn primitive(name: &str) -> &str {
    match name {
        "c_schar" => "signed char",
        "c_uchar" | "u8" => "unsigned char",
        "c_ushort" | "u16" => "unsigned short",
        "c_uint" | "u32" => "unsigned int",
        "c_ulong" => "unsigned long",
        "c_longlong" => "long long",
        "c_ulonglong" => "unsigned long long",
        "i32" => "int",
        "i64" => "__INT64_TYPE__",
        "u64" => "__UINT64_TYPE__",
        "usize" => "__SIZE_TYPE__",
        "f32" => "float",
        "f64" => "double",
        _ => name.trim_start_matches("c_"),
    }
}
