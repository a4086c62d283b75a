//! The ELF executable.

mod symbols;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use clef_front::{Db, parallel};
use gimli::SectionId;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader};
use object::{LittleEndian, elf};

pub(crate) use self::symbols::write_function_symbols;
use self::symbols::{first_parts, object_symbols};
use crate::layout::{Layout, Section};
use crate::part::{Joined, Table};
use crate::{Image, debug};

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

/// A smaller file is filled before another thread has woken.
const SMALLEST_PARALLEL_FILE: usize = 1_500_000;

/// First gives everything its place in the file, so that the large parts can be filled in on several threads.
pub(crate) fn write(db: &dyn Db, image: &Image, architecture: Architecture, zeros: Vec<u8>) -> Vec<u8> {
    let (first, last) = (first_parts(image.layout), object_symbols(image));
    let units = image.linker.units.iter().map(|unit| &**unit);
    let tables = Joined::new([&first].into_iter().chain(units).chain([&last]), &image.layout.addresses);
    let mut writer = Writer {
        image,
        tables: &tables,
        chunks: Vec::new(),
        size: FLASH_OFFSET,
        headers: Vec::new(),
        section_names: vec![0],
    };
    writer.add(Chunk::Flash);
    writer.loaded_sections();
    writer.section(SectionId::DebugAbbrev.name(), plain(elf::SHT_PROGBITS), [Chunk::Bytes(debug::abbreviations())]);
    for (section, table) in DEBUG_SECTIONS {
        writer.section(section.name(), plain(elf::SHT_PROGBITS), [Chunk::Table(table)]);
    }
    writer.section(".ARM.attributes", plain(elf::SHT_ARM_ATTRIBUTES), [Chunk::Bytes(attributes(architecture))]);
    writer.symbols();
    writer.finish(db, zeros)
}

fn encoder() -> Encoder<LittleEndian> {
    Encoder::new(LittleEndian, false, elf::EM_ARM)
}

struct Writer<'a> {
    image: &'a Image<'a>,
    tables: &'a Joined<'a>,
    /// Each with its place in the file.
    chunks: Vec<(Range<usize>, Chunk)>,
    size: usize,
    /// Without the null section, so section `n` is at `n - 1`.
    headers: Vec<SectionHeader>,
    section_names: Vec<u8>,
}

enum Chunk {
    Flash,
    Table(Table),
    Bytes(Vec<u8>),
}

impl Writer<'_> {
    fn add(&mut self, chunk: Chunk) {
        let start = self.size;
        self.size += match &chunk {
            Chunk::Flash => self.image.flash_size() as usize,
            Chunk::Table(table) => self.tables.size(*table) as usize,
            Chunk::Bytes(bytes) => bytes.len(),
        };
        self.chunks.push((start..self.size, chunk));
    }

    fn add_header(&mut self, name: &str, header: SectionHeader) {
        self.headers.push(SectionHeader { sh_name: add_string(&mut self.section_names, name), ..header });
    }

    fn section(&mut self, name: &str, header: SectionHeader, chunks: impl IntoIterator<Item = Chunk>) {
        self.size = self.size.next_multiple_of(4);
        let start = self.size;
        chunks.into_iter().for_each(|chunk| self.add(chunk));
        self.add_header(name, SectionHeader { sh_offset: start as u64, sh_size: (self.size - start) as u64, ..header });
    }

    fn loaded_sections(&mut self) {
        let (image, layout) = (self.image, self.image.layout);
        let header = |range: &Range<u32>, stored_at: u32, sh_type, flags| SectionHeader {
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
                ".bss" => header(range, image.origin + image.flash_size(), elf::SHT_NOBITS, elf::SHF_WRITE),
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

    fn symbols(&mut self) {
        let local_count = self.tables.size(Table::Markers) / size_of::<elf::Sym32<LittleEndian>>() as u32;
        let header = encoder().symtab_section_header(self.headers.len() as u32 + 2, local_count);
        self.section(".symtab", header, [Table::Markers, Table::Symbols].map(Chunk::Table));
        self.section(".strtab", encoder().strtab_section_header(), [Chunk::Table(Table::Names)]);
    }

    fn fill(&self, db: &dyn Db, mut output: Vec<u8>) -> Vec<u8> {
        output.resize(self.size, 0);
        let (mut jobs, mut rest) = (Vec::new(), &mut output[..]);
        for (range, chunk) in &self.chunks {
            let gap = range.start - (self.size - rest.len());
            let own;
            (own, rest) = rest[gap..].split_at_mut(range.len());
            jobs.push((chunk, Mutex::new(own)));
        }
        let fewest = if self.size < SMALLEST_PARALLEL_FILE { usize::MAX } else { 0 };
        parallel::map(db, &jobs, fewest, |_, (chunk, own)| {
            let own = &mut **own.lock().unwrap_or_else(PoisonError::into_inner);
            match chunk {
                Chunk::Flash => self.image.write_flash(own),
                Chunk::Table(table) => self.tables.write(*table, own),
                Chunk::Bytes(bytes) => own.copy_from_slice(bytes),
            }
        });
        output
    }

    fn finish(mut self, db: &dyn Db, zeros: Vec<u8>) -> Vec<u8> {
        let (image, encoder) = (self.image, encoder());
        let names = [&self.section_names[..], b".shstrtab\0"].concat();
        self.section(".shstrtab", encoder.strtab_section_header(), [Chunk::Bytes(names)]);
        self.size = self.size.next_multiple_of(4);
        let segments = segments(image);
        let layout = FileHeaderLayout {
            e_phoff: encoder.file_header_size(),
            segment_num: segments.len() as u32,
            e_shoff: self.size as u64,
            section_num: self.headers.len() as u32 + 1,
            shstrtab_index: self.headers.len() as u32,
        };
        let mut headers = Vec::new();
        encoder.null_section_header(&mut headers, &layout);
        self.headers.iter().for_each(|header| encoder.section_header(&mut headers, header));
        self.add(Chunk::Bytes(headers));
        let mut output = self.fill(db, zeros);

        let reset = FLASH_OFFSET + (image.layout.vectors.range.start - image.origin) as usize + 4;
        let header = FileHeader {
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            e_type: elf::ET_EXEC,
            e_machine: elf::EM_ARM,
            e_entry: output[reset..].first_chunk().map_or(0, |word| u32::from_le_bytes(*word)).into(),
            e_flags: elf::EF_ARM_EABI_VER5 | elf::EF_ARM_SOFT_FLOAT,
        };
        let mut start = Vec::with_capacity(FLASH_OFFSET);
        encoder.file_header(&mut start, &header, &layout).expect("the header of a small 32-bit file can be written");
        segments.iter().for_each(|segment| encoder.program_header(&mut start, segment));
        output[..start.len()].copy_from_slice(&start);
        output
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
pub(crate) fn attributes(architecture: Architecture) -> Vec<u8> {
    const FILE_SCOPE: u8 = 1;
    const CPU_ARCH: u8 = 6;
    const CPU_ARCH_PROFILE: u8 = 7;
    const THUMB_ISA_USE: u8 = 9;
    const AS_THE_ARCHITECTURE_ALLOWS: u8 = 3;
    // Without it, a linker would take the code to have no floats, and join it to code that passes them in the FPU.
    const FLOAT_MODEL: u8 = 23;
    const IEEE_754: u8 = 3;
    let tags = [
        CPU_ARCH,
        architecture as u8,
        CPU_ARCH_PROFILE,
        b'M',
        THUMB_ISA_USE,
        AS_THE_ARCHITECTURE_ALLOWS,
        FLOAT_MODEL,
        IEEE_754,
    ];
    let scope = [&[FILE_SCOPE][..], &(5 + tags.len() as u32).to_le_bytes(), &tags].concat();
    [&b"A"[..], &(10 + scope.len() as u32).to_le_bytes(), b"aeabi\0", &scope].concat()
}
