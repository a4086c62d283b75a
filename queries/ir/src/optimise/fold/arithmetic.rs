//! Identities of integer arithmetic. A constant always ends up as the right operand.

use super::Folder;
use crate::BinaryOp::{self, *};
use crate::analysis::Interval;
use crate::{Op, Scalar, Value};

impl Folder<'_, '_, '_> {
    pub(super) fn binary(&mut self, op: BinaryOp, ty: Scalar, left: Value, right: Value) -> Option<Value> {
        match (self.function.as_integer(left), self.function.as_integer(right)) {
            (Some(left), Some(right)) => Some(self.function.integer(op.apply(ty, left, right)?, ty)),
            (Some(_), None) if op.is_commutative() => Some(self.emit(Op::Binary(op), ty, &[right, left])),
            (Some(0), None) if op.is_shift() => Some(left),
            (None, Some(number)) => self.with_constant(op, ty, left, number),
            _ => self.with_variables(op, ty, left, right),
        }
    }

    fn combine(&mut self, op: BinaryOp, ty: Scalar, left: Value, number: i64) -> Value {
        let right = self.function.integer(number, if op.is_shift() { Scalar::I32 } else { ty });
        self.emit(Op::Binary(op), ty, &[left, right])
    }

    fn with_constant(&mut self, op: BinaryOp, ty: Scalar, left: Value, number: i64) -> Option<Value> {
        let bits = i64::from(ty.computed().bits());
        let magnitude = ty.computed().unsigned(number);
        let exponent = magnitude.is_power_of_two().then(|| i64::from(magnitude.trailing_zeros()));
        let same = self.function.as_binary_with_integer(left, op);
        Some(match (op, number) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateRight, 0) => left,
            (Multiply | Divide | DivideUnsigned, 1) | (And, -1) => left,
            (Multiply | And, 0) | (Remainder | RemainderUnsigned, 1) => self.function.integer(0, ty),
            (Or, -1) => self.function.integer(-1, ty),
            (Subtract, _) => self.combine(Add, ty, left, number.wrapping_neg()),
            (Add | Multiply | And | Or | Xor, _) if let Some((inner, other)) = same => {
                self.combine(op, ty, inner, op.apply(ty, other, number)?)
            }
            (ShiftLeft | ShiftRight | ShiftRightUnsigned, _)
                if let Some((inner, other)) = same.filter(|same| same.1 + number < bits) =>
            {
                self.combine(op, ty, inner, other + number)
            }
            (Multiply, _) if let Some(exponent) = exponent => self.combine(ShiftLeft, ty, left, exponent),
            (DivideUnsigned, _) if let Some(exponent) = exponent => {
                self.combine(ShiftRightUnsigned, ty, left, exponent)
            }
            (RemainderUnsigned, _) if exponent.is_some() => self.combine(And, ty, left, number.wrapping_sub(1)),
            (And, _)
                if let Some((inner, amount)) = self.function.as_binary_with_integer(left, ShiftRight)
                    && Some(magnitude) == ty.computed().unsigned(-1).checked_shr(amount as u32)
                    && (0..bits).contains(&amount) =>
            {
                self.combine(ShiftRightUnsigned, ty, inner, amount)
            }
            (And, _) if let Some(inner) = self.narrowed_operand(left, magnitude) => {
                self.combine(And, ty, inner, number)
            }
            (Xor, 1) if let Op::Compare(condition) = self.function[left].op => {
                self.emit(Op::Compare(condition.negated()), Scalar::Bool, &self.function[left].args.clone())
            }
            _ => return None,
        })
    }

    fn with_variables(&mut self, op: BinaryOp, ty: Scalar, left: Value, right: Value) -> Option<Value> {
        let added = self.function.as_binary(left, Add);
        let subtracted = self.function.as_binary(left, Subtract);
        Some(match op {
            Subtract | Xor if left == right => self.function.integer(0, ty),
            And | Or if left == right => left,
            Subtract if let Some((first, second)) = added.filter(|added| added.0 == right || added.1 == right) => {
                if first == right {
                    second
                } else {
                    first
                }
            }
            Add if let Some((first, _)) = subtracted.filter(|subtracted| subtracted.1 == right) => first,
            Or | Xor | Add if ty == Scalar::I32 => {
                let (value, amount) = self.rotation(left, right).or_else(|| self.rotation(right, left))?;
                self.combine(RotateRight, ty, value, amount)
            }
            _ => return None,
        })
    }

    /// `(x >>> n) ||| (x <<< 32 - n)`
    fn rotation(&self, high: Value, low: Value) -> Option<(Value, i64)> {
        let (value, amount) = self.function.as_binary_with_integer(high, ShiftRightUnsigned)?;
        (self.function.as_binary_with_integer(low, ShiftLeft)? == (value, 32 - amount)).then_some((value, amount))
    }

    pub(super) fn conversion(&mut self, op: Op, ty: Scalar, operand: Value) -> Option<Value> {
        if let Some(number) = self.function.as_integer(operand) {
            let converted = if op == Op::ZeroExtend { Scalar::I32.unsigned(number) as i64 } else { ty.wrap(number) };
            return Some(self.function.integer(converted, ty));
        }
        let source = self.function[operand].clone();
        let is_widened = matches!(source.op, Op::Convert | Op::ZeroExtend) && source.ty == Scalar::I64;
        match op {
            Op::ZeroExtend => None,
            _ if source.ty.computed() == ty.computed() && Interval::of(source.ty).is_within(Interval::of(ty)) => {
                Some(operand)
            }
            _ if is_widened => Some(self.emit(op, ty, &source.args)),
            _ if source.ty == Scalar::I64 && ty != Scalar::I32 => {
                let word = self.emit(op, Scalar::I32, &[operand]);
                Some(self.emit(op, ty, &[word]))
            }
            // The low bits of these depend on the low bits of their operands alone.
            _ if let Op::Binary(Add | Subtract | Multiply) = source.op
                && ty.bits() < 32
                && source.args.iter().any(|&part| self.low_bits(part, ty) != part) =>
            {
                let parts = [source.args[0], source.args[1]].map(|part| self.low_bits(part, ty));
                let wide = self.emit(source.op, source.ty, &parts);
                Some(self.emit(op, ty, &[wide]))
            }
            _ => {
                let inner = self.low_bits(operand, ty);
                (inner != operand).then(|| self.emit(op, ty, &[inner]))
            }
        }
    }

    /// The simplest value that has the same bits as `value` within the width of `ty`.
    pub(super) fn low_bits(&self, value: Value, ty: Scalar) -> Value {
        let wanted = ty.unsigned(-1);
        let masked = self
            .function
            .as_binary_with_integer(value, And)
            .filter(|&(_, mask)| ty.bits() < 32 && mask as u64 & wanted == wanted);
        let inner = masked.map(|(inner, _)| inner).or_else(|| self.narrowed_operand(value, wanted));
        inner.map_or(value, |inner| self.low_bits(inner, ty))
    }

    /// If `value` narrows a word and keeps the bits of `mask`, that word.
    fn narrowed_operand(&self, value: Value, mask: u64) -> Option<Value> {
        let inst = &self.function[value];
        let narrows =
            inst.op == Op::Convert && inst.ty.bits() < 32 && self.function[inst.args[0]].ty.computed() == Scalar::I32;
        (narrows && mask <= inst.ty.unsigned(-1)).then(|| inst.args[0])
    }
}
