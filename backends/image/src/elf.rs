//! The ELF executable.

use clef_ir::Symbol;
use gimli::SectionId;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, elf};

use crate::layout::{Layout, Section, SymbolId};
use crate::part::{Joined, Parts, Table};
use crate::{Fragment, Image, debug};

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

/// The index of the first of [`sections`], and that of the code.
const FIRST_SECTION: u32 = 1;
const TEXT_SECTION: u32 = FIRST_SECTION + 1;

const DEBUG_SECTIONS: [(SectionId, Table); 5] = [
    (SectionId::DebugInfo, Table::Entries),
    (SectionId::DebugLine, Table::Lines),
    (SectionId::DebugLocLists, Table::Locations),
    (SectionId::DebugRngLists, Table::Ranges),
    (SectionId::DebugFrame, Table::Frames),
];

/// The start of the string table, with the names that tell disassemblers where code and literals alternate.
const FIRST_NAMES: &[u8] = b"\0$t\0$d\0";
const CODE_MARKER: u32 = 1;
const DATA_MARKER: u32 = 4;

pub(crate) fn write(image: &Image, architecture: Architecture) -> Vec<u8> {
    const ROOM_FOR_HEADERS: usize = 4096;
    let (first, last) = (first_parts(image.layout), object_symbols(image));
    let units = image.linker.units.iter().map(|unit| &**unit);
    let mut tables = Joined::new([&first].into_iter().chain(units).chain([&last]), &image.layout.addresses);
    let mut writer = Writer {
        encoder: encoder(),
        output: Vec::with_capacity(ROOM_FOR_HEADERS + image.flash.len() + tables.total_size()),
        headers: Vec::new(),
        section_names: vec![0],
    };
    writer.output.resize(FLASH_OFFSET, 0);
    writer.output.extend_from_slice(&image.flash);
    writer.loaded_sections(image);
    let abbreviations = debug::abbreviations();
    writer.section(SectionId::DebugAbbrev.name(), plain(elf::SHT_PROGBITS), |output| output.extend(abbreviations));
    for (section, table) in DEBUG_SECTIONS {
        writer.section(section.name(), plain(elf::SHT_PROGBITS), |output| tables.write(table, output));
    }
    writer.section(".ARM.attributes", plain(elf::SHT_ARM_ATTRIBUTES), |output| output.extend(attributes(architecture)));
    writer.symbols(&mut tables);
    writer.finish(image)
}

fn encoder() -> Encoder<LittleEndian> {
    Encoder::new(LittleEndian, false, elf::EM_ARM)
}

/// What comes before the parts of all source files.
fn first_parts(layout: &Layout) -> Parts {
    let mut parts = Parts::default();
    debug::write_common_frame(&mut parts[Table::Frames]);
    parts[Table::Names].bytes.extend(FIRST_NAMES);
    encoder().null_symbol(&mut parts[Table::Markers].bytes);
    encoder().symbol(&mut parts[Table::Markers].bytes, &marker(CODE_MARKER, layout.text.range.start));
    parts
}

fn object_symbols(image: &Image) -> Parts {
    let mut parts = Parts::default();
    for (section, (_, contents)) in (FIRST_SECTION..).zip(sections(image.layout)) {
        for &id in contents.symbols.iter().take_while(|_| section != TEXT_SECTION) {
            let entry = &image.linker.entries[id as usize];
            if matches!(entry.symbol, Symbol::Static(..) | Symbol::Reserved(_) | Symbol::Asset(_)) {
                write_global(&mut parts, id, &entry.name, section, entry.fragment.size);
            }
        }
    }
    parts
}

pub(crate) fn write_function_symbols(parts: &mut Parts, id: SymbolId, name: &str, fragment: &Fragment) {
    for data in &fragment.embedded_data {
        write_symbol(parts, Table::Markers, id, &marker(DATA_MARKER, data.start));
        write_symbol(parts, Table::Markers, id, &marker(CODE_MARKER, data.end));
    }
    write_global(parts, id, name, TEXT_SECTION, fragment.size);
}

fn write_global(parts: &mut Parts, id: SymbolId, name: &str, section: u32, size: u32) {
    let is_thumb = section == TEXT_SECTION;
    let kind = if is_thumb { elf::STT_FUNC } else { elf::STT_OBJECT };
    let symbol = Sym {
        section: Some(section),
        st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, kind),
        st_size: size.into(),
        ..marker(add_string(&mut parts[Table::Names].bytes, name), is_thumb.into())
    };
    let name_field = parts[Table::Symbols].offset();
    parts[Table::Symbols].count_from_table(name_field, Table::Names);
    write_symbol(parts, Table::Symbols, id, &symbol);
}

/// The value of `symbol` counts from the address of `id`.
fn write_symbol(parts: &mut Parts, table: Table, id: SymbolId, symbol: &Sym) {
    let value_field = parts[table].offset() + std::mem::offset_of!(elf::Sym32<LittleEndian>, st_value) as u32;
    parts[table].count_from_symbol(value_field, id);
    encoder().symbol(&mut parts[table].bytes, symbol);
}

fn marker(st_name: u32, value: u32) -> Sym {
    Sym {
        section: Some(TEXT_SECTION),
        st_name,
        st_info: elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_NOTYPE),
        st_other: Default::default(),
        st_shndx: Default::default(),
        st_value: value.into(),
        st_size: 0,
    }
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

    fn loaded_sections(&mut self, image: &Image) {
        let layout = image.layout;
        let header = |range: &std::ops::Range<u32>, stored_at: u32, sh_type, flags| SectionHeader {
            sh_flags: elf::SHF_ALLOC | flags,
            sh_addr: range.start.into(),
            sh_offset: FLASH_OFFSET as u64 + u64::from(stored_at - image.origin),
            sh_size: range.len() as u64,
            sh_addralign: 1 << range.start.trailing_zeros().min(2),
            ..plain(sh_type)
        };
        for (name, Section { range, .. }) in sections(layout) {
            let header = match name {
                ".text" => header(range, range.start, elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
                ".data" => header(range, layout.data_load, elf::SHT_PROGBITS, elf::SHF_WRITE),
                ".bss" => header(range, image.origin + image.flash.len() as u32, elf::SHT_NOBITS, elf::SHF_WRITE),
                _ => header(range, range.start, elf::SHT_PROGBITS, elf::SHF_ALLOC),
            };
            self.add_header(name, header);
        }
        // It comes last, so that the others have the same indexes on every board.
        if layout.vectors.range.start > image.origin {
            self.add_header(
                ".boot2",
                header(&(image.origin..layout.vectors.range.start), image.origin, elf::SHT_PROGBITS, elf::SHF_ALLOC),
            );
        }
    }

    fn symbols(&mut self, tables: &mut Joined) {
        let local_count = tables.size(Table::Markers) / size_of::<elf::Sym32<LittleEndian>>() as u32;
        let header = self.encoder.symtab_section_header(self.headers.len() as u32 + 2, local_count);
        self.section(".symtab", header, |output| {
            tables.write(Table::Markers, output);
            tables.write(Table::Symbols, output);
        });
        self.section(".strtab", self.encoder.strtab_section_header(), |output| tables.write(Table::Names, output));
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
