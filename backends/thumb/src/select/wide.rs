//! Arithmetic on 64-bit values, as pairs of words.

use clef_ir::BinaryOp::{self, *};
use clef_ir::{Op, Scalar, Value};
use smallvec::smallvec;

use super::Selector;
use super::arithmetic::alu_op;
use crate::isa::{Alu, Instruction, Operand, Reg};
use crate::mir::{Kind, Source, Word};

impl Selector<'_> {
    pub(super) fn pair(&mut self, value: Value) -> [Reg; 2] {
        [self.half(value, 0), self.half(value, 1)]
    }

    pub(super) fn wide_binary(&mut self, op: BinaryOp, value: Value, left: Value, right: Value) {
        match (op, self.ir.as_integer(right)) {
            (Add, _) if self.accumulate(value, left, right) || self.accumulate(value, right, left) => {}
            (Add | Subtract, _) => self.with_carry(op, value, left, right),
            (And | Or | Xor, _) => (0..2).for_each(|half| self.bitwise_half(op, value, left, right, half)),
            (Multiply, _) if self.has_thumb2() => self.wide_multiply(value, left, right),
            (Multiply, _) => self.call_helper("multiply64", &[left, right], value),
            (Divide | DivideUnsigned | Remainder | RemainderUnsigned, _) => self.call_division(op, value),
            (_, Some(amount)) => self.wide_shift(op, value, left, amount as u32 & 63),
            (ShiftLeft, None) => self.call_helper("shiftLeft64", &[left, right], value),
            (ShiftRight, None) => self.call_helper("shiftRight64", &[left, right], value),
            (ShiftRightUnsigned | RotateRight, None) => self.call_helper("shiftRightUnsigned64", &[left, right], value),
        }
    }

    fn bitwise_half(&mut self, op: BinaryOp, value: Value, left: Value, right: Value, half: u32) {
        let dst = self.half(value, half);
        let number = self.ir.as_integer(right).map(|number| (number >> (32 * half)) as u32);
        match (op, number, alu_op(op)) {
            (And, Some(fixed @ 0), _) | (Or, Some(fixed @ u32::MAX), _) => {
                self.copy(vec![(dst, Source::Word(Word::Integer(fixed)))])
            }
            (And, Some(u32::MAX), _) | (Or | Xor, Some(0), _) => {
                let unchanged = self.source(left, half);
                self.copy(vec![(dst, unchanged)]);
            }
            (_, None, Some(op)) => {
                let (left, right) = (self.half(left, half), self.half(right, half));
                self.emit(Instruction::alu(op, dst, left, Operand::Reg(right)));
            }
            _ => {
                let left = self.half(left, half);
                self.register_with_number(op, dst, left, number.unwrap_or(0));
            }
        }
    }

    fn with_carry(&mut self, op: BinaryOp, value: Value, left: Value, right: Value) {
        let (dst, left, right) = (self.pair(value), self.pair(left), self.pair(right));
        let (low, high) = if op == Add { (Alu::Add, Alu::Adc) } else { (Alu::Sub, Alu::Sbc) };
        let low =
            Instruction::Alu { op: low, dst: dst[0], left: left[0], right: Operand::Reg(right[0]), set_flags: true };
        self.push(smallvec![low, Instruction::alu(high, dst[1], left[1], Operand::Reg(right[1]))], Kind::Plain);
    }

    /// Adds a product of two words in one instruction, if that is what `product` is.
    fn accumulate(&mut self, value: Value, addend: Value, product: Value) -> bool {
        let factors = self.ir.as_binary(product, Multiply).filter(|_| self.has_thumb2() && self.is_foldable(product));
        let Some((signed, left, right)) = factors.and_then(|(left, right)| self.words_of(left, right)) else {
            return false;
        };
        let (sum, addend) = (self.pair(value), self.pair(addend));
        self.emit(Instruction::Accumulate { signed, sum, addend, left, right });
        true
    }

    /// Where both factors are extended words: whether they are signed, and their registers.
    fn words_of(&mut self, left: Value, right: Value) -> Option<(bool, Reg, Reg)> {
        [(true, Op::Convert), (false, Op::ZeroExtend)].into_iter().find_map(|(signed, extension)| {
            let fits = |number: i64| if signed { i32::try_from(number).is_ok() } else { u32::try_from(number).is_ok() };
            let word_of = |operand: Value| match self.ir.as_integer(operand) {
                Some(number) => fits(number).then_some(operand),
                None => self.ir[operand]
                    .args
                    .first()
                    .copied()
                    .filter(|&word| self.ir[operand].op == extension && self.ir[word].ty != Scalar::I64),
            };
            let (left, right) = (word_of(left)?, word_of(right)?);
            Some((signed, self.register(left), self.register(right)))
        })
    }

    fn wide_multiply(&mut self, value: Value, left: Value, right: Value) {
        let [low, high] = self.pair(value);
        if let Some((signed, left, right)) = self.words_of(left, right) {
            return self.emit(Instruction::MultiplyLong { signed, low, high, left, right });
        }
        let (left, right, carried, partial) = (self.pair(left), self.pair(right), self.temporary(), self.temporary());
        self.emit(Instruction::MultiplyLong { signed: false, low, high: carried, left: left[0], right: right[0] });
        self.emit(Instruction::MultiplyAdd {
            subtract: false,
            dst: partial,
            left: left[0],
            right: right[1],
            addend: carried,
        });
        self.emit(Instruction::MultiplyAdd {
            subtract: false,
            dst: high,
            left: left[1],
            right: right[0],
            addend: partial,
        });
    }

    fn wide_shift(&mut self, op: BinaryOp, value: Value, operand: Value, amount: u32) {
        // Bits move from the `from` word towards the `to` word.
        let (from, to) = if op == ShiftLeft { (0, 1) } else { (1, 0) };
        let (onward, back) =
            if op == ShiftLeft { (ShiftLeft, ShiftRightUnsigned) } else { (ShiftRightUnsigned, ShiftLeft) };
        let giver = self.half(operand, from);
        let (received, left_behind) = match amount {
            0 => (self.half(operand, to), Source::Reg(giver)),
            32.. if op == ShiftRight => {
                (self.computed(op, giver, amount - 32), Source::Reg(self.computed(op, giver, 31)))
            }
            32.. => (self.computed(op, giver, amount - 32), Source::Word(Word::Integer(0))),
            _ => {
                let (receiver, joined) = (self.half(operand, to), self.temporary());
                let kept = self.computed(onward, receiver, amount);
                let crossing = self.shifted(back, giver, 32 - amount);
                self.emit(Instruction::alu(Alu::Orr, joined, kept, crossing));
                (joined, Source::Reg(self.computed(op, giver, amount)))
            }
        };
        let copies = vec![(self.half(value, to), Source::Reg(received)), (self.half(value, from), left_behind)];
        self.copy(copies);
    }
}
