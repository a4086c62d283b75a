//! Values on their way across the border of a module.

use clef_ir::{Constant, Scalar, ShapeClass};
use indexmap::IndexSet;

use super::Elaborator;
use super::memory::{Base, Datum};
use crate::form::{Form, FormObject, Part};
use crate::logic::{Kind, Node};

pub(super) struct Export {
    pub form: Form,
    pub wires: Vec<Node>,
    /// The elaborator's number for each of the form's objects.
    pub objects: IndexSet<u32>,
}

impl Elaborator<'_> {
    /// Makes the scalars and objects of a form. Without `given` they are arguments, which must not change.
    pub(super) fn import(&mut self, form: &Form, wires: &[Node], given: Option<&IndexSet<u32>>) -> Vec<Datum> {
        let first = self.objects.len() as u32;
        let convert = |elaborator: &mut Self, parts: &[Part]| -> Vec<Datum> {
            let datum = |part: &Part| match *part {
                Part::Wire(index) => Datum::Wire(wires[index as usize]),
                Part::Constant(constant, ty) => elaborator.constant(constant, ty),
                Part::Undefined(ty) => elaborator.undefined(ty),
                Part::Object(index) => elaborator.pointer(Base::Own(first + index)),
                Part::Given(index) => elaborator.pointer(Base::Own(given.map_or(index, |ids| ids[index as usize]))),
            };
            parts.iter().map(datum).collect()
        };
        for FormObject { shape, count, parts } in &form.objects {
            let cells = convert(self, parts);
            self.add_object(*shape, *count, cells, given.is_none());
        }
        convert(self, &form.roots)
    }

    /// None if the data hold a closure, or a pointer that depends on a wire. Lengths and the constants in objects stay
    /// constants in any case.
    pub(super) fn export(
        &mut self,
        data: &[Datum],
        types: &[Scalar],
        given: &IndexSet<u32>,
        keeps_constants: bool,
    ) -> Option<Export> {
        let mut export = Export { form: Form::default(), wires: Vec::new(), objects: IndexSet::new() };
        for (datum, &ty) in data.iter().zip(types) {
            let part = self.part(&mut export, datum, ty, given, keeps_constants || ty == Scalar::Length)?;
            export.form.roots.push(part);
        }
        while let Some(&id) = export.objects.get_index(export.form.objects.len()) {
            let (shape, count) = (self.objects[id as usize].shape, self.objects[id as usize].count);
            let cells = self.cells(id).filter(|_| shape.class() != ShapeClass::Closure)?;
            let types = (0..count).flat_map(|_| shape.fields());
            let parts = cells.iter().zip(types).map(|(cell, ty)| self.part(&mut export, cell, ty, given, true));
            let parts = parts.collect::<Option<_>>()?;
            export.form.objects.push(FormObject { shape, count, parts });
        }
        self.steps = self.steps.saturating_add(export.wires.len() as u32);
        Some(export)
    }

    fn part(&self, export: &mut Export, datum: &Datum, ty: Scalar, given: &IndexSet<u32>, keeps: bool) -> Option<Part> {
        let target = match (datum, datum.targets()) {
            (&Datum::Wire(node), _) => {
                return Some(match self.builder.logic.nodes[node].kind {
                    Kind::Constant(number) if keeps => Part::Constant(Constant::Integer(number), ty),
                    Kind::Undefined if keeps => Part::Undefined(ty),
                    _ => {
                        export.wires.push(node);
                        export.form.add_wire(ty)
                    }
                });
            }
            (_, []) => return Some(Part::Undefined(ty)),
            (_, [only]) if self.builder.logic.constant(only.index) == Some(0) => only,
            _ => return None,
        };
        Some(match target.base {
            Base::Null => Part::Constant(Constant::Integer(0), ty),
            Base::Own(id) if given.contains(&id) => Part::Given(id),
            Base::Own(id) => Part::Object(export.objects.insert_full(id).0 as u32),
            Base::Symbol(symbol) => match self.static_object(symbol) {
                Some(object) if object.shape.class() == ShapeClass::Closure => return None,
                _ => Part::Constant(Constant::Address(symbol), ty),
            },
        })
    }
}
