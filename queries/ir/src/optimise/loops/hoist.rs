//! Moves what a loop computes the same in every round to before the loop.

use super::add_preheaders;
use crate::analysis::{Graph, Loops};
use crate::optimise::memory::{Cell, Guards, stores_in};
use crate::optimise::{Goal, Target};
use crate::{Function, Op, Value};

pub(in crate::optimise) fn hoist_invariants(function: &mut Function, goal: Goal, target: Target) -> bool {
    // Each hoisted value holds a register through the loop, and one that spills has gained little.
    const HOISTED_PER_LOOP: usize = 6;
    if goal == Goal::Size || !add_preheaders(function) {
        return false;
    }
    let graph = Graph::new(function);
    let mut homes = function.homes();
    for around in Loops::new(function, &graph).all.iter().rev() {
        let Some(preheader) = around.preheader(function, &graph) else { continue };
        let stores = stores_in(function, around);
        let mut budget = HOISTED_PER_LOOP;
        for &block in around.blocks.iter().filter(|&&block| around.always_runs(&graph, block)) {
            let mut guards = if block == around.header { Guards::None } else { Guards::Any };
            for inst in std::mem::take(&mut function[block].insts) {
                let is_invariant = function[inst].args.iter().all(|&operand| around.is_invariant(&homes, operand));
                // A vector sum needs all of its loads beside it.
                let may_be_lane = target.lanes.is_some() && function[inst].op.loads_lane();
                let moves = budget > 0
                    && is_invariant
                    && !may_be_lane
                    && is_worth_running_early(function, inst, stores.as_deref(), guards);
                guards = guards.after(function[inst].op);
                let home = if moves { preheader } else { block };
                budget -= usize::from(moves);
                homes[inst] = Some(home);
                function[home].insts.push(inst);
            }
        }
    }
    true
}

/// It has to be harmless where the loop would not have run it.
fn is_worth_running_early(function: &Function, inst: Value, stores: Option<&[Cell]>, guards: Guards) -> bool {
    match (function[inst].op, Cell::of(function, inst)) {
        (Op::Binary(op), _) => !op.is_division(),
        // A constant index becomes part of the access itself.
        (Op::Element(_), _) => function.as_integer(function[inst].args[1]).is_none(),
        (Op::Load(..), Some(cell)) => {
            let is_unchanged =
                stores.is_some_and(|stores| !stores.iter().any(|store| store.may_overlap(cell, function)));
            is_unchanged && guards.allow(function, cell)
        }
        (op, _) => op.is_pure(),
    }
}
