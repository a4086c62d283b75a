//! The optimiser. Each pass is one file; the three pipelines here put them in order.
//!
//! Every pass takes and leaves a function in SSA form. Those that need dominators need sorted blocks, which
//! [`tidy`] leaves.

mod addressing;
mod branches;
mod carried;
mod demand;
mod division;
mod duplicate;
mod fold;
mod inline;
mod loops;
mod memory;
mod narrow;
mod neighbours;
mod promote;
mod replace;
mod schedule;
mod ssa;
mod thread;
mod tidy;

pub use inline::{CallSite, cost, inline_calls, replace_calls};
pub use ssa::construct_ssa;
pub use tidy::{compact, tidy};

use crate::evaluate::Statics;
use crate::verify::debug_check;
use crate::{Function, Op};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Goal {
    #[default]
    Size,
    Speed,
}

/// Folds, shares and removes what it can, the same for every goal.
pub fn simplify(function: &mut Function, statics: Statics) {
    tidy(function);
    simplify_tidied(function, statics);
}

fn simplify_tidied(function: &mut Function, statics: Statics) {
    const MAX_ROUNDS: u32 = 8;
    for _ in 0..MAX_ROUNDS {
        let mut changed_shape = run(function, "folding", |function| fold::fold(function, statics));
        // Folding leaves dead code even where every edge stays.
        if !changed_shape {
            tidy(function);
        }
        changed_shape |= run(function, "scalar replacement", promote::replace_records);
        changed_shape |= run(function, "threading", thread::thread_constants);
        if !changed_shape {
            break;
        }
    }
}

/// Works on a function after inlining. The result is still fit to be inlined itself.
pub fn improve(function: &mut Function, statics: Statics) {
    let forwarded = run(function, "load forwarding", memory::forward);
    if run(function, "range analysis", narrow::apply_ranges) || forwarded {
        simplify_tidied(function, statics);
    }
    carried::remove_carried_checks(function);
}

/// What the last passes have to know of a back end.
#[derive(Clone, Copy)]
pub struct Target {
    /// The size of one element of an array in bytes.
    pub stride: fn(crate::Shape) -> u32,
    /// The largest stride at which an element is as cheap to reach by its index as from a neighbour.
    pub largest_scale: u32,
    /// Without an instruction for it, one call gives both the quotient and the remainder.
    pub has_division: bool,
    /// Whether an access can subtract a constant from its base.
    pub has_negative_offsets: bool,
    /// Whether it wants [`Op::Saturate`].
    pub saturates: bool,
    /// How many narrow elements it adds or multiplies at once, if it has vectors.
    pub lanes: Option<u8>,
}

impl Target {
    /// A back end that chooses its own instructions from general arithmetic.
    pub fn general(stride: fn(crate::Shape) -> u32, lanes: Option<u8>) -> Self {
        Self { stride, largest_scale: 8, has_division: true, has_negative_offsets: true, saturates: false, lanes }
    }
}

/// The last steps before a back end, which would only hinder inlining. Afterwards, every index counts bytes, unless
/// addresses are wider than an index: then their sums would not wrap alike.
pub fn finish(function: &mut Function, goal: Goal, target: Target, has_wide_addresses: bool, statics: Statics) {
    let has_loops = function.blocks.iter().any(|(block, data)| data.exit.edges.iter().any(|edge| edge.block <= block));
    // A loop on a flag loses the flag once its first test is out of the way.
    if has_loops && run(function, "rotation", |function| loops::rotate_loops(function, Goal::Size)) {
        simplify_tidied(function, statics);
    }
    thread(function, goal, statics);
    if run(function, "filling switches", |function| narrow::fill_switches(function, goal)) && goal == Goal::Speed {
        thread(function, goal, statics);
    }
    while has_loops && run(function, "merging loops", loops::merge_nested_headers) {}
    if has_loops && goal == Goal::Speed {
        run(function, "rotation", |function| loops::rotate_loops(function, goal));
        simplify_tidied(function, statics);
        improve(function, statics);
        speed_up_loops(function, target, statics);
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|&inst| !matches!(function.values[inst].op, Op::Assume(_)));
    }
    tidy(function);
    let mut changed = goal == Goal::Speed && run(function, "joining checks", neighbours::join_checks);
    changed |= !has_wide_addresses
        && run(function, "addressing", |function| addressing::split_offsets(function, target, goal));
    changed |= run(function, "removing branches", |function| branches::remove_branches(function, target));
    changed |= target.has_division && run(function, "sharing divisions", division::share_divisions);
    changed |= has_loops && run(function, "counting down", loops::count_down);
    changed |= !has_wide_addresses && run(function, "scaling", |function| addressing::scale_indexes(function, target));
    if changed {
        simplify_tidied(function, statics);
    }
    run(function, "hoisting", |function| loops::hoist_invariants(function, goal, target));
    run(function, "dropping narrowings", demand::drop_unseen_narrowings);
    run(function, "scheduling", schedule::schedule);
}

/// Each round makes the constants of one block known in the next.
fn thread(function: &mut Function, goal: Goal, statics: Statics) {
    const MAX_ROUNDS: u32 = 6;
    let most_blocks = 4 * function.blocks.len() + 16;
    for _ in 0..MAX_ROUNDS {
        if function.blocks.len() > most_blocks
            || !run(function, "threading", |function| thread::thread_jumps(function, goal))
        {
            break;
        }
        simplify_tidied(function, statics);
    }
}

fn speed_up_loops(function: &mut Function, target: Target, statics: Statics) {
    const MAX_UNROLLED_DEPTH: u32 = 2;
    run(function, "selecting by masks", branches::select_by_masks);
    for _ in 0..MAX_UNROLLED_DEPTH {
        if run(function, "unrolling", loops::unroll_loops) {
            simplify_tidied(function, statics);
            improve(function, statics);
        }
    }
    run(function, "promotion", promote::keep_cells_in_loops);
    run(function, "hoisting", |function| loops::hoist_invariants(function, Goal::Speed, target));
    if run(function, "running in chunks", |function| loops::run_in_chunks(function, target.lanes)) {
        simplify_tidied(function, statics);
        improve(function, statics);
    }
    if run(function, "peeling", loops::peel_loops) {
        simplify_tidied(function, statics);
        carried::remove_carried_checks(function);
    }
}

/// Runs a pass that tells whether it changed anything, and tidies up after it.
fn run(function: &mut Function, name: &str, pass: impl FnOnce(&mut Function) -> bool) -> bool {
    let changed = pass(function);
    if changed {
        construct_ssa(function);
        tidy(function);
    }
    debug_check(function, name);
    changed
}
