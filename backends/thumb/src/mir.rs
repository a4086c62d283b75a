//! Machine IR: Thumb instructions on virtual registers.
//!
//! The flags are never live between two [`Inst`]s: whatever sets and reads them is fused into one. So the allocator may
//! put any move or constant between any two.

use std::sync::Arc;

use clef_front::{InlinedCall, Loc};
use clef_image::CallTarget;
use clef_ir::{Condition, SourceVariable, Symbol};
use smallvec::SmallVec;

use crate::isa::{Instruction, Isa, Reg, Role};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Function {
    pub isa: Isa,
    pub insts: Vec<Inst>,
    /// In layout order, in which loops are contiguous. No edge leads from a block with several successors to one with
    /// several predecessors.
    pub blocks: Vec<Block>,
    pub register_count: u32,
    /// The size of each object in the frame.
    pub objects: Vec<u32>,
    pub incoming_bytes: u32,
    /// What it calls, with the bytes that the callee pops, or None for a tail call.
    pub calls: Vec<(CallTarget, Option<u32>)>,
    /// Whether it mentions a register that holds the priority of an interrupt.
    pub sets_priorities: bool,
    /// The source's variables, each with the inlined call that it belongs to.
    pub variables: Vec<(SourceVariable, Option<InlinedCall>)>,
    /// From the instruction of each index on, a piece of a variable has this value.
    pub notes: Vec<(usize, Piece, Source)>,
    pub loc: Loc,
}

/// A word of one of [`Function::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub variable: u32,
    pub word: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub insts: std::ops::Range<usize>,
    pub successors: SmallVec<[usize; 2]>,
    pub loop_depth: u32,
}

/// Runs `body`, then does what `kind` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Inst {
    pub body: SmallVec<[Instruction; 1]>,
    pub kind: Kind,
    pub loc: Loc,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    /// An access to a device, which is never joined with another.
    Volatile,
    /// The one definition of a register that is cheaper to compute again than to spill.
    Constant(Reg, Word),
    /// All read before any is written. These alone may take and leave their values in spill slots.
    Copies(Vec<(Reg, Source)>),
    LoadFrame(Reg, FramePlace),
    StoreFrame(Reg, FramePlace),
    /// `arguments` is a mask of registers. A Clef function pops `stack_bytes`, and a C function does not.
    Call {
        is_foreign: bool,
        target: Target,
        arguments: u16,
        stack_bytes: u32,
    },
    Semihost,
    /// Stands for an [`clef_ir::Op::Describe`] until selection ends.
    Note(clef_ir::Value),
    /// Traps unless the condition holds.
    Check(Condition),
    SetIf(Reg, Condition),
    Jump,
    Branch(Condition),
    /// A successor for each case, and one for the rest, which `is_exhaustive` says are impossible.
    Switch {
        value: Reg,
        scratch: Reg,
        cases: Arc<[i64]>,
        is_exhaustive: bool,
    },
    /// With a mask of result registers.
    Return(u16),
    TailCall {
        target: Target,
        arguments: u16,
        stack_bytes: u32,
    },
    Trap,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Symbol(Symbol),
    Register(Reg),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    Integer(u32),
    Address(Symbol),
    /// The address of an object in the frame.
    Object(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Reg(Reg),
    Word(Word),
    Undefined,
}

impl Source {
    pub fn register(self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }
}

/// A word of the frame, by a byte offset into its area.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FramePlace {
    Outgoing(u32),
    Object(u32, u32),
    Incoming(u32),
    /// An argument of a tail call, by its distance from the end of the call's arguments.
    TailArgument(u32),
}

/// What a call may change. The allocator never uses r12, which is the scratch register of moves.
pub(crate) const CALL_CLOBBERS: u16 = 0b0100_0000_0000_1111;

impl Inst {
    /// Visits the registers of everything but [`Kind::Copies`], uses before definitions.
    pub fn visit_registers(&mut self, isa: Isa, mut visit: impl FnMut(&mut Reg, Role)) {
        let last = self.body.len().saturating_sub(1);
        for (index, instruction) in self.body.iter_mut().enumerate() {
            instruction.visit_registers(isa, |reg, role| {
                visit(reg, if role == Role::Def && index < last { Role::EarlyDef } else { role })
            });
        }
        let mut fixed = |mask: u16, role| Reg::all_in(mask).for_each(|mut reg| visit(&mut reg, role));
        match &mut self.kind {
            Kind::Call { arguments, .. } | Kind::TailCall { arguments, .. } | Kind::Return(arguments) => {
                fixed(*arguments, Role::Use)
            }
            Kind::Semihost => {
                fixed(0b11, Role::Use);
                fixed(0b01, Role::Def);
            }
            _ => {}
        }
        match &mut self.kind {
            Kind::Constant(dst, _) | Kind::LoadFrame(dst, _) => visit(dst, Role::Def),
            Kind::StoreFrame(src, _) => visit(src, Role::Use),
            Kind::Call { target: Target::Register(target), .. }
            | Kind::TailCall { target: Target::Register(target), .. } => visit(target, Role::Use),
            Kind::SetIf(dst, _) => visit(dst, Role::EarlyDef),
            Kind::Switch { value, scratch, .. } => {
                visit(value, Role::Use);
                visit(scratch, Role::EarlyDef);
            }
            _ => {}
        }
        if let Kind::Call { .. } = self.kind {
            Reg::all_in(CALL_CLOBBERS).for_each(|mut reg| visit(&mut reg, Role::Def));
        }
    }

    /// Every register with its role, those of copies too, uses before definitions.
    pub fn operands(&self, isa: Isa, found: &mut Vec<(Reg, Role)>) {
        found.clear();
        if let Kind::Copies(copies) = &self.kind {
            found.extend(copies.iter().filter_map(|(_, source)| Some((source.register()?, Role::Use))));
            return found.extend(copies.iter().map(|copy| (copy.0, Role::Def)));
        }
        self.clone().visit_registers(isa, |reg, role| found.push((*reg, role)));
        found.sort_by_key(|(_, role)| role.is_definition());
    }
}
