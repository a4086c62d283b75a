//! Floating-point operations: instructions of the FPU where there is one, and else calls to the library's `ClefFloat`.
//!
//! A `float32` lives in a core register. The FPU's registers are a stack on which one expression is computed, so they
//! need no allocation and are never live across a call.

use clef_ir::{Condition, FloatOp, Op, Scalar, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use crate::isa::{Fpu, FpuBinary, FpuUnary, Instruction, Single};
use crate::mir::Kind;

/// How many operations of an expression may nest. It keeps to `s0` to `s15`, which an exception saves.
const DEEPEST_EXPRESSION: u8 = 14;

/// The register that grants access to the FPU.
const CPACR: u32 = 0xE000_ED88;

enum Form {
    Binary(FpuBinary),
    Unary(FpuUnary),
    /// After `VCMP`, none of these conditions holds for operands that are unordered.
    Comparison(Condition),
}

impl Selector<'_> {
    pub(super) fn float(&mut self, op: FloatOp, value: Value) {
        match self.fpu_form(value) {
            Some(Form::Comparison(condition)) => {
                let (body, dst) = (self.compare_floats(value), self.register(value));
                self.push(body, Kind::SetIf(dst, condition));
            }
            Some(form) => {
                self.compute(form, value, Single(0), 0);
                let dst = self.register(value);
                self.emit(Instruction::Fpu(Fpu::MoveOut { dst, src: Single(0) }));
            }
            None => self.call_soft_float(op, value),
        }
    }

    /// If `value` is a comparison for the FPU with no other use, what sets the flags and the condition for its truth.
    pub(super) fn float_test(&mut self, value: Value) -> Option<(SmallVec<[Instruction; 1]>, Condition)> {
        match self.fpu_form(value).filter(|_| self.is_foldable(value))? {
            Form::Comparison(condition) => Some((self.compare_floats(value), condition)),
            Form::Binary(_) | Form::Unary(_) => None,
        }
    }

    /// A change of access to the FPU holds only after both barriers.
    pub(super) fn await_fpu_access(&mut self, written: Value) {
        if self.options.has_fpu && self.ir.as_integer(written).is_some_and(|address| address as u32 == CPACR) {
            self.emit(Instruction::DataBarrier);
            self.emit(Instruction::InstructionBarrier);
        }
    }

    fn fpu_form(&self, value: Value) -> Option<Form> {
        let inst = &self.ir[value];
        let Op::Float(op) = inst.op else { return None };
        if !self.options.has_fpu || inst.ty == Scalar::I64 || self.ir[inst.args[0]].ty == Scalar::I64 {
            return None;
        }
        Some(match op {
            FloatOp::Add => Form::Binary(FpuBinary::Add),
            FloatOp::Subtract => Form::Binary(FpuBinary::Sub),
            FloatOp::Multiply => Form::Binary(FpuBinary::Mul),
            FloatOp::Divide => Form::Binary(FpuBinary::Div),
            FloatOp::SquareRoot => Form::Unary(FpuUnary::SquareRoot),
            FloatOp::FromSigned => Form::Unary(FpuUnary::FromSigned),
            FloatOp::FromUnsigned => Form::Unary(FpuUnary::FromUnsigned),
            FloatOp::ToSigned => Form::Unary(FpuUnary::ToSigned),
            FloatOp::ToUnsigned => Form::Unary(FpuUnary::ToUnsigned),
            FloatOp::Equal => Form::Comparison(Condition::Equal),
            FloatOp::Less => Form::Comparison(Condition::Below),
            FloatOp::LessOrEqual => Form::Comparison(Condition::BelowOrEqual),
            FloatOp::Resize => return None,
        })
    }

    fn compare_floats(&mut self, comparison: Value) -> SmallVec<[Instruction; 1]> {
        let (left, right) = self.load_operands(comparison, Single(0), 0);
        smallvec![Instruction::Fpu(Fpu::Compare { left, right }), Instruction::Fpu(Fpu::ReadFlags)]
    }

    /// Leaves the value in `dst`, and changes only the registers above that.
    fn compute(&mut self, form: Form, value: Value, dst: Single, depth: u8) {
        let instruction = match form {
            Form::Binary(op) => {
                let (left, right) = self.load_operands(value, dst, depth);
                Fpu::Binary { op, dst, left, right }
            }
            Form::Unary(op) => {
                self.load_single(self.ir[value].args[0], dst, depth);
                Fpu::Unary { op, dst, src: dst }
            }
            Form::Comparison(_) => unreachable!("a comparison gives flags"),
        };
        self.emit(Instruction::Fpu(instruction));
    }

    fn load_operands(&mut self, value: Value, first: Single, depth: u8) -> (Single, Single) {
        let (left, right) = (self.ir[value].args[0], self.ir[value].args[1]);
        self.load_single(left, first, depth);
        if left == right {
            return (first, first);
        }
        let second = Single(first.0 + 1);
        self.load_single(right, second, depth);
        (first, second)
    }

    fn load_single(&mut self, value: Value, dst: Single, depth: u8) {
        match self.fpu_form(value).filter(|_| depth < DEEPEST_EXPRESSION && self.is_foldable(value)) {
            Some(form @ (Form::Binary(_) | Form::Unary(_))) => self.compute(form, value, dst, depth + 1),
            Some(Form::Comparison(_)) | None => {
                let src = self.register(value);
                self.emit(Instruction::Fpu(Fpu::MoveIn { dst, src }));
            }
        }
    }

    fn call_soft_float(&mut self, op: FloatOp, value: Value) {
        let inst = &self.ir[value];
        let bits = |ty: Scalar| ty.computed().bits();
        let (from, to) = (bits(self.ir[inst.args[0]].ty), bits(inst.ty));
        let name = match op {
            FloatOp::Add => format!("add{from}"),
            FloatOp::Subtract => format!("subtract{from}"),
            FloatOp::Multiply => format!("multiply{from}"),
            FloatOp::Divide => format!("divide{from}"),
            FloatOp::SquareRoot => format!("squareRoot{from}"),
            FloatOp::Equal => format!("equal{from}"),
            FloatOp::Less => format!("less{from}"),
            FloatOp::LessOrEqual => format!("lessOrEqual{from}"),
            FloatOp::Resize => format!("float{from}To{to}"),
            FloatOp::FromSigned => format!("signed{from}ToFloat{to}"),
            FloatOp::FromUnsigned => format!("unsigned{from}ToFloat{to}"),
            FloatOp::ToSigned => format!("float{from}ToSigned{to}"),
            FloatOp::ToUnsigned => format!("float{from}ToUnsigned{to}"),
        };
        self.call_library("ClefFloat", &name, &inst.args, value);
    }
}
