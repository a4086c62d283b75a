//! What follows from where a function's pointers go: its summary for callers, and the objects that outlive its frame.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::{Escape, Flow, Outcome, Place, Port, Set, Summary};
use crate::analysis::{Graph, Loops};
use crate::{Block, Callee, ExitKind, Value};

impl Flow<'_> {
    pub(super) fn outcome(&self) -> Outcome {
        let parameters = self.indexes(|place| matches!(place, Place::Port(port) if port != Port::Outside));
        let kept = self.reachable(self.added_to(&self.indexes(Place::is_lasting)));
        let to_caller = self.reachable(self.added_to(&parameters).union(&self.returned).copied().collect());
        let touched = self.written.iter().chain(&kept).chain(&to_caller);
        let statics = touched.filter_map(|&index| match self.place(index) {
            Place::Static(symbol, behind) => Some((symbol, behind)),
            _ => None,
        });
        let mut ordinary_calls = Vec::new();
        Outcome {
            summary: self.summary(&parameters, &kept, &to_caller),
            escapes: self.escapes(&kept, &to_caller, &mut ordinary_calls),
            ordinary_calls,
            written: statics.collect::<IndexSet<_, FxBuildHasher>>().into_iter().collect(),
            lasting_relinks: self.lasting_relinks.clone(),
        }
    }

    /// Each allocation that cannot stay in the frame, with the first reason that holds of it.
    fn escapes(&self, kept: &Set, to_caller: &Set, ordinary_calls: &mut Vec<Block>) -> Vec<(Value, Escape)> {
        if !self.places.keys().any(|place| place.allocation().is_some()) {
            return Vec::new();
        }
        let causes = [
            (&self.carried_round_loops(), Escape::NextRound),
            (&self.owned_by_tasks(), Escape::Task),
            (kept, Escape::Kept),
            (&self.tail_calls(ordinary_calls), Escape::TailCall),
            (to_caller, Escape::ToCaller),
        ];
        let mut reasons = IndexMap::<Value, Escape, FxBuildHasher>::default();
        for (places, reason) in causes {
            for object in places.iter().filter_map(|&index| self.place(index).allocation()) {
                reasons.entry(object).or_insert(reason);
            }
        }
        reasons.into_iter().collect()
    }

    fn summary(&self, parameters: &Set, kept: &Set, to_caller: &Set) -> Summary {
        // The caller cannot see into a new object, so what one holds counts as kept.
        let boxed = self.behind(&to_caller.iter().copied().filter(|&index| self.is_allocation(index)).collect());
        let outside = self.ports(kept).into_iter().chain(self.ports(&boxed));
        let mut stored: BTreeSet<(Port, Port)> = outside.map(|port| (port, Port::Outside)).collect();
        for &holder in parameters {
            let Place::Port(port) = self.place(holder) else { continue };
            let pointees = self.ports(&self.added_to(&Set::from([holder])));
            stored.extend(pointees.into_iter().map(|pointee| (pointee, port)));
        }
        Summary {
            stored,
            returned: self.ports(&self.returned),
            written: self.ports(&self.written),
            relinked: self.ports(&self.relinked.intersection(parameters).copied().collect()),
        }
    }

    fn ports(&self, places: &Set) -> BTreeSet<Port> {
        let port = |&index: &usize| if let Place::Port(port) = self.place(index) { port } else { Port::Outside };
        places.iter().map(port).collect()
    }

    fn is_allocation(&self, index: usize) -> bool {
        self.place(index).allocation().is_some()
    }

    /// The allocations that a task leads to by way of allocations alone.
    fn owned_by_tasks(&self) -> Set {
        let (mut found, mut pending) = (Set::new(), Vec::from_iter(self.tasks.iter().copied()));
        while let Some(place) = pending.pop() {
            if self.is_allocation(place) && found.insert(place) {
                pending.extend(&self.places[place]);
            }
        }
        found
    }

    /// What this function stores in `holders`. A foreign object's pointers to what is behind it were there before.
    fn added_to(&self, holders: &Set) -> Set {
        let mut added = Set::new();
        for &holder in holders {
            let original = match self.place(holder) {
                Place::Port(Port::Parameter(_)) | Place::Static(_, false) => Some(holder + 1),
                _ => (!self.rearranged.contains(&holder)).then_some(holder),
            };
            added.extend(self.places[holder].iter().filter(|&&inner| Some(inner) != original));
        }
        added
    }

    /// The allocations that the next round of a loop around them can reach.
    fn carried_round_loops(&self) -> Set {
        let function = self.function;
        let homes = function.homes();
        let mut carried = Set::new();
        for around in &Loops::new(function, &Graph::new(function)).all {
            let is_inside = |place: Place| place.allocation().is_some_and(|value| !around.is_invariant(&homes, value));
            let inside = self.indexes(is_inside);
            if inside.is_empty() {
                continue;
            }
            // Only what exists while the loop runs can carry a pointer round it.
            let is_older = |place| !matches!(place, Place::Allocation(value) if homes[value] >= Some(around.header));
            let mut roots = self.contents(&self.indexes(is_older));
            roots.extend(self.all_targets(&function[around.header].params));
            carried.extend(self.reachable(roots).intersection(&inside));
        }
        carried
    }

    /// The allocations that tail calls need to outlive the frame. The other calls that pass some are listed in
    /// `ordinary`.
    fn tail_calls(&self, ordinary: &mut Vec<Block>) -> Set {
        let mut escaping = Set::new();
        for (block, data) in &self.function.blocks {
            let ExitKind::TailCall(callee) = data.exit.kind else { continue };
            let mut passed = self.reachable(self.all_targets(&data.exit.args));
            passed.retain(|&index| self.is_allocation(index));
            match callee {
                _ if passed.is_empty() => {}
                Callee::Direct(instance) if self.callees.reenters(instance) => escaping.extend(passed),
                Callee::Indirect(_) if self.callees.values_reenter() => escaping.extend(passed),
                _ => ordinary.push(block),
            }
        }
        escaping
    }

    fn indexes(&self, wanted: impl Fn(Place) -> bool) -> Set {
        (0..self.places.len()).filter(|&index| wanted(self.place(index))).collect()
    }
}
