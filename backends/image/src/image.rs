//! A linked program.

use clef_front::Db;

use crate::Linker;
use crate::elf::{self, Architecture};
use crate::layout::{self, Layout, Overflow};

pub struct Image<'a> {
    pub(crate) linker: &'a Linker,
    pub(crate) layout: &'a Layout,
    boot: &'a [u8],
    /// The address of the first byte of flash.
    pub origin: u32,
}

impl Linker {
    /// `boot` goes at the start of flash.
    pub fn link<'a>(&'a self, db: &'a dyn Db, boot: &'a [u8]) -> Result<Image<'a>, Overflow> {
        let layout = layout::layout(db, self.tables).as_ref().map_err(|overflow| {
            let largest = overflow.largest.iter().map(|&(id, size)| (self.display_name(id), size)).collect();
            let &Overflow { region, capacity, needed, reserved, .. } = overflow;
            Overflow { region, capacity, needed, reserved, largest }
        })?;
        Ok(Image { linker: self, layout, boot, origin: self.tables.memory(db).flash.origin })
    }
}

impl Image<'_> {
    pub fn flash_size(&self) -> u32 {
        self.layout.data_load - self.origin + self.layout.data.range.len() as u32
    }

    pub fn flash(&self) -> Vec<u8> {
        let mut flash = vec![0; self.flash_size() as usize];
        self.write_flash(&mut flash);
        flash
    }

    /// `flash` is all zero.
    pub(crate) fn write_flash(&self, flash: &mut [u8]) {
        flash[..self.boot.len()].copy_from_slice(self.boot);
        self.linker.contents.write(self.layout, flash);
    }

    /// The bytes that variables take.
    pub fn ram_size(&self) -> u32 {
        (self.layout.data.range.len() + self.layout.bss.range.len()) as u32
    }

    /// The bytes between the stack and the variables.
    pub fn region_size(&self) -> u32 {
        self.layout.data.range.start - self.layout.stack_top
    }

    /// It is written into `zeros`, which can have any length.
    #[tracing::instrument(skip_all)]
    pub fn elf(&self, db: &dyn Db, architecture: Architecture, zeros: Vec<u8>) -> Vec<u8> {
        elf::write(db, self, architecture, zeros)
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
