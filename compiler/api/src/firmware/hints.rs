//! What the linked image tells of the source.

use std::fmt::Write;

use clef_front::gateway::{Reader, View};
use clef_front::{Db, DefId, FileId, Loc, editor, span_of};
use clef_image::FunctionCost;
use clef_ir::{Instance, Part};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Firmware;
use crate::report::place_of;
use crate::{Fact, Hint};

impl Firmware {
    pub fn hints(&self, db: &dyn Db, files: &[FileId]) -> Vec<Hint> {
        // Any function may have taken in code of these files.
        let costs = self.linker.function_costs(db, clef_thumb::allocator(), |instance| !instance.def.file.is_library());
        let mut by_owner: FxHashMap<DefId, Vec<&FunctionCost>> = FxHashMap::default();
        for cost in costs.iter().filter(|cost| files.contains(&owner(cost.instance).file)) {
            by_owner.entry(owner(cost.instance)).or_default().push(cost);
        }
        let functions = files.iter().flat_map(|&file| editor::functions_in(db, file));
        let lenses =
            functions.map(|(def, _)| (Loc::head(def), by_owner.get(&def).map_or(Fact::NoCode, |costs| total(costs))));
        let allocations = costs.iter().flat_map(|cost| &cost.allocations).map(|&loc| as_the_user_wrote(loc));
        let allocations: IndexSet<Loc> = allocations.filter(|loc| files.contains(&loc.def.file)).collect();
        let facts = lenses.chain(allocations.into_iter().map(|loc| (loc, Fact::Allocates)));
        facts
            .filter_map(|(loc, fact)| {
                Some(Hint { location: place_of(db, span_of(db, loc))?.labelled(String::new()), fact })
            })
            .collect()
    }

    pub fn disassembly(&self, db: &dyn Db, file: FileId, offset: usize) -> Option<String> {
        let around =
            editor::functions_in(db, file).into_iter().filter(|(_, range)| (range.start..=range.end).contains(&offset));
        let (def, _) = around.min_by_key(|(_, range)| range.len())?;
        let listings: Vec<String> = self
            .linker
            .functions(db)
            .filter(|&instance| owner(instance) == def)
            .map(|instance| listing(db, instance))
            .collect();
        (!listings.is_empty()).then(|| listings.join("\n"))
    }
}

/// The entry of a closure counts for the function that it calls.
fn owner(instance: Instance) -> DefId {
    match instance.part() {
        Part::Entry(thunk) | Part::Step(thunk) => thunk.target.map_or(instance.def, |target| target.def),
        Part::Lambda(_) => instance.def,
    }
}

fn total(costs: &[&FunctionCost]) -> Fact {
    let stack = costs.iter().try_fold(0, |most, cost| Some(cost.stack?.max(most)));
    Fact::Cost { flash: costs.iter().map(|cost| cost.flash).sum(), stack }
}

/// For inlined code of the library, the call that brought it in.
fn as_the_user_wrote(loc: Loc) -> Loc {
    loc.outwards().find(|loc| !loc.def.file.is_library()).unwrap_or(loc).as_written()
}

fn listing(db: &dyn Db, instance: Instance) -> String {
    let view = View::new(db, Reader::Driver);
    let mut places = clef_thumb::code(db, instance).debug.lines.iter().peekable();
    let (mut text, mut shown) = (format!("{instance}:\n"), None);
    for instruction in clef_thumb::listing(db, instance).lines() {
        let offset = instruction.split(':').next().and_then(|digits| u32::from_str_radix(digits.trim(), 16).ok());
        let reached = std::iter::from_fn(|| places.next_if(|place| Some(place.0) <= offset)).last();
        if let Some(loc) = reached.map(|place| as_the_user_wrote(place.1))
            && let (file, line) = (loc.def.file, view.lines(loc.def).of(loc.site))
            && shown.replace((file, line)) != Some((file, line))
        {
            let source =
                db.gateway().source(db, file).and_then(|source| source.text(db).lines().nth(line as usize - 1));
            _ = writeln!(text, "// {}:{line}  {}", file.path(), source.unwrap_or_default().trim());
        }
        _ = writeln!(text, "{instruction}");
    }
    text
}
