//! Arithmetic on words.

use clef_ir::BinaryOp::{self, *};
use clef_ir::optimise::Goal;
use clef_ir::{Op, Scalar, Value};

use super::Selector;
use super::memory::width_of;
use crate::isa::{Alu, Instruction, Operand, Reg, Shift, Width};
use crate::mir::Source;

impl Selector<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, value: Value, left: Value, right: Value) {
        let dst = self.register(value);
        if op.is_division() {
            return self.division(op, value, left, right);
        }
        if let Some(number) = self.ir.as_integer(right) {
            return self.with_number(op, dst, left, number as u32);
        }
        if self.fused(op, dst, left, right) || op.is_commutative() && self.fused(op, dst, right, left) {
            return;
        }
        let (left, right) = (self.register(left), self.register(right));
        self.emit(on_registers(op, dst, left, right));
    }

    /// Tries the forms in which `right` is folded into the instruction.
    fn fused(&mut self, op: BinaryOp, dst: Reg, left: Value, right: Value) -> bool {
        let Some(alu) = alu_op(op) else { return false };
        let product = self.ir.as_binary(right, Multiply).filter(|_| self.has_thumb2() && self.is_foldable(right));
        let complemented =
            self.ir.as_binary_with_integer(right, Xor).filter(|&(_, mask)| mask == -1).map(|(inner, _)| inner);
        let instruction = match (op, self.ir.as_integer(left)) {
            (Subtract, Some(number))
                if Instruction::alu(Alu::Rsb, dst, dst, Operand::Imm(number as u32)).exists(self.options.isa) =>
            {
                Instruction::alu(Alu::Rsb, dst, self.register(right), Operand::Imm(number as u32))
            }
            (Add | Subtract, _)
                if let Some((first, second)) = product.filter(|product| !self.is_shift_and_add(product.1)) =>
            {
                let (addend, left, right) = (self.register(left), self.register(first), self.register(second));
                Instruction::MultiplyAdd { subtract: op == Subtract, dst, left, right, addend }
            }
            // A byte is added in a short instruction only where the result replaces the operand.
            (Add | Subtract, _)
                if let Some((inner, number)) = self.ir.as_binary_with_integer(right, Add)
                    && (8..=0xFF).contains(&number.unsigned_abs())
                    && self.is_foldable(right) =>
            {
                let (left, inner) = (self.register(left), self.register(inner));
                let partial = self.combined(alu, left, inner);
                self.register_with_number(Add, dst, partial, if op == Add { number } else { -number } as u32);
                return true;
            }
            (And, _) if let Some(inner) = complemented => {
                Instruction::alu(Alu::Bic, dst, self.register(left), self.operand(inner))
            }
            (Or, _) if let Some(inner) = complemented.filter(|_| self.has_thumb2()) => {
                Instruction::alu(Alu::Orn, dst, self.register(left), self.operand(inner))
            }
            _ if self.foldable_shift(right).is_some() => {
                Instruction::alu(alu, dst, self.register(left), self.operand(right))
            }
            (Subtract, _) if self.foldable_shift(left).is_some() => {
                Instruction::alu(Alu::Rsb, dst, self.register(right), self.operand(left))
            }
            _ => return false,
        };
        self.emit(instruction);
        true
    }

    fn foldable_shift(&self, value: Value) -> Option<(Value, Shift, u8)> {
        let Op::Binary(op) = self.ir[value].op else { return None };
        let (inner, amount) = self.ir.as_binary_with_integer(value, op)?;
        let is_gain =
            self.is_foldable(value) || self.options.goal == Goal::Speed && self.homes[value] == Some(self.block);
        (self.has_thumb2() && is_gain && (1..32).contains(&amount)).then_some((inner, shift_kind(op)?, amount as u8))
    }

    /// A register, with a shift where Thumb-2 does that for free.
    pub(super) fn operand(&mut self, value: Value) -> Operand {
        match self.foldable_shift(value) {
            Some((inner, kind, amount)) => Operand::Shifted(self.register(inner), kind, amount),
            None => Operand::Reg(self.register(value)),
        }
    }

    /// Whether multiplying by `factor` is one addition or subtraction of a shifted operand, and a constant costs more.
    fn is_shift_and_add(&self, factor: Value) -> bool {
        !self.is_hot() && self.ir.as_integer(factor).is_some_and(|number| shift_and_add(number as u32).is_some())
    }

    fn with_number(&mut self, op: BinaryOp, dst: Reg, left: Value, number: u32) {
        let shifted = self
            .ir
            .as_binary_with_integer(left, ShiftRightUnsigned)
            .or(self.ir.as_binary_with_integer(left, ShiftRight));
        let width = number.trailing_ones();
        if let Some((inner, lowest)) =
            shifted.filter(|&(_, lowest)| op == And && number.count_ones() == width && lowest as u32 + width <= 32)
            && self.is_foldable(left)
        {
            let src = self.register(inner);
            return self.extract(dst, src, lowest as u32, width);
        }
        // Two short shifts do for a shift, a mask and the mask's constant.
        if let Some((inner, raised)) = self.ir.as_binary_with_integer(left, ShiftLeft)
            && op == And
            && number.count_ones() == width
            && (raised as u32) < width
            && width < 32
            && self.is_foldable(left)
        {
            let src = self.register(inner);
            let top = self.computed(ShiftLeft, src, 32 - width + raised as u32);
            return self.register_with_number(ShiftRightUnsigned, dst, top, 32 - width);
        }
        // And for a mask, its constant and a shift.
        if let Some((inner, mask)) = self.ir.as_binary_with_integer(left, And)
            && let kept = (mask as u32).trailing_ones()
            && op == ShiftLeft
            && (mask as u32).count_ones() == kept
            && kept > 0
            && kept + (number & 31) < 32
            && self.is_foldable(left)
        {
            let src = self.register(inner);
            let top = self.computed(ShiftLeft, src, 32 - kept);
            return self.register_with_number(ShiftRightUnsigned, dst, top, 32 - kept - (number & 31));
        }
        if let Some(alu) = alu_op(op).filter(|_| self.is_hot() && self.is_foldable(left) && number != u32::MAX)
            && self.foldable_shift(left).is_some()
            && op != Subtract
        {
            let (held, shifted) = (self.number(number), self.operand(left));
            return self.emit(Instruction::alu(alu, dst, held, shifted));
        }
        if (op, number) == (Xor, u32::MAX) {
            let src = self.operand(left);
            return self.emit(Instruction::MoveNot { dst, src });
        }
        let left = self.register(left);
        self.register_with_number(op, dst, left, number);
    }

    pub(super) fn register_with_number(&mut self, op: BinaryOp, dst: Reg, left: Reg, number: u32) {
        let immediate = |op, number| Instruction::alu(op, dst, left, Operand::Imm(number));
        let is_low_mask = number.count_ones() == number.trailing_ones() && number != 0 && number != u32::MAX;
        let is_done = match op {
            _ if number == 0 && op != And && op != Multiply => self.try_emit(Instruction::copy(dst, left)),
            _ if let Some(kind) = shift_kind(op) => {
                self.try_emit(Instruction::Move { dst, src: Operand::Shifted(left, kind, number as u8 & 31) })
            }
            Add if (number as i32) < 0 => {
                self.try_emit(immediate(Alu::Sub, number.wrapping_neg())) || self.try_emit(immediate(Alu::Add, number))
            }
            Add => self.try_emit(immediate(Alu::Add, number)),
            And if number == 0xFF || number == 0xFFFF => self.try_emit(Instruction::Extend {
                from: if number == 0xFF { Width::Byte } else { Width::Half },
                dst,
                src: left,
            }),
            And if self.try_emit(immediate(Alu::And, number)) || self.try_emit(immediate(Alu::Bic, !number)) => true,
            And if is_low_mask && (self.has_thumb2() || number > 0xFF && !self.is_hot()) => {
                self.extract(dst, left, 0, number.count_ones());
                true
            }
            And if !number <= 0xFF => {
                let cleared = self.number(!number);
                self.try_emit(Instruction::alu(Alu::Bic, dst, left, Operand::Reg(cleared)))
            }
            Or => self.try_emit(immediate(Alu::Orr, number)) || self.try_emit(immediate(Alu::Orn, !number)),
            Xor => self.try_emit(immediate(Alu::Eor, number)),
            Multiply => shift_and_add(number).is_some_and(|(op, amount)| {
                self.try_emit(Instruction::alu(op, dst, left, Operand::Shifted(left, Shift::Lsl, amount)))
            }),
            _ => false,
        };
        if !is_done {
            let right = self.number(number);
            self.emit(on_registers(op, dst, left, right));
        }
    }

    /// The `width` bits of `src` from `lowest` up.
    fn extract(&mut self, dst: Reg, src: Reg, lowest: u32, width: u32) {
        if !self.try_emit(Instruction::Extract { dst, src, lowest: lowest as u8, width: width as u8 }) {
            let raised = self.computed(ShiftLeft, src, 32 - lowest - width);
            self.register_with_number(ShiftRightUnsigned, dst, raised, 32 - width);
        }
    }

    /// `left op number`, in a new register.
    pub(super) fn computed(&mut self, op: BinaryOp, left: Reg, number: u32) -> Reg {
        if number == 0 && op.is_shift() {
            return left;
        }
        let dst = self.temporary();
        self.register_with_number(op, dst, left, number);
        dst
    }

    /// `src` shifted by 1 to 31 bits, as the second operand of an instruction.
    pub(super) fn shifted(&mut self, op: BinaryOp, src: Reg, amount: u32) -> Operand {
        match shift_kind(op).filter(|_| self.has_thumb2()) {
            Some(kind) => Operand::Shifted(src, kind, amount as u8),
            None => Operand::Reg(self.computed(op, src, amount)),
        }
    }

    pub(super) fn combined(&mut self, op: Alu, left: Reg, right: Reg) -> Reg {
        let dst = self.temporary();
        self.emit(Instruction::alu(op, dst, left, Operand::Reg(right)));
        dst
    }

    fn division(&mut self, op: BinaryOp, value: Value, left: Value, right: Value) {
        let (signed, is_quotient) = (matches!(op, Divide | Remainder), matches!(op, Divide | DivideUnsigned));
        let dst = self.register(value);
        let power = self.ir.as_integer(right).filter(|&divisor| divisor > 1 && (divisor as u64).is_power_of_two());
        if let Some(exponent) = power
            .map(i64::trailing_zeros)
            .filter(|_| signed && (!self.has_thumb2() || self.options.goal == Goal::Speed))
        {
            // Adding the divisor less one to a negative dividend makes the shift round towards zero.
            let left = self.register(left);
            let sign = self.computed(ShiftRight, left, if exponent == 1 { 0 } else { 31 });
            let (bias, biased) = (self.shifted(ShiftRightUnsigned, sign, 32 - exponent), self.temporary());
            self.emit(Instruction::alu(Alu::Add, biased, left, bias));
            if is_quotient {
                return self.register_with_number(ShiftRight, dst, biased, exponent);
            }
            let multiple = self.computed(And, biased, u32::MAX << exponent);
            return self.emit(Instruction::alu(Alu::Sub, dst, left, Operand::Reg(multiple)));
        }
        if !self.has_thumb2() {
            return self.call_division(op, value);
        }
        let (left, right) = (self.register(left), self.register(right));
        let quotient = if is_quotient { dst } else { self.temporary() };
        self.emit(Instruction::Divide { signed, dst: quotient, left, right });
        if !is_quotient {
            self.emit(Instruction::MultiplyAdd { subtract: true, dst, left: quotient, right, addend: left });
        }
    }

    pub(super) fn convert(&mut self, value: Value, operand: Value) {
        let (inst, dst) = (&self.ir[value], self.register(value));
        if inst.ty != Scalar::Pointer && inst.ty.bits() < 32 {
            let src = self.register(operand);
            return self.emit(Instruction::Extend { from: width_of(inst.ty), dst, src });
        }
        let mut copies = vec![(dst, self.source(operand, 0))];
        if inst.ty == Scalar::I64 {
            let high = match (inst.op, self.ir[operand].ty) {
                (_, Scalar::I64) => self.source(operand, 1),
                (Op::ZeroExtend, _) => Source::Word(crate::mir::Word::Integer(0)),
                _ => {
                    let low = self.register(operand);
                    Source::Reg(self.computed(ShiftRight, low, 31))
                }
            };
            copies.push((self.half(value, 1), high));
        }
        self.copy(copies);
    }
}

fn on_registers(op: BinaryOp, dst: Reg, left: Reg, right: Reg) -> Instruction {
    match (shift_kind(op), alu_op(op)) {
        (Some(kind), _) => Instruction::Shift { kind, dst, left, amount: right },
        (_, Some(op)) => Instruction::alu(op, dst, left, Operand::Reg(right)),
        _ => Instruction::Multiply { dst, left, right },
    }
}

/// `x * factor` as `x op (x << amount)`.
fn shift_and_add(factor: u32) -> Option<(Alu, u8)> {
    let forms = [(Alu::Add, factor.wrapping_sub(1)), (Alu::Rsb, factor.wrapping_add(1))];
    forms
        .into_iter()
        .find(|&(_, power)| power > 1 && power.is_power_of_two())
        .map(|(op, power)| (op, power.trailing_zeros() as u8))
}

pub(super) fn shift_kind(op: BinaryOp) -> Option<Shift> {
    Some(match op {
        ShiftLeft => Shift::Lsl,
        ShiftRight => Shift::Asr,
        ShiftRightUnsigned => Shift::Lsr,
        RotateRight => Shift::Ror,
        _ => return None,
    })
}

pub(super) fn alu_op(op: BinaryOp) -> Option<Alu> {
    Some(match op {
        Add => Alu::Add,
        Subtract => Alu::Sub,
        And => Alu::And,
        Or => Alu::Orr,
        Xor => Alu::Eor,
        _ => return None,
    })
}
