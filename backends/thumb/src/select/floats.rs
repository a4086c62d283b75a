//! Floating-point operations, as instructions of the FPU. Those that it lacks have become calls before selection.
//!
//! A `float32` lives in a core register. The FPU's registers are a stack on which one expression is computed, so they
//! need no allocation and are never live across a call.

use clef_image::FPU_ACCESS_REGISTER;
use clef_ir::{Condition, FloatOp, Op, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use crate::isa::{Fpu, FpuBinary, FpuUnary, Instruction, Single};
use crate::mir::Kind;

/// How many operations of an expression may nest. It keeps to `s0` to `s15`, which an exception saves.
const DEEPEST_EXPRESSION: u8 = 14;

enum Form {
    Binary(FpuBinary),
    Unary(FpuUnary),
    /// After `VCMP`, none of these conditions holds for operands that are unordered.
    Comparison(Condition),
}

impl Selector<'_> {
    pub(super) fn float(&mut self, value: Value) {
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
            None => unreachable!("{:?} in an expanded function", self.ir[value].op),
        }
    }

    /// If `value` is a comparison for the FPU with no other use, what sets the flags and the condition for its truth.
    pub(super) fn float_test(&mut self, value: Value) -> Option<(SmallVec<[Instruction; 1]>, Condition)> {
        match self.fpu_form(value).filter(|_| self.is_foldable(value))? {
            Form::Comparison(condition) => Some((self.compare_floats(value), condition)),
            Form::Binary(_) | Form::Unary(_) => None,
        }
    }

    pub(super) fn await_fpu_access(&mut self, written: Value) {
        if self.options.has_fpu
            && self.ir.as_integer(written).is_some_and(|address| address as u32 == FPU_ACCESS_REGISTER)
        {
            self.emit(Instruction::DataBarrier);
            self.emit(Instruction::InstructionBarrier);
        }
    }

    fn fpu_form(&self, value: Value) -> Option<Form> {
        let Op::Float(op) = self.ir[value].op else { return None };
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
}
