//! Structs and unions. Each becomes a type with C's size and alignment, and a module that reaches its members in place.

use clang::{Entity, EntityKind, Type, TypeKind};

use super::types::{Types, declaration, integer_name};
use crate::source::Names;

/// A value of more numbers than this would be slow to compile and to copy.
const MOST_NUMBERS: usize = 64;

#[derive(Clone)]
pub(super) struct Struct {
    name: String,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// A record with its members, and the count of their numbers.
    Record(usize),
    /// A record of as many bytes, which C would pass in the same registers unless it holds floats.
    Bytes { numbers: usize, passes_alike: bool },
    /// Only its address: it is incomplete, or large.
    Handle,
}

struct Member<'a> {
    name: String,
    entity: Entity<'a>,
    ty: Type<'a>,
    /// In bits.
    offset: usize,
}

impl Struct {
    pub fn by_value(self) -> Result<String, String> {
        match self.form {
            Form::Record(_) | Form::Bytes { passes_alike: true, .. } => Ok(self.name),
            _ => Err(format!("`{}` cannot be passed by value", self.name)),
        }
    }

    pub fn pointer(self) -> String {
        if self.form == Form::Handle { self.name } else { format!("nativeptr<{}>", self.name) }
    }
}

impl<'a> Types<'a> {
    pub fn structure(&mut self, ty: Type<'a>) -> Result<Struct, String> {
        let declaration = declaration(ty).ok_or("a struct has no declaration")?;
        if let Some(known) = self.structs.get(&declaration) {
            return known.clone().ok_or("a struct holds itself".to_owned());
        }
        self.structs.insert(declaration, None);
        let name = self.names.claim(&self.name_of(declaration).unwrap_or("Unnamed".to_owned()));
        let members = members(ty, 0);
        let fields = self.fields(ty, &members);
        let (size, alignment) = (ty.get_sizeof().unwrap_or(0), ty.get_alignof().unwrap_or(1));
        let form = match &fields {
            Some((_, numbers)) => Form::Record(*numbers),
            None if size == 0 || alignment > 8 || size / alignment > MOST_NUMBERS => Form::Handle,
            None => Form::Bytes { numbers: size / alignment, passes_alike: holds_only_aligned_integers(ty) },
        };
        let bound = Struct { name, form };
        let accessors = self.accessors(&bound, &members);

        let name = &bound.name;
        self.source.gap();
        self.source.doc(&declaration.get_comment_brief().unwrap_or_default());
        match (fields, form) {
            (Some((fields, _)), _) => self.source.nested(format!("type {name} = {{"), |source| {
                fields.iter().for_each(|field| source.line(field));
                source.line("}");
            }),
            (None, Form::Bytes { numbers, .. }) => {
                let words = vec![integer_name(alignment, false); numbers].join(" * ");
                self.source.line(format!("type {name} = private {{ {name}_bytes: {words} }}"));
            }
            _ => self.source.line(format!("type {name} = {{ {name}_address: nativeint }}")),
        }
        if size > 0 {
            self.source.gap();
            self.source.nested(format!("module {name} ="), |source| {
                source.line(format!("[<Literal>] let Size = {size}"));
                source.line(format!("[<Literal>] let Alignment = {alignment}"));
                accessors.iter().for_each(|line| source.line(line));
            });
        }
        self.structs.insert(declaration, Some(bound.clone()));
        Ok(bound)
    }

    /// The fields of a record that lies in memory just as the struct does, and the count of their numbers.
    fn fields(&mut self, ty: Type<'a>, members: &[Member<'a>]) -> Option<(Vec<String>, usize)> {
        let (mut names, mut fields, mut numbers) = (Names::default(), Vec::new(), 0);
        let (mut end, mut widest) = (0usize, 1);
        for member in members {
            let canonical = member.ty.get_canonical_type();
            let (size, alignment) = (canonical.get_sizeof().ok()?, canonical.get_alignof().ok()?);
            if member.entity.is_bit_field() || member.offset != 8 * end.next_multiple_of(alignment) {
                return None;
            }
            numbers += match canonical.get_kind() {
                TypeKind::Record => match self.structure(canonical).ok()?.form {
                    Form::Record(numbers) | Form::Bytes { numbers, .. } => numbers,
                    Form::Handle => return None,
                },
                _ => 1,
            };
            (end, widest) = (member.offset / 8 + size, widest.max(alignment));
            fields.push(format!("{}: {}", names.claim(&member.name), self.of(member.ty, true).ok()?));
        }
        let agrees = ty.get_sizeof() == Ok(end.next_multiple_of(widest)) && ty.get_alignof() == Ok(widest);
        (agrees && (1..=MOST_NUMBERS).contains(&numbers)).then_some((fields, numbers))
    }

    /// For each member a function from a pointer to the struct to one to the member. A bit field has a getter and a setter.
    fn accessors(&mut self, bound: &Struct, members: &[Member<'a>]) -> Vec<String> {
        let (mut names, mut lines) = (Names::without(&["Size", "Alignment"]), Vec::new());
        let start = if bound.form == Form::Handle {
            format!("self.{}_address", bound.name)
        } else {
            "NativePtr.toNativeInt self".to_owned()
        };
        let parameter = format!("(self: {})", bound.clone().pointer());
        for Member { name, entity, ty, offset } in members {
            let (canonical, getter) = (ty.get_canonical_type(), names.claim(name));
            if let Some(width) = entity.get_bit_field_width() {
                let (place, setter) = (format!("({start}) {offset} {width}"), names.claim(&format!("set_{name}")));
                let reader = if canonical.is_signed_integer() { "readSignedBits" } else { "readBits" };
                lines.push(format!("let inline {getter} {parameter} : int64 = NativePtr.{reader} {place}"));
                lines.push(format!(
                    "let inline {setter} {parameter} (value: int64) : unit = NativePtr.writeBits {place} value"
                ));
                continue;
            }
            let element = std::iter::successors(Some(canonical), Type::get_element_type).last().unwrap_or(canonical);
            let (pointer, address) = (self.pointer_to(element), format!("{start} + {}n", offset / 8));
            lines.push(match pointer.as_str() {
                "nativeint" => format!("let inline {getter} {parameter} : nativeint = {address}"),
                _ if pointer.starts_with("nativeptr<") => {
                    format!("let inline {getter} {parameter} : {pointer} = NativePtr.ofNativeInt ({address})")
                }
                handle => format!("let inline {getter} {parameter} : {handle} = {{ {handle}_address = {address} }}"),
            });
        }
        lines
    }
}

/// With those of the structs and unions without a name in it.
fn members(ty: Type, start: usize) -> Vec<Member> {
    let mut all = Vec::new();
    for entity in ty.get_fields().unwrap_or_default() {
        let (Some(ty), Ok(offset)) = (entity.get_type(), entity.get_offset_of_field()) else { continue };
        match entity.get_name().filter(|name| !name.is_empty()) {
            _ if ty.get_declaration().is_some_and(|found| found.is_anonymous_record_decl()) => {
                all.extend(members(ty, start + offset))
            }
            Some(name) => all.push(Member { name, entity, ty, offset: start + offset }),
            None => {}
        }
    }
    all
}

fn holds_only_aligned_integers(ty: Type) -> bool {
    let ty = ty.get_canonical_type();
    let is_packed =
        |declaration: Entity| declaration.get_children().iter().any(|child| child.get_kind() == EntityKind::PackedAttr);
    let is_aligned = |member: &Member| {
        member.entity.is_bit_field()
            || member.ty.get_alignof().is_ok_and(|bytes| member.offset.is_multiple_of(8 * bytes))
    };
    match ty.get_kind() {
        TypeKind::Record => {
            !ty.get_declaration().is_some_and(is_packed)
                && members(ty, 0).iter().all(|member| is_aligned(member) && holds_only_aligned_integers(member.ty))
        }
        TypeKind::ConstantArray => ty.get_element_type().is_some_and(holds_only_aligned_integers),
        kind => ty.is_integer() || matches!(kind, TypeKind::Enum | TypeKind::Pointer),
    }
}
