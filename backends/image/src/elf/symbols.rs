//! The symbol table, in parts.

use clef_ir::Symbol;
use clef_ir::foreign::Foreign;
use object::write::elf::Sym;
use object::{LittleEndian, elf};

use super::{FIRST_SECTION, TEXT_SECTION, add_string, encoder, sections};
use crate::layout::{Layout, SymbolId};
use crate::part::{Parts, Table};
use crate::{Fragment, Image, debug};

/// The start of the string table, with the names that tell disassemblers where code and literals alternate.
const FIRST_NAMES: &[u8] = b"\0$t\0$d\0";
const CODE_MARKER: u32 = 1;
const DATA_MARKER: u32 = 4;

/// What comes before the parts of all source files.
pub(super) fn first_parts(layout: &Layout) -> Parts {
    let mut parts = Parts::default();
    debug::write_common_frame(&mut parts[Table::Frames]);
    parts[Table::Names].bytes.extend(FIRST_NAMES);
    encoder().null_symbol(&mut parts[Table::Markers].bytes);
    encoder().symbol(&mut parts[Table::Markers].bytes, &marker(CODE_MARKER, layout.text.range.start));
    parts
}

pub(super) fn object_symbols(image: &Image) -> Parts {
    let mut parts = Parts::default();
    for (section, (_, contents)) in (FIRST_SECTION..).zip(sections(image.layout)) {
        for &id in contents.symbols.iter().take_while(|_| section != TEXT_SECTION || image.linker.has_foreign_code) {
            let entry = &image.linker.entries[id as usize];
            match entry.symbol {
                Symbol::Static(..) | Symbol::Reserved(_) | Symbol::Asset(_) => {
                    write_global(&mut parts, id, &entry.name, section, entry.fragment.size)
                }
                Symbol::Foreign(foreign) => {
                    let name = if let Foreign::Section { name, .. } = *foreign { name.as_str() } else { &entry.name };
                    write_global(&mut parts, id, name, section, entry.fragment.size);
                }
                _ => {}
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
