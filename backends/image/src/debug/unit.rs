//! Joins the descriptions of a file's functions, and adds what they share: variables, types and lines.

use clef_front::gateway::View;
use clef_front::{DefId, FileId};
use clef_ir::Symbol;
use clef_middle::Structures;
use gimli::constants::*;

use super::entries::{Description, Hole};
use super::forms::Kind;
use super::lines::LineWriter;
use super::types::TypeWriter;
use super::{ADDRESS_SIZE, Placed, VERSION};
use crate::part::{Part, Parts, Table};

const LISTS: [Table; 2] = [Table::Locations, Table::Ranges];

/// `symbols` are in the order of the image. Those with a description are functions.
pub(super) fn join(view: View, file: FileId, symbols: &[(&Placed, Option<&Description>)]) -> Parts {
    let mut unit = Parts::default();
    let (mut types, mut lines) = (TypeWriter::new(Structures::new(view)), LineWriter::new(view, file));
    let mut functions = symbols.iter().filter(|symbol| symbol.1.is_some()).map(|symbol| symbol.0);
    let outermost = functions.next().map(|first| (first, functions.next_back().unwrap_or(first)));
    begin_entries(&mut unit[Table::Entries], file, outermost);
    LISTS.into_iter().for_each(|table| begin_lists(&mut unit[table]));
    let without_lists = unit.ends();

    let mut last_variable = None;
    for &(placed, description) in symbols {
        match (placed.symbol, description) {
            (_, Some(description)) => {
                lines.function(placed);
                append_function(&mut unit, description, &mut types, &mut lines);
            }
            // A variable comes just before its first object, which stands for it if it is a constant.
            (Symbol::Static(def, _), None) if last_variable.replace(def) != Some(def) => {
                global(&mut unit[Table::Entries], view, def, placed, &mut types)
            }
            _ => {}
        }
    }

    types.finish(&mut unit[Table::Entries]);
    unit[Table::Entries].end_children();
    unit[Table::Entries].set_length(0);
    for table in LISTS {
        match unit[table].offset() == without_lists[table as usize] {
            true => unit[table].clear(),
            false => unit[table].set_length(0),
        }
    }
    if outermost.is_some() {
        unit[Table::Lines] = lines.finish();
    }
    unit
}

fn begin_entries(entries: &mut Part, file: FileId, outermost: Option<(&Placed, &Placed)>) {
    const ABBREVIATIONS: u32 = 0;
    entries.word(0);
    entries.bytes.extend(VERSION.to_le_bytes());
    entries.bytes.extend([DW_UT_compile.0, ADDRESS_SIZE]);
    entries.word(ABBREVIATIONS);
    entries.entry(if outermost.is_some() { Kind::CodeUnit } else { Kind::DataUnit });
    entries.text("clefc");
    // No debugger knows Clef, and all can print the structures of C.
    entries.byte(DW_LANG_C99.0 as u8);
    entries.text(&file.path());
    entries.text(".");
    if let Some((first, last)) = outermost {
        entries.address(first.id, 0);
        entries.address(last.id, last.fragment.size);
        entries.link(Table::Lines, 0);
    }
}

fn begin_lists(lists: &mut Part) {
    const SEGMENT_SIZE: u8 = 0;
    const INDEXED_LISTS: u32 = 0;
    lists.word(0);
    lists.bytes.extend(VERSION.to_le_bytes());
    lists.bytes.extend([ADDRESS_SIZE, SEGMENT_SIZE]);
    lists.word(INDEXED_LISTS);
}

fn append_function(unit: &mut Parts, description: &Description, types: &mut TypeWriter, lines: &mut LineWriter) {
    let start = unit[Table::Entries].offset();
    unit.append(&description.parts);
    for (offset, hole) in &description.holes {
        match *hole {
            Hole::Type(ty) => {
                let ty = types.value(ty);
                types.refer_at(start + offset, ty);
            }
            Hole::Entry(entry) => unit[Table::Entries].set_word(start + offset, start + entry),
            Hole::Place(loc) => {
                let (file, line) = lines.place(loc);
                unit[Table::Entries].set_word(start + offset, file as u32);
                unit[Table::Entries].set_word(start + offset + 4, line);
            }
        }
    }
}

/// `placed` is the variable, or else the array or record that its value leads to for good.
fn global(entries: &mut Part, view: View, def: DefId, placed: &Placed, types: &mut TypeWriter) {
    let Some(ty) = view.signature(def).map(|signature| signature.ty.erased()) else { return };
    let is_variable = placed.symbol == Symbol::Static(def, 0);
    let ty = if is_variable { Some(types.value(ty)) } else { types.pointee(ty, placed.fragment.size) };
    let Some(ty) = ty else { return };
    entries.named_entry(Kind::Global, def.name.as_str());
    types.refer(entries, ty);
    entries.bytes.extend([1 + ADDRESS_SIZE, DW_OP_addr.0]);
    entries.address(placed.id, 0);
}
