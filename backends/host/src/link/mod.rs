//! Joins pieces into sections, which both kinds of file are written from.

mod dwarf;
mod executable;
mod object;
mod places;

use std::sync::Arc;

use clef_front::{Db, Loc, Name};
use clef_ir::Symbol;
use clef_ir::foreign::Foreign;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use self::places::SourceLines;
pub use self::places::first_use;
use crate::piece::{Piece, Relocation, Target};
use crate::{Processor, stubs};

/// The entry comes first.
pub type Pieces = IndexMap<Symbol, Arc<Piece>, FxBuildHasher>;

/// The indexes of the sections that are loaded. Those of DWARF follow.
const TEXT: usize = 0;
const DATA: usize = 1;
const ZEROED: usize = 2;

/// Code reaches data with 32 bits of offset.
const LARGEST_PROGRAM: u64 = 0x7000_0000;

pub struct Program {
    pub processor: Processor,
    sections: Vec<Section>,
    /// In the order of the pieces.
    symbols: Vec<Placed>,
}

#[derive(Default)]
struct Section {
    name: &'static str,
    /// Empty in [`ZEROED`].
    bytes: Vec<u8>,
    size: u64,
    relocations: Vec<Relocation<Address>>,
}

#[derive(Clone, Copy)]
enum Address {
    /// A section, to which the relocation adds.
    Within(usize),
    Outside(Name),
}

struct Placed {
    /// Empty for a constant.
    name: String,
    section: usize,
    offset: u64,
    size: u64,
}

impl Program {
    /// None if it is too large.
    #[tracing::instrument(skip_all, name = "host_layout")]
    pub fn new(db: &dyn Db, pieces: &Pieces, processor: Processor) -> Option<Self> {
        let sections = [".text", ".data", ".bss"].map(|name| Section { name, ..Section::default() }).into();
        let mut program = Self { processor, sections, symbols: Vec::new() };
        let mut rows: Vec<(u32, Option<Loc>)> = Vec::new();
        for (symbol, piece) in pieces {
            let is_named = !matches!(symbol, Symbol::Text(_) | Symbol::Constant(_));
            let start = program.add(if is_named { symbol.to_string() } else { String::new() }, piece) as u32;
            rows.extend((piece.is_code && piece.places.is_empty()).then_some((start, None)));
            rows.extend(piece.places.iter().map(|&(offset, loc)| (start + offset, Some(loc))));
        }
        let mut lines = SourceLines::new(db);
        let debug = dwarf::sections(&program, &rows, &mut lines);
        program.add_places(pieces, &rows, &mut lines);
        for (index, piece) in pieces.values().enumerate() {
            program.add_relocations(index, piece, |symbol| pieces.get_index_of(&symbol));
        }
        program.sections.extend(debug);
        (program.sections.iter().map(|section| section.size).sum::<u64>() < LARGEST_PROGRAM).then_some(program)
    }

    /// Gives its offset.
    fn add(&mut self, name: String, piece: &Piece) -> u64 {
        let index = match piece {
            Piece { is_code: true, .. } => TEXT,
            _ if piece.bytes.is_empty() => ZEROED,
            _ => DATA,
        };
        let section = &mut self.sections[index];
        let offset = section.size.next_multiple_of(piece.alignment.max(1).into());
        if index != ZEROED {
            section.bytes.resize(offset as usize, 0);
            section.bytes.extend(&piece.bytes);
        }
        section.size = offset + u64::from(piece.size);
        self.symbols.push(Placed { name, section: index, offset, size: piece.size.into() });
        offset
    }

    /// Puts the table of source lines after the code, where the library's import of it points.
    fn add_places(&mut self, pieces: &Pieces, rows: &[(u32, Option<Loc>)], lines: &mut SourceLines) {
        let end = self.sections[TEXT].size as u32;
        let table = Piece::code(places::table(rows, end, end.next_multiple_of(16), lines), Vec::new());
        let offset = self.add(String::new(), &table);
        for (symbol, placed) in pieces.keys().zip(&mut self.symbols) {
            if let Symbol::Foreign(foreign) = symbol
                && matches!(**foreign, Foreign::Import(import) if import.symbol.as_str() == stubs::PLACES)
            {
                (placed.section, placed.offset) = (TEXT, offset);
            }
        }
    }

    fn add_relocations(&mut self, index: usize, piece: &Piece, index_of: impl Fn(Symbol) -> Option<usize>) {
        let Placed { section, offset: start, .. } = self.symbols[index];
        for &Relocation { offset, kind, target, addend } in &piece.relocations {
            let (target, within) = match target {
                Target::Outside(name) => (Address::Outside(name), 0),
                Target::Own(symbol) => {
                    let placed = &self.symbols[index_of(symbol).expect("every reference has its piece")];
                    (Address::Within(placed.section), placed.offset as i64)
                }
            };
            let relocation = Relocation { offset: start as u32 + offset, kind, target, addend: addend + within };
            self.sections[section].relocations.push(relocation);
        }
    }

    fn named_symbols(&self) -> impl Iterator<Item = &Placed> {
        self.symbols.iter().filter(|placed| !placed.name.is_empty())
    }

    /// The section, offset and size of each named symbol.
    pub fn map(&self) -> String {
        let line = |Placed { name, section, offset, size }: &Placed| {
            format!("{:5} {offset:#010x} {size:8} {name}\n", self.sections[*section].name)
        };
        self.named_symbols().map(line).collect()
    }
}
