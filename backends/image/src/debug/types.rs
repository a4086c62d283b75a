//! Types. A value that is spread over registers is shown as the object that would hold its scalars.

use clef_front::types::{Primitive, Ty};
use clef_ir::{Scalar, Shape, ShapeClass};
use clef_middle::{Case, Structure, Structures};
use gimli::constants::*;
use gimli::write::{AttributeValue, Unit, UnitEntryId};
use rustc_hash::FxHashMap;

use super::{add, text};
use crate::objects::{offsets, size_of, stride};

pub(super) struct TypeWriter<'db> {
    pub structures: Structures<'db>,
    /// A part of a larger value has its scalars wherever that puts them, so a type may have several layouts.
    known: FxHashMap<(Ty, Vec<u32>), UnitEntryId>,
    objects: FxHashMap<Ty, UnitEntryId>,
}

/// The scalars of a value, each with its offset.
type Cells = [(Scalar, u32)];

impl<'db> TypeWriter<'db> {
    pub fn new(structures: Structures<'db>) -> Self {
        Self { structures, known: FxHashMap::default(), objects: FxHashMap::default() }
    }

    /// The object that holds one value of the type.
    pub fn shape(&self, ty: Ty) -> Shape {
        Shape::uniform(ShapeClass::Element, &self.structures.scalars(ty))
    }

    pub fn of(&mut self, unit: &mut Unit, ty: Ty) -> UnitEntryId {
        self.laid_out(unit, ty, &cells(self.shape(ty)))
    }

    /// The type of `size` bytes that a value of `ty` points to.
    pub fn pointee(&mut self, unit: &mut Unit, ty: Ty, size: u32) -> Option<UnitEntryId> {
        match self.structures.of(ty) {
            Structure::Slice(element) => {
                let count = size.checked_div(stride(self.shape(element)))?;
                let element = AttributeValue::UnitRef(self.of(unit, element));
                let array = add(unit, unit.root(), DW_TAG_array_type, [(DW_AT_type, element)]);
                add(unit, array, DW_TAG_subrange_type, [(DW_AT_count, AttributeValue::Udata(count.into()))]);
                Some(array)
            }
            Structure::Boxed(_) => {
                self.of(unit, ty);
                self.objects.get(&ty).copied()
            }
            _ => None,
        }
    }

    fn laid_out(&mut self, unit: &mut Unit, ty: Ty, own: &Cells) -> UnitEntryId {
        let key = (ty, own.iter().map(|cell| cell.1).collect());
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let structure = self.structures.of(ty);
        let tag = match structure {
            Structure::Number(_) => DW_TAG_base_type,
            Structure::Enum(..) => DW_TAG_enumeration_type,
            Structure::Slice(_) | Structure::Inline(_) => DW_TAG_structure_type,
            Structure::Boxed(_) | Structure::Function => DW_TAG_pointer_type,
        };
        let entry = add(unit, unit.root(), tag, [(DW_AT_byte_size, extent(own))]);
        self.known.insert(key, entry);
        if tag != DW_TAG_pointer_type {
            unit.get_mut(entry).set(DW_AT_name, text(ty.render(false)));
        }
        match structure {
            Structure::Number(primitive) => unit.get_mut(entry).set(DW_AT_encoding, encoding(primitive)),
            Structure::Enum(primitive, cases) => {
                unit.get_mut(entry).set(DW_AT_encoding, encoding(primitive));
                cases.into_iter().for_each(|(name, value)| enumerator(unit, entry, name.as_str(), value));
            }
            Structure::Slice(element) => {
                let element = AttributeValue::UnitRef(self.of(unit, element));
                let pointer = add(unit, unit.root(), DW_TAG_pointer_type, [(DW_AT_type, element)]);
                member(unit, entry, "Data", pointer, own[0].1);
                let length = self.of(unit, Ty::of(Primitive::I32));
                member(unit, entry, "Length", length, own[1].1);
            }
            Structure::Inline(cases) => {
                self.cases(unit, entry, &cases.iter().map(|case| (case, own.to_vec())).collect::<Vec<_>>())
            }
            Structure::Boxed(cases) => {
                let size = cases.iter().map(|&(_, shape)| stride(shape)).max().unwrap_or(0);
                let attributes =
                    [(DW_AT_name, text(ty.render(false))), (DW_AT_byte_size, AttributeValue::Udata(size.into()))];
                let object = add(unit, unit.root(), DW_TAG_structure_type, attributes);
                unit.get_mut(entry).set(DW_AT_type, AttributeValue::UnitRef(object));
                self.objects.insert(ty, object);
                self.cases(unit, object, &cases.iter().map(|(case, shape)| (case, cells(*shape))).collect::<Vec<_>>());
            }
            Structure::Function => {}
        }
        entry
    }

    /// Of several cases, the first scalar tells which one the value is.
    fn cases(&mut self, unit: &mut Unit, parent: UnitEntryId, cases: &[(&Case, Vec<(Scalar, u32)>)]) {
        let (tag, offset) = match cases {
            [] => return,
            [(only, own)] => return self.members(unit, parent, only, own),
            [(_, own), ..] => own[0],
        };
        let names = add(unit, unit.root(), DW_TAG_enumeration_type, [(DW_AT_byte_size, extent(&[(tag, 0)]))]);
        let variants = add(unit, parent, DW_TAG_variant_part, []);
        let discriminant = member(unit, variants, "Case", names, offset);
        unit.get_mut(variants).set(DW_AT_discr, AttributeValue::UnitRef(discriminant));
        for (index, (case, own)) in (0..).zip(cases) {
            enumerator(unit, names, case.name.as_str(), index);
            let variant =
                add(unit, variants, DW_TAG_variant, [(DW_AT_discr_value, AttributeValue::Udata(index as u64))]);
            if !case.members.is_empty() {
                let fields = add(unit, unit.root(), DW_TAG_structure_type, [(DW_AT_byte_size, extent(own))]);
                self.members(unit, fields, case, own);
                member(unit, variant, case.name.as_str(), fields, 0);
            }
        }
    }

    fn members(&mut self, unit: &mut Unit, parent: UnitEntryId, case: &Case, own: &Cells) {
        for part in &case.members {
            let start = part.scalars.iter().map(|&index| own[index].1).min().unwrap_or(0);
            let inner: Vec<_> = part.scalars.iter().map(|&index| (own[index].0, own[index].1 - start)).collect();
            let ty = self.laid_out(unit, part.ty, &inner);
            member(unit, parent, &part.name, ty, start);
        }
    }
}

fn cells(shape: Shape) -> Vec<(Scalar, u32)> {
    shape.fields().zip(offsets(shape)).collect()
}

/// With the padding that an array puts after it.
fn extent(own: &Cells) -> AttributeValue {
    let end = own.iter().map(|&(scalar, offset)| offset + size_of(scalar)).max().unwrap_or(0);
    let alignment = own.iter().map(|&(scalar, _)| size_of(scalar).min(4)).max().unwrap_or(1);
    let is_natural = own.first().is_none_or(|first| first.1 == 0)
        && own.iter().all(|&(scalar, offset)| offset % size_of(scalar).min(4) == 0);
    AttributeValue::Udata(if is_natural { end.next_multiple_of(alignment) } else { end }.into())
}

fn member(unit: &mut Unit, parent: UnitEntryId, name: &str, ty: UnitEntryId, offset: u32) -> UnitEntryId {
    let offset = (DW_AT_data_member_location, AttributeValue::Udata(offset.into()));
    add(unit, parent, DW_TAG_member, [(DW_AT_name, text(name)), (DW_AT_type, AttributeValue::UnitRef(ty)), offset])
}

fn enumerator(unit: &mut Unit, parent: UnitEntryId, name: &str, value: i64) {
    add(unit, parent, DW_TAG_enumerator, [(DW_AT_name, text(name)), (DW_AT_const_value, AttributeValue::Sdata(value))]);
}

fn encoding(primitive: Primitive) -> AttributeValue {
    AttributeValue::Encoding(match primitive {
        _ if primitive.is_float() => DW_ATE_float,
        _ if primitive.bits() == 1 => DW_ATE_boolean,
        Primitive::Char => DW_ATE_UTF,
        _ if primitive.is_signed() => DW_ATE_signed,
        _ => DW_ATE_unsigned,
    })
}
