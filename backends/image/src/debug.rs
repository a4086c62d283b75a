//! DWARF 4: a compilation unit for each source file, with its functions and their lines.
//!
//! A unit holds no address, only relocations, so it is built again only when its own code or lines change.

use std::sync::Arc;

use clef_front::gateway::{Reader, View};
use clef_front::{Db, DefId, FileId, Lines};
use clef_ir::{Instance, Symbol};
use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, RelocateWriter, Relocation,
    RelocationTarget, Sections,
};
use gimli::{LittleEndian, SectionId};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Setter;

use crate::Fragment;
use crate::layout::SymbolId;
use crate::linker::Entry;

pub(crate) const SECTIONS: [SectionId; 3] = [SectionId::DebugAbbrev, SectionId::DebugInfo, SectionId::DebugLine];

/// The functions that one source file has in the image, in their order there.
#[salsa::input]
struct FileCode {
    #[returns(copy)]
    file: FileId,
    functions: Vec<(SymbolId, Instance, Arc<Fragment>)>,
}

/// A unit's part of each of [`SECTIONS`].
type Unit = [Part; 3];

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

    pub fn update(&mut self, db: &mut dyn Db, functions: &[SymbolId], entries: &[Entry]) {
        let instance = |id: SymbolId| {
            if let Symbol::Function(instance) = entries[id as usize].symbol { Some(instance) } else { None }
        };
        let file_of = |id: SymbolId| instance(id).map(|instance| instance.def.file);
        self.units.clear();
        for group in functions.chunk_by(|&first, &second| file_of(first) == file_of(second)) {
            let Some(file) = file_of(group[0]) else { continue };
            let (code, unit) = self.files.entry(file).or_insert_with(|| (FileCode::new(db, file, Vec::new()), None));
            let published = code.functions(db).iter().map(|(id, _, fragment)| (*id, Arc::as_ptr(fragment)));
            if !published.eq(group.iter().map(|&id| (id, Arc::as_ptr(&entries[id as usize].fragment)))) {
                let functions =
                    group.iter().filter_map(|&id| Some((id, instance(id)?, entries[id as usize].fragment.clone())));
                code.set_functions(db).to(functions.collect());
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
        let mut starts = [0; 3];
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

#[salsa::tracked(no_eq)]
fn debug_unit(db: &dyn Db, code: FileCode) -> Arc<Unit> {
    let _span = tracing::info_span!("debug_unit").entered();
    let (file, functions) = (code.file(db), code.functions(db));
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 4, address_size: 4 };
    let line_encoding = gimli::LineEncoding { minimum_instruction_length: 2, ..Default::default() };
    let text = |text: String| LineString::String(text.into());
    let mut dwarf = DwarfUnit::new(encoding);
    // Paths count from the project's folder, so the image is the same wherever that is.
    let program = LineProgram::new(encoding, line_encoding, text(".".to_owned()), None, text(file.path()), None);
    let mut lines = LineWriter { view: View::new(db, Reader::Debug(file)), program, sources: FxHashMap::default() };
    let at = |id: SymbolId, offset: u32| Address::Symbol { symbol: id as usize, addend: offset.into() };

    let root = dwarf.unit.root();
    for (id, instance, fragment) in functions {
        lines.function(at(*id, 0), fragment);
        let name = if instance.is_root() { instance.def.name.to_string() } else { instance.to_string() };
        let function = dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        let function = dwarf.unit.get_mut(function);
        function.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
        function.set(gimli::DW_AT_external, AttributeValue::FlagPresent);
        function.set(gimli::DW_AT_low_pc, AttributeValue::Address(at(*id, 0)));
        function.set(gimli::DW_AT_high_pc, AttributeValue::Udata(fragment.size.into()));
    }
    dwarf.unit.line_program = lines.program;
    let root = dwarf.unit.get_mut(root);
    root.set(gimli::DW_AT_producer, AttributeValue::String("clefc".into()));
    root.set(gimli::DW_AT_name, AttributeValue::String(file.path().into()));
    root.set(gimli::DW_AT_comp_dir, AttributeValue::String(".".into()));
    if let (Some(first), Some(last)) = (functions.first(), functions.last()) {
        root.set(gimli::DW_AT_low_pc, AttributeValue::Address(at(first.0, 0)));
        root.set(gimli::DW_AT_high_pc, AttributeValue::Address(at(last.0, last.2.size)));
    }

    let mut sections = Sections::new(Part { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    dwarf.write(&mut sections).expect("a unit of plain attributes can be written");
    Arc::new([sections.debug_abbrev.0, sections.debug_info.0, sections.debug_line.0])
}

struct LineWriter<'db> {
    view: View<'db>,
    program: LineProgram,
    /// Inlining brings in the lines of other definitions and files.
    sources: FxHashMap<DefId, (gimli::write::FileId, Lines)>,
}

impl LineWriter<'_> {
    fn function(&mut self, start: Address, fragment: &Fragment) {
        self.program.begin_sequence(Some(start));
        let mut previous = None;
        for &(offset, loc) in &fragment.lines {
            let (file, lines) = self.sources.entry(loc.def).or_insert_with(|| {
                let path = LineString::String(loc.def.file.path().into());
                (self.program.add_file(path, self.program.default_directory(), None), self.view.lines(loc.def))
            });
            let line = lines.of(loc.site);
            if previous.replace((*file, line)) != Some((*file, line)) {
                let row = self.program.row();
                (row.address_offset, row.file, row.line) = (offset.into(), *file, line.into());
                self.program.generate_row();
            }
        }
        self.program.end_sequence(fragment.size.into());
    }
}
