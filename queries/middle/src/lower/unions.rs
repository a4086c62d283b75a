//! Making and taking apart the values of unions, inline and boxed.

use clef_front::typed::Expr;
use clef_front::types::Ty;
use clef_ir::{Args, Block, Condition, Constant, Object, Op, Scalar, Shape, ShapeClass, Symbol, Value};
use smallvec::smallvec;

use super::Lowerer;
use crate::representation::Boxing;

impl Lowerer<'_> {
    pub(super) fn case(&mut self, ty: Ty, index: u32, fields: &[Value]) -> Args {
        let union = self.types.of(ty);
        match union.boxing {
            Some(Boxing::Null(null)) if null == index => return smallvec![self.function.integer(0, Scalar::Pointer)],
            Some(_) => return smallvec![self.boxed_case(ty, index, fields)],
            None => {}
        }
        let mut values = self.undefined(&union.scalars);
        if union.has_tag() {
            values[0] = self.function.word(index.into());
        }
        union.case_slots[index as usize].iter().zip(fields).for_each(|(&slot, &field)| values[slot] = field);
        values
    }

    fn boxed_case(&mut self, ty: Ty, index: u32, fields: &[Value]) -> Value {
        let (shape, first_field) = self.types.case_shape(ty, index);
        if fields.is_empty() {
            let cells = vec![Constant::Integer(index.into())];
            return self.function.address(Symbol::constant(Object { shape, count: 1, cells }));
        }
        let tag = [self.function.word(index.into())];
        self.emit(Op::New(shape), Scalar::Pointer, &[&tag[..first_field], fields].concat())
    }

    /// The index of a value's case.
    pub(super) fn tag(&mut self, ty: Ty, values: &[Value]) -> Value {
        let union = self.types.of(ty);
        match union.boxing {
            _ if !union.has_tag() => self.function.word(0),
            None => values[0],
            Some(Boxing::Tagged) => self.load_all(Shape::new(ShapeClass::Record, [(Scalar::I32, false)]), values[0])[0],
            Some(Boxing::Null(case)) => {
                let null = self.function.integer(0, Scalar::Pointer);
                let condition = if case == 0 { Condition::NotEqual } else { Condition::Equal };
                self.emit(Op::Compare(condition), Scalar::Bool, &[values[0], null])
            }
        }
    }

    /// The scalars of the fields of a union's value that is known to be of case `index`.
    pub(super) fn case_contents(&mut self, ty: Ty, index: u32, values: &[Value]) -> Args {
        let union = self.types.of(ty);
        if union.boxing.is_none() {
            return union.case_slots[index as usize].iter().map(|&slot| values[slot]).collect();
        }
        let (shape, first_field) = self.types.case_shape(ty, index);
        self.load(shape, first_field..shape.field_count() as usize, values[0])
    }

    /// The fields of a list's `::` or an option's `Some`. The first case leaves for `otherwise`.
    pub(super) fn unwrap_second_case(&mut self, ty: Ty, values: &[Value], otherwise: Block) -> Args {
        let (tag, first) = (self.tag(ty, values), self.function.word(0));
        self.continue_if(Condition::NotEqual, tag, first, otherwise);
        self.case_contents(ty, 1, values)
    }

    pub(super) fn list(&mut self, ty: Ty, elements: &[Expr]) -> Args {
        let heads: Vec<Args> = elements.iter().map(|element| self.value(element)).collect();
        self.list_of(ty, heads)
    }

    pub(super) fn list_of(&mut self, ty: Ty, heads: Vec<Args>) -> Args {
        let empty = self.case(ty, 0, &[]);
        heads.into_iter().rfold(empty, |tail, head| self.case(ty, 1, &[&head[..], &tail].concat()))
    }
}
