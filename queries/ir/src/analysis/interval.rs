//! Intervals of signed numbers, and what arithmetic does to them.

use crate::{BinaryOp, Condition, Scalar};

/// Both ends are inside. It is empty if `low > high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Interval {
    pub const EMPTY: Self = Self { low: i64::MAX, high: i64::MIN };

    pub fn exactly(value: i64) -> Self {
        Self { low: value, high: value }
    }

    pub fn of(ty: Scalar) -> Self {
        let (low, high) = ty.limits();
        Self { low, high }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn is_within(self, outer: Self) -> bool {
        self.low >= outer.low && self.high <= outer.high
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    /// The results of `op` in `ty`, for operands that are not empty.
    pub fn apply(op: BinaryOp, ty: Scalar, left: Self, right: Self) -> Self {
        let full = Self::of(ty.computed());
        let corners = |combine: fn(i128, i128) -> i128| {
            let results =
                [(left.low, right.low), (left.low, right.high), (left.high, right.low), (left.high, right.high)];
            let results = results.map(|(left, right)| i64::try_from(combine(left.into(), right.into())).ok());
            let hull =
                results.into_iter().try_fold(Self::EMPTY, |hull, result| Some(hull.hull(Self::exactly(result?))));
            hull.filter(|hull| hull.is_within(full)).unwrap_or(full)
        };
        let up_to = |high| Self { low: 0, high };
        let is_amount = right.is_within(up_to(i64::from(ty.computed().bits()) - 1));
        let (left_natural, right_natural) = (left.low >= 0, right.low >= 0);
        match op {
            BinaryOp::Add => corners(|left, right| left + right),
            BinaryOp::Subtract => corners(|left, right| left - right),
            BinaryOp::Multiply => corners(|left, right| left * right),
            BinaryOp::ShiftLeft if is_amount => corners(|left, right| left << right),
            BinaryOp::ShiftRight if is_amount => corners(|left, right| left >> right),
            BinaryOp::ShiftRightUnsigned if is_amount && left_natural => corners(|left, right| left >> right),
            BinaryOp::ShiftRightUnsigned if is_amount && right.low > 0 => up_to(full.high >> (right.low - 1)),
            BinaryOp::Divide if right.low > 0 => corners(|left, right| left / right),
            BinaryOp::DivideUnsigned if left_natural && right.low > 0 => corners(|left, right| left / right),
            BinaryOp::DivideUnsigned if left_natural => up_to(left.high),
            BinaryOp::DivideUnsigned if right.low > 1 => up_to((ty.computed().unsigned(-1) / right.low as u64) as i64),
            BinaryOp::Remainder if right_natural && right.high > 0 => {
                Self { low: left.low.clamp(1 - right.high, 0), high: left.high.clamp(0, right.high - 1) }
            }
            BinaryOp::RemainderUnsigned if right_natural && right.high > 0 => up_to(right.high - 1),
            BinaryOp::Remainder | BinaryOp::RemainderUnsigned if left_natural => up_to(left.high),
            BinaryOp::And if left_natural && right_natural => up_to(left.high.min(right.high)),
            BinaryOp::And if left_natural || right_natural => up_to(if left_natural { left.high } else { right.high }),
            BinaryOp::Or | BinaryOp::Xor if left_natural && right_natural => {
                up_to(ones_through(left.high | right.high))
            }
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
                let high = ones_through(left.high.max(!left.low) | right.high.max(!right.low));
                Self { low: !high, high }
            }
            // Only the least number divided by -1 leaves the type.
            BinaryOp::Divide if left.low > full.low => {
                let most = left.high.max(-left.low);
                if right_natural { left.hull(up_to(0)) } else { Self { low: -most, high: most } }
            }
            BinaryOp::Remainder => {
                let most = right.high.saturating_sub(1).max(!right.low).max(0);
                Self { low: left.low.clamp(-most, 0), high: left.high.clamp(0, most) }
            }
            _ => full,
        }
    }

    /// What is left of `self` where `self condition other` holds.
    pub fn refined(self, condition: Condition, other: Self) -> Self {
        let from = |low| self.intersection(Self { low, high: i64::MAX });
        let up_to = |high| self.intersection(Self { low: i64::MIN, high });
        match condition {
            Condition::Equal => self.intersection(other),
            Condition::NotEqual if other.low != other.high => self,
            Condition::NotEqual if self == other => Self::EMPTY,
            Condition::NotEqual if other.low == self.low => from(self.low + 1),
            Condition::NotEqual if other.low == self.high => up_to(self.high - 1),
            Condition::Less => other.high.checked_sub(1).map_or(Self::EMPTY, up_to),
            Condition::LessOrEqual => up_to(other.high),
            Condition::Greater => other.low.checked_add(1).map_or(Self::EMPTY, from),
            Condition::GreaterOrEqual => from(other.low),
            Condition::Below | Condition::BelowOrEqual if other.low >= 0 => {
                from(0).refined(condition.with_sign(true), other)
            }
            Condition::Above | Condition::AboveOrEqual if other.low >= 0 && self.low >= 0 => {
                self.refined(condition.with_sign(true), other)
            }
            _ => self,
        }
    }
}

/// The number with every bit set up to the highest of `value`, which is not negative.
pub(crate) fn ones_through(value: i64) -> i64 {
    u64::MAX.checked_shr(value.leading_zeros()).unwrap_or(0) as i64
}
