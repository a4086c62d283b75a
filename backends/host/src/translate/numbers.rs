//! Arithmetic, comparisons and conversions.

use clef_ir::{BinaryOp, Condition, FloatOp, Scalar};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use super::emitter::{Emitter, computed};

impl Emitter<'_> {
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            BinaryOp::Add => ins.iadd(left, right),
            BinaryOp::Subtract => ins.isub(left, right),
            BinaryOp::Multiply => ins.imul(left, right),
            BinaryOp::Divide => ins.sdiv(left, right),
            BinaryOp::DivideUnsigned => ins.udiv(left, right),
            BinaryOp::Remainder => ins.srem(left, right),
            BinaryOp::RemainderUnsigned => ins.urem(left, right),
            BinaryOp::And => ins.band(left, right),
            BinaryOp::Or => ins.bor(left, right),
            BinaryOp::Xor => ins.bxor(left, right),
            BinaryOp::ShiftLeft => ins.ishl(left, right),
            BinaryOp::ShiftRight => ins.sshr(left, right),
            BinaryOp::ShiftRightUnsigned => ins.ushr(left, right),
            BinaryOp::RotateRight => ins.rotr(left, right),
        }
    }

    /// It gives a byte.
    pub fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        let condition = match condition {
            Condition::Equal => IntCC::Equal,
            Condition::NotEqual => IntCC::NotEqual,
            Condition::Less => IntCC::SignedLessThan,
            Condition::GreaterOrEqual => IntCC::SignedGreaterThanOrEqual,
            Condition::Greater => IntCC::SignedGreaterThan,
            Condition::LessOrEqual => IntCC::SignedLessThanOrEqual,
            Condition::Below => IntCC::UnsignedLessThan,
            Condition::AboveOrEqual => IntCC::UnsignedGreaterThanOrEqual,
            Condition::Above => IntCC::UnsignedGreaterThan,
            Condition::BelowOrEqual => IntCC::UnsignedLessThanOrEqual,
        };
        self.builder.ins().icmp(condition, left, right)
    }

    pub fn zero_extend(&mut self, ty: Type, value: Value) -> Value {
        self.builder.ins().uextend(ty, value)
    }

    /// The low bits of a number, read as `to`. Widening extends the sign.
    pub fn convert(&mut self, to: Scalar, value: Value) -> Value {
        let (from, stored) = (self.type_of(value), [I8, I16, I32, I64][(to.bits() / 8).ilog2() as usize]);
        let low = if stored.bits() < from.bits() { self.builder.ins().ireduce(stored, value) } else { value };
        match to {
            _ if self.type_of(low) == computed(to) => low,
            Scalar::Bool | Scalar::U8 | Scalar::U16 => self.zero_extend(I32, low),
            _ => self.builder.ins().sextend(computed(to), low),
        }
    }

    /// A float can come as its bits.
    pub fn float(&mut self, op: FloatOp, to: Scalar, operands: &[Value]) -> Value {
        let (first, to) = (operands[0], computed(to));
        let read_as = match op {
            FloatOp::FromSigned | FloatOp::FromUnsigned => self.type_of(first).as_int(),
            _ => float_like(self.type_of(first)),
        };
        let (left, right) = (self.bits_as(read_as, first), self.bits_as(read_as, operands[operands.len() - 1]));
        let (widens, ins) = (to == I64, self.builder.ins());
        let value = match op {
            FloatOp::Add => ins.fadd(left, right),
            FloatOp::Subtract => ins.fsub(left, right),
            FloatOp::Multiply => ins.fmul(left, right),
            FloatOp::Divide => ins.fdiv(left, right),
            FloatOp::SquareRoot => ins.sqrt(left),
            FloatOp::Equal => ins.fcmp(FloatCC::Equal, left, right),
            FloatOp::Less => ins.fcmp(FloatCC::LessThan, left, right),
            FloatOp::LessOrEqual => ins.fcmp(FloatCC::LessThanOrEqual, left, right),
            FloatOp::Resize if widens => ins.fpromote(F64, left),
            FloatOp::Resize => ins.fdemote(F32, left),
            FloatOp::FromSigned => ins.fcvt_from_sint(float_like(to), left),
            FloatOp::FromUnsigned => ins.fcvt_from_uint(float_like(to), left),
            FloatOp::ToSigned => ins.fcvt_to_sint_sat(to, left),
            FloatOp::ToUnsigned => ins.fcvt_to_uint_sat(to, left),
        };
        if self.type_of(value) == I8 { self.zero_extend(to, value) } else { value }
    }
}

pub(super) fn float_like(number: Type) -> Type {
    if number.bits() == 64 { F64 } else { F32 }
}
