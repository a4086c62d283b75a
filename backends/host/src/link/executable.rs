//! The program as a static executable, which needs neither a linker nor a C library.

use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, elf};

use super::{Address, DATA, Program, TEXT, ZEROED};
use crate::piece::RelocationKind;
use crate::{Processor, stubs};

const BASE: u64 = 0x40_0000;
/// The largest that either processor has.
const PAGE: u64 = 0x1_0000;
/// The file header and the program headers fit before this.
const TEXT_OFFSET: u64 = 0x100;

impl Program {
    /// For a program whose imports are all built in.
    #[tracing::instrument(skip_all, name = "host_executable")]
    pub fn executable(mut self) -> Vec<u8> {
        let start = stubs::start(crate::entry(), self.processor);
        let entry = self.add("_start".to_owned(), &start);
        self.add_relocations(self.symbols.len() - 1, &start, |_| Some(0));
        let exit = self.add(stubs::EXIT.to_owned(), &stubs::exit(self.processor));

        let mut headers = self.section_headers();
        let mut file = Vec::new();
        for (section, header) in self.sections.iter().zip(&headers) {
            file.resize(header.sh_offset as usize, 0);
            file.extend(&section.bytes);
            for relocation in &section.relocations {
                let target = match relocation.target {
                    Address::Within(index) => headers[index].sh_addr,
                    Address::Outside(_) => headers[TEXT].sh_addr + exit,
                };
                let field = &mut file[header.sh_offset as usize + relocation.offset as usize..];
                let place = header.sh_addr + u64::from(relocation.offset);
                relocate(field, relocation.kind, target.wrapping_add_signed(relocation.addend), place);
            }
        }
        self.write_symbols(&mut file, &mut headers);
        self.write_headers(&mut file, &headers, headers[TEXT].sh_addr + entry);
        file
    }

    fn machine(&self) -> elf::Machine {
        if self.processor == Processor::X86_64 { elf::EM_X86_64 } else { elf::EM_AARCH64 }
    }

    fn encoder(&self) -> Encoder<LittleEndian> {
        Encoder::new(LittleEndian, true, self.machine())
    }

    /// The data follows the code in the file, and lies a page further in memory.
    fn section_headers(&self) -> Vec<SectionHeader> {
        let mut end = TEXT_OFFSET;
        let header = |(index, section): (usize, &super::Section)| {
            let offset = end.next_multiple_of(16);
            end = offset + section.bytes.len() as u64;
            let (sh_type, sh_flags, sh_addr) = match index {
                TEXT => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, BASE + offset),
                DATA => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE, BASE + PAGE + offset),
                ZEROED => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE, BASE + PAGE + offset),
                _ => (elf::SHT_PROGBITS, Default::default(), 0),
            };
            SectionHeader {
                sh_type,
                sh_flags,
                sh_addr,
                sh_offset: offset,
                sh_size: section.size,
                sh_addralign: 16,
                ..Default::default()
            }
        };
        self.sections.iter().enumerate().map(header).collect()
    }

    /// One table of strings, the last section, serves the symbols and the sections.
    fn write_symbols(&self, file: &mut Vec<u8>, headers: &mut Vec<SectionHeader>) {
        let (encoder, mut strings) = (self.encoder(), vec![0]);
        let mut add_string = |text: &str| {
            let offset = strings.len() as u32;
            strings.extend(text.bytes().chain([0]));
            offset
        };
        self.sections.iter().zip(&mut *headers).for_each(|(section, header)| header.sh_name = add_string(section.name));
        let mut table = Vec::new();
        encoder.null_symbol(&mut table);
        for placed in self.named_symbols() {
            let kind = if placed.section == TEXT { elf::STT_FUNC } else { elf::STT_OBJECT };
            let symbol = Sym {
                section: Some(placed.section as u32 + 1),
                st_name: add_string(&placed.name),
                st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, kind),
                st_other: Default::default(),
                st_shndx: Default::default(),
                st_value: headers[placed.section].sh_addr + placed.offset,
                st_size: placed.size,
            };
            encoder.symbol(&mut table, &symbol);
        }
        let symbols = SectionHeader {
            sh_name: add_string(".symtab"),
            ..encoder.symtab_section_header(headers.len() as u32 + 2, 1)
        };
        let names = SectionHeader { sh_name: add_string(".strtab"), ..encoder.strtab_section_header() };
        for (header, bytes) in [(symbols, table), (names, strings)] {
            file.resize(file.len().next_multiple_of(8), 0);
            headers.push(SectionHeader { sh_offset: file.len() as u64, sh_size: bytes.len() as u64, ..header });
            file.extend(bytes);
        }
    }

    fn write_headers(&self, file: &mut Vec<u8>, headers: &[SectionHeader], e_entry: u64) {
        let (encoder, segments) = (self.encoder(), segments(headers));
        file.resize(file.len().next_multiple_of(8), 0);
        let layout = FileHeaderLayout {
            e_phoff: encoder.file_header_size(),
            segment_num: segments.len() as u32,
            e_shoff: file.len() as u64,
            section_num: headers.len() as u32 + 1,
            shstrtab_index: headers.len() as u32,
        };
        encoder.null_section_header(file, &layout);
        headers.iter().for_each(|header| encoder.section_header(file, header));
        let header = FileHeader {
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            e_type: elf::ET_EXEC,
            e_machine: self.machine(),
            e_entry,
            e_flags: Default::default(),
        };
        let mut start = Vec::new();
        encoder.file_header(&mut start, &header, &layout).expect("the header of a file of few sections can be written");
        segments.iter().for_each(|segment| encoder.program_header(&mut start, segment));
        file[..start.len()].copy_from_slice(&start);
    }
}

fn segments(headers: &[SectionHeader]) -> [ProgramHeader; 3] {
    let loaded = |first: &SectionHeader, last: &SectionHeader, p_flags| ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags,
        p_offset: first.sh_offset,
        p_vaddr: first.sh_addr,
        p_paddr: first.sh_addr,
        p_filesz: first.sh_size,
        p_memsz: last.sh_addr + last.sh_size - first.sh_addr,
        p_align: PAGE,
    };
    let (none, writable) = (SectionHeader::default(), elf::PF_R | elf::PF_W);
    [
        loaded(&headers[TEXT], &headers[TEXT], elf::PF_R | elf::PF_X),
        loaded(&headers[DATA], &headers[ZEROED], writable),
        ProgramHeader { p_type: elf::PT_GNU_STACK, p_align: 16, ..loaded(&none, &none, writable) },
    ]
}

fn relocate(field: &mut [u8], kind: RelocationKind, target: u64, place: u64) {
    let (distance, pages) = (target.wrapping_sub(place) as u32, (target >> 12).wrapping_sub(place >> 12) as u32);
    let word = field.first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
    let word = match kind {
        RelocationKind::Absolute64 => return field[..8].copy_from_slice(&target.to_le_bytes()),
        RelocationKind::Absolute32 => target as u32,
        RelocationKind::Relative32 => distance,
        RelocationKind::Branch26 => word | distance >> 2 & 0x03FF_FFFF,
        RelocationKind::Page21 => word | (pages & 3) << 29 | (pages >> 2 & 0x7_FFFF) << 5,
        RelocationKind::InPage12 => word | (target as u32 & 0xFFF) << 10,
    };
    field[..4].copy_from_slice(&word.to_le_bytes());
}
