//! Reads a compile-time value back into records and unions, as the compiler does with a board.

use clef_front::types::{CoreType, Primitive, Ty, TyKind};
use clef_front::{DefId, Name};
use clef_ir::evaluate::Stop;
use clef_ir::{Constant, Instance, Object, Part, Symbol};

use crate::Context;
use crate::representation::Representations;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reflected {
    Integer(i64),
    Text(Name),
    /// A tuple's parts have no names.
    Record(Vec<(Option<Name>, Reflected)>),
    Case(Name, Vec<Reflected>),
    /// An array or a list.
    Array(Vec<Reflected>),
    /// A function that captures nothing.
    Function(Instance),
    /// A closure, a recursive value, or a record with a mutable field.
    Opaque,
}

impl Reflected {
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Record(fields) = self else { return None };
        fields.iter().find(|field| field.0.is_some_and(|found| found.as_str() == name)).map(|field| &field.1)
    }
}

impl Context<'_> {
    /// The value of a module-level definition of type `ty`.
    pub fn reflect(self, def: DefId, ty: Ty) -> Result<Reflected, Stop> {
        let initial = self.initial(def);
        let reader = Reader { context: self, representations: Representations::new(self.view) };
        initial.stop.map_or_else(|| Ok(reader.value(ty.erased(), &element(&initial.objects[0], 0))), Err)
    }
}

struct Reader<'db> {
    context: Context<'db>,
    representations: Representations<'db>,
}

impl Reader<'_> {
    fn value(&self, ty: Ty, cells: &[Constant]) -> Reflected {
        let types = &self.representations;
        let union = types.type_def(ty).map(|found| found.cases()).filter(|cases| !cases.is_empty());
        match (ty.kind(), types.primitive(ty), cells) {
            (_, Some(Primitive::String), [Constant::Address(Symbol::Text(text)), _]) => Reflected::Text(*text),
            (_, Some(primitive), [Constant::Integer(value)]) => Reflected::Integer(primitive.wrap(*value)),
            (TyKind::Array(_), _, [_, Constant::Integer(0)]) => Reflected::Array(Vec::new()),
            (TyKind::Array(inner), _, [Constant::Address(symbol), _]) if let Some(array) = self.object(*symbol) => {
                Reflected::Array((0..array.count).map(|index| self.value(*inner, &element(array, index))).collect())
            }
            (TyKind::Function(..), _, [Constant::Address(symbol)]) => {
                self.function(*symbol).map_or(Reflected::Opaque, Reflected::Function)
            }
            _ if let Some(inner) = ty.element_of(CoreType::List) => Reflected::Array(self.list(inner, cells[0])),
            _ if let Some(cases) = union.filter(|_| !types.is_reference(ty)) => {
                let representation = types.of(ty);
                let case = match cells.first() {
                    Some(&Constant::Integer(tag)) if representation.has_tag() => tag as usize,
                    _ => 0,
                };
                let fields: Vec<Constant> = representation.case_slots[case].iter().map(|&slot| cells[slot]).collect();
                Reflected::Case(cases[case].name, self.parts(types.case_types(ty, case as u32), &fields))
            }
            (TyKind::Tuple(_) | TyKind::Named(..), ..) if !types.is_reference(ty) => {
                let names =
                    types.type_def(ty).into_iter().flat_map(|record| record.fields()).map(|field| Some(field.name));
                Reflected::Record(
                    names.chain(std::iter::repeat(None)).zip(self.parts(types.part_types(ty), cells)).collect(),
                )
            }
            _ => Reflected::Opaque,
        }
    }

    fn list(&self, inner: Ty, first: Constant) -> Vec<Reflected> {
        let link = |pointer: Constant| {
            let Constant::Address(symbol) = pointer else { return None };
            self.object(symbol).map(|cell| element(cell, 0))
        };
        let links = std::iter::successors(link(first), |cells| link(cells[cells.len() - 1]));
        links.map(|cells| self.value(inner, &cells[..cells.len() - 1])).collect()
    }

    fn parts(&self, types: Vec<Ty>, cells: &[Constant]) -> Vec<Reflected> {
        self.representations
            .components(types)
            .into_iter()
            .map(|part| self.value(part.ty, &cells[part.scalars]))
            .collect()
    }

    fn function(&self, closure: Symbol) -> Option<Instance> {
        let Constant::Address(Symbol::Function(entry)) = self.object(closure)?.cell(0, 0) else { return None };
        let Part::Entry(thunk) = &entry.part else { return None };
        thunk
            .target
            .filter(|_| thunk.captures.is_empty() && thunk.missing as usize == thunk.ty.uncurry(usize::MAX).0.len())
    }

    fn object(&self, symbol: Symbol) -> Option<&Object> {
        match symbol {
            Symbol::Static(def, index) => self.context.object(def, index),
            Symbol::Constant(object) => Some(object.as_ref()),
            _ => None,
        }
    }
}

pub(crate) fn element(object: &Object, index: u32) -> Vec<Constant> {
    (0..object.shape.field_count()).map(|field| object.cell(index, field)).collect()
}
