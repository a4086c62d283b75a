//! Types. A value that is spread over registers is shown as the object that would hold its scalars.

use clef_front::types::{Primitive, Ty};
use clef_ir::{Scalar, Shape, ShapeClass};
use clef_middle::{Case, Structure, Structures};
use gimli::constants::*;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::forms::Kind;
use crate::LAYOUT;
use crate::part::Part;

/// Types lead to each other, so each is only noted where it is mentioned, and [`Self::finish`] writes them all.
pub(super) struct TypeWriter<'db> {
    structures: Structures<'db>,
    mentioned: IndexSet<Described, FxBuildHasher>,
    /// Indexes into `mentioned`, for whole values.
    values: FxHashMap<Ty, usize>,
    /// The words among the unit's entries that name a type, each with its index.
    references: Vec<(u32, usize)>,
}

/// The scalars of a value, each with its offset.
type Cells = [(Scalar, u32)];

#[derive(Clone, PartialEq, Eq, Hash)]
enum Described {
    /// A part of a larger value has its scalars wherever that puts them, so a type may have several layouts.
    Value(Ty, Box<Cells>),
    /// What a value of a boxed type points to.
    Object(Ty),
    Elements(Ty),
    Array(Ty, u32),
}

/// The object that holds one value of the type.
pub(super) fn shape(structures: &Structures, ty: Ty) -> Shape {
    Shape::uniform(ShapeClass::Element, &structures.scalars(ty))
}

impl<'db> TypeWriter<'db> {
    pub fn new(structures: Structures<'db>) -> Self {
        Self { structures, mentioned: IndexSet::default(), values: FxHashMap::default(), references: Vec::new() }
    }

    pub fn value(&mut self, ty: Ty) -> usize {
        let whole = || Described::Value(ty, cells(shape(&self.structures, ty)).into());
        *self.values.entry(ty).or_insert_with(|| self.mentioned.insert_full(whole()).0)
    }

    /// The type of `size` bytes that a value of `ty` points to.
    pub fn pointee(&mut self, ty: Ty, size: u32) -> Option<usize> {
        match self.structures.of(ty) {
            Structure::Slice(element) => {
                let count = size.checked_div(LAYOUT.stride(shape(&self.structures, element)))?;
                Some(self.mention(Described::Array(element, count)))
            }
            Structure::Boxed(_) => Some(self.mention(Described::Object(ty))),
            _ => None,
        }
    }

    fn mention(&mut self, described: Described) -> usize {
        self.mentioned.insert_full(described).0
    }

    pub fn refer_at(&mut self, offset: u32, ty: usize) {
        self.references.push((offset, ty));
    }

    pub fn refer(&mut self, entries: &mut Part, ty: usize) {
        self.refer_at(entries.offset(), ty);
        entries.word(0);
    }

    pub fn finish(mut self, entries: &mut Part) {
        let mut written = Vec::new();
        while let Some(described) = self.mentioned.get_index(written.len()).cloned() {
            written.push(self.write(entries, described));
        }
        self.references.into_iter().for_each(|(offset, ty)| entries.set_word(offset, written[ty]));
    }

    /// Gives the offset of the type's entry.
    fn write(&mut self, entries: &mut Part, described: Described) -> u32 {
        let start = entries.offset();
        match described {
            Described::Value(ty, own) => return self.laid_out(entries, ty, &own),
            Described::Object(ty) => {
                let Structure::Boxed(cases) = self.structures.of(ty) else { unreachable!("only boxes have objects") };
                let size = cases.iter().map(|&(_, shape)| LAYOUT.stride(shape)).max().unwrap_or(0);
                let cases: Vec<_> = cases.iter().map(|(case, shape)| (case, cells(*shape))).collect();
                return self.structure(entries, ty, size, &cases);
            }
            Described::Elements(element) => {
                let element = self.value(element);
                self.pointer(entries, element);
            }
            Described::Array(element, count) => {
                let element = self.value(element);
                entries.entry(Kind::Array);
                self.refer(entries, element);
                entries.entry(Kind::Count);
                entries.unsigned(count);
                entries.end_children();
            }
        }
        start
    }

    fn laid_out(&mut self, entries: &mut Part, ty: Ty, own: &Cells) -> u32 {
        let start = entries.offset();
        let mut begin = |kind| {
            entries.named_entry(kind, &ty.render(false));
            entries.unsigned(extent(own));
        };
        match self.structures.of(ty) {
            Structure::Number(primitive) => {
                begin(Kind::Number);
                entries.byte(encoding(primitive).0);
            }
            Structure::Enum(primitive, cases) => {
                begin(Kind::Enumeration);
                entries.byte(encoding(primitive).0);
                enumerators(entries, cases.into_iter().map(|(name, value)| (name.as_str(), value)));
            }
            Structure::Slice(element) => {
                begin(Kind::Structure);
                let (data, length) = (self.mention(Described::Elements(element)), self.value(Ty::of(Primitive::I32)));
                self.member(entries, "Data", data, own[0].1);
                self.member(entries, "Length", length, own[1].1);
                entries.end_children();
            }
            Structure::Inline(cases) => {
                let cases: Vec<_> = cases.iter().map(|case| (case, own.to_vec())).collect();
                return self.structure(entries, ty, extent(own), &cases);
            }
            Structure::Boxed(_) => {
                let object = self.mention(Described::Object(ty));
                self.pointer(entries, object);
            }
            Structure::Function => {
                entries.entry(Kind::OpaquePointer);
                entries.unsigned(extent(own));
            }
        }
        start
    }

    fn pointer(&mut self, entries: &mut Part, target: usize) {
        entries.entry(Kind::Pointer);
        entries.unsigned(LAYOUT.size_of(Scalar::Pointer));
        self.refer(entries, target);
    }

    fn structure(&mut self, entries: &mut Part, ty: Ty, size: u32, cases: &[(&Case, Vec<(Scalar, u32)>)]) -> u32 {
        let variants = (cases.len() > 1).then(|| self.variant_types(entries, cases));
        let start = entries.offset();
        entries.named_entry(Kind::Structure, &ty.render(false));
        entries.unsigned(size);
        match variants {
            Some((names, fields)) => write_variants(entries, cases, names, &fields),
            None => cases.iter().for_each(|(only, own)| self.members(entries, only, own)),
        }
        entries.end_children();
        start
    }

    /// Gives the entries of the names of the cases, and of the fields of each that has any.
    fn variant_types(&mut self, entries: &mut Part, cases: &[(&Case, Vec<(Scalar, u32)>)]) -> (u32, Vec<Option<u32>>) {
        let names = entries.offset();
        entries.entry(Kind::CaseNames);
        entries.unsigned(extent(&[(cases[0].1[0].0, 0)]));
        enumerators(entries, cases.iter().map(|(case, _)| case.name.as_str()).zip(0..));
        let fields = |(case, own): &(&Case, Vec<_>)| {
            (!case.members.is_empty()).then(|| {
                let start = entries.offset();
                entries.entry(Kind::CaseFields);
                entries.unsigned(extent(own));
                self.members(entries, case, own);
                entries.end_children();
                start
            })
        };
        (names, cases.iter().map(fields).collect())
    }

    fn members(&mut self, entries: &mut Part, case: &Case, own: &Cells) {
        for part in &case.members {
            let start = part.scalars.iter().map(|&index| own[index].1).min().unwrap_or(0);
            let inner = part.scalars.iter().map(|&index| (own[index].0, own[index].1 - start)).collect();
            let ty = self.mention(Described::Value(part.ty, inner));
            self.member(entries, &part.name, ty, start);
        }
    }

    fn member(&mut self, entries: &mut Part, name: &str, ty: usize, offset: u32) {
        entries.named_entry(Kind::Member, name);
        self.refer(entries, ty);
        entries.unsigned(offset);
    }
}

/// Of several cases, the first scalar tells which one the value is.
fn write_variants(entries: &mut Part, cases: &[(&Case, Vec<(Scalar, u32)>)], names: u32, fields: &[Option<u32>]) {
    let member = |entries: &mut Part, name, ty, offset| {
        entries.named_entry(Kind::Member, name);
        entries.word(ty);
        entries.unsigned(offset);
    };
    entries.entry(Kind::Variants);
    // The discriminant is the entry just after this word.
    entries.word(entries.offset() + 4);
    member(entries, "Case", names, cases[0].1[0].1);
    for (index, ((case, _), fields)) in (0..).zip(cases.iter().zip(fields)) {
        entries.entry(Kind::Variant);
        entries.unsigned(index);
        fields.iter().for_each(|&fields| member(entries, case.name.as_str(), fields, 0));
        entries.end_children();
    }
    entries.end_children();
}

fn cells(shape: Shape) -> Vec<(Scalar, u32)> {
    shape.fields().zip(LAYOUT.offsets(shape)).collect()
}

/// With the padding that an array puts after it.
fn extent(own: &Cells) -> u32 {
    let end = own.iter().map(|&(scalar, offset)| offset + LAYOUT.size_of(scalar)).max().unwrap_or(0);
    let alignment = own.iter().map(|&(scalar, _)| LAYOUT.alignment_of(scalar)).max().unwrap_or(1);
    let is_natural = own.first().is_none_or(|first| first.1 == 0)
        && own.iter().all(|&(scalar, offset)| offset % LAYOUT.alignment_of(scalar) == 0);
    if is_natural { end.next_multiple_of(alignment) } else { end }
}

fn enumerators<'a>(entries: &mut Part, cases: impl Iterator<Item = (&'a str, i64)>) {
    for (name, value) in cases {
        entries.named_entry(Kind::Enumerator, name);
        entries.signed(value);
    }
    entries.end_children();
}

fn encoding(primitive: Primitive) -> DwAte {
    match primitive {
        _ if primitive.is_float() => DW_ATE_float,
        _ if primitive.bits() == 1 => DW_ATE_boolean,
        Primitive::Char => DW_ATE_UTF,
        _ if primitive.is_signed() => DW_ATE_signed,
        _ => DW_ATE_unsigned,
    }
}
