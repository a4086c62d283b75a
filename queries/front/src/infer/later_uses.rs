//! As in F#, `let mutable last = None` takes its type from the code after it.
//!
//! That code is inferred here once more, against the open type, because asking its own queries would be a cycle. One such
//! pass closes every open variable that it meets, so that a row of them does not read the same code again for each.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::solver::Solver;
use super::{Group, inferred};
use crate::items::{file_scope, items};
use crate::types::Ty;
use crate::{Db, DefId, DefKey, Loc};

/// How many definitions back a variable looks for a pass to share.
const NEIGHBOURS: usize = 16;

/// For a variable that a shared pass has closed, gives the definition at which that pass starts.
pub(super) fn learn_from_later_uses(solver: &mut Solver, group: &Group, def: DefId) -> Option<DefId> {
    let db = solver.view.db;
    if let Some(ty) = group.lone_variable() {
        let learnt_from = |start: DefId| Some((start, *variable_types(db, DefKey::of(db, start)).get(&def)?));
        if let Some((start, learnt)) = neighbouring_pass(db, def).and_then(learnt_from).or_else(|| learnt_from(def)) {
            solver.expect(ty, learnt, Loc::head(def));
            return Some(start);
        }
    }
    learn_alone(solver, group, def);
    None
}

fn neighbouring_pass(db: &dyn Db, def: DefId) -> Option<DefId> {
    let positions = &file_scope(db, db.gateway().source(db, def.file)?).positions;
    let index = positions.get_index_of(&def)?;
    let earlier = positions[index.saturating_sub(NEIGHBOURS)..index].keys().rev();
    earlier.filter(|other| !other.is_type).find_map(|&other| inferred(db, other)?.learnt_in)
}

/// Infers from `key` on until no variable is open, and gives the types of those that were. One that this leaves in
/// doubt is missing.
#[salsa::tracked]
fn variable_types<'db>(db: &'db dyn Db, key: DefKey<'db>) -> FxHashMap<DefId, Ty> {
    let _span = tracing::info_span!("variable_types").entered();
    let mut solver = Solver::new(db, key.def(db).file);
    let (mut open, mut types) = (VecDeque::new(), FxHashMap::default());
    for &def in std::iter::once(&key.def(db)).chain(later_groups(db, key)) {
        let group = Group::check(&mut solver, def);
        if solver.has_errors() {
            break;
        }
        group.publish(&mut solver);
        open.extend(group.lone_variable().filter(|_| group.is_open(&solver)).map(|ty| (def, ty)));
        while let Some((closed, ty)) = open.pop_front_if(|(_, ty)| solver.table.resolve(*ty).is_concrete()) {
            types.insert(closed, solver.table.resolve(ty));
        }
        if open.is_empty() {
            break;
        }
    }
    types.retain(|_, ty| !ty.contains_error());
    types
}

impl Group {
    /// The type of the group's one member, if that is a value with a place.
    fn lone_variable(&self) -> Option<Ty> {
        if let [only] = &self.members[..] { only.signature.is_stored().then_some(only.ty) } else { None }
    }
}

fn learn_alone(solver: &mut Solver, group: &Group, def: DefId) {
    let db = solver.view.db;
    let is_own = |place: Loc| group.members.iter().any(|member| member.def == place.def);
    group.publish(solver);
    for &later in later_groups(db, DefKey::of(db, def)) {
        solver.diagnostics.retain(|found| is_own(found.place));
        Group::check(solver, later).publish(solver);
        if !group.is_open(solver) {
            break;
        }
    }
    solver.apply_defaults();
    solver.keep_pending(is_own);
    // Later code reports its own mistakes, but for one that spoilt this type: an error type would hide it there.
    let is_spoilt = group.members.iter().any(|member| solver.table.resolve(member.ty).contains_error());
    solver.diagnostics.retain(|found| is_own(found.place) || is_spoilt && found.code.is_error());
}

/// The first members of the groups that follow a definition in its file.
#[salsa::tracked]
fn later_groups<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Vec<DefId> {
    let _span = tracing::info_span!("later_groups").entered();
    let def = key.def(db);
    let Some(file) = db.gateway().source(db, def.file) else { return Vec::new() };
    let later = items(db, file).defs.iter().skip_while(|(other, _)| **other != def).skip(1);
    let firsts = later
        .filter(|(def, item)| !def.is_type && item.source.recursive_group.first().is_none_or(|first| first == *def));
    firsts.map(|(&def, _)| def).collect()
}
