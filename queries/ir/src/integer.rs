//! Arithmetic and comparison on integers, with the meaning of each on constants.

use crate::Scalar;

/// Arithmetic wraps. A divisor is never zero, and a shift amount is a word below the operand's width: lowering sees to
/// both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideUnsigned,
    Remainder,
    RemainderUnsigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    RotateRight,
}

impl BinaryOp {
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Multiply | Self::And | Self::Or | Self::Xor)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::Divide | Self::DivideUnsigned | Self::Remainder | Self::RemainderUnsigned)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightUnsigned | Self::RotateRight)
    }

    /// None for a division by zero.
    pub fn apply(self, ty: Scalar, left: i64, right: i64) -> Option<i64> {
        let ty = ty.computed();
        let (unsigned, amount) = (ty.unsigned(left), right as u32 & (ty.bits() - 1));
        Some(ty.wrap(match self {
            _ if self.is_division() && right == 0 => return None,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::DivideUnsigned => (unsigned / ty.unsigned(right)) as i64,
            Self::RemainderUnsigned => (unsigned % ty.unsigned(right)) as i64,
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::ShiftLeft => left << amount,
            Self::ShiftRight => left >> amount,
            Self::ShiftRightUnsigned => (unsigned >> amount) as i64,
            Self::RotateRight => (unsigned >> amount | unsigned.wrapping_shl(ty.bits() - amount)) as i64,
        }))
    }
}

/// `Below` and `Above` compare as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
    Below,
    AboveOrEqual,
    Above,
    BelowOrEqual,
}

impl Condition {
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Greater => Self::LessOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Below => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::Below,
            Self::Above => Self::BelowOrEqual,
            Self::BelowOrEqual => Self::Above,
        }
    }

    /// The condition that holds with the operands exchanged.
    pub fn swapped(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Less => Self::Greater,
            Self::Greater => Self::Less,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Below => Self::Above,
            Self::Above => Self::Below,
            Self::BelowOrEqual => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::BelowOrEqual,
        }
    }

    pub fn with_sign(self, is_signed: bool) -> Self {
        const PAIRS: [(Condition, Condition); 4] = [
            (Condition::Less, Condition::Below),
            (Condition::LessOrEqual, Condition::BelowOrEqual),
            (Condition::Greater, Condition::Above),
            (Condition::GreaterOrEqual, Condition::AboveOrEqual),
        ];
        let pair = PAIRS.into_iter().find(|pair| pair.0 == self || pair.1 == self);
        pair.map_or(self, |(signed, unsigned)| if is_signed { signed } else { unsigned })
    }

    pub fn is_unsigned(self) -> bool {
        self.with_sign(true) != self
    }

    /// Words are held sign-extended, which keeps their unsigned order too.
    pub fn holds(self, left: i64, right: i64) -> bool {
        let order = if self.is_unsigned() { (left as u64).cmp(&(right as u64)) } else { left.cmp(&right) };
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less | Self::Below => order.is_lt(),
            Self::LessOrEqual | Self::BelowOrEqual => order.is_le(),
            Self::Greater | Self::Above => order.is_gt(),
            Self::GreaterOrEqual | Self::AboveOrEqual => order.is_ge(),
        }
    }
}
