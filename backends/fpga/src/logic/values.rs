//! What a node can be: an interval of the shared range analysis, and the members themselves while they are few.

use std::sync::Arc;

use clef_ir::analysis::Interval;
use clef_ir::{BinaryOp, Condition, Scalar};
use smallvec::SmallVec;

use super::Kind;

type Members = SmallVec<[i64; Values::FEW as usize]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Values {
    pub range: Interval,
    /// In ascending order. None if they are many, or fill the range.
    sparse: Option<Arc<[i64]>>,
}

impl From<Interval> for Values {
    fn from(range: Interval) -> Self {
        Self { range: if range.is_empty() { Interval::EMPTY } else { range }, sparse: None }
    }
}

impl FromIterator<i64> for Values {
    fn from_iter<I: IntoIterator<Item = i64>>(numbers: I) -> Self {
        let mut members: Members = numbers.into_iter().collect();
        members.sort_unstable();
        members.dedup();
        let (Some(&low), Some(&high)) = (members.first(), members.last()) else { return Self::NONE };
        let is_sparse = members.len() as u64 <= Self::FEW && high.abs_diff(low) >= members.len() as u64;
        Self { range: Interval { low, high }, sparse: is_sparse.then(|| members[..].into()) }
    }
}

impl Values {
    pub const FEW: u64 = 16;
    pub const NONE: Self = Self { range: Interval::EMPTY, sparse: None };

    pub fn exactly(number: i64) -> Self {
        Interval::exactly(number).into()
    }

    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    pub fn only(&self) -> Option<i64> {
        (self.range.low == self.range.high).then_some(self.range.low)
    }

    pub fn is_flag(&self) -> bool {
        self.range.is_within(Interval::of(Scalar::Bool))
    }

    pub fn is_signed(&self) -> bool {
        self.range.low < 0
    }

    /// The bits that hold every member: in two's complement only if one is negative.
    pub fn width(&self) -> u32 {
        match self.range {
            _ if self.is_empty() => 1,
            Interval { low: 0.., high } => bits_of(high as u128).max(1),
            Interval { low, high } => bits_of(high.max(!low) as u128) + 1,
        }
    }

    pub fn count(&self) -> u64 {
        match &self.sparse {
            Some(members) => members.len() as u64,
            None if self.is_empty() => 0,
            None => self.range.high.abs_diff(self.range.low).saturating_add(1),
        }
    }

    pub fn members(&self) -> impl Iterator<Item = i64> + Clone + '_ {
        let dense = if self.sparse.is_some() { Interval::EMPTY } else { self.range };
        self.sparse.iter().flat_map(|members| members.iter().copied()).chain(dense.low..=dense.high)
    }

    pub fn contains(&self, number: i64) -> bool {
        let is_inside = (self.range.low..=self.range.high).contains(&number);
        is_inside && self.sparse.as_ref().is_none_or(|members| members.contains(&number))
    }

    fn are_few(&self) -> bool {
        self.count() <= Self::FEW
    }

    pub fn union(&self, other: &Self) -> Self {
        match self.are_few() && other.are_few() {
            _ if self == other || other.is_empty() => self.clone(),
            true => self.members().chain(other.members()).collect(),
            false => self.range.hull(other.range).into(),
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        match (&self.sparse, &other.sparse) {
            (Some(_), _) => self.members().filter(|&member| other.contains(member)).collect(),
            (None, Some(_)) => other.intersection(self),
            (None, None) => self.range.intersection(other.range).into(),
        }
    }

    /// What is left where `self condition other` holds.
    pub fn refined(&self, condition: Condition, other: &Self) -> Self {
        match condition {
            _ if self.is_empty() || other.is_empty() => Self::NONE,
            Condition::Equal => self.intersection(other),
            _ if self.are_few() => {
                let may_hold = |&member: &i64| match other.only() {
                    Some(only) => condition.holds(member, only),
                    None => !Interval::exactly(member).refined(condition, other.range).is_empty(),
                };
                self.members().filter(may_hold).collect()
            }
            _ => self.range.refined(condition, other.range).into(),
        }
    }

    /// The values of an operation.
    pub fn apply(kind: Kind, ty: Scalar, operands: &[&Self]) -> Self {
        const MOST_PAIRS: u64 = 64;
        let full = Interval::of(ty);
        match (kind, operands) {
            (Kind::Constant(number), _) => Self::exactly(number),
            (Kind::Undefined, _) => Self::NONE,
            (Kind::Mux, [flag, then, otherwise]) => {
                let arm = |is_taken: bool, arm: &Self| if is_taken { arm.clone() } else { Self::NONE };
                arm(flag.contains(1), then).union(&arm(flag.contains(0), otherwise))
            }
            (Kind::Select, [index, elements @ ..]) => {
                index.indexes(elements.len()).fold(Self::NONE, |all, index| all.union(elements[index]))
            }
            (Kind::Table(entries), [index]) => index.indexes(entries.len()).map(|index| entries[index]).collect(),
            (Kind::Binary(BinaryOp::And), [left, right]) if left.is_empty() || right.is_empty() => Self::exactly(0),
            _ if operands.iter().any(|operand| operand.is_empty()) => Self::NONE,
            (Kind::Convert | Kind::ZeroExtend, [operand]) if operand.are_few() => {
                operand.members().filter_map(|member| kind.evaluate(ty, &[member])).collect()
            }
            (Kind::Convert, [operand]) if operand.range.is_within(full) => (*operand).clone(),
            (Kind::ZeroExtend, [operand]) if !operand.is_signed() => (*operand).clone(),
            (Kind::ZeroExtend, _) => Interval { low: 0, high: u32::MAX.into() }.into(),
            (Kind::Compare(condition), [left, right]) => {
                let may_hold = |condition| !left.refined(condition, right).is_empty();
                Interval { low: (!may_hold(condition.negated())).into(), high: may_hold(condition).into() }.into()
            }
            (Kind::Binary(op), [left, right]) if left.count().saturating_mul(right.count()) <= MOST_PAIRS => {
                let row = |first| right.members().filter_map(move |second| op.apply(ty, first, second));
                left.members().flat_map(row).collect()
            }
            (Kind::Binary(op), [left, right]) => Interval::apply(op, ty, left.range, right.range).into(),
            _ => full.into(),
        }
    }

    /// The members that are indexes of `count` elements.
    pub fn indexes(&self, count: usize) -> impl Iterator<Item = usize> + '_ {
        let valid = self.range.intersection(Interval { low: 0, high: count as i64 - 1 });
        (valid.low..=valid.high).filter(|&index| self.contains(index)).map(|index| index as usize)
    }
}

/// The position after the highest set bit.
pub(crate) fn bits_of(number: u128) -> u32 {
    u128::BITS - number.leading_zeros()
}
