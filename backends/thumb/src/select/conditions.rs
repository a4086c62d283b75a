//! Comparisons, as instructions that set the flags and the condition to read from them.

use clef_ir::optimise::Goal;
use clef_ir::{BinaryOp, Condition, Scalar, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use crate::isa::{Alu, Comparison, Instruction, Operand, Reg};

type Test = (SmallVec<[Instruction; 1]>, Condition);

impl Selector<'_> {
    pub(super) fn test(&mut self, condition: Condition, left: Value, right: Value) -> Test {
        if self.ir[left].ty == Scalar::I64 {
            return self.wide_test(condition, left, right);
        }
        let is_equality = matches!(condition, Condition::Equal | Condition::NotEqual);
        if is_equality
            && self.ir.as_integer(right) == Some(0)
            && let Some((body, holds)) = self.float_test(left)
        {
            return (body, if condition == Condition::Equal { holds.negated() } else { holds });
        }
        let masked = self.ir.as_binary(left, BinaryOp::And).filter(|_| is_equality && self.is_foldable(left));
        match (self.ir.as_integer(right), masked) {
            (Some(0), Some((bits, mask)))
                if let Some((op, amount)) = self.ir.as_integer(mask).and_then(shift_that_keeps)
                    && (!self.has_thumb2() || !self.is_hot()) =>
            {
                let bits = self.register(bits);
                let kept = self.computed(op, bits, amount);
                self.test_number(condition, kept, 0)
            }
            // A short shift makes one bit the sign.
            (Some(0), Some((bits, mask)))
                if let Some(bit) =
                    self.ir.as_integer(mask).map(|mask| mask as u32).filter(|bit| bit.is_power_of_two())
                    && (!self.has_thumb2() || !self.is_hot()) =>
            {
                let bits = self.register(bits);
                let raised = self.computed(BinaryOp::ShiftLeft, bits, bit.leading_zeros());
                let sign = if condition == Condition::Equal { Condition::GreaterOrEqual } else { Condition::Less };
                self.test_number(sign, raised, 0)
            }
            (Some(0), Some((bits, mask))) => (smallvec![self.test_bits(bits, mask)], condition),
            (Some(bit), Some((bits, mask)))
                if (bit as u32).is_power_of_two() && self.ir.as_integer(mask) == Some(bit) =>
            {
                (smallvec![self.test_bits(bits, mask)], condition.negated())
            }
            (Some(number), _) => {
                let left = self.register(left);
                self.test_number(condition, left, number)
            }
            (None, _) => (
                smallvec![Instruction::Compare {
                    op: Comparison::Cmp,
                    left: self.register(left),
                    right: self.operand(right)
                }],
                condition,
            ),
        }
    }

    fn test_bits(&mut self, bits: Value, mask: Value) -> Instruction {
        let left = self.register(bits);
        let test = |right| Instruction::Compare { op: Comparison::Tst, left, right };
        let immediate = self.ir.as_integer(mask).map(|mask| test(Operand::Imm(mask as u32)));
        immediate
            .filter(|test| test.exists(self.options.isa))
            .unwrap_or_else(|| test(Operand::Reg(self.register(mask))))
    }

    fn test_number(&mut self, condition: Condition, left: Reg, number: i64) -> Test {
        if let Some((bits, is_zero)) = fitting_bits(condition, number)
            && bits > 8
            && (!self.has_thumb2() || self.options.goal == Goal::Size)
        {
            let excess = self.computed(BinaryOp::ShiftRightUnsigned, left, bits);
            return self.test_number(is_zero, excess, 0);
        }
        // `x < n` is also `x <= n - 1`, and one of the two numbers may fit.
        let neighbour = match condition.with_sign(true) {
            Condition::Less => Some((Condition::LessOrEqual, number - 1)),
            Condition::GreaterOrEqual => Some((Condition::Greater, number - 1)),
            Condition::LessOrEqual => Some((Condition::Less, number + 1)),
            Condition::Greater => Some((Condition::GreaterOrEqual, number + 1)),
            _ => None,
        };
        let stays_in_range = |&(_, other): &(Condition, i64)| {
            i32::try_from(other).is_ok() && (!condition.is_unsigned() || number.min(other) >= 0)
        };
        let neighbour =
            neighbour.filter(stays_in_range).map(|(near, other)| (near.with_sign(!condition.is_unsigned()), other));
        let forms = [Some((condition, number)), neighbour].into_iter().flatten().flat_map(|(condition, number)| {
            let compare =
                |op, number: i64| (Instruction::Compare { op, left, right: Operand::Imm(number as u32) }, condition);
            [
                Some(compare(Comparison::Cmp, number)),
                (-0xFFFF..0).contains(&number).then(|| compare(Comparison::Cmn, -number)),
            ]
        });
        let shortest = forms
            .flatten()
            .filter_map(|form| Some((form.0.least_size(self.options.isa)?, form)))
            .min_by_key(|sized| sized.0);
        match shortest {
            Some((_, (instruction, condition))) => (smallvec![instruction], condition),
            None => (
                smallvec![Instruction::Compare {
                    op: Comparison::Cmp,
                    left,
                    right: Operand::Reg(self.number(number as u32))
                }],
                condition,
            ),
        }
    }

    fn wide_test(&mut self, condition: Condition, left: Value, right: Value) -> Test {
        let is_zero = self.ir.as_integer(right) == Some(0);
        match condition.with_sign(true) {
            Condition::Equal | Condition::NotEqual => {
                let differences = [0, 1].map(|half| {
                    let left = self.half(left, half);
                    if self.ir.as_integer(right).is_some_and(|number| (number >> (32 * half)) as u32 == 0) {
                        return left;
                    }
                    let right = self.half(right, half);
                    self.combined(Alu::Eor, left, right)
                });
                let any = self.combined(Alu::Orr, differences[0], differences[1]);
                self.test_number(condition, any, 0)
            }
            Condition::Less | Condition::GreaterOrEqual if is_zero => {
                let high = self.half(left, 1);
                self.test_number(condition, high, 0)
            }
            // A subtraction with borrow leaves every flag right but zero, which these two conditions do not read.
            Condition::Less | Condition::GreaterOrEqual => {
                let (left, right, dst) = (self.pair(left), self.pair(right), self.temporary());
                let low = Instruction::Compare { op: Comparison::Cmp, left: left[0], right: Operand::Reg(right[0]) };
                (
                    smallvec![
                        low,
                        Instruction::Alu {
                            op: Alu::Sbc,
                            dst,
                            left: left[1],
                            right: Operand::Reg(right[1]),
                            set_flags: true
                        }
                    ],
                    condition,
                )
            }
            _ => self.wide_test(condition.swapped(), right, left),
        }
    }
}

/// The shift that drops all bits but those of a mask at either end of the word. It is short, and sets the zero flag.
fn shift_that_keeps(mask: i64) -> Option<(BinaryOp, u32)> {
    let (mask, dropped) = (mask as u32, (mask as u32).count_zeros());
    let shifts = [(BinaryOp::ShiftLeft, mask.leading_zeros()), (BinaryOp::ShiftRightUnsigned, mask.trailing_zeros())];
    shifts.into_iter().find(|&(_, amount)| amount == dropped && (1..32).contains(&amount))
}

/// Where a comparison asks whether a word fits some bits: how many, and the same as a test of the bits above them.
/// That needs no constant.
fn fitting_bits(condition: Condition, number: i64) -> Option<(u32, Condition)> {
    let (limit, of_excess) = match condition {
        Condition::Below => (number as u32, Condition::Equal),
        Condition::AboveOrEqual => (number as u32, Condition::NotEqual),
        Condition::BelowOrEqual => ((number as u32).checked_add(1)?, Condition::Equal),
        Condition::Above => ((number as u32).checked_add(1)?, Condition::NotEqual),
        _ => return None,
    };
    limit.is_power_of_two().then(|| (limit.ilog2(), of_excess))
}
