//! Pieces of the sections that describe the program, which are joined by copying them and adding to a few words.

use gimli::leb128::write::Leb128;

use crate::layout::SymbolId;

/// The sections that a function or a source file has a part of.
#[derive(Clone, Copy)]
pub(crate) enum Table {
    Entries,
    Lines,
    Locations,
    Ranges,
    Frames,
    /// The symbols that tell where code and literals alternate.
    Markers,
    Symbols,
    Names,
}

const TABLES: usize = Table::Names as usize + 1;

/// An offset in each [`Table`].
pub(crate) type Offsets = [u32; TABLES];

#[derive(Clone, Default)]
pub(crate) struct Part {
    pub bytes: Vec<u8>,
    patches: Vec<Patch>,
}

/// A word that counts from something whose place is not known yet.
#[derive(Clone, Copy)]
struct Patch {
    offset: u32,
    /// The owner's own part of a [`Table`], or past those, a symbol.
    base: u32,
}

impl Part {
    pub fn offset(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn byte(&mut self, value: u8) {
        self.bytes.push(value);
    }

    pub fn word(&mut self, value: u32) {
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn unsigned(&mut self, value: u32) {
        match value {
            ..0x80 => self.byte(value as u8),
            _ => self.bytes.extend(Leb128::unsigned(value.into()).bytes()),
        }
    }

    pub fn signed(&mut self, value: i64) {
        self.bytes.extend(Leb128::signed(value).bytes());
    }

    pub fn text(&mut self, text: &str) {
        self.bytes.extend(text.as_bytes());
        self.byte(0);
    }

    pub fn address(&mut self, symbol: SymbolId, offset: u32) {
        self.count_from_symbol(self.offset(), symbol);
        self.word(offset);
    }

    /// An offset in the owner's part of `table`.
    pub fn link(&mut self, table: Table, offset: u32) {
        self.count_from_table(self.offset(), table);
        self.word(offset);
    }

    pub fn count_from_symbol(&mut self, offset: u32, symbol: SymbolId) {
        self.patches.push(Patch { offset, base: TABLES as u32 + symbol });
    }

    pub fn count_from_table(&mut self, offset: u32, table: Table) {
        self.patches.push(Patch { offset, base: table as u32 });
    }

    pub fn set_word(&mut self, offset: u32, value: u32) {
        self.bytes[offset as usize..][..4].copy_from_slice(&value.to_le_bytes());
    }

    /// Makes the word at `offset` the length of all that follows it.
    pub fn set_length(&mut self, offset: u32) {
        self.set_word(offset, self.offset() - offset - 4);
    }

    /// `starts` are where the parts of the owner of `other` go in those of this one's.
    pub fn append(&mut self, other: &Self, starts: &Offsets) {
        let start = self.offset();
        self.bytes.extend(&other.bytes);
        self.patches.extend(other.patches.iter().map(|patch| Patch { offset: start + patch.offset, ..*patch }));
        for patch in &other.patches {
            let moved = starts.get(patch.base as usize).copied().unwrap_or(0);
            add_to_word(&mut self.bytes[start as usize..], patch.offset, moved);
        }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.patches.clear();
    }
}

fn add_to_word(bytes: &mut [u8], offset: u32, amount: u32) {
    let word = bytes[offset as usize..].first_chunk_mut().expect("a patch lies in its part");
    *word = u32::from_le_bytes(*word).wrapping_add(amount).to_le_bytes();
}

/// One owner's part of each [`Table`].
#[derive(Clone, Default)]
pub(crate) struct Parts([Part; TABLES]);

impl Parts {
    pub fn ends(&self) -> Offsets {
        self.0.each_ref().map(Part::offset)
    }

    pub fn append(&mut self, other: &Self) {
        let starts = self.ends();
        self.0.iter_mut().zip(&other.0).for_each(|(part, added)| part.append(added, &starts));
    }
}

impl std::ops::Index<Table> for Parts {
    type Output = Part;

    fn index(&self, table: Table) -> &Part {
        &self.0[table as usize]
    }
}

impl std::ops::IndexMut<Table> for Parts {
    fn index_mut(&mut self, table: Table) -> &mut Part {
        &mut self.0[table as usize]
    }
}

/// The parts of a whole image, with the places that their patches wait for.
pub(crate) struct Joined<'a> {
    owners: Vec<(&'a Parts, Offsets)>,
    ends: Offsets,
    /// By symbol.
    addresses: &'a [u32],
}

impl<'a> Joined<'a> {
    pub fn new(owners: impl Iterator<Item = &'a Parts>, addresses: &'a [u32]) -> Self {
        let mut ends = Offsets::default();
        let place = |parts: &'a Parts| {
            let starts = ends;
            ends.iter_mut().zip(parts.ends()).for_each(|(end, size)| *end += size);
            (parts, starts)
        };
        Self { owners: owners.map(place).collect(), ends, addresses }
    }

    pub fn size(&self, table: Table) -> u32 {
        self.ends[table as usize]
    }

    /// `output` has the table's size.
    pub fn write(&self, table: Table, output: &mut [u8]) {
        let mut bases = [&Offsets::default(), self.addresses].concat();
        for (parts, starts) in &self.owners {
            let part = &parts[table];
            let written = &mut output[starts[table as usize] as usize..][..part.bytes.len()];
            written.copy_from_slice(&part.bytes);
            bases[..TABLES].copy_from_slice(starts);
            part.patches.iter().for_each(|patch| add_to_word(written, patch.offset, bases[patch.base as usize]));
        }
    }
}
