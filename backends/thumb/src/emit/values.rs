//! Moves, constants, and words of the frame at any distance.

use clef_ir::optimise::Goal;

use super::item::{Item, Literal};
use super::{Emitter, other_than};
use crate::allocate::Location;
use crate::isa::{Address, Alu, Instruction, Isa, Operand, Reg, Shift, Width};
use crate::mir::{FramePlace, Word};

impl Emitter {
    pub(super) fn move_value(&mut self, to: Location, from: Location, spare: Option<Reg>) {
        match (to, from) {
            (Location::Register(dst), Location::Register(src)) => self.instruction(Instruction::copy(dst, src)),
            (Location::Register(dst), Location::Slot(slot)) => self.load_frame(dst, self.frame.slot(slot)),
            (Location::Register(dst), Location::Word(word)) => self.load_word(dst, word),
            (Location::Slot(slot), Location::Register(src)) => self.store_frame(src, self.frame.slot(slot)),
            (Location::Slot(_), _) => {
                let carrier = spare.or((self.options.isa == Isa::Thumb2).then_some(Reg::IP));
                let borrowed = Location::Register(carrier.unwrap_or(Reg(0)));
                let parked = carrier.is_none().then_some(Location::Register(Reg::IP));
                let steps = [
                    parked.map(|parked| (parked, borrowed)),
                    Some((borrowed, from)),
                    Some((to, borrowed)),
                    parked.map(|parked| (borrowed, parked)),
                ];
                steps.into_iter().flatten().for_each(|(to, from)| self.move_value(to, from, None));
            }
            (Location::Word(_), _) => unreachable!("a constant is not a place"),
        }
    }

    pub(super) fn copy_pair(&mut self, to: [Reg; 2], from: [Reg; 2]) {
        let (low, high) = ((to[0], from[0]), (to[1], from[1]));
        let copies: &[(Reg, Reg)] = match (to[0] == from[1], to[1] == from[0]) {
            (true, true) => &[(Reg::IP, from[1]), low, (to[1], Reg::IP)],
            (true, false) => &[high, low],
            _ => &[low, high],
        };
        for &(dst, src) in copies.iter().filter(|(dst, src)| dst != src) {
            self.instruction(Instruction::copy(dst, src));
        }
    }

    pub(super) fn load_word(&mut self, dst: Reg, word: Word) {
        match word {
            Word::Integer(value) => self.load_number(dst, value),
            Word::Address(symbol) => self.push(Item::Literal(dst, Literal::Address(symbol))),
            Word::Object(object) => self.frame_address(dst, self.frame.offset(FramePlace::Object(object, 0))),
        }
    }

    fn load_number(&mut self, dst: Reg, value: u32) {
        let load = |value| Instruction::Move { dst, src: Operand::Imm(value) };
        if self.try_instruction(load(value))
            || self.try_instruction(Instruction::MoveNot { dst, src: Operand::Imm(!value) })
        {
            return;
        }
        // Two short instructions take less room than a load and its literal.
        let zeros = value.trailing_zeros();
        let pairs = [
            (value >> zeros, Instruction::Move { dst, src: Operand::Shifted(dst, Shift::Lsl, zeros as u8) }),
            (!value, Instruction::MoveNot { dst, src: Operand::Reg(dst) }),
            (value.wrapping_sub(0xFF), Instruction::alu(Alu::Add, dst, dst, Operand::Imm(0xFF))),
        ];
        match pairs.into_iter().find(|&(byte, _)| byte <= 0xFF && self.options.goal == Goal::Size) {
            Some((byte, second)) => {
                [load(byte), second].into_iter().for_each(|instruction| self.instruction(instruction))
            }
            None => self.push(Item::Literal(dst, Literal::Integer(value))),
        }
    }

    fn frame_address(&mut self, dst: Reg, offset: u32) {
        if !self.try_instruction(Instruction::alu(Alu::Add, dst, Reg::SP, Operand::Imm(offset))) {
            self.load_number(dst, offset);
            self.instruction(Instruction::alu(Alu::Add, dst, dst, Operand::Reg(Reg::SP)));
        }
    }

    pub(super) fn load_frame(&mut self, dst: Reg, offset: u32) {
        let load = |base, offset| Instruction::Load { width: Width::Word, dst, address: Address::Offset(base, offset) };
        if !self.try_instruction(load(Reg::SP, offset as i32)) {
            self.frame_address(dst, offset);
            self.instruction(load(dst, 0));
        }
    }

    pub(super) fn store_frame(&mut self, src: Reg, offset: u32) {
        let store =
            |base, offset| Instruction::Store { width: Width::Word, src, address: Address::Offset(base, offset) };
        if !self.try_instruction(store(Reg::SP, offset as i32)) {
            let borrowed = other_than(src);
            self.instruction(Instruction::Push(borrowed.bit()));
            self.frame_address(borrowed, offset + 4);
            self.instruction(store(borrowed, 0));
            self.instruction(Instruction::Pop(borrowed.bit()));
        }
    }
}
