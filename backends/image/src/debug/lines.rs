//! The line table.

use clef_front::gateway::View;
use clef_front::{DefId, FileId, Lines, Loc};
use gimli::write::{Address, LineProgram, LineString};
use rustc_hash::FxHashMap;

use crate::Fragment;

pub(super) struct LineWriter<'db> {
    view: View<'db>,
    pub program: LineProgram,
    /// Inlining brings in the lines of other definitions and files.
    sources: FxHashMap<DefId, (gimli::write::FileId, Lines)>,
}

impl<'db> LineWriter<'db> {
    pub fn new(view: View<'db>, file: FileId) -> Self {
        let encoding = gimli::LineEncoding { minimum_instruction_length: 2, ..Default::default() };
        // Paths count from the project's folder, so the image is the same wherever that is.
        let folder = LineString::String(".".into());
        let program = LineProgram::new(super::ENCODING, encoding, folder, None, path(file), None);
        Self { view, program, sources: FxHashMap::default() }
    }

    pub fn place(&mut self, loc: Loc) -> (gimli::write::FileId, u32) {
        let (file, lines) = self.sources.entry(loc.def).or_insert_with(|| {
            (
                self.program.add_file(path(loc.def.file), self.program.default_directory(), None),
                self.view.lines(loc.def),
            )
        });
        (*file, lines.of(loc.site))
    }

    pub fn function(&mut self, start: Address, fragment: &Fragment) {
        self.program.begin_sequence(Some(start));
        let mut previous = None;
        for &(offset, loc) in &fragment.debug.lines {
            let (file, line) = self.place(loc);
            if previous.replace((file, line, loc.inlined_by)) != Some((file, line, loc.inlined_by)) {
                let row = self.program.row();
                (row.address_offset, row.file, row.line) = (offset.into(), file, line.into());
                self.program.generate_row();
            }
        }
        self.program.end_sequence(fragment.size.into());
    }
}

fn path(file: FileId) -> LineString {
    LineString::String(file.path().into())
}
