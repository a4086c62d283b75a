//! Follows the source's variables through allocated code, for debuggers.
//!
//! A note says where a word of a variable is. From there moves copy it and results overwrite it, and where paths join
//! only what holds on all of them survives. So a value stays visible after its last use, until its place is taken.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Allocated, Location, Step};
use crate::isa::{Reg, Role};
use crate::mir::{CALL_CLOBBERS, Function, Kind, Piece};

/// The oldest of more places than this are forgotten, which keeps the work linear.
const MOST_PLACES: usize = 96;

/// A piece's place over some steps, which are counted in the order of the code.
pub(crate) struct Stay {
    pub piece: Piece,
    pub location: Location,
    pub steps: Range<u32>,
}

/// Each place, with the step from which it has been its piece's first, if it is.
type State = Vec<(Piece, Location, Option<u32>)>;

pub(crate) fn track_variables(function: &Function, allocated: &Allocated, order: &[usize]) -> Vec<Stay> {
    if function.variables.is_empty() {
        return Vec::new();
    }
    let mut entries = entry_states(function, allocated);
    let mut tracker = Tracker { function, state: State::new(), stays: Some(Vec::new()), step: 0, operands: Vec::new() };
    for &block in order {
        tracker.state = entries[block].take().unwrap_or_default();
        tracker.open_stays();
        allocated.blocks[block].iter().for_each(|step| tracker.step(step));
        tracker.forget(tracker.step, |_, _| true);
    }
    tracker.stays.unwrap_or_default()
}

fn entry_states(function: &Function, allocated: &Allocated) -> Vec<Option<State>> {
    let mut entries: Vec<Option<State>> = vec![None; function.blocks.len()];
    entries[0] = Some(State::new());
    let mut tracker = Tracker { function, state: State::new(), stays: None, step: 0, operands: Vec::new() };
    let mut pending = BTreeSet::from([0]);
    while let Some(block) = pending.pop_first() {
        if function.blocks[block].successors.is_empty() {
            continue;
        }
        tracker.state = entries[block].clone().unwrap_or_default();
        allocated.blocks[block].iter().for_each(|step| tracker.step(step));
        for &successor in &function.blocks[block].successors {
            let before = entries[successor].as_ref().map(Vec::len);
            let known = entries[successor].get_or_insert_with(|| tracker.state.clone());
            known.retain(|place| tracker.state.contains(place));
            pending.extend((before != Some(known.len())).then_some(successor));
        }
    }
    entries
}

struct Tracker<'a> {
    function: &'a Function,
    state: State,
    /// None while the states at the blocks' entries are still being found.
    stays: Option<Vec<Stay>>,
    step: u32,
    operands: Vec<(Reg, Role)>,
}

impl Tracker<'_> {
    fn step(&mut self, step: &Step) {
        let next = self.step + 1;
        let has_changed = match *step {
            Step::Note(piece, locations) => {
                self.forget(self.step, |known, _| known == piece);
                self.state.extend(locations.into_iter().flatten().map(|location| (piece, location, None)));
                true
            }
            Step::Move { to, from, spare } => {
                let is_scratch = |place| {
                    place == Location::Register(Reg::IP) && from != place
                        || Some(place) == spare.map(Location::Register)
                };
                let is_to_slot = matches!(to, Location::Slot(_)) && !matches!(from, Location::Register(_));
                let copies: State =
                    self.state.iter().filter(|place| place.1 == from).map(|place| (place.0, to, None)).collect();
                let has_lost = self.forget(next, |_, place| place == to || is_to_slot && is_scratch(place));
                self.state.extend(&copies);
                has_lost || !copies.is_empty()
            }
            Step::Inst(_, ref inst) => {
                inst.operands(self.function.isa, &mut self.operands);
                let results = self.operands.iter().filter(|(_, role)| role.is_definition());
                let written = results.fold(Reg::IP.bit(), |mask, (reg, _)| mask | reg.bit());
                let is_written = |_, place| matches!(place, Location::Register(reg) if written & reg.bit() != 0);
                // While a callee runs, a debugger looks at the call itself.
                let is_call = matches!(inst.kind, Kind::Call { .. }) && written & CALL_CLOBBERS != 0;
                let has_lost = self.forget(if is_call { self.step } else { next }, is_written);
                if is_call && has_lost {
                    self.open_stays();
                }
                has_lost
            }
            Step::BeginCopies(_) | Step::EndCopies(_) => false,
        };
        self.step = next;
        if has_changed {
            let mut excess = self.state.len().saturating_sub(MOST_PLACES);
            self.forget(next, |_, _| excess.checked_sub(1).map(|rest| excess = rest).is_some());
            self.open_stays();
        }
    }

    /// Drops places as of step `end`, and tells whether there were any.
    fn forget(&mut self, end: u32, mut is_lost: impl FnMut(Piece, Location) -> bool) -> bool {
        let before = self.state.len();
        for (piece, location, since) in self.state.extract_if(.., |place| is_lost(place.0, place.1)) {
            if let (Some(stays), Some(start)) = (&mut self.stays, since) {
                stays.push(Stay { piece, location, steps: start..end });
            }
        }
        self.state.len() < before
    }

    /// Starts a stay for each piece that has a place and no stay.
    fn open_stays(&mut self) {
        for index in (0..self.state.len()).filter(|_| self.stays.is_some()) {
            let (piece, _, since) = self.state[index];
            if since.is_none() && !self.state.iter().any(|other| other.0 == piece && other.2.is_some()) {
                self.state[index].2 = Some(self.step);
            }
        }
    }
}
