//! IEEE 754 arithmetic, rounding to nearest. A `float32` is held as the bits of a word, and a `float` as 64 bits.

use crate::Scalar;

/// The widths of the operands and the result say which types it works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    SquareRoot,
    /// These give a `bool`, which is false if either operand is not a number.
    Equal,
    Less,
    LessOrEqual,
    /// To the other width.
    Resize,
    FromSigned,
    FromUnsigned,
    /// These round towards zero, stop at the ends of the result's range, and give zero for what is not a number.
    ToSigned,
    ToUnsigned,
}

impl FloatOp {
    /// An operation of one operand ignores `right`.
    pub fn apply(self, operand: Scalar, result: Scalar, left: i64, right: i64) -> i64 {
        let (reads_wide, gives_wide) = (operand == Scalar::I64, result == Scalar::I64);
        let read =
            |bits: i64| if reads_wide { f64::from_bits(bits as u64) } else { f32::from_bits(bits as u32).into() };
        let (first, second) = (read(left), read(right));
        let unsigned = operand.computed().unsigned(left);
        // For these operations, rounding a double's result to a single gives the correctly rounded single.
        let value = match (self, gives_wide) {
            (Self::Add, _) => first + second,
            (Self::Subtract, _) => first - second,
            (Self::Multiply, _) => first * second,
            (Self::Divide, _) => first / second,
            (Self::SquareRoot, _) => first.sqrt(),
            (Self::Resize, _) => first,
            (Self::FromSigned, true) => left as f64,
            (Self::FromSigned, false) => (left as f32).into(),
            (Self::FromUnsigned, true) => unsigned as f64,
            (Self::FromUnsigned, false) => (unsigned as f32).into(),
            (Self::Equal, _) => return (first == second).into(),
            (Self::Less, _) => return (first < second).into(),
            (Self::LessOrEqual, _) => return (first <= second).into(),
            (Self::ToSigned, true) => return first as i64,
            (Self::ToSigned, false) => return (first as i32).into(),
            (Self::ToUnsigned, true) => return first as u64 as i64,
            (Self::ToUnsigned, false) => return (first as u32 as i32).into(),
        };
        // Hosts differ in the bits of a NaN, and images must not.
        match (value.is_nan(), gives_wide) {
            (true, true) => 0x7FF8 << 48,
            (true, false) => 0x7FC0 << 16,
            (false, true) => value.to_bits() as i64,
            (false, false) => ((value as f32).to_bits() as i32).into(),
        }
    }
}
