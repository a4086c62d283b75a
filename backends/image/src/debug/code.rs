//! What a back end tells of one function's code, for debuggers. Offsets are bytes from its start.

use std::ops::Range;

use clef_front::{InlinedCall, Loc};
use clef_ir::SourceVariable;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CodeDebug {
    /// The source of the code from each offset on.
    pub lines: Vec<(u32, Loc)>,
    /// From each offset on, how far the stack pointer is below its value after the function's return.
    pub depths: Vec<(u32, u32)>,
    pub saved: SavedRegisters,
    pub variables: Vec<VariablePlaces>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SavedRegisters {
    /// They are pushed together, the highest at the top.
    pub mask: u16,
    /// The bytes of the frame above them.
    pub above: u32,
    /// A function that never returns does not keep it.
    pub loses_return_address: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariablePlaces {
    pub variable: SourceVariable,
    /// None for a variable of the function itself.
    pub scope: Option<InlinedCall>,
    pub held: Vec<Held>,
}

/// Where a word of a variable is, for a stretch of code. A scalar of 64 bits has two words, and any other has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    pub word: u32,
    pub code: Range<u32>,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Register(u32),
    /// In the frame, at this depth.
    Stack(u32),
    Number(u32),
    /// The value is the address that the relocation of this index names.
    Target(u32),
    /// The value is the address at this depth of the frame.
    StackAddress(u32),
}
