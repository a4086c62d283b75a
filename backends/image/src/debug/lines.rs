//! The line table.

use clef_front::gateway::View;
use clef_front::{DefId, FileId, Lines, Loc};
use gimli::LittleEndian;
use gimli::write::{
    Address, DebugLine, EndianVec, LineProgram, LineString, LineStringTable, RelocateWriter, Relocation,
    RelocationTarget, StringTable,
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Placed;
use crate::layout::SymbolId;
use crate::part::Part;

const ENCODING: gimli::Encoding =
    gimli::Encoding { format: gimli::Format::Dwarf32, version: super::VERSION, address_size: super::ADDRESS_SIZE };

pub(super) struct LineWriter<'db> {
    view: View<'db>,
    program: LineProgram,
    /// In the order of the table's own list, which starts with the unit's file.
    files: IndexMap<FileId, gimli::write::FileId, FxBuildHasher>,
    /// Inlining brings in the lines of other definitions and files.
    sources: FxHashMap<DefId, (usize, Lines)>,
}

impl<'db> LineWriter<'db> {
    pub fn new(view: View<'db>, file: FileId) -> Self {
        let encoding = gimli::LineEncoding { minimum_instruction_length: 2, ..Default::default() };
        // Paths count from the project's folder, so the image is the same wherever that is.
        let folder = LineString::String(".".into());
        let mut program = LineProgram::new(ENCODING, encoding, folder, None, path(file), None);
        let files = IndexMap::from_iter([(file, add_file(&mut program, file))]);
        Self { view, program, files, sources: FxHashMap::default() }
    }

    /// The index of the file, and the line.
    pub fn place(&mut self, loc: Loc) -> (usize, u32) {
        let (file, lines) = self.sources.entry(loc.def).or_insert_with(|| {
            let listed = self.files.entry(loc.def.file);
            let index = listed.index();
            listed.or_insert_with(|| add_file(&mut self.program, loc.def.file));
            (index, self.view.lines(loc.def))
        });
        (*file, lines.of(loc.site))
    }

    pub fn function(&mut self, code: &Placed) {
        self.program.begin_sequence(Some(Address::Symbol { symbol: code.id as usize, addend: 0 }));
        let mut previous = None;
        for &(offset, loc) in &code.fragment.debug.lines {
            let (file, line) = self.place(loc);
            if previous.replace((file, line, loc.inlined_by)) != Some((file, line, loc.inlined_by)) {
                let row = self.program.row();
                (row.address_offset, row.file, row.line) = (offset.into(), self.files[file], line.into());
                self.program.generate_row();
            }
        }
        self.program.end_sequence(code.fragment.size.into());
    }

    pub fn finish(self) -> Part {
        let mut table = DebugLine(Sequences { bytes: EndianVec::new(LittleEndian), part: Part::default() });
        let written =
            self.program.write(&mut table, ENCODING, &mut LineStringTable::default(), &mut StringTable::default());
        written.expect("a table of plain rows can be written");
        let Sequences { bytes, mut part } = table.0;
        part.bytes = bytes.into_vec();
        part
    }
}

/// Notes in `part` where the address of each function goes.
struct Sequences {
    bytes: EndianVec<LittleEndian>,
    part: Part,
}

impl RelocateWriter for Sequences {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        if let RelocationTarget::Symbol(function) = relocation.target {
            self.part.count_from_symbol(relocation.offset as u32, function as SymbolId);
        }
    }
}

fn add_file(program: &mut LineProgram, file: FileId) -> gimli::write::FileId {
    program.add_file(path(file), program.default_directory(), None)
}

fn path(file: FileId) -> LineString {
    LineString::String(file.path().into())
}
