//! Floating-point numbers, which the IR holds as their bits.

use clef_front::format::{Spec, Style};
use clef_front::intrinsic::Intrinsic;
use clef_front::types::{Primitive, Ty};
use clef_ir::{Args, BinaryOp, Condition, FloatOp, Op, Scalar, Value};
use smallvec::smallvec;

use super::Lowerer;
use super::text::Slice;
use crate::representation::scalar_of;

/// Room for the whole part of the largest `float`, and for any number in exponent form.
const FIXED_CAPACITY: u16 = 312;
const SHORT_CAPACITY: u16 = 32;

pub(super) fn is_float(ty: Ty) -> bool {
    ty.primitive().is_some_and(Primitive::is_float)
}

impl Lowerer<'_> {
    pub(super) fn float_arithmetic(&mut self, intrinsic: Intrinsic, ty: Ty, values: &[Value]) -> Value {
        let scalar = self.types.of(ty).scalars[0];
        let op = match intrinsic {
            Intrinsic::Add => FloatOp::Add,
            Intrinsic::Subtract => FloatOp::Subtract,
            Intrinsic::Multiply => FloatOp::Multiply,
            Intrinsic::Divide => FloatOp::Divide,
            Intrinsic::Negate => return self.binary_with(BinaryOp::Xor, values[0], 1 << (scalar.bits() - 1)),
            Intrinsic::Remainder => return self.call_library("ClefMath", "remainder", vec![ty], values, &[scalar])[0],
            _ => FloatOp::SquareRoot,
        };
        self.emit(Op::Float(op), scalar, values)
    }

    pub(super) fn compare_floats(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        let (op, operands) = match condition {
            Condition::Less => (FloatOp::Less, [left, right]),
            Condition::LessOrEqual => (FloatOp::LessOrEqual, [left, right]),
            Condition::Greater => (FloatOp::Less, [right, left]),
            Condition::GreaterOrEqual => (FloatOp::LessOrEqual, [right, left]),
            _ => (FloatOp::Equal, [left, right]),
        };
        let (holds, zero) = (self.emit(Op::Float(op), Scalar::Bool, &operands), self.function.word(0));
        if condition == Condition::NotEqual {
            self.emit(Op::Compare(Condition::Equal), Scalar::Bool, &[holds, zero])
        } else {
            holds
        }
    }

    /// As in .NET, a type narrower than `int` takes the low bits of the `int`.
    pub(super) fn convert_float(&mut self, value: Value, from: Primitive, to: Primitive) -> Value {
        let is_signed = |integer: Primitive| integer.is_signed() || integer.bits() < 32;
        let op = match (from.is_float(), to.is_float()) {
            _ if from == to => return value,
            (true, true) => FloatOp::Resize,
            (true, false) if is_signed(to) => FloatOp::ToSigned,
            (true, false) => FloatOp::ToUnsigned,
            (false, _) if is_signed(from) => FloatOp::FromSigned,
            (false, _) => FloatOp::FromUnsigned,
        };
        let converted = self.emit(Op::Float(op), scalar_of(to).computed(), &[value]);
        if to.bits() < 32 { self.emit(Op::Convert, scalar_of(to), &[converted]) } else { converted }
    }

    /// Generic code guards it with `isFloat`, so at other types it only has to give something.
    pub(super) fn bit_cast(&mut self, values: &[Value], from: Ty, to: Ty) -> Args {
        let number = |ty: Ty| ty.primitive().filter(|&primitive| primitive != Primitive::String);
        let width = |ty: Ty| number(ty).map(|primitive| self.types.on_target(primitive).bits());
        match (width(from), width(to)) {
            (Some(..64), Some(64)) => smallvec![self.emit(Op::ZeroExtend, Scalar::I64, values)],
            (Some(_), Some(_)) => smallvec![self.emit(Op::Convert, self.types.of(to).scalars[0], values)],
            _ => self.undefined(&self.types.flatten([to])),
        }
    }

    pub(super) fn float_text(&mut self, primitive: Primitive, value: Value, spec: Spec) -> Slice {
        let (letter, precision) = match spec.style {
            Style::Float { letter, precision } => (letter, precision),
            Style::Source => (b'A', 0),
            _ => (b'R', 0),
        };
        let filled = if spec.zero_fill { spec.width } else { 0 };
        let capacity = filled.max(precision + if letter == b'f' { FIXED_CAPACITY } else { SHORT_CAPACITY });
        let mut arguments = self.bit_cast(&[value], Ty::of(primitive), Ty::of(Primitive::U64));
        let sign = spec.positive_sign.unwrap_or(0);
        let options = [(primitive == Primitive::F32).into(), letter.into(), precision, sign.into(), filled];
        arguments.extend(options.map(|option: u16| self.function.word(option.into())));
        self.fill_buffer(("ClefFloatText", "write"), Vec::new(), capacity.into(), &arguments)
    }
}
