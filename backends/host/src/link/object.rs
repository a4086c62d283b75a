//! The program as an object for the system's linker.

use clef_lowering::undefined_symbol;
use object::write::{Object, Relocation, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolKind, SymbolScope, elf};

use super::{Address, DATA, Placed, Program, TEXT, ZEROED};
use crate::Processor;
use crate::piece::RelocationKind;

impl Program {
    /// It defines `main`.
    #[tracing::instrument(skip_all, name = "host_object")]
    pub fn object(&self) -> Vec<u8> {
        let architecture = match self.processor {
            Processor::X86_64 => Architecture::X86_64,
            Processor::AArch64 => Architecture::Aarch64,
        };
        let mut file = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
        let sections: Vec<_> = (0..self.sections.len()).map(|index| self.add_section(&mut file, index)).collect();
        // Without this section, the stack would be executable.
        file.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
        let defined = |placed: &Placed| Symbol {
            value: placed.offset,
            size: placed.size,
            kind: if placed.section == TEXT { SymbolKind::Text } else { SymbolKind::Data },
            scope: SymbolScope::Compilation,
            section: SymbolSection::Section(sections[placed.section]),
            ..undefined_symbol(&placed.name)
        };
        self.named_symbols().for_each(|placed| _ = file.add_symbol(defined(placed)));
        file.add_symbol(Symbol { name: "main".into(), scope: SymbolScope::Dynamic, ..defined(&self.symbols[0]) });
        for (section, &id) in self.sections.iter().zip(&sections) {
            for found in &section.relocations {
                let symbol = match found.target {
                    Address::Within(index) => file.section_symbol(sections[index]),
                    Address::Outside(name) => file.add_symbol(undefined_symbol(name.as_str())),
                };
                let flags = RelocationFlags::Elf { r_type: self.relocation_type(found.kind, found.target) };
                let relocation = Relocation { offset: found.offset.into(), symbol, addend: found.addend, flags };
                file.add_relocation(id, relocation).expect("ELF has each of these");
            }
        }
        file.write().expect("the object is well formed")
    }

    fn add_section<'a>(&'a self, file: &mut Object<'a>, index: usize) -> object::write::SectionId {
        let section = &self.sections[index];
        let (kind, alignment) = match index {
            TEXT => (SectionKind::Text, 16),
            DATA => (SectionKind::Data, 16),
            ZEROED => (SectionKind::UninitializedData, 16),
            _ => (SectionKind::Debug, 1),
        };
        let id = file.add_section(Vec::new(), section.name.into(), kind);
        match index {
            ZEROED => _ = file.append_section_bss(id, section.size, alignment),
            _ => file.set_section_data(id, &section.bytes[..], alignment),
        }
        id
    }

    fn relocation_type(&self, kind: RelocationKind, target: Address) -> elf::RelocationType {
        let is_x86 = self.processor == Processor::X86_64;
        match (kind, target) {
            (RelocationKind::Absolute32, _) if is_x86 => elf::R_X86_64_32,
            (RelocationKind::Absolute64, _) if is_x86 => elf::R_X86_64_64,
            (RelocationKind::Relative32, Address::Within(_)) => elf::R_X86_64_PC32,
            (RelocationKind::Relative32, Address::Outside(_)) => elf::R_X86_64_PLT32,
            (RelocationKind::Absolute32, _) => elf::R_AARCH64_ABS32,
            (RelocationKind::Absolute64, _) => elf::R_AARCH64_ABS64,
            (RelocationKind::Branch26, Address::Within(_)) => elf::R_AARCH64_CALL26,
            (RelocationKind::Branch26, Address::Outside(_)) => elf::R_AARCH64_JUMP26,
            (RelocationKind::Page21, _) => elf::R_AARCH64_ADR_PREL_PG_HI21,
            (RelocationKind::InPage12, _) => elf::R_AARCH64_ADD_ABS_LO12_NC,
        }
    }
}
