//! The relocation loop.
//!
//! An edit that moves a function changes calls all over the program, so the loop visits all of it. To make that little
//! more than a copy, the bytes and relocations of neighbouring symbols are kept side by side.

use clef_ir::{Boundary, Symbol};

use crate::layout::{Layout, SymbolId};
use crate::linker::Entry;
use crate::{Field, Relocation, RelocationKind, long_branch};

const SYMBOLS_PER_BATCH: usize = 16;

#[derive(Default)]
pub(crate) struct Contents {
    batches: Vec<Batch>,
}

#[derive(Default)]
struct Batch {
    /// How many bytes and fixups each symbol has.
    counts: [(u32, u32); SYMBOLS_PER_BATCH],
    bytes: Box<[u8]>,
    fixups: Box<[Fixup]>,
}

struct Fixup {
    offset: u32,
    target: SymbolId,
    kind: FixupKind,
}

enum FixupKind {
    DataAddress,
    CodeAddress,
    Branch { links: bool },
    Boundary(Boundary),
    Into(Field, i32),
}

impl Contents {
    pub fn update(&mut self, entries: &[Entry], changed: &[SymbolId]) {
        self.batches.resize_with(entries.len().div_ceil(SYMBOLS_PER_BATCH), Batch::default);
        let mut stale: Vec<usize> = changed.iter().map(|&id| id as usize / SYMBOLS_PER_BATCH).collect();
        stale.sort_unstable();
        stale.dedup();
        for index in stale {
            let rest = &entries[index * SYMBOLS_PER_BATCH..];
            self.batches[index] = Batch::new(&rest[..rest.len().min(SYMBOLS_PER_BATCH)]);
        }
    }

    pub fn write(&self, layout: &Layout, flash: &mut [u8]) {
        let places = layout.stored_at.chunks(SYMBOLS_PER_BATCH).zip(layout.addresses.chunks(SYMBOLS_PER_BATCH));
        for (batch, (stored_at, addresses)) in self.batches.iter().zip(places) {
            let (mut bytes, mut fixups) = (&batch.bytes[..], &batch.fixups[..]);
            for ((&(length, count), stored_at), &address) in batch.counts.iter().zip(stored_at).zip(addresses) {
                let (own_bytes, own_fixups);
                (own_bytes, bytes) = bytes.split_at(length as usize);
                (own_fixups, fixups) = fixups.split_at(count as usize);
                let Some(stored_at) = *stored_at else { continue };
                let output = &mut flash[stored_at as usize..];
                output[..own_bytes.len()].copy_from_slice(own_bytes);
                for fixup in own_fixups {
                    let field = output[fixup.offset as usize..].first_chunk_mut().expect("a fixup lies in its symbol");
                    *field = fixup.word(address, layout, u32::from_le_bytes(*field)).to_le_bytes();
                }
            }
        }
    }
}

impl Batch {
    fn new(entries: &[Entry]) -> Self {
        let (mut counts, mut bytes, mut fixups) = ([(0, 0); SYMBOLS_PER_BATCH], Vec::new(), Vec::new());
        for (count, Entry { fragment, targets, .. }) in counts.iter_mut().zip(entries) {
            *count = (fragment.bytes.len() as u32, targets.len() as u32);
            bytes.extend(&fragment.bytes);
            fixups.extend(std::iter::zip(&fragment.relocations, &**targets).map(Fixup::new));
        }
        Self { counts, bytes: bytes.into(), fixups: fixups.into() }
    }
}

impl Fixup {
    fn new((relocation, &target): (&Relocation, &SymbolId)) -> Self {
        let kind = match (relocation.kind, relocation.target) {
            (RelocationKind::Call, _) => FixupKind::Branch { links: true },
            (RelocationKind::Jump, _) => FixupKind::Branch { links: false },
            (RelocationKind::Absolute, Symbol::Boundary(boundary)) => FixupKind::Boundary(boundary),
            (RelocationKind::Into(field, distance), _) => FixupKind::Into(field, distance),
            (RelocationKind::Absolute, Symbol::Function(_) | Symbol::Foreign(_)) => FixupKind::CodeAddress,
            (RelocationKind::Absolute, _) => FixupKind::DataAddress,
        };
        Self { offset: relocation.offset, target, kind }
    }

    /// `address` is that of the symbol which has the fixup.
    fn word(&self, address: u32, layout: &Layout, before: u32) -> u32 {
        let target = layout.addresses[self.target as usize];
        match self.kind {
            FixupKind::DataAddress => target,
            FixupKind::CodeAddress => target | 1,
            FixupKind::Branch { links } => {
                let offset = target.wrapping_sub(address + self.offset + 4) as i32;
                let (first, second) = long_branch(links, offset).expect("flash is at most 16 MB");
                second << 16 | first
            }
            FixupKind::Into(field, distance) => {
                field.filled(before, target.wrapping_add_signed(distance), address + self.offset)
            }
            FixupKind::Boundary(Boundary::DataLoad) => layout.data_load,
            FixupKind::Boundary(Boundary::DataStart | Boundary::RegionEnd) => layout.data.range.start,
            FixupKind::Boundary(Boundary::StackTop | Boundary::RegionStart) => layout.stack_top,
            FixupKind::Boundary(Boundary::StackLimit) => layout.stack_limit,
            FixupKind::Boundary(Boundary::DataEnd) => layout.data.range.end,
            FixupKind::Boundary(Boundary::ZeroedEnd) => layout.bss.range.end,
        }
    }
}
