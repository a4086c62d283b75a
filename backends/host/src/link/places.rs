//! Source lines, and the table from which a program names the line of its own trap.

use std::fmt::Write;
use std::ops::Range;

use clef_front::gateway::{Reader, View};
use clef_front::{Db, DefId, Lines, Loc};
use clef_ir::Symbol;
use rustc_hash::FxHashMap;

use super::Pieces;

pub(super) struct SourceLines<'db> {
    view: View<'db>,
    known: FxHashMap<DefId, Lines>,
}

impl<'db> SourceLines<'db> {
    pub fn new(db: &'db dyn Db) -> Self {
        Self { view: View::new(db, Reader::Driver), known: FxHashMap::default() }
    }

    pub fn of(&mut self, loc: Loc) -> u32 {
        self.known.entry(loc.def).or_insert_with(|| self.view.lines(loc.def)).of(loc.site)
    }
}

/// The place and the inlined calls around it, without those in the library.
pub(super) fn own_frames(loc: Loc) -> impl Iterator<Item = Loc> {
    loc.outwards().filter(|loc| !loc.def.file.is_library())
}

/// The user's line that leads to a symbol, on the way by which a walk from the entry first reached it.
pub fn first_use(pieces: &Pieces, mut symbol: Symbol) -> Option<Loc> {
    loop {
        let mut earlier = pieces[..pieces.get_index_of(&symbol)?].iter();
        let (&user, piece) = earlier.find(|(_, piece)| piece.references().any(|target| target == symbol))?;
        if let Some(place) = piece.place_of_reference(symbol).and_then(|loc| own_frames(loc).next()) {
            return Some(place.as_written());
        }
        symbol = user;
    }
}

/// What `ClefHost.places` reads: the number of rows, the rows, and their texts. It will lie at `start` in the code, which
/// ends at `end`.
pub(super) fn table(rows: &[(u32, Option<Loc>)], end: u32, start: u32, lines: &mut SourceLines) -> Vec<u8> {
    let mut texts = String::new();
    let mut known: FxHashMap<Vec<(DefId, u32)>, Range<usize>> = FxHashMap::default();
    let mut text_of = |loc: Option<Loc>| {
        let frames = loc.into_iter().flat_map(own_frames).map(|frame| (frame.def, lines.of(frame))).collect();
        let text = known.entry(frames).or_insert_with_key(|frames| {
            let first = texts.len();
            frames.iter().for_each(|(def, line)| _ = writeln!(texts, "  at {}:{line} in {def}", def.file.path()));
            first..texts.len()
        });
        text.clone()
    };
    let mut rows: Vec<_> = rows.iter().chain([&(end, None)]).map(|&(offset, loc)| (offset, text_of(loc))).collect();
    rows.dedup_by(|later, earlier| later.1 == earlier.1);
    let first_text = 4 + 12 * rows.len();
    let fields = rows
        .iter()
        .map(|(offset, text)| [offset.wrapping_sub(start), (first_text + text.start) as u32, text.len() as u32]);
    let words = [rows.len() as u32].into_iter().chain(fields.flatten());
    words.flat_map(u32::to_le_bytes).chain(texts.bytes()).collect()
}
