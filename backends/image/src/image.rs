//! The relocation loop, and its result.

use clef_front::Db;
use clef_ir::{Boundary, Symbol};

use crate::elf::{self, Architecture};
use crate::layout::{self, Layout, Overflow, SymbolId};
use crate::linker::Entry;
use crate::{Linker, RelocationKind, long_branch};

/// A linked program.
pub struct Image<'a> {
    pub(crate) linker: &'a Linker,
    pub(crate) layout: &'a Layout,
    /// The address of the first byte of `flash`.
    pub origin: u32,
    pub flash: Vec<u8>,
}

impl Linker {
    /// `boot` goes at the start of flash.
    #[tracing::instrument(skip_all)]
    pub fn link<'a>(&'a self, db: &'a dyn Db, boot: &[u8]) -> Result<Image<'a>, Overflow> {
        let layout = layout::layout(db, self.tables).as_ref().map_err(|overflow| {
            let largest = overflow.largest.iter().map(|&(id, size)| (self.display_name(id), size)).collect();
            let &Overflow { region, capacity, needed, reserved, .. } = overflow;
            Overflow { region, capacity, needed, reserved, largest }
        })?;
        let origin = self.tables.memory(db).flash.origin;
        let mut flash = boot.to_vec();
        flash.resize((layout.data_load - origin) as usize + layout.data.range.len(), 0);
        let in_place = [&layout.vectors, &layout.text, &layout.rodata].map(|section| (section, origin));
        for (section, base) in in_place
            .into_iter()
            .chain([(&layout.data, layout.data.range.start.wrapping_sub(layout.data_load - origin))])
        {
            for &id in &section.symbols {
                let address = layout.addresses[id as usize];
                self.relocate(id, address, layout, &mut flash[address.wrapping_sub(base) as usize..]);
            }
        }
        Ok(Image { linker: self, layout, origin, flash })
    }

    fn relocate(&self, id: SymbolId, address: u32, layout: &Layout, output: &mut [u8]) {
        let Entry { fragment, targets, .. } = &self.entries[id as usize];
        output[..fragment.bytes.len()].copy_from_slice(&fragment.bytes);
        for (relocation, &target) in fragment.relocations.iter().zip(targets) {
            let value = match relocation.target {
                Symbol::Boundary(Boundary::DataLoad) => layout.data_load,
                Symbol::Boundary(Boundary::DataStart | Boundary::RegionEnd) => layout.data.range.start,
                Symbol::Boundary(Boundary::StackTop | Boundary::RegionStart) => layout.stack_top,
                Symbol::Boundary(Boundary::StackLimit) => layout.stack_limit,
                Symbol::Boundary(Boundary::DataEnd) => layout.data.range.end,
                Symbol::Boundary(Boundary::ZeroedEnd) => layout.bss.range.end,
                _ => layout.addresses[target as usize],
            };
            let word = match relocation.kind {
                RelocationKind::Absolute => value | u32::from(matches!(relocation.target, Symbol::Function(_))),
                kind => {
                    let offset = value.wrapping_sub(address + relocation.offset + 4) as i32;
                    let (first, second) =
                        long_branch(kind == RelocationKind::Call, offset).expect("flash is at most 16 MB");
                    second << 16 | first
                }
            };
            output[relocation.offset as usize..][..4].copy_from_slice(&word.to_le_bytes());
        }
    }
}

impl Image<'_> {
    /// The bytes that variables take.
    pub fn ram_size(&self) -> u32 {
        (self.layout.data.range.len() + self.layout.bss.range.len()) as u32
    }

    /// The bytes between the stack and the variables.
    pub fn region_size(&self) -> u32 {
        self.layout.data.range.start - self.layout.stack_top
    }

    #[tracing::instrument(skip_all)]
    pub fn elf(&self, architecture: Architecture) -> Vec<u8> {
        elf::write(self, &self.linker.debug, architecture)
    }

    /// Each section's symbols, with their addresses and sizes.
    pub fn map(&self) -> String {
        let mut text = String::new();
        for (name, section) in elf::sections(self.layout) {
            text += &format!("{:#010x} {:8} {name}\n", section.range.start, section.range.len());
            for &id in section.symbols.iter().filter(|&&id| self.linker.entries[id as usize].fragment.size > 0) {
                let (address, size) =
                    (self.layout.addresses[id as usize], self.linker.entries[id as usize].fragment.size);
                text += &format!("{address:#010x} {size:8}     {}\n", self.linker.display_name(id));
            }
        }
        text
    }
}
