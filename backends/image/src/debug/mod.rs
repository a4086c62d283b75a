//! DWARF 5: a compilation unit for each source file, with its functions, variables, types, lines and frames.
//!
//! A unit holds no address, only relocations, so it is built again only when its own code or lines change.

pub(crate) mod code;
mod entries;
mod frames;
mod lines;
mod locations;
mod types;

use std::sync::Arc;

use clef_front::gateway::{Reader, View};
use clef_front::{Db, FileId};
use clef_ir::Symbol;
use clef_middle::Structures;
use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, RelocateWriter, Relocation, RelocationTarget, Sections,
    UnitEntryId,
};
use gimli::{LittleEndian, SectionId};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Setter;

use self::entries::EntryWriter;
use self::frames::FrameWriter;
use self::lines::LineWriter;
use self::types::TypeWriter;
use crate::Fragment;
use crate::layout::SymbolId;
use crate::linker::Entry;

const ENCODING: gimli::Encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 5, address_size: 4 };

pub(crate) const SECTIONS: [SectionId; 6] = [
    SectionId::DebugAbbrev,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLocLists,
    SectionId::DebugRngLists,
    SectionId::DebugFrame,
];

/// The functions and variables that one source file has in the image, in the order of their names.
#[salsa::input]
struct FileCode {
    #[returns(copy)]
    file: FileId,
    symbols: Vec<Placed>,
}

struct Placed {
    id: SymbolId,
    symbol: Symbol,
    fragment: Arc<Fragment>,
    /// Those of its relocations.
    targets: Vec<SymbolId>,
}

impl Placed {
    fn at(&self, offset: u32) -> Address {
        Address::Symbol { symbol: self.id as usize, addend: offset.into() }
    }
}

/// A unit's part of each of [`SECTIONS`].
type Unit = [Part; SECTIONS.len()];

#[derive(Clone)]
struct Part {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Part {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

#[derive(Default)]
pub(crate) struct DebugUnits {
    /// Each file's input, and its unit unless that is stale.
    files: FxHashMap<FileId, (FileCode, Option<Arc<Unit>>)>,
    /// Those of the image, in its order.
    units: Vec<Arc<Unit>>,
}

impl DebugUnits {
    pub fn invalidate(&mut self, files: FxHashSet<FileId>) {
        for file in files {
            self.files.entry(file).and_modify(|state| state.1 = None);
        }
    }

    /// `symbols` are those of the image that [`is_described`].
    pub fn update(&mut self, db: &mut dyn Db, symbols: &[SymbolId], entries: &[Entry]) {
        let file_of = |id: SymbolId| entries[id as usize].file;
        self.units.clear();
        for group in symbols.chunk_by(|&first, &second| file_of(first) == file_of(second)) {
            let file = file_of(group[0]);
            let (code, unit) = self.files.entry(file).or_insert_with(|| (FileCode::new(db, file, Vec::new()), None));
            let published = code.symbols(db).iter().map(|placed| (placed.id, Arc::as_ptr(&placed.fragment)));
            if !published.eq(group.iter().map(|&id| (id, Arc::as_ptr(&entries[id as usize].fragment)))) {
                let symbol = |&id: &SymbolId| {
                    let Entry { symbol, fragment, targets, .. } = &entries[id as usize];
                    Placed { id, symbol: *symbol, fragment: fragment.clone(), targets: targets.clone() }
                };
                code.set_symbols(db).to(group.iter().map(symbol).collect());
                *unit = None;
            }
            self.units.push(unit.get_or_insert_with(|| debug_unit(db, *code).clone()).clone());
        }
    }

    pub fn section_size(&self, section: usize) -> usize {
        self.units.iter().map(|unit| unit[section].bytes.slice().len()).sum()
    }

    /// Appends one of [`SECTIONS`], with the addresses of symbols filled in.
    pub fn write_section(&self, section: usize, addresses: &[u32], output: &mut Vec<u8>) {
        let mut starts = [0; SECTIONS.len()];
        for unit in &self.units {
            let base = output.len();
            output.extend_from_slice(unit[section].bytes.slice());
            for relocation in &unit[section].relocations {
                let target = match relocation.target {
                    RelocationTarget::Symbol(id) => addresses[id],
                    RelocationTarget::Section(id) => {
                        SECTIONS.iter().position(|&known| known == id).map_or(0, |index| starts[index])
                    }
                };
                output[base + relocation.offset..][..4]
                    .copy_from_slice(&target.wrapping_add(relocation.addend as u32).to_le_bytes());
            }
            starts.iter_mut().zip(unit.iter()).for_each(|(start, part)| *start += part.bytes.slice().len() as u32);
        }
    }
}

/// Functions, and the user's variables with their first objects.
pub(crate) fn is_described(entry: &Entry) -> bool {
    entry.fragment.is_code || matches!(entry.symbol, Symbol::Static(_, 0 | 1)) && !entry.file.is_library()
}

#[salsa::tracked(no_eq)]
fn debug_unit(db: &dyn Db, code: FileCode) -> Arc<Unit> {
    let _span = tracing::info_span!("debug_unit").entered();
    let (file, symbols) = (code.file(db), code.symbols(db));
    let view = View::new(db, Reader::Debug(file));
    let mut writer = EntryWriter {
        view,
        unit: gimli::write::Unit::new(ENCODING, LineProgram::none()),
        lines: LineWriter::new(view, file),
        types: TypeWriter::new(Structures::new(view)),
        origins: FxHashMap::default(),
    };
    let mut frames = FrameWriter::new();
    let mut last_variable = None;
    for placed in symbols {
        let (start, fragment) = (placed.at(0), &placed.fragment);
        match placed.symbol {
            Symbol::Function(instance) => {
                writer.lines.function(start, fragment);
                writer.function(placed, instance);
                frames.function(start, fragment);
            }
            // A variable comes just before its first object, which stands for it if it is a constant.
            Symbol::Static(def, index) if last_variable.replace(def) != Some(def) => {
                writer.global(def, start, (index > 0).then_some(fragment.size))
            }
            _ => {}
        }
    }
    let mut dwarf = DwarfUnit::new(ENCODING);
    dwarf.unit = writer.unit;
    dwarf.unit.line_program = writer.lines.program;
    let root = dwarf.unit.get_mut(dwarf.unit.root());
    root.set(gimli::DW_AT_producer, text("clefc"));
    // No debugger knows Clef, and all can print the structures of C.
    root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C99));
    root.set(gimli::DW_AT_name, text(file.path()));
    root.set(gimli::DW_AT_comp_dir, text("."));
    let mut functions = symbols.iter().filter(|placed| placed.fragment.is_code);
    if let Some(first) = functions.next() {
        let last = functions.next_back().unwrap_or(first);
        root.set(gimli::DW_AT_low_pc, AttributeValue::Address(first.at(0)));
        root.set(gimli::DW_AT_high_pc, AttributeValue::Address(last.at(last.fragment.size)));
    }

    let mut sections = Sections::new(Part { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    let written = dwarf.write(&mut sections).and_then(|()| frames.table.write_debug_frame(&mut sections.debug_frame));
    written.expect("a unit of plain attributes can be written");
    let Sections { debug_abbrev, debug_info, debug_line, debug_loclists, debug_rnglists, debug_frame, .. } = sections;
    Arc::new([debug_abbrev.0, debug_info.0, debug_line.0, debug_loclists.0, debug_rnglists.0, debug_frame.0])
}

fn add<const COUNT: usize>(
    unit: &mut gimli::write::Unit,
    parent: UnitEntryId,
    tag: gimli::DwTag,
    attributes: [(gimli::DwAt, AttributeValue); COUNT],
) -> UnitEntryId {
    let entry = unit.add(parent, tag);
    attributes.into_iter().for_each(|(name, value)| unit.get_mut(entry).set(name, value));
    entry
}

fn text(text: impl Into<Vec<u8>>) -> AttributeValue {
    AttributeValue::String(text.into())
}
