//! The stack frame, and the code that makes and unmakes it.
//!
//! From the stack pointer up: outgoing arguments, spill slots, objects from the smallest, saved registers, and the
//! argument area. That area is the incoming arguments, grown on entry if a tail call will need more.

use clef_image::{SavedRegisters, StackUse};

use super::Emitter;
use super::item::Item;
use crate::allocate::Allocated;
use crate::isa::{Address, Alu, Instruction, Isa, Operand, Reg, Width};
use crate::mir::{FramePlace, Function, Kind, Target, Word};

const CALLEE_SAVED: u16 = 0b0000_1111_1111_0000;
/// Saved wherever the frame's own code needs a register, as the arguments and results may fill all the others.
const SCRATCH: Reg = Reg(4);
/// The most that Thumb-1 moves the stack pointer by with immediates: three instructions of 508 bytes.
const LARGEST_IMMEDIATE_FRAME: u32 = 3 * 508;

pub(super) struct Frame {
    saved: u16,
    /// The size of all below the saved registers.
    locals: u32,
    slots: u32,
    objects: Vec<u32>,
    incoming: u32,
    argument_area: u32,
    never_leaves: bool,
    loses_return_address: bool,
}

impl Frame {
    pub fn new(function: &Function, allocated: &Allocated, is_huge: bool) -> Self {
        let (mut outgoing, mut argument_area) = (0, function.incoming_bytes);
        let (mut calls, mut tail_calls, mut returns) = (false, false, false);
        for inst in &function.insts {
            match inst.kind {
                Kind::Call { stack_bytes, .. } => (calls, outgoing) = (true, outgoing.max(stack_bytes)),
                Kind::TailCall { stack_bytes, .. } => {
                    (tail_calls, argument_area) = (true, argument_area.max(stack_bytes))
                }
                Kind::Return(_) => returns = true,
                _ => {}
            }
        }
        let mut by_size: Vec<usize> = (0..function.objects.len()).collect();
        by_size.sort_by_key(|&object| function.objects[object]);
        let mut objects = vec![0; by_size.len()];
        let mut locals = outgoing + 4 * allocated.slot_count;
        for object in by_size {
            objects[object] = locals;
            // No board has a gigabyte of stack. The cap keeps the sums below from overflowing.
            locals = locals.saturating_add(function.objects[object].min(1 << 30).next_multiple_of(4)).min(1 << 30);
        }

        let never_leaves = !returns && !tail_calls;
        let mut saved = allocated.used & (CALLEE_SAVED | Reg::LR.bit());
        let pops_into_pc = !tail_calls && argument_area == 0;
        if calls || is_huge || saved != 0 && (pops_into_pc || function.isa == Isa::Thumb2) {
            saved |= Reg::LR.bit();
        }
        if saved & Reg::LR.bit() != 0 && !pops_into_pc || locals > LARGEST_IMMEDIATE_FRAME {
            saved |= SCRATCH.bit();
        }
        let loses_return_address = never_leaves && (calls || is_huge || allocated.used & Reg::LR.bit() != 0);
        if never_leaves {
            saved = 0;
        }
        if calls && !(locals + 4 * saved.count_ones()).is_multiple_of(8) {
            let unsaved = (4..8).map(Reg).find(|reg| saved & reg.bit() == 0).filter(|_| locals == 0);
            saved |= unsaved.map_or(0, Reg::bit);
            locals += if unsaved.is_some() { 0 } else { 4 };
        }
        Self {
            saved,
            locals,
            slots: outgoing,
            objects,
            incoming: function.incoming_bytes,
            argument_area,
            never_leaves,
            loses_return_address,
        }
    }

    pub fn may_clobber_link(&self) -> bool {
        self.never_leaves || self.saved & Reg::LR.bit() != 0
    }

    pub fn slot(&self, slot: u32) -> u32 {
        self.slots + 4 * slot
    }

    /// With the argument area.
    pub fn size(&self) -> u32 {
        self.locals + 4 * self.saved.count_ones() + self.argument_area
    }

    pub fn stack_use(&self, function: &Function, deepest: u32) -> StackUse {
        let beneath = |popped: Option<u32>| popped.map_or(0, |popped| self.size() - popped);
        let mut seen = rustc_hash::FxHashSet::default();
        let calls =
            function.calls.iter().map(|&(target, popped)| (target, beneath(popped))).filter(|&call| seen.insert(call));
        StackUse { frame: deepest, calls: calls.collect(), sets_priorities: function.sets_priorities }
    }

    pub fn saved_registers(&self) -> SavedRegisters {
        SavedRegisters { mask: self.saved, above: self.argument_area, loses_return_address: self.loses_return_address }
    }

    pub fn offset(&self, place: FramePlace) -> u32 {
        let top = self.size();
        match place {
            FramePlace::Outgoing(offset) => offset,
            FramePlace::Object(object, offset) => self.objects[object as usize] + offset,
            FramePlace::Incoming(offset) => top - self.incoming + offset,
            FramePlace::TailArgument(distance) => top - distance,
        }
    }

    /// A few words of locals cost no instruction as more registers in the list. These are the highest argument
    /// registers.
    fn padding_registers(&self) -> Option<u16> {
        (self.saved != 0 && self.locals <= 16).then(|| 0xF0 >> (self.locals / 4) & 0x0F)
    }
}

/// By how many bytes an instruction with a constant operand moves the stack pointer down.
pub(super) fn stack_growth(instruction: Instruction) -> i32 {
    match instruction {
        Instruction::Push(registers) => 4 * registers.count_ones() as i32,
        Instruction::Pop(registers) => -4 * registers.count_ones() as i32,
        Instruction::Alu { op: Alu::Sub, dst: Reg::SP, right: Operand::Imm(bytes), .. } => bytes as i32,
        Instruction::Alu { op: Alu::Add, dst: Reg::SP, right: Operand::Imm(bytes), .. } => -(bytes as i32),
        _ => 0,
    }
}

impl Emitter {
    pub(super) fn prologue(&mut self) {
        self.adjust_stack(i64::from(self.frame.incoming) - i64::from(self.frame.argument_area), None);
        let padding = self.frame.padding_registers();
        if self.frame.saved != 0 {
            self.instruction(Instruction::Push(self.frame.saved | padding.unwrap_or(0)));
        }
        if padding.is_none() {
            self.adjust_stack(-i64::from(self.frame.locals), Some(SCRATCH));
        }
    }

    /// `results` is a mask of the registers that hold them.
    pub(super) fn return_to_caller(&mut self, results: u16) {
        let Frame { saved, argument_area, .. } = self.frame;
        let pops_into_pc = saved & Reg::LR.bit() != 0 && argument_area == 0;
        let padding = self.frame.padding_registers().filter(|padding| pops_into_pc && padding & results == 0);
        if padding.is_none() {
            self.adjust_stack(self.frame.locals.into(), Some(SCRATCH));
        }
        if pops_into_pc {
            return self.instruction(Instruction::Pop(saved & !Reg::LR.bit() | Reg::PC.bit() | padding.unwrap_or(0)));
        }
        self.restore_registers(argument_area);
        self.instruction(Instruction::BranchExchange(Reg::LR));
    }

    pub(super) fn tail_call(&mut self, mut target: Target, stack_bytes: u32) {
        if let Target::Register(reg @ Reg(4..)) = target {
            self.instruction(Instruction::copy(Reg::IP, reg));
            target = Target::Register(Reg::IP);
        }
        self.adjust_stack(self.frame.locals.into(), Some(SCRATCH));
        self.restore_registers(self.frame.argument_area - stack_bytes);
        self.push(match target {
            Target::Symbol(symbol) => Item::TailCall(symbol),
            Target::Register(reg) => Item::Plain(Instruction::BranchExchange(reg)),
        });
    }

    /// Pops the saved registers, then `arguments` more bytes.
    fn restore_registers(&mut self, mut arguments: u32) {
        let saved = self.frame.saved;
        if saved != 0 && !self.try_instruction(Instruction::Pop(saved)) {
            // Thumb-1 cannot pop the link register.
            let address = Address::Offset(Reg::SP, 4 * (saved.count_ones() as i32 - 1));
            self.instruction(Instruction::Load { width: Width::Word, dst: SCRATCH, address });
            self.instruction(Instruction::copy(Reg::LR, SCRATCH));
            self.instruction(Instruction::Pop(saved & !Reg::LR.bit()));
            arguments += 4;
        }
        self.adjust_stack(arguments.into(), None);
    }

    pub(super) fn adjust_stack(&mut self, bytes: i64, scratch: Option<Reg>) {
        let by =
            |size| Instruction::alu(if bytes < 0 { Alu::Sub } else { Alu::Add }, Reg::SP, Reg::SP, Operand::Imm(size));
        let mut remaining = bytes.unsigned_abs() as u32;
        while remaining > 0 && !self.try_instruction(by(remaining)) {
            if let Some(scratch) = scratch.filter(|_| remaining > LARGEST_IMMEDIATE_FRAME) {
                self.load_word(scratch, Word::Integer(bytes as u32));
                self.instruction(Instruction::alu(Alu::Add, Reg::SP, Reg::SP, Operand::Reg(scratch)));
                return self.grow_stack(-bytes as i32);
            }
            self.instruction(by(508));
            remaining -= 508;
        }
    }
}
