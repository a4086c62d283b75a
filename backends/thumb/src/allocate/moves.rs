//! Turns moves that happen at once into a sequence.

use super::{Location, Step};
use crate::isa::Reg;

/// Pairs of destination and source. No destination appears twice.
pub(super) type ParallelMoves = Vec<(Location, Location)>;

/// `free` is a mask of low registers that hold nothing. `spare_slot` gives a slot that holds nothing.
pub(super) fn sequence(
    mut moves: ParallelMoves,
    free: u16,
    mut spare_slot: impl FnMut() -> u32,
    steps: &mut Vec<Step>,
) {
    moves.retain(|(to, from)| to != from);
    while !moves.is_empty() {
        let is_read = |location: Location| moves.iter().any(|&(_, from)| from == location);
        let ready = || (0..moves.len()).filter(|&index| !is_read(moves[index].0));
        // Stores go first: until a register is loaded, it can serve them as a spare.
        let Some(index) = ready().find(|&index| matches!(moves[index].0, Location::Slot(_))).or_else(|| ready().next())
        else {
            // Only cycles are left. The scratch register cannot reach memory on every core, and memory moves use it.
            let has_slots = moves.iter().any(|(to, _)| matches!(to, Location::Slot(_)));
            let (saved, parked) =
                (moves[0].0, if has_slots { Location::Slot(spare_slot()) } else { Location::Register(Reg::IP) });
            steps.push(Step::Move { to: parked, from: saved, spare: lowest(free) });
            moves.iter_mut().filter(|(_, from)| *from == saved).for_each(|(_, from)| *from = parked);
            continue;
        };
        let unloaded = ready().find_map(|other| {
            if let Location::Register(reg) = moves[other].0 { reg.is_low().then_some(reg) } else { None }
        });
        let (to, from) = moves.remove(index);
        steps.push(Step::Move { to, from, spare: lowest(free).or(unloaded) });
    }
}

fn lowest(mask: u16) -> Option<Reg> {
    (mask != 0).then(|| Reg(mask.trailing_zeros()))
}
