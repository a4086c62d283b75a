//! The unit of linking: one function or one object.

use clef_front::diagnostic::Diagnostic;
use clef_front::{Loc, Name};
use clef_ir::{Capture, Symbol};
use clef_lowering::Data;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Piece {
    /// Empty for an object that is all zero.
    pub(crate) bytes: Vec<u8>,
    pub(crate) size: u32,
    pub(crate) alignment: u32,
    pub(crate) is_code: bool,
    pub(crate) relocations: Vec<Relocation<Target>>,
    /// Where the code of each place starts, by ascending offset.
    pub(crate) places: Vec<(u32, Loc)>,
    /// Errors that count only if the program reaches it.
    pub diagnostics: Vec<Diagnostic<Loc>>,
    /// What the closures that it puts on the heap lead to.
    pub captures: Vec<Capture>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relocation<T> {
    pub offset: u32,
    pub kind: RelocationKind,
    pub target: T,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Own(Symbol),
    Outside(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelocationKind {
    Absolute32,
    Absolute64,
    /// x86-64: from the field itself.
    Relative32,
    /// AArch64: `B` or `BL`.
    Branch26,
    /// AArch64: `ADRP`, and the `ADD` after it.
    Page21,
    InPage12,
}

impl Piece {
    pub(crate) fn code(bytes: Vec<u8>, relocations: Vec<Relocation<Target>>) -> Self {
        Self { size: bytes.len() as u32, bytes, alignment: 16, is_code: true, relocations, ..Self::default() }
    }

    pub(crate) fn data(Data { bytes, size, alignment, addresses, .. }: Data) -> Self {
        let pointer = |(offset, symbol)| Relocation {
            offset,
            kind: RelocationKind::Absolute64,
            target: Target::Own(symbol),
            addend: 0,
        };
        Self { bytes, size, alignment, relocations: addresses.into_iter().map(pointer).collect(), ..Self::default() }
    }

    pub(crate) fn place_of_reference(&self, symbol: Symbol) -> Option<Loc> {
        let relocation = self.relocations.iter().find(|relocation| relocation.target == Target::Own(symbol))?;
        self.places.iter().rfind(|&&(start, _)| start <= relocation.offset).map(|&(_, loc)| loc)
    }

    /// The symbols that it needs.
    pub fn references(&self) -> impl Iterator<Item = Symbol> {
        self.relocations.iter().filter_map(|relocation| match relocation.target {
            Target::Own(symbol) => Some(symbol),
            Target::Outside(_) => None,
        })
    }
}
