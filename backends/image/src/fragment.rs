//! The unit of linking: one function or one object.

use std::ops::Range;

use clef_front::Loc;
use clef_front::diagnostic::Diagnostic;
use clef_ir::{Dispatch, Symbol};

use crate::CodeDebug;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fragment {
    /// Empty for an object that is all zero.
    pub bytes: Vec<u8>,
    pub size: u32,
    pub alignment: u32,
    pub is_code: bool,
    /// Whether start-up has to switch the floating-point unit on for it.
    pub uses_fpu: bool,
    /// Whether it is an object with a field that could be written.
    pub is_mutable: bool,
    pub relocations: Vec<Relocation>,
    /// The static objects that it may write; with `true`, those that the object leads to.
    pub written: Vec<(Symbol, bool)>,
    pub stack: StackUse,
    pub debug: CodeDebug,
    /// The literal pools and jump tables inside code.
    pub embedded_data: Vec<Range<u32>>,
    /// Errors that count only if the program reaches it.
    pub diagnostics: Vec<Diagnostic<Loc>>,
    /// What the closures that it puts in the region lead to.
    pub captures: Vec<clef_ir::Capture>,
}

/// Depths count from where the stack pointer will be after the function has returned and popped its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackUse {
    pub frame: u32,
    /// With the depth that the callee's own counts from, which is 0 for a tail call.
    pub calls: Vec<(CallTarget, u32)>,
    /// Whether it may change an interrupt's priority, which lets handlers nest.
    pub sets_priorities: bool,
}

impl StackUse {
    pub fn calls_c(&self) -> bool {
        self.calls.iter().any(|call| call.0 == CallTarget::Foreign)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallTarget {
    Symbol(Symbol),
    Closure(Dispatch),
    /// C, whose use of the stack is unknown.
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub target: Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// A word that holds the address. That of code has its Thumb bit set.
    Absolute,
    /// `BL`
    Call,
    /// `B.W`
    Jump,
    /// One into a section of a C object, with the distance from the section's start. That to code is odd.
    Into(Field, i32),
}

/// What a relocation of a C object fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Absolute,
    Relative,
    Call,
    Jump,
    /// `B<cond>.W`
    ConditionalJump,
    /// `MOVW` and `MOVT`
    LowHalf,
    HighHalf,
}

impl RelocationKind {
    pub fn field(self) -> Field {
        match self {
            Self::Absolute => Field::Absolute,
            Self::Call => Field::Call,
            Self::Jump => Field::Jump,
            Self::Into(field, _) => field,
        }
    }
}

impl Fragment {
    pub fn code(alignment: u32) -> Self {
        Self { alignment, is_code: true, ..Self::default() }
    }

    pub fn data(bytes: Vec<u8>, alignment: u32) -> Self {
        Self { size: bytes.len() as u32, bytes, alignment, ..Self::default() }
    }
}

/// The halfwords of a `BL`, or else a `B.W`, which reach 16 MB either way.
pub fn long_branch(links: bool, offset: i32) -> Option<(u32, u32)> {
    if offset % 2 != 0 || !(-(1 << 24)..1 << 24).contains(&offset) {
        return None;
    }
    let bit = |index: u32| (offset as u32) >> index & 1;
    let (first, second) = (1 ^ bit(23) ^ bit(24), 1 ^ bit(22) ^ bit(24));
    let high = 0xF000 | bit(24) << 10 | (offset as u32) >> 12 & 0x3FF;
    Some((high, 0x9000 | u32::from(links) << 14 | first << 13 | second << 11 | (offset as u32) >> 1 & 0x7FF))
}
