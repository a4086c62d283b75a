//! Register allocation: linear scan with lifetime holes, splitting and spilling, after Wimmer and Mössenböck,
//! "Optimized Interval Splitting in a Linear Scan Register Allocator" (2005).
//!
//! 1. `liveness` gives each register its live ranges, and joins those that copies connect into *webs*.
//! 2. `scan` splits each web into intervals, and gives each interval a register or the web's spill slot.
//! 3. `ranking` renames the registers, so that the busiest are low ones.
//! 4. `rewrite` puts the registers in, and moves values where two intervals of a web meet.
//! 5. `polish` removes and places those moves.
//!
//! Instruction `i` reads at position `2i` and writes at `2i + 1`. Moves go before an instruction, so a value may enter
//! a register only at an even position or by being defined.

mod check;
mod liveness;
mod moves;
mod polish;
mod positions;
mod ranking;
mod rewrite;
mod scan;
mod variables;

use clef_ir::optimise::Goal;
pub(crate) use variables::track_variables;

use crate::isa::Reg;
use crate::mir::{Function, Inst, Piece, Word};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Allocated {
    /// The code of each block.
    pub blocks: Vec<Vec<Step>>,
    pub slot_count: u32,
    /// A mask of the registers that the code writes.
    pub used: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Register(Reg),
    Slot(u32),
    /// Only a source: the value is computed again.
    Word(Word),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// `spare` is a low register that a move into a slot may use.
    Move {
        to: Location,
        from: Location,
        spare: Option<Reg>,
    },
    /// The instruction of this index, with real registers.
    Inst(usize, Inst),
    /// The moves between these two carry out the copies or the constant of this index. They are for the checker.
    BeginCopies(usize),
    EndCopies(usize),
    /// For debuggers: where a piece of a variable is now, if anywhere.
    Note(Piece, [Option<Location>; 2]),
}

pub(crate) fn allocate(function: &Function, goal: Goal) -> Allocated {
    let positions = positions::Positions::new(function);
    let liveness = liveness::Liveness::new(function, &positions);
    let mut intervals = scan::scan(&liveness, &positions, function.isa);
    ranking::rank_registers(&mut intervals, &liveness);
    let mut allocated = rewrite::rewrite(function, &liveness, &positions, &intervals);
    let has_splits = intervals.iter().any(|interval| interval.continues);
    let has_loops = function.blocks.iter().any(|block| block.loop_depth > 0);
    let polisher =
        (has_loops || has_splits && function.blocks.len() > 1).then(|| polish::Polisher::new(function, &allocated));
    polisher.iter().for_each(|polisher| polisher.remove_dead_moves(&mut allocated));
    // The checker takes a copy to happen in its own block, so it has to come before the last step.
    if cfg!(debug_assertions)
        && let Err(fault) = check::check(function, &allocated)
    {
        panic!("wrong register allocation in {}: {fault}", function.loc.def);
    }
    if let (Some(polisher), Goal::Size) = (polisher, goal) {
        polisher.make_moves_early(&mut allocated);
    }
    allocated
}
