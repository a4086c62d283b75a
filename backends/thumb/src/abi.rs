//! Calls between Clef functions.
//!
//! Arguments go where the AAPCS puts them, and the stack is 8-aligned at calls. Two things differ. The callee pops its
//! stack arguments, so that a tail call can pass more of them than it received. And up to four words come back in r0 to
//! r3; more go through a pointer that the caller passes first.

use clef_ir::Scalar;

use crate::isa::Reg;

pub(crate) const ARGUMENT_REGISTERS: u32 = 4;

#[derive(Clone, Copy)]
pub(crate) enum Place {
    Register(Reg),
    Stack(u32),
}

pub(crate) struct Convention {
    /// One for each word, the low word of a 64-bit value first. With a result pointer, that comes before all.
    pub arguments: Vec<Place>,
    pub stack_bytes: u32,
    pub result_words: u32,
}

impl Convention {
    pub fn new(arguments: impl IntoIterator<Item = Scalar>, results: impl IntoIterator<Item = Scalar>) -> Self {
        let mut convention =
            Self { arguments: Vec::new(), stack_bytes: 0, result_words: results.into_iter().map(words).sum() };
        let mut next: u32 = 0;
        for scalar in convention.returns_in_memory().then_some(Scalar::Pointer).into_iter().chain(arguments) {
            let start = next.next_multiple_of(words(scalar));
            next = start + words(scalar);
            convention.arguments.extend((start..next).map(|word| match word.checked_sub(ARGUMENT_REGISTERS) {
                None => Place::Register(Reg(word)),
                Some(on_stack) => Place::Stack(4 * on_stack),
            }));
        }
        convention.stack_bytes = (4 * next.saturating_sub(ARGUMENT_REGISTERS)).next_multiple_of(8);
        convention
    }

    pub fn returns_in_memory(&self) -> bool {
        self.result_words > ARGUMENT_REGISTERS
    }
}

fn words(scalar: Scalar) -> u32 {
    if scalar == Scalar::I64 { 2 } else { 1 }
}
