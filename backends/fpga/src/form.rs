//! The make-up of the values that cross a border: which of their scalars are wires, and which objects they lead to.

use clef_ir::{Constant, Instance, Scalar, Shape};
use internment::Intern;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Form {
    pub roots: Vec<Part>,
    pub objects: Vec<FormObject>,
    pub wires: Vec<Scalar>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FormObject {
    pub shape: Shape,
    pub count: u32,
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Wire(u32),
    Constant(Constant, Scalar),
    Undefined(Scalar),
    Object(u32),
    /// In results, an object of the arguments.
    Given(u32),
}

impl Form {
    pub fn add_wire(&mut self, ty: Scalar) -> Part {
        self.wires.push(ty);
        Part::Wire(self.wires.len() as u32 - 1)
    }

    /// The pointer and the length of a new array.
    pub fn add_array(&mut self, shape: Shape, count: u32, parts: Vec<Part>) -> [Part; 2] {
        self.objects.push(FormObject { shape, count, parts });
        [Part::Object(self.objects.len() as u32 - 1), Part::Constant(Constant::Integer(count.into()), Scalar::Length)]
    }

    /// Adds the roots, objects and wires of `other` after its own.
    pub fn append(&mut self, other: &Self) {
        let (wires, objects) = (self.wires.len() as u32, self.objects.len() as u32);
        let moved = |part: &Part| match *part {
            Part::Wire(index) => Part::Wire(wires + index),
            Part::Object(index) => Part::Object(objects + index),
            other => other,
        };
        self.roots.extend(other.roots.iter().map(moved));
        let object = |object: &FormObject| FormObject { parts: object.parts.iter().map(moved).collect(), ..*object };
        self.objects.extend(other.objects.iter().map(object));
        self.wires.extend(&other.wires);
    }

    /// The values of the wires, in scalars that should have this form. None if an array has another length.
    pub fn read<R: Reader>(&self, reader: &mut R, roots: &[R::Scalar]) -> Option<Vec<R::Number>> {
        let mut numbers = vec![None; self.wires.len()];
        let mut pending: Vec<(Part, R::Scalar)> = self.roots.iter().copied().zip(roots.iter().cloned()).collect();
        while let Some((part, scalar)) = pending.pop() {
            match part {
                Part::Wire(index) => numbers[index as usize] = Some(reader.number(&scalar)),
                Part::Constant(Constant::Integer(length), _) if !reader.is(&scalar, length) => return None,
                Part::Object(index) => {
                    let FormObject { shape, parts, .. } = &self.objects[index as usize];
                    for (cell, &part) in (0..).zip(parts) {
                        let (element, field) = (cell / shape.field_count(), cell % shape.field_count());
                        pending.push((part, reader.field(&scalar, *shape, element, field)?));
                    }
                }
                _ => {}
            }
        }
        numbers.into_iter().collect()
    }
}

/// Looks into the results of elaboration or of the evaluator.
pub(crate) trait Reader {
    type Scalar: Clone;
    type Number: Clone;
    fn number(&mut self, scalar: &Self::Scalar) -> Self::Number;
    fn is(&self, scalar: &Self::Scalar, number: i64) -> bool;
    fn field(&mut self, array: &Self::Scalar, shape: Shape, element: u32, field: u32) -> Option<Self::Scalar>;
}

/// A function at arguments of one form. It becomes a module of the output.
pub(crate) type Module = Intern<(Instance, Form)>;
