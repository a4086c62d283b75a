//! The layout that C gives a type. Every target aligns a number to its size.

use clef_front::DefId;
use clef_front::types::{CoreType, Primitive, Ty, TyKind, TypeDefKind};
use clef_ir::Shape;
use clef_ir::foreign::{CValue, Leaf, LeafKind};

use crate::representation::{Representations, scalar_of};

impl Representations<'_> {
    /// The error is the part that C has no type for.
    pub fn c_value(&self, ty: Ty) -> Result<CValue, Ty> {
        if let Some(primitive) = self.primitive(ty).filter(|&primitive| primitive != Primitive::String) {
            let kind = if primitive.is_float() { LeafKind::Float } else { LeafKind::Integer };
            return Ok(CValue::single(scalar_of(primitive), kind));
        } else if let Some(inner) = ty.element_of(CoreType::Option).or(ty.element_of(CoreType::ValueOption)) {
            return self.is_address(inner).then(|| CValue::single(self.address(), LeafKind::Nullable)).ok_or(ty);
        } else if matches!(ty.kind(), TyKind::Named(def, _) if *def == DefId::core_type("ResultStorage")) {
            return Ok(CValue::single(self.address(), LeafKind::ResultStorage));
        }
        self.c_struct(&self.members(ty).filter(|_| !self.is_reference(ty)).ok_or(ty)?)
    }

    pub fn c_struct(&self, members: &[Ty]) -> Result<CValue, Ty> {
        let members = members.iter().map(|&member| self.c_value(member));
        Ok(laid_out(members.collect::<Result<Vec<_>, _>>()?))
    }

    /// Whether an object of this shape is the struct of `members`, so that C can work on it in place.
    pub fn lies_as_in_c(&self, shape: Shape, members: &[Ty]) -> bool {
        let own = laid_out(shape.fields().map(|scalar| CValue::single(scalar, LeafKind::Integer)));
        let places =
            |value: &CValue| value.leaves.iter().map(|leaf| leaf.offset).chain([value.size]).collect::<Vec<_>>();
        self.c_struct(members).is_ok_and(|theirs| places(&theirs) == places(&own))
    }

    /// Those of a tuple, a record or a union of one case.
    pub fn members(&self, ty: Ty) -> Option<Vec<Ty>> {
        match (ty.kind(), self.type_def(ty).map(|found| &found.kind)) {
            (TyKind::Tuple(_), _) | (_, Some(TypeDefKind::Record(_))) => Some(self.part_types(ty)),
            (_, Some(TypeDefKind::Union(cases))) if cases.len() == 1 => Some(self.case_types(ty, 0)),
            _ => None,
        }
    }

    /// Whether it is a `nativeint`, or only wraps one, as pointers and handles do.
    fn is_address(&self, ty: Ty) -> bool {
        matches!(ty.primitive(), Some(Primitive::ISize | Primitive::USize))
            || !self.is_reference(ty) && matches!(self.members(ty).as_deref(), Some(&[only]) if self.is_address(only))
    }
}

fn alignment(value: &CValue) -> u32 {
    value.leaves.iter().map(|leaf| leaf.scalar.bits() / 8).max().unwrap_or(1)
}

fn laid_out(members: impl IntoIterator<Item = CValue>) -> CValue {
    let mut whole = CValue::default();
    for member in members {
        let start = whole.size.next_multiple_of(alignment(&member));
        whole.leaves.extend(member.leaves.iter().map(|leaf| Leaf { offset: start + leaf.offset, ..*leaf }));
        whole.size = start + member.size;
    }
    whole.size = whole.size.next_multiple_of(alignment(&whole));
    whole
}
