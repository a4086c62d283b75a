//! DWARF 5: a compilation unit for each source file, with its functions, variables, types, lines and frames.
//!
//! Each function is encoded once, to bytes that hold no address, line or type, and a unit is a copy of those with the
//! holes filled. So an edit encodes what it changed, and a comment encodes one line table. `gimli` writes only whole
//! units, which is why all but the line table is encoded here.

pub(crate) mod code;
mod entries;
mod forms;
mod frames;
mod lines;
mod locations;
mod types;
mod unit;

use std::sync::Arc;

use clef_front::gateway::{Reader, View};
use clef_front::{Db, FileId, parallel, trimmed};
use clef_ir::Symbol;
use rustc_hash::FxHashSet;
use salsa::Setter;

use self::entries::Description;
pub(crate) use self::forms::abbreviations;
pub(crate) use self::frames::write_common as write_common_frame;
use crate::layout::SymbolId;
use crate::linker::{Entry, FileIndex, Files};
use crate::part::{Parts, Table};
use crate::{Fragment, elf};

const VERSION: u16 = 5;
const ADDRESS_SIZE: u8 = 4;
const FEWEST_PARALLEL_UNITS: usize = 12;

/// The functions and variables that one source file has in the image, in the order of their names.
#[salsa::input]
struct FileCode {
    #[returns(copy)]
    file: FileId,
    symbols: Vec<SymbolCode>,
}

#[salsa::input]
struct SymbolCode {
    placed: Placed,
}

struct Placed {
    id: SymbolId,
    symbol: Symbol,
    name: Arc<str>,
    fragment: Arc<Fragment>,
    /// Those of its relocations.
    targets: Arc<[SymbolId]>,
}

#[derive(Default)]
pub(crate) struct DebugUnits {
    /// By file.
    files: Vec<Option<FileUnit>>,
    /// By symbol, once it has been in the image.
    inputs: Vec<Option<SymbolCode>>,
    /// The symbols whose input is behind their fragment.
    changed: FxHashSet<SymbolId>,
}

struct FileUnit {
    code: FileCode,
    symbols: Vec<SymbolId>,
    /// None while it is stale.
    parts: Option<Arc<Parts>>,
}

impl DebugUnits {
    pub fn invalidate_file(&mut self, file: FileIndex) {
        if let Some(Some(unit)) = self.files.get_mut(file as usize) {
            unit.parts = None;
        }
    }

    pub fn invalidate_symbol(&mut self, id: SymbolId, file: FileIndex) {
        if let Some(Some(_)) = self.inputs.get(id as usize) {
            self.changed.insert(id);
            self.invalidate_file(file);
        }
    }

    /// `symbols` are those of the image that [`is_described`]. Gives its units, in order.
    pub fn update(
        &mut self,
        db: &mut dyn Db,
        symbols: &[(FileIndex, SymbolId)],
        entries: &[Entry],
        files: &Files,
    ) -> Vec<Arc<Parts>> {
        let placed = |id: SymbolId| {
            let Entry { symbol, name, fragment, targets, .. } = &entries[id as usize];
            Placed { id, symbol: *symbol, name: name.clone(), fragment: fragment.clone(), targets: targets.clone() }
        };
        for id in std::mem::take(&mut self.changed) {
            self.inputs[id as usize].iter().for_each(|input| _ = input.set_placed(db).to(placed(id)));
        }
        self.files.resize_with(files.len(), || None);
        self.inputs.resize(entries.len(), None);
        let (mut order, mut stale) = (Vec::new(), Vec::new());
        for group in symbols.chunk_by(|first, second| first.0 == second.0) {
            let (file, ids) = (group[0].0, group.iter().map(|symbol| symbol.1));
            let unit = self.files[file as usize].get_or_insert_with(|| FileUnit {
                code: FileCode::new(db, files[file as usize], Vec::new()),
                symbols: Vec::new(),
                parts: None,
            });
            if !ids.clone().eq(unit.symbols.iter().copied()) {
                let input = |id| *self.inputs[id as usize].get_or_insert_with(|| SymbolCode::new(db, placed(id)));
                let inputs = ids.clone().map(input).collect();
                unit.code.set_symbols(db).to(inputs);
                (unit.symbols, unit.parts) = (ids.collect(), None);
            }
            stale.extend(unit.parts.is_none().then_some((file, unit.code)));
            order.push(file);
        }
        let joined = parallel::map(db, &stale, FEWEST_PARALLEL_UNITS, |db, &(_, code)| debug_unit(db, code).clone());
        for ((file, _), parts) in stale.into_iter().zip(joined) {
            self.files[file as usize].iter_mut().for_each(|unit| unit.parts = Some(parts.clone()));
        }
        order.into_iter().filter_map(|file| self.files[file as usize].as_ref()?.parts.clone()).collect()
    }
}

/// Functions, and the user's variables with their first objects.
pub(crate) fn is_described(symbol: Symbol) -> bool {
    match symbol {
        Symbol::Static(def, index) => index <= 1 && !def.file.is_library(),
        _ => symbol.as_function().is_some(),
    }
}

#[salsa::tracked(no_eq)]
fn debug_unit(db: &dyn Db, code: FileCode) -> Arc<Parts> {
    let _span = tracing::info_span!("debug_unit").entered();
    let described = |&symbol: &SymbolCode| (symbol.placed(db), debug_entries(db, symbol).as_ref());
    let symbols: Vec<_> = code.symbols(db).iter().map(described).collect();
    let unit = unit::join(View::new(db, Reader::Debug(code.file(db))), code.file(db), &symbols);
    Arc::new(trimmed(&unit))
}

/// None for a variable.
#[salsa::tracked(no_eq)]
fn debug_entries(db: &dyn Db, code: SymbolCode) -> Option<Description> {
    let _span = tracing::info_span!("debug_entries").entered();
    let placed = code.placed(db);
    let instance = placed.symbol.as_function()?;
    let mut description = entries::describe(View::new(db, Reader::Debug(instance.def.file)), placed, instance);
    frames::write(&mut description.parts[Table::Frames], placed);
    elf::write_function_symbols(&mut description.parts, placed.id, &placed.name, &placed.fragment);
    Some(trimmed(&description))
}
