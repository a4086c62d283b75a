//! What a conditional branch reads from the flags.

use clef_ir::Condition;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flags {
    /// The condition holds of the operands of a comparison.
    Compared(Condition),
    /// The top bit of a result is set, whether or not that result overflowed.
    Negative,
    NotNegative,
}

impl Flags {
    /// How the flags that an instruction sets by its result tell a comparison of that result with zero.
    pub(crate) fn of_result(condition: Condition) -> Option<Self> {
        match condition {
            Condition::Equal | Condition::NotEqual => Some(Self::Compared(condition)),
            Condition::Less => Some(Self::Negative),
            Condition::GreaterOrEqual => Some(Self::NotNegative),
            _ => None,
        }
    }

    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Compared(condition) => Self::Compared(condition.negated()),
            Self::Negative => Self::NotNegative,
            Self::NotNegative => Self::Negative,
        }
    }

    /// The encoding and the suffix.
    pub(super) fn code(self) -> (u32, &'static str) {
        match self {
            Self::Compared(Condition::Equal) => (0, "eq"),
            Self::Compared(Condition::NotEqual) => (1, "ne"),
            Self::Compared(Condition::AboveOrEqual) => (2, "hs"),
            Self::Compared(Condition::Below) => (3, "lo"),
            Self::Negative => (4, "mi"),
            Self::NotNegative => (5, "pl"),
            Self::Compared(Condition::Above) => (8, "hi"),
            Self::Compared(Condition::BelowOrEqual) => (9, "ls"),
            Self::Compared(Condition::GreaterOrEqual) => (10, "ge"),
            Self::Compared(Condition::Less) => (11, "lt"),
            Self::Compared(Condition::Greater) => (12, "gt"),
            Self::Compared(Condition::LessOrEqual) => (13, "le"),
        }
    }
}
