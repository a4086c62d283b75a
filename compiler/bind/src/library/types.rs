//! The Clef type of each C type. One that needs a definition is written when it is first asked for.

use std::collections::HashMap;

use clang::{Entity, EntityKind, Type, TypeKind};

use super::structs::Struct;
use crate::source::{Names, Source};

/// Types of Clef that a C name must not hide.
const BUILT_IN: [&str; 20] = [
    "unit",
    "bool",
    "char",
    "string",
    "sbyte",
    "byte",
    "int16",
    "uint16",
    "int",
    "uint32",
    "int64",
    "uint64",
    "float",
    "float32",
    "nativeint",
    "unativeint",
    "nativeptr",
    "option",
    "FnPtr",
    "Result",
];

pub(super) struct Types<'a> {
    pub source: Source,
    pub left_out: Vec<String>,
    /// Those of the module's types, and of its values.
    pub names: Names,
    pub values: Names,
    /// The first `typedef` of each struct, union and enum.
    aliases: HashMap<Entity<'a>, String>,
    enums: HashMap<Entity<'a>, String>,
    /// None while it is being written.
    pub structs: HashMap<Entity<'a>, Option<Struct>>,
}

impl<'a> Types<'a> {
    pub fn new(module: &str, entities: &[Entity<'a>]) -> Self {
        let mut aliases = HashMap::new();
        for alias in entities.iter().filter(|entity| entity.get_kind() == EntityKind::TypedefDecl) {
            let declaration = alias.get_typedef_underlying_type().and_then(|ty| declaration(ty.get_canonical_type()));
            if let (Some(declaration), Some(name)) = (declaration, alias.get_name()) {
                aliases.entry(declaration).or_insert(name);
            }
        }
        let mut source = Source::new();
        source.line(format!("module {module}"));
        let (names, values) = (Names::without(&BUILT_IN), Names::without(&BUILT_IN));
        Self { source, left_out: Vec::new(), names, values, aliases, enums: HashMap::new(), structs: HashMap::new() }
    }

    /// Writes a type that a header defines, whether a function uses it or not.
    pub fn declare(&mut self, entity: &Entity<'a>) {
        let Some(ty) = entity.get_type().filter(|_| entity.is_definition()) else { return };
        match entity.get_kind() {
            EntityKind::StructDecl | EntityKind::UnionDecl if self.name_of(*entity).is_some() => {
                _ = self.structure(ty.get_canonical_type())
            }
            EntityKind::EnumDecl => _ = self.enumeration(*entity),
            _ => {}
        }
    }

    pub fn name_of(&self, declaration: Entity<'a>) -> Option<String> {
        let tag = declaration.get_name().filter(|name| !name.is_empty() && !name.contains(' '));
        self.aliases.get(&declaration.get_canonical_entity()).cloned().or(tag)
    }

    /// The type of a value. A pointer is an option if it `may_be_null`. The error says why there is none.
    pub fn of(&mut self, ty: Type<'a>, may_be_null: bool) -> Result<String, String> {
        let is_size = matches!(ty.get_display_name().trim_start_matches("const "), "size_t" | "uintptr_t");
        let ty = ty.get_canonical_type();
        let size = ty.get_sizeof().unwrap_or(0);
        let name = match ty.get_kind() {
            _ if is_size => "unativeint",
            TypeKind::Void => "unit",
            TypeKind::Bool => "bool",
            TypeKind::Float => "float32",
            TypeKind::Double => "float",
            TypeKind::CharS | TypeKind::CharU => "byte",
            TypeKind::Enum => {
                return declaration(ty)
                    .and_then(|found| self.enumeration(found))
                    .ok_or("its enum is incomplete, or has over 64 bits".to_owned());
            }
            TypeKind::Record => return self.structure(ty).and_then(Struct::by_value),
            TypeKind::Pointer => {
                let pointer = ty.get_pointee_type().map_or("nativeint".to_owned(), |pointee| self.pointer_to(pointee));
                return Ok(if may_be_null { format!("option<{pointer}>") } else { pointer });
            }
            _ if ty.is_integer() && size <= 8 => integer_name(size, ty.is_signed_integer()),
            _ => return Err(format!("Clef has no `{}`", ty.get_display_name())),
        };
        Ok(name.to_owned())
    }

    /// Where nothing is known of what it points to, or that is still being defined, it is a bare address.
    pub fn pointer_to(&mut self, pointee: Type<'a>) -> String {
        let pointee = pointee.get_canonical_type();
        let typed = match pointee.get_kind() {
            TypeKind::Void => None,
            TypeKind::FunctionPrototype => self.function(pointee).map(|function| format!("FnPtr<{function}>")),
            TypeKind::Record => self.structure(pointee).ok().map(Struct::pointer),
            _ => self.of(pointee, true).ok().map(|element| format!("nativeptr<{element}>")),
        };
        typed.unwrap_or("nativeint".to_owned())
    }

    fn function(&mut self, ty: Type<'a>) -> Option<String> {
        let parameters = ty.get_argument_types().filter(|_| !ty.is_variadic())?;
        let mut parts: Vec<String> =
            parameters.into_iter().map(|parameter| self.parameter(parameter, true).ok()).collect::<Option<_>>()?;
        parts.extend(parts.is_empty().then(|| "unit".to_owned()));
        parts.push(self.of(ty.get_result_type()?, true).ok()?);
        Some(parts.join(" -> "))
    }

    /// A parameter that is written as an array is a pointer.
    pub fn parameter(&mut self, ty: Type<'a>, may_be_null: bool) -> Result<String, String> {
        let canonical = ty.get_canonical_type();
        match canonical.get_kind() {
            _ if canonical.get_display_name().contains("va_list") => Err("it takes a `va_list`".to_owned()),
            TypeKind::ConstantArray | TypeKind::IncompleteArray | TypeKind::FunctionPrototype => {
                Ok(self.pointer_to(canonical.get_element_type().unwrap_or(canonical)))
            }
            _ => self.of(ty, may_be_null),
        }
    }

    /// The cases of an enum without a name are constants, and its type is their integer.
    fn enumeration(&mut self, declaration: Entity<'a>) -> Option<String> {
        if let Some(name) = self.enums.get(&declaration.get_canonical_entity()) {
            return Some(name.clone());
        }
        let underlying = declaration.get_enum_underlying_type()?.get_canonical_type();
        let (size, is_signed) =
            (underlying.get_sizeof().ok().filter(|&size| size <= 8)?, underlying.is_signed_integer());
        let case = |case: Entity<'a>| {
            let (signed, unsigned) = case.get_enum_constant_value()?;
            let value = if is_signed { signed.into() } else { unsigned.into() };
            Some((case, case.get_name()?, literal(value, size, is_signed)))
        };
        let cases: Vec<_> = declaration.get_definition()?.get_children().into_iter().filter_map(case).collect();
        let name = self.name_of(declaration).map(|name| self.names.claim(&name));
        self.source.gap();
        match &name {
            None => cases.iter().for_each(|(_, name, value)| {
                self.source.line(format!("[<Literal>] let {} = {value}", self.values.claim(name)))
            }),
            Some(name) => {
                let mut names = Names::default();
                self.source.doc(&declaration.get_comment_brief().unwrap_or_default());
                self.source.nested(format!("type {name} ="), |source| {
                    for (case, name, value) in &cases {
                        source.doc(&case.get_comment_brief().unwrap_or_default());
                        source.line(format!("| {} = {value}", names.claim(name)));
                    }
                });
            }
        }
        let name = name.unwrap_or(integer_name(size, is_signed).to_owned());
        self.enums.insert(declaration.get_canonical_entity(), name.clone());
        Some(name)
    }
}

pub(super) fn declaration(ty: Type) -> Option<Entity> {
    ty.get_declaration().map(|found| found.get_canonical_entity())
}

pub(super) fn integer_name(size: usize, is_signed: bool) -> &'static str {
    [["byte", "sbyte"], ["uint16", "int16"], ["uint32", "int"], ["uint64", "int64"]][size.ilog2() as usize]
        [usize::from(is_signed)]
}

pub(super) fn literal(value: i128, size: usize, is_signed: bool) -> String {
    let suffix = [["uy", "y"], ["us", "s"], ["u", ""], ["UL", "L"]][size.ilog2() as usize][usize::from(is_signed)];
    match value & ((1 << (8 * size)) - 1) {
        _ if is_signed => format!("{value}{suffix}"),
        bits @ ..0x100 => format!("{bits}{suffix}"),
        bits => format!("0x{bits:X}{suffix}"),
    }
}
