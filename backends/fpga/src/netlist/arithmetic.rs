//! Multiplication and division. By a constant, both are a few shifts and additions.

use clef_ir::BinaryOp;
use clef_ir::analysis::Interval;

use super::wiring::{Number, Wiring};
use super::{GateOp, Wire};
use crate::logic::bits_of;

/// A quotient of at most this many bits is found by subtracting, which then is smaller than a reciprocal.
const SHORT_QUOTIENT: u32 = 3;

/// A number without a sign, and its least and greatest value.
#[derive(Clone, Copy)]
pub(super) struct Magnitude {
    pub wire: Wire,
    pub least: u128,
    pub most: u128,
}

/// The fewest powers of two that add or subtract to a number, in ascending order, each with whether it is added.
pub(super) fn signed_digits(mut number: u128) -> Vec<(u32, bool)> {
    let mut digits = Vec::new();
    while number != 0 {
        let position = number.trailing_zeros();
        // Of 3, the two additions are as few.
        let is_added = (number >> position) & 3 == 1 || number >> position == 3;
        digits.push((position, is_added));
        number = if is_added { number - (1 << position) } else { number + (1 << position) };
    }
    digits
}

impl Wiring {
    pub fn arithmetic(&mut self, op: BinaryOp, left: impl Into<Number>, right: impl Into<Number>, width: u32) -> Wire {
        let (left, right) = (self.fit(left, width), self.fit(right, width));
        self.binary(op, left, right)
    }

    pub fn multiply(&mut self, left: Number, right: Number, width: u32) -> Wire {
        let operands = [self.fit(left, width), self.fit(right, width)];
        let is_signed = left.is_signed || right.is_signed;
        self.gate(if is_signed { GateOp::SignedMultiply } else { GateOp::Binary(BinaryOp::Multiply) }, width, &operands)
    }

    pub fn scale(&mut self, number: Number, factor: i128, width: u32) -> Wire {
        let product = self.sum_of_shifts(number, &signed_digits(factor.unsigned_abs()));
        let product = self.fit(product, width);
        if factor < 0 { self.negate(product) } else { product }
    }

    /// A balanced tree. The signs count relative to the last digit's, so that every partial factor is positive.
    fn sum_of_shifts(&mut self, number: Number, digits: &[(u32, bool)]) -> Number {
        let (lower, upper) = digits.split_at(digits.len() / 2);
        let (Some(&(_, lower_sign)), &[(shift, _), ..]) = (lower.last(), upper) else {
            return self.shifted_up(number, digits[0].0);
        };
        let (top, sign) = digits[digits.len() - 1];
        let width = self.width(number.wire) + top + 1;
        let (low, high) = (self.sum_of_shifts(number, lower), self.sum_of_shifts(number, upper));
        // The bits that only one part has need no adder.
        let (op, kept) = if lower_sign == sign { (BinaryOp::Add, shift) } else { (BinaryOp::Subtract, lower[0].0) };
        let (high, overlap) = (self.shifted_down(high, kept), self.shifted_down(low, kept));
        let sum = self.arithmetic(op, high, overlap, width - kept);
        let below = (kept > 0).then(|| self.fit(low, kept));
        Number { wire: self.concat(&[&[sum], below.as_slice()].concat()), ..number }
    }

    fn negate(&mut self, wire: Wire) -> Wire {
        let zero = self.constant(0, self.width(wire));
        self.binary(BinaryOp::Subtract, zero, wire)
    }

    fn sign(&mut self, number: Number) -> Wire {
        let wide = self.fit(number, self.width(number.wire) + 1);
        self.slice(wide, self.width(number.wire), 1)
    }

    fn negate_if(&mut self, flag: Wire, wire: Wire) -> Wire {
        let negated = self.negate(wire);
        self.mux(flag, negated, wire)
    }

    fn magnitude(&mut self, number: Number, range: Interval) -> Magnitude {
        let (least, most) = (
            range.low.max(range.high.saturating_neg()).max(0),
            range.low.unsigned_abs().max(range.high.unsigned_abs()),
        );
        let wire = match range.low == range.high {
            true => self.constant(most.into(), bits_of(most.into()).max(1)),
            false => {
                let sign = self.sign(number);
                self.negate_if(sign, number.wire)
            }
        };
        Magnitude { wire, least: if range.low == range.high { most.into() } else { least as u128 }, most: most.into() }
    }

    /// The quotient, which rounds towards zero, and the remainder.
    pub fn divide_signed(
        &mut self,
        dividend: (Number, Interval),
        divisor: (Number, Interval),
        width: u32,
    ) -> [Wire; 2] {
        let (top, bottom) = (self.magnitude(dividend.0, dividend.1), self.magnitude(divisor.0, divisor.1));
        let [quotient, remainder] = self.divide(top, bottom).map(|result| self.fit(result, width));
        let signs = [self.sign(dividend.0), self.sign(divisor.0)];
        let differ = self.binary(BinaryOp::Xor, signs[0], signs[1]);
        let remainder = self.negate_if(signs[0], remainder);
        if !dividend.0.is_signed || divisor.0.is_signed || bottom.least != bottom.most || !bottom.most.is_power_of_two()
        {
            return [self.negate_if(differ, quotient), remainder];
        }
        // A shift rounds down, so a negative number first gets the divisor less one.
        let shift = bottom.most.trailing_zeros();
        let bias = self.fit(Number { wire: signs[0], is_signed: true }, shift.max(1));
        let biased = self.arithmetic(BinaryOp::Add, dividend.0, bias, self.width(dividend.0.wire).max(shift + 1));
        let quotient =
            if shift == 0 { dividend.0 } else { self.shifted_down(Number { wire: biased, is_signed: true }, shift) };
        [self.fit(quotient, width), remainder]
    }

    /// The quotient and the remainder. Division by zero gives arbitrary ones.
    pub fn divide(&mut self, dividend: Magnitude, divisor: Magnitude) -> [Wire; 2] {
        let quotient_bits = bits_of(dividend.most / divisor.least.max(1));
        if quotient_bits == 0 || divisor.most == 0 {
            return [self.constant(0, 1), dividend.wire];
        } else if divisor.least != divisor.most {
            return self.long_division(dividend.wire, divisor, quotient_bits);
        }
        let (zeros, odd) = (divisor.most.trailing_zeros(), divisor.most >> divisor.most.trailing_zeros());
        let (high, most) = (self.shifted_down(dividend.wire.into(), zeros).wire, dividend.most >> zeros);
        let below = (zeros > 0).then(|| self.fit(dividend.wire, zeros));
        let [quotient, remainder] = match quotient_bits {
            _ if odd == 1 => return [high, below.unwrap_or_else(|| self.constant(0, 1))],
            ..=SHORT_QUOTIENT => {
                let wire = self.constant(odd, bits_of(odd));
                self.long_division(high, Magnitude { wire, least: odd, most: odd }, quotient_bits)
            }
            _ => self.by_reciprocal(high, most, odd),
        };
        [quotient, self.concat(&[&[remainder], below.as_slice()].concat())]
    }

    /// Granlund and Montgomery, "Division by Invariant Integers using Multiplication", with the shortest reciprocal
    /// that is exact up to `most`.
    fn by_reciprocal(&mut self, dividend: Wire, most: u128, divisor: u128) -> [Wire; 2] {
        let reciprocal = |shift: u32| (1u128 << shift).div_ceil(divisor);
        let is_exact = |&shift: &u32| (reciprocal(shift) * divisor - (1 << shift)) * most < 1 << shift;
        let shift = (1..u128::BITS).find(is_exact).expect("the bits of both operands are enough");
        let (quotient_bits, remainder_bits) = (bits_of(most / divisor), bits_of(divisor - 1));
        let product = self.scale(dividend.into(), reciprocal(shift) as i128, shift + quotient_bits);
        let quotient = self.slice(product, shift, quotient_bits);
        let multiple = self.scale(quotient.into(), divisor as i128, remainder_bits);
        [quotient, self.arithmetic(BinaryOp::Subtract, dividend, multiple, remainder_bits)]
    }

    /// One subtraction for each bit of the quotient.
    fn long_division(&mut self, dividend: Wire, divisor: Magnitude, steps: u32) -> [Wire; 2] {
        let (dividend, width) = (self.fit(dividend, self.width(dividend).max(steps)), bits_of(divisor.most));
        let mut remainder = self.shifted_down(dividend.into(), steps).wire;
        let mut quotient = Vec::new();
        for bit in (0..steps).rev() {
            let next = self.slice(dividend, bit, 1);
            let partial = self.concat(&[remainder, next]);
            let partial = self.fit(partial, width + 1);
            let difference = self.arithmetic(BinaryOp::Subtract, partial, divisor.wire, width + 2);
            let is_short = self.slice(difference, width + 1, 1);
            quotient.push(self.not(is_short));
            let [kept, reduced] =
                [partial, difference].map(|wire| self.fit(wire, width.min(self.width(remainder) + 1)));
            remainder = self.mux(is_short, kept, reduced);
        }
        [self.concat(&quotient), remainder]
    }
}
