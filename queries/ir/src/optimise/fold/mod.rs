//! Constant propagation, algebraic simplification and common subexpressions, in one walk over the blocks.

mod arithmetic;

use clef_front::Loc;
use rustc_hash::FxHashMap;

use super::replace::Replacements;
use crate::analysis::Graph;
use crate::evaluate::{Statics, constant_field};
use crate::{Args, BinaryOp, Block, Callee, Condition, ExitKind, Function, Op, Scalar, Symbol, Value};

/// Tells whether an edge went away, which may let a further round find more.
pub(super) fn fold(function: &mut Function, statics: Statics) -> bool {
    let mut folder = Folder {
        graph: Graph::new(function),
        known: FxHashMap::with_capacity_and_hasher(function.values.len(), Default::default()),
        replacements: Replacements::default(),
        block: Block::ENTRY,
        loc: function.loc,
        statics,
        function,
    };
    let mut changed_shape = false;
    for block in folder.function.blocks.keys() {
        folder.block = block;
        let insts = std::mem::take(&mut folder.function[block].insts);
        folder.function[block].insts.reserve(insts.len());
        insts.into_iter().for_each(|inst| folder.instruction(inst));
        changed_shape |= folder.exit();
    }
    changed_shape
}

struct Folder<'f, 's, 'a> {
    function: &'f mut Function,
    graph: Graph,
    statics: Statics<'s, 'a>,
    /// The latest instruction that computes or checks each expression, and its block.
    known: FxHashMap<(Op, Scalar, [Value; 2]), (Value, Block)>,
    replacements: Replacements,
    block: Block,
    loc: Loc,
}

enum Test {
    Decided(bool),
    Open(Condition, Value, Value),
}

impl Folder<'_, '_, '_> {
    fn instruction(&mut self, value: Value) {
        self.replacements.rewrite(&mut self.function[value].args);
        self.loc = self.function[value].loc;
        let result = self.place(value);
        if result != value {
            self.replacements.add(value, result);
        }
    }

    /// Puts `value` into the block, unless something simpler or something already there gives the same.
    fn place(&mut self, value: Value) -> Value {
        if let Some(simpler) = self.simplified(value) {
            return simpler;
        }
        let inst = &self.function[value];
        if inst.op.is_pure() || matches!(inst.op, Op::Check(_) | Op::Assume(_)) {
            let mut operands = [inst.args[0], inst.args[inst.args.len() - 1]];
            if matches!(inst.op, Op::Binary(op) if op.is_commutative()) {
                operands.sort();
            }
            let earlier = self.known.entry((inst.op, inst.ty, operands)).or_insert((value, self.block));
            if earlier.0 != value && self.graph.dominates(earlier.1, self.block) {
                return earlier.0;
            }
            *earlier = (value, self.block);
        }
        self.function[self.block].insts.push(value);
        value
    }

    fn emit(&mut self, op: Op, ty: Scalar, args: &[Value]) -> Value {
        let value = self.function.create(op, ty, args, self.loc);
        self.place(value)
    }

    /// May also rewrite the instruction in place.
    fn simplified(&mut self, value: Value) -> Option<Value> {
        let (op, ty) = (self.function[value].op, self.function[value].ty);
        if let Op::New(shape) | Op::Boxed(shape) = op {
            return self.constant_object(shape, value);
        }
        let first = *self.function[value].args.first()?;
        let second = *self.function[value].args.last()?;
        match op {
            Op::Binary(op) => self.binary(op, ty, first, second),
            Op::Compare(condition) | Op::Check(condition) | Op::Assume(condition) => {
                self.conditional(value, condition, first, second)
            }
            Op::Convert | Op::ZeroExtend => self.conversion(op, ty, first),
            Op::Float(op) => {
                let (left, right) = (self.function.as_integer(first)?, self.function.as_integer(second)?);
                Some(self.function.integer(op.apply(self.function[first].ty, ty, left, right), ty))
            }
            Op::Freeze => Some(first),
            Op::Element(shape) if shape.field_count() == 0 || self.function.as_integer(second) == Some(0) => {
                Some(first)
            }
            Op::Load(shape, field) => self.load(first, shape, field),
            Op::Store(shape, field) => {
                self.function[value].args[1] = self.low_bits(second, shape.field(field));
                None
            }
            Op::RejectIf(_) if self.function.as_integer(first) == Some(0) => Some(first),
            Op::Call(callee @ Callee::Indirect(_)) => {
                let inst = &mut self.function.values[value];
                let mut args = std::mem::take(&mut inst.args);
                self.function[value].op = Op::Call(self.known_callee(callee, &mut args));
                self.function[value].args = args;
                None
            }
            _ => None,
        }
    }

    /// An immutable object of constants can live in flash.
    fn constant_object(&mut self, shape: crate::Shape, object: Value) -> Option<Value> {
        let fields = self.function[object].args.iter().map(|&field| self.function.as_constant(field));
        let cells = fields.collect::<Option<Vec<_>>>().filter(|_| !shape.has_mutable_fields())?;
        Some(self.function.address(Symbol::constant(crate::Object { shape, count: 1, cells })))
    }

    fn known_callee(&self, indirect: Callee, args: &mut Args) -> Callee {
        let Some(Symbol::Function(code)) = self.function.as_symbol(args[0]) else { return indirect };
        args.remove(0);
        Callee::Direct(code)
    }

    fn load(&mut self, address: Value, shape: crate::Shape, field: u32) -> Option<Value> {
        let source = &self.function[address];
        let (base, element) = match source.op {
            // The shapes differ where a branch that is never taken reads another closure's captures.
            Op::New(made) | Op::Boxed(made)
                if !shape.is_mutable(field)
                    && field < made.field_count()
                    && made.field(field) == shape.field(field) =>
            {
                return Some(source.args[field as usize]);
            }
            Op::Element(indexed) if indexed == shape => {
                (source.args[0], self.function.as_integer(source.args[1])?.try_into().ok()?)
            }
            _ => (address, 0),
        };
        let constant = constant_field(self.function.as_symbol(base)?, element, shape, field, self.statics)?;
        Some(self.function.constant(constant, shape.field(field)))
    }

    fn conditional(&mut self, value: Value, condition: Condition, left: Value, right: Value) -> Option<Value> {
        let op = self.function[value].op;
        match (self.test(condition, left, right), op) {
            (Test::Decided(holds), Op::Compare(_)) => Some(self.function.word(holds.into())),
            (Test::Decided(true), _) | (Test::Decided(false), Op::Assume(_)) => Some(left),
            (Test::Decided(false), _) => None,
            (Test::Open(Condition::NotEqual, flag, zero), Op::Compare(_))
                if self.function[flag].ty == Scalar::Bool && self.function.as_integer(zero) == Some(0) =>
            {
                Some(flag)
            }
            (Test::Open(condition, left, right), _) => {
                self.function[value].op = match op {
                    Op::Compare(_) => Op::Compare(condition),
                    Op::Check(_) => Op::Check(condition),
                    _ => Op::Assume(condition),
                };
                self.function[value].args = Args::from_slice(&[left, right]);
                None
            }
        }
    }

    /// Decides a comparison, or puts it in its simplest form, with a constant on the right.
    fn test(&mut self, condition: Condition, left: Value, right: Value) -> Test {
        let is_equality = matches!(condition, Condition::Equal | Condition::NotEqual);
        let (first, second) = (self.function.as_integer(left), self.function.as_integer(right));
        match (first, second) {
            _ if left == right => return Test::Decided(condition.holds(0, 0)),
            (Some(first), Some(second)) => return Test::Decided(condition.holds(first, second)),
            (Some(_), None) => return self.test(condition.swapped(), right, left),
            (None, None) => return Test::Open(condition, left, right),
            (None, Some(_)) => {}
        }
        let (ty, number) = (self.function[right].ty, second.unwrap_or_default());
        let operand = self.function[left].clone();
        match operand.op {
            Op::Constant(_) | Op::New(_) | Op::Boxed(_) if is_equality && number == 0 => {
                Test::Decided(condition == Condition::NotEqual)
            }
            Op::Compare(inner) if is_equality && (number == 0 || number == 1) => {
                let inner = if condition.holds(1, number) { inner } else { inner.negated() };
                Test::Open(inner, operand.args[0], operand.args[1])
            }
            _ if is_equality && number == 1 && operand.ty == Scalar::Bool => {
                Test::Open(condition.negated(), left, self.function.word(0))
            }
            Op::Binary(BinaryOp::Xor)
                if is_equality
                    && operand.ty == Scalar::Bool
                    && let Some(mask) = self.function.as_integer(operand.args[1]) =>
            {
                let flipped = self.function.integer(number ^ mask, ty);
                self.test(condition, operand.args[0], flipped)
            }
            // A length less one cannot wrap.
            Op::Binary(BinaryOp::Add)
                if number == 0
                    && !condition.is_unsigned()
                    && self.function[operand.args[0]].ty == Scalar::Length
                    && self.function.as_integer(operand.args[1]) == Some(-1) =>
            {
                Test::Open(condition, operand.args[0], self.function.word(1))
            }
            _ if number == 0 && condition.is_unsigned() => match condition {
                Condition::Above => Test::Open(Condition::NotEqual, left, right),
                Condition::BelowOrEqual => Test::Open(Condition::Equal, left, right),
                _ => Test::Decided(condition == Condition::AboveOrEqual),
            },
            _ => Test::Open(condition, left, right),
        }
    }

    fn exit(&mut self) -> bool {
        let loc = self.function.loc;
        let mut exit =
            std::mem::replace(&mut self.function[self.block].exit, crate::Exit::new(ExitKind::Unreachable, &[], loc));
        self.replacements.rewrite(exit.uses_mut());
        let taken = match exit.kind {
            ExitKind::Branch(condition) => match self.test(condition, exit.args[0], exit.args[1]) {
                Test::Decided(holds) => Some(usize::from(!holds)),
                Test::Open(condition, left, right) => {
                    (exit.kind, exit.args) = (ExitKind::Branch(condition), Args::from_slice(&[left, right]));
                    let is_dead = |edge: &crate::Edge| {
                        let is_unreachable = self.function[edge.block].exit.kind == ExitKind::Unreachable;
                        edge.block > self.block && is_unreachable && self.function.is_empty(edge.block)
                    };
                    exit.edges.iter().position(is_dead).map(|dead| 1 - dead)
                }
            },
            ExitKind::Switch(_) => self.function.as_integer(exit.args[0]).and_then(|number| exit.edge_taken(&[number])),
            ExitKind::TailCall(callee @ Callee::Indirect(_)) => {
                exit.kind = ExitKind::TailCall(self.known_callee(callee, &mut exit.args));
                None
            }
            _ => None,
        };
        if let Some(edge) = taken {
            exit.decide(edge);
        }
        self.function[self.block].exit = exit;
        taken.is_some()
    }
}
