//! The line table, and an entry for each function.

use clef_front::Loc;
use gimli::write::{
    self, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, RelocateWriter, RelocationTarget, Sections,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId};
use rustc_hash::FxHashMap;

use super::places::{SourceLines, own_frames};
use super::{Address, Program, Section, TEXT};
use crate::piece::{Relocation, RelocationKind};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };
const WRITTEN: [SectionId; 3] = [SectionId::DebugAbbrev, SectionId::DebugInfo, SectionId::DebugLine];

#[derive(Clone)]
struct Recorded {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<write::Relocation>,
}

impl RelocateWriter for Recorded {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

/// They are to follow the sections that `program` has.
pub(super) fn sections(program: &Program, rows: &[(u32, Option<Loc>)], lines: &mut SourceLines) -> Vec<Section> {
    let mut dwarf = DwarfUnit::new(ENCODING);
    let (unit, size) = (&mut dwarf.unit, program.sections[TEXT].size);
    unit.line_program = line_program(rows, size, lines);
    let root = unit.root();
    unit.get_mut(root).set(gimli::DW_AT_comp_dir, AttributeValue::String(".".into()));
    describe(unit.get_mut(root), "clef", 0, size);
    for function in program.named_symbols().filter(|placed| placed.section == TEXT) {
        let entry = unit.add(root, gimli::DW_TAG_subprogram);
        describe(unit.get_mut(entry), &function.name, function.offset, function.size);
    }
    let mut written = Sections::new(Recorded { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    dwarf.write(&mut written).expect("the entries are well formed");
    let section = |id: SectionId| {
        let Recorded { bytes, relocations } = written.get_mut(id).expect("gimli writes this section");
        let relocations = relocations.iter().map(|found| relocation(found, program.sections.len())).collect();
        Section { name: id.name(), size: bytes.slice().len() as u64, bytes: bytes.take(), relocations }
    };
    WRITTEN.map(section).into()
}

fn in_code(offset: u64) -> write::Address {
    write::Address::Symbol { symbol: TEXT, addend: offset as i64 }
}

fn describe(entry: &mut write::DebuggingInformationEntry, name: &str, offset: u64, size: u64) {
    entry.set(gimli::DW_AT_name, AttributeValue::String(name.replace('\0', "").into()));
    entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(in_code(offset)));
    entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(size));
}

/// Code of the library that is inlined has the line of the program that calls it.
fn line_program(rows: &[(u32, Option<Loc>)], size: u64, lines: &mut SourceLines) -> LineProgram {
    let text = |text: &str| LineString::String(text.into());
    let mut program = LineProgram::new(ENCODING, LineEncoding::default(), text("."), None, text("clef"), None);
    program.begin_sequence(Some(in_code(0)));
    let (mut files, mut previous) = (FxHashMap::default(), None);
    for (offset, loc) in rows.iter().filter_map(|&(offset, loc)| Some((offset, loc?))) {
        let loc = own_frames(loc).next().unwrap_or(loc);
        let place = (loc.def, lines.of(loc));
        if previous.replace(place) != Some(place) {
            let add = || program.add_file(text(&loc.def.file.path()), program.default_directory(), None);
            let file = *files.entry(loc.def.file).or_insert_with(add);
            let row = program.row();
            (row.address_offset, row.file, row.line) = (offset.into(), file, place.1.into());
            program.generate_row();
        }
    }
    program.end_sequence(size);
    program
}

fn relocation(found: &write::Relocation, first_section: usize) -> Relocation<Address> {
    let section = match found.target {
        RelocationTarget::Symbol(section) => section,
        RelocationTarget::Section(id) => first_section + WRITTEN.iter().take_while(|&&other| other != id).count(),
    };
    let kind = if found.size == 8 { RelocationKind::Absolute64 } else { RelocationKind::Absolute32 };
    Relocation { offset: found.offset as u32, kind, target: Address::Within(section), addend: found.addend }
}
