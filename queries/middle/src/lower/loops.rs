//! `while` and `for`.
//!
//! A counted loop computes the value one step past its last, and ends on reaching it. That is right even where the
//! step wraps, as in `for b in 0u .. 4294967295u`, and takes one comparison a round.

use clef_front::typed::{Expr, ExprKind, Iterable, Pattern};
use clef_front::types::{CoreType, Ty, TyKind};
use clef_ir::{Args, BinaryOp, Block, Condition, Edge, Op, Scalar, Value};

use super::{Destination, Lowerer};

struct Counter {
    first: Value,
    step: Value,
    limit: Value,
    /// Conditions that hold of the counter and another value in every round.
    bounds: Vec<(Condition, Value)>,
}

impl Lowerer<'_> {
    pub(super) fn while_loop(&mut self, condition: &Expr, body: &Expr, after: Block) {
        let (test, round) = (self.function.add_block(), self.function.add_block());
        self.jump(test, &[]);
        self.block = test;
        self.deliver(condition, Destination::Branch(round, after));
        self.block = round;
        self.deliver(body, Destination::Discard(test));
    }

    pub(super) fn for_loop(&mut self, pattern: &Pattern, iterable: &Iterable, body: &Expr, after: Block) {
        match iterable {
            Iterable::Range { first, step, last } if super::floats::is_float(self.resolve(first.ty)) => {
                let reader = self.float_range(first, step.as_ref(), last);
                self.read_sequence(pattern, reader, body, after)
            }
            Iterable::Range { first, step, last } => {
                let counter = self.range(first, step.as_ref(), last, after);
                self.count(counter, pattern, body, after, |_, counter| Args::from_elem(counter, 1));
            }
            Iterable::Collection(list) if self.resolve(list.ty).element_of(CoreType::List).is_some() => {
                self.walk_list(pattern, list, body, after)
            }
            Iterable::Collection(reader) if self.types.type_def(self.resolve(reader.ty)).is_some() => {
                let reader = (self.resolve(reader.ty), self.value(reader)[0]);
                self.read_sequence(pattern, reader, body, after)
            }
            Iterable::Collection(collection) => {
                let (ty, values) = (self.resolve(collection.ty), self.value(collection));
                let (first, step, limit) = (self.function.word(0), self.function.word(1), values[1]);
                self.continue_if(Condition::NotEqual, limit, first, after);
                let counter = Counter { first, step, limit, bounds: vec![(Condition::Below, limit)] };
                self.count(counter, pattern, body, after, |lowerer, index| {
                    let (shape, address) = lowerer.element(ty, values[0], index);
                    lowerer.load_all(shape, address)
                });
            }
        }
    }

    /// The type of an enumerator of the range, and its value.
    fn float_range(&mut self, first: &Expr, step: Option<&Expr>, last: &Expr) -> (Ty, Value) {
        let ty = self.resolve(first.ty);
        let first = self.value(first)[0];
        let one = self.number_like(first, ty.primitive().map_or(0, |float| float.float_bits(1.0)));
        let bounds = [first, step.map_or(one, |step| self.value(step)[0]), self.value(last)[0]];
        let reader = self.call_library("ClefSequence", "floatReader", vec![ty], &bounds, &[Scalar::Pointer])[0];
        (Ty::new(TyKind::Named(clef_front::DefId::core_type("Enumerator"), vec![ty])), reader)
    }

    fn walk_list(&mut self, pattern: &Pattern, list: &Expr, body: &Expr, after: Block) {
        let (ty, first) = (self.resolve(list.ty), self.value(list));
        let rest = self.joined(&[Scalar::Pointer], |lowerer, header| lowerer.jump(header, &first));
        let header = self.block;
        let fields = self.unwrap_second_case(ty, &rest, after);
        let (item, tail) = fields.split_at(fields.len() - 1);
        self.destructure(pattern, item);
        self.value(body);
        self.jump(header, tail);
    }

    fn read_sequence(&mut self, pattern: &Pattern, (reader, closure): (Ty, Value), body: &Expr, after: Block) {
        let next = self.types.part_types(reader)[0];
        self.joined(&[], |lowerer, header| lowerer.jump(header, &[]));
        let (header, option) = (self.block, next.uncurry(1).1);
        let read = |lowerer: &mut Self, is_closing: bool| {
            let flag = Args::from_elem(lowerer.function.word(is_closing.into()), 1);
            let call = lowerer.apply_closure(closure, next, &[flag]);
            lowerer.complete(call, &lowerer.types.flatten([option]))
        };
        let outcome = read(self, false);
        let item = self.unwrap_second_case(option, &outcome, after);
        self.destructure(pattern, &item);
        self.guarded(
            |lowerer| drop(read(lowerer, true)),
            |lowerer| lowerer.deliver(body, Destination::Discard(header)),
        );
    }

    /// Leaves for `after` if the range is empty.
    fn range(&mut self, first: &Expr, step: Option<&Expr>, last: &Expr, after: Block) -> Counter {
        let is_signed = self.resolve(first.ty).primitive().is_some_and(|primitive| primitive.is_signed());
        let ascends = match step.map(|step| &step.kind) {
            None => Some(true),
            Some(&ExprKind::Integer(number)) if is_signed => Some(number > 0),
            Some(_) => (!is_signed).then_some(true),
        };
        let first = self.value(first)[0];
        let step = match step {
            Some(step) => self.value(step)[0],
            None => self.number_like(first, 1),
        };
        let last = self.value(last)[0];
        let zero = self.number_like(first, 0);
        self.effect(Op::Check(Condition::NotEqual), &[step, zero]);

        // `flip` is all ones for a falling range. Complementing both ends turns that into a rising one.
        let flip = match ascends {
            Some(ascends) => self.number_like(first, if ascends { 0 } else { -1 }),
            None => self.binary_with(BinaryOp::ShiftRight, step, i64::from(self.function[zero].ty.bits()) - 1),
        };
        let (low, high) = match ascends {
            Some(true) => (first, last),
            Some(false) => (last, first),
            None => (self.binary(BinaryOp::Xor, first, flip), self.binary(BinaryOp::Xor, last, flip)),
        };
        self.continue_if(Condition::LessOrEqual.with_sign(is_signed), low, high, after);
        let bounds = [(Condition::GreaterOrEqual, low), (Condition::LessOrEqual, high)];
        let bounds = bounds
            .into_iter()
            .filter(|_| ascends.is_some())
            .map(|(condition, end)| (condition.with_sign(is_signed), end));

        let mut final_value = last;
        if self.function.as_integer(step).is_none_or(|number| number != 1 && !(is_signed && number == -1)) {
            let flipped = self.binary(BinaryOp::Xor, step, flip);
            let stride = self.binary(BinaryOp::Subtract, flipped, flip);
            let distance = self.binary(BinaryOp::Subtract, high, low);
            let steps = self.binary(BinaryOp::DivideUnsigned, distance, stride);
            let travelled = self.binary(BinaryOp::Multiply, steps, step);
            final_value = self.binary(BinaryOp::Add, first, travelled);
        }
        Counter { first, step, limit: self.binary(BinaryOp::Add, final_value, step), bounds: bounds.collect() }
    }

    fn count(
        &mut self,
        counter: Counter,
        pattern: &Pattern,
        body: &Expr,
        after: Block,
        item: impl FnOnce(&mut Self, Value) -> Args,
    ) {
        let header = self.function.add_block();
        let current = self.function.add_param(header, self.function[counter.first].ty.computed());
        self.jump(header, &[counter.first]);
        self.block = header;
        for (condition, bound) in counter.bounds {
            self.effect(Op::Assume(condition), &[current, bound]);
        }
        let values = item(self, current);
        self.destructure(pattern, &values);
        self.value(body);
        let next = self.binary(BinaryOp::Add, current, counter.step);
        self.branch(Condition::NotEqual, next, counter.limit, header, after);
        self.function[self.block].exit.edges[0] = Edge { block: header, args: Args::from_elem(next, 1) };
    }
}
