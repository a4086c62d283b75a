//! The layout that C gives a type. Every target aligns a number to its size.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::types::{Primitive, Ty, TyKind, TypeDefKind};
use clef_front::{DefId, Loc};
use clef_ir::foreign::{CSignatureData, CValue, Foreign, Leaf, LeafKind};
use clef_ir::{Instance, Shape, Symbol};

use crate::Context;
use crate::representation::{Representations, scalar_of};

impl Representations<'_> {
    /// The error is the part that C has no type for.
    pub fn c_value(&self, ty: Ty) -> Result<CValue, Ty> {
        if let Some(primitive) = self.primitive(ty).filter(|&primitive| primitive != Primitive::String) {
            let kind = if primitive.is_float() { LeafKind::Float } else { LeafKind::Integer };
            return Ok(CValue::single(scalar_of(primitive), kind));
        } else if let Some(inner) = ty.optional() {
            return self.is_address(inner).then(|| CValue::single(self.address(), LeafKind::Nullable)).ok_or(ty);
        } else if matches!(ty.kind(), TyKind::Named(def, _) if *def == DefId::core_type("ResultStorage")) {
            return Ok(CValue::single(self.address(), LeafKind::ResultStorage));
        }
        self.c_struct(&self.members(ty).filter(|_| !self.is_reference(ty)).ok_or(ty)?)
    }

    /// That of a function which C calls.
    pub fn c_signature(&self, parameters: &[Ty], result: Ty) -> Result<CSignatureData, Ty> {
        let parameters = parameters.iter().flat_map(|&ty| c_parameters(ty)).map(|ty| self.c_value(ty));
        Ok(CSignatureData { parameters: parameters.collect::<Result<_, _>>()?, result: self.c_value(result)? })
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

/// A tuple is a list of parameters, and `()` an empty one.
pub fn c_parameters(ty: Ty) -> Vec<Ty> {
    if let TyKind::Tuple(parts) = ty.kind() { parts.clone() } else { vec![ty] }
}

/// A message and its hint.
pub(crate) fn no_counterpart(ty: Ty) -> (String, &'static str) {
    let hint = "use numbers, `nativeptr`, `FnPtr`, options of pointers, or records of those; see `docs/foreign.md`";
    (format!("`{}` has no counterpart in C here", ty.render(false)), hint)
}

impl Context<'_> {
    /// The way from C into a module-level function.
    pub fn callback(self, def: DefId) -> Result<Symbol, Box<Diagnostic<Loc>>> {
        let (ty, arity) = self.view.signature(def).map_or((Ty::unit(), 0), |found| (found.ty.erased(), found.arity));
        let (parameters, result) = ty.uncurry(arity as usize);
        let signature = Representations::new(self.view).c_signature(&parameters, result).map_err(|part| {
            let (message, hint) = no_counterpart(part);
            Diagnostic::new(Code::BadForeign, Loc::head(def), message, hint)
        })?;
        Ok(Symbol::Foreign(Foreign::Callback(Instance::root(def, Vec::new()), signature.into()).into()))
    }
}

fn alignment(value: &CValue) -> u32 {
    value.leaves.iter().map(|leaf| leaf.scalar.bits() / 8).max().unwrap_or(1)
}

fn laid_out(members: impl IntoIterator<Item = CValue>) -> CValue {
    let mut whole = CValue { is_struct: true, ..CValue::default() };
    for member in members {
        let start = whole.size.next_multiple_of(alignment(&member));
        whole.leaves.extend(member.leaves.iter().map(|leaf| Leaf { offset: start + leaf.offset, ..*leaf }));
        whole.size = start + member.size;
    }
    whole.size = whole.size.next_multiple_of(alignment(&whole));
    whole
}
