//! The ELF executable.

use clef_ir::Symbol;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, elf};

use crate::Image;
use crate::debug::{self, DebugUnits};
use crate::layout::{Layout, Section};

/// Each has its value of `Tag_CPU_arch` (Addenda to the ABI for the Arm Architecture).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    V7M = 10,
    V6M = 12,
    V7EM = 13,
    V8MMainline = 17,
}

pub(crate) fn sections(layout: &Layout) -> [(&'static str, &Section); 5] {
    [
        (".vectors", &layout.vectors),
        (".text", &layout.text),
        (".rodata", &layout.rodata),
        (".data", &layout.data),
        (".bss", &layout.bss),
    ]
}

/// The file header and the program headers fit before this.
const FLASH_OFFSET: usize = 0x100;

pub(crate) fn write(image: &Image, debug: &DebugUnits, architecture: Architecture) -> Vec<u8> {
    const BYTES_PER_SYMBOL: usize = 80;
    let debug_size: usize = (0..debug::SECTIONS.len()).map(|section| debug.section_size(section)).sum();
    let mut writer = Writer {
        encoder: Encoder::new(LittleEndian, false, elf::EM_ARM),
        output: Vec::with_capacity(
            4096 + image.flash.len() + debug_size + BYTES_PER_SYMBOL * image.layout.addresses.len(),
        ),
        headers: Vec::new(),
        section_names: vec![0],
    };
    writer.output.resize(FLASH_OFFSET, 0);
    writer.output.extend_from_slice(&image.flash);
    let first_section = writer.loaded_sections(image);
    for (index, section) in debug::SECTIONS.iter().enumerate() {
        writer.section(section.name(), plain(elf::SHT_PROGBITS), |output| {
            debug.write_section(index, &image.layout.addresses, output)
        });
    }
    writer.section(".ARM.attributes", plain(elf::SHT_ARM_ATTRIBUTES), |output| output.extend(attributes(architecture)));
    writer.symbols(image, first_section);
    writer.finish(image)
}

struct Writer {
    encoder: Encoder<LittleEndian>,
    output: Vec<u8>,
    /// Without the null section, so section `n` is at `n - 1`.
    headers: Vec<SectionHeader>,
    section_names: Vec<u8>,
}

impl Writer {
    fn add_header(&mut self, name: &str, header: SectionHeader) {
        self.headers.push(SectionHeader { sh_name: add_string(&mut self.section_names, name), ..header });
    }

    fn section(&mut self, name: &str, header: SectionHeader, write: impl FnOnce(&mut Vec<u8>)) {
        self.output.resize(self.output.len().next_multiple_of(4), 0);
        let start = self.output.len();
        write(&mut self.output);
        self.add_header(
            name,
            SectionHeader { sh_offset: start as u64, sh_size: (self.output.len() - start) as u64, ..header },
        );
    }

    /// Gives the index of the first of [`sections`].
    fn loaded_sections(&mut self, image: &Image) -> u32 {
        let layout = image.layout;
        let header = |range: &std::ops::Range<u32>, stored_at: u32, sh_type, flags| SectionHeader {
            sh_flags: elf::SHF_ALLOC | flags,
            sh_addr: range.start.into(),
            sh_offset: FLASH_OFFSET as u64 + u64::from(stored_at - image.origin),
            sh_size: range.len() as u64,
            sh_addralign: 1 << range.start.trailing_zeros().min(2),
            ..plain(sh_type)
        };
        if layout.vectors.range.start > image.origin {
            self.add_header(
                ".boot2",
                header(&(image.origin..layout.vectors.range.start), image.origin, elf::SHT_PROGBITS, elf::SHF_ALLOC),
            );
        }
        let first = self.headers.len() as u32 + 1;
        for (name, Section { range, .. }) in sections(layout) {
            let header = match name {
                ".text" => header(range, range.start, elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
                ".data" => header(range, layout.data_load, elf::SHT_PROGBITS, elf::SHF_WRITE),
                ".bss" => header(range, image.origin + image.flash.len() as u32, elf::SHT_NOBITS, elf::SHF_WRITE),
                _ => header(range, range.start, elf::SHT_PROGBITS, elf::SHF_ALLOC),
            };
            self.add_header(name, header);
        }
        first
    }

    fn symbols(&mut self, image: &Image, first_section: u32) {
        let (encoder, layout, entries) = (self.encoder, image.layout, &image.linker.entries);
        let mut names = vec![0];
        let (code_marker, data_marker) = (add_string(&mut names, "$t"), add_string(&mut names, "$d"));
        let symbol = |st_name, section, st_info, address: u32, size: u32| Sym {
            section: Some(section),
            st_name,
            st_info,
            st_other: Default::default(),
            st_shndx: Default::default(),
            st_value: address.into(),
            st_size: size.into(),
        };
        let mut local_count = 1;
        self.section(".symtab", encoder.symtab_section_header(self.headers.len() as u32 + 2, 0), |output| {
            encoder.null_symbol(output);
            // Disassemblers learn from these where code and literals alternate.
            let mut mark = |name, address| {
                encoder.symbol(
                    output,
                    &symbol(name, first_section + 1, elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_NOTYPE), address, 0),
                );
                local_count += 1;
            };
            mark(code_marker, layout.text.range.start);
            for &id in &layout.text.symbols {
                for data in &entries[id as usize].fragment.embedded_data {
                    let address = layout.addresses[id as usize];
                    mark(data_marker, address + data.start);
                    mark(code_marker, address + data.end);
                }
            }
            for (section, (_, contents)) in (first_section..).zip(sections(layout)) {
                for (entry, address) in
                    contents.symbols.iter().map(|&id| (&entries[id as usize], layout.addresses[id as usize]))
                {
                    let (kind, address) = match entry.symbol {
                        Symbol::Function(_) => (elf::STT_FUNC, address | 1),
                        Symbol::Static(..) | Symbol::Reserved(_) | Symbol::Asset(_) => (elf::STT_OBJECT, address),
                        Symbol::Text(_) | Symbol::Constant(_) | Symbol::Boundary(_) => continue,
                    };
                    let name = add_string(&mut names, &entry.name);
                    encoder.symbol(
                        output,
                        &symbol(
                            name,
                            section,
                            elf::SymbolInfo::new(elf::STB_GLOBAL, kind),
                            address,
                            entry.fragment.size,
                        ),
                    );
                }
            }
        });
        self.headers.iter_mut().last().into_iter().for_each(|table| table.sh_info = local_count);
        self.section(".strtab", encoder.strtab_section_header(), |output| output.extend(names));
    }

    fn finish(mut self, image: &Image) -> Vec<u8> {
        let names = [&self.section_names[..], b".shstrtab\0"].concat();
        self.section(".shstrtab", self.encoder.strtab_section_header(), |output| output.extend(names));
        self.output.resize(self.output.len().next_multiple_of(4), 0);
        let segments = segments(image);
        let layout = FileHeaderLayout {
            e_phoff: self.encoder.file_header_size(),
            segment_num: segments.len() as u32,
            e_shoff: self.output.len() as u64,
            section_num: self.headers.len() as u32 + 1,
            shstrtab_index: self.headers.len() as u32,
        };
        self.encoder.null_section_header(&mut self.output, &layout);
        self.headers.iter().for_each(|header| self.encoder.section_header(&mut self.output, header));

        let reset = (image.layout.vectors.range.start - image.origin) as usize + 4;
        let header = FileHeader {
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            e_type: elf::ET_EXEC,
            e_machine: elf::EM_ARM,
            e_entry: image.flash[reset..].first_chunk().map_or(0, |word| u32::from_le_bytes(*word)).into(),
            e_flags: elf::EF_ARM_EABI_VER5 | elf::EF_ARM_SOFT_FLOAT,
        };
        let mut start = Vec::with_capacity(FLASH_OFFSET);
        self.encoder
            .file_header(&mut start, &header, &layout)
            .expect("the header of a small 32-bit file can be written");
        segments.iter().for_each(|segment| self.encoder.program_header(&mut start, segment));
        self.output[..start.len()].copy_from_slice(&start);
        self.output
    }
}

/// What runs from flash, and the variables whose first values are stored there.
fn segments(image: &Image) -> Vec<ProgramHeader> {
    let layout = image.layout;
    let segment = |address: u32, stored_at: u32, size: u32, p_flags| ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags,
        p_offset: FLASH_OFFSET as u64 + u64::from(stored_at - image.origin),
        p_vaddr: address.into(),
        p_paddr: stored_at.into(),
        p_filesz: size.into(),
        p_memsz: size.into(),
        p_align: 4,
    };
    let code = segment(image.origin, image.origin, layout.data_load - image.origin, elf::PF_R | elf::PF_X);
    let data =
        segment(layout.data.range.start, layout.data_load, layout.data.range.len() as u32, elf::PF_R | elf::PF_W);
    [code, data].into_iter().filter(|segment| segment.p_filesz > 0).collect()
}

fn plain(sh_type: elf::SectionType) -> SectionHeader {
    SectionHeader { sh_type, sh_addralign: 1, ..Default::default() }
}

/// Appends to a string table, and gives the offset.
fn add_string(table: &mut Vec<u8>, text: &str) -> u32 {
    let offset = table.len() as u32;
    table.extend(text.as_bytes());
    table.push(0);
    offset
}

/// Tells debuggers and disassemblers the architecture, the microcontroller profile and that the code is Thumb.
fn attributes(architecture: Architecture) -> Vec<u8> {
    const FILE_SCOPE: u8 = 1;
    const CPU_ARCH: u8 = 6;
    const CPU_ARCH_PROFILE: u8 = 7;
    const THUMB_ISA_USE: u8 = 9;
    const AS_THE_ARCHITECTURE_ALLOWS: u8 = 3;
    let tags = [CPU_ARCH, architecture as u8, CPU_ARCH_PROFILE, b'M', THUMB_ISA_USE, AS_THE_ARCHITECTURE_ALLOWS];
    let scope = [&[FILE_SCOPE][..], &(5 + tags.len() as u32).to_le_bytes(), &tags].concat();
    [&b"A"[..], &(10 + scope.len() as u32).to_le_bytes(), b"aeabi\0", &scope].concat()
}
