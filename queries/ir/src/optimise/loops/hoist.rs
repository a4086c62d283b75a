//! Moves what a loop computes the same in every round to before the loop.

use super::counted::is_invariant;
use crate::analysis::{Graph, Loops, sort_blocks};
use crate::optimise::Goal;
use crate::optimise::memory::{Cell, stores_in};
use crate::{Edge, Exit, Function, Op, Value};

/// Gives every loop one block that enters it and does nothing else. Tells whether there are loops.
pub(in crate::optimise) fn add_preheaders(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let loops = Loops::new(function, &graph);
    for around in &loops.all {
        if around.preheader(function, &graph).is_some() {
            continue;
        }
        let preheader = function.add_block();
        let params = function[around.header].params.clone();
        let args = params.into_iter().map(|param| function.add_param(preheader, function[param].ty)).collect();
        function[preheader].exit = Exit::jump(Edge { block: around.header, args }, function[around.header].exit.loc);
        for &source in graph.predecessors(around.header).iter().filter(|&&source| source < around.header) {
            function[source]
                .exit
                .edges
                .iter_mut()
                .filter(|edge| edge.block == around.header)
                .for_each(|edge| edge.block = preheader);
        }
    }
    sort_blocks(function);
    !loops.all.is_empty()
}

pub(in crate::optimise) fn hoist_invariants(function: &mut Function, goal: Goal) -> bool {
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
        let latches: Vec<_> =
            graph.predecessors(around.header).iter().copied().filter(|&latch| around.contains(latch)).collect();
        let mut budget = HOISTED_PER_LOOP;
        for &block in around.blocks.iter().filter(|&&block| latches.iter().all(|&latch| graph.dominates(block, latch)))
        {
            for inst in std::mem::take(&mut function[block].insts) {
                let is_invariant = function[inst].args.iter().all(|&operand| is_invariant(&homes, around, operand));
                let moves = budget > 0 && is_invariant && is_worth_running_early(function, inst, stores.as_deref());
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
fn is_worth_running_early(function: &Function, inst: Value, stores: Option<&[Cell]>) -> bool {
    match (function[inst].op, Cell::of(function, inst)) {
        (Op::Binary(op), _) => !op.is_division(),
        // A constant index becomes part of the access itself.
        (Op::Element(_), _) => function.as_integer(function[inst].args[1]).is_none(),
        (Op::Load(..), Some(cell)) => {
            let is_unchanged =
                stores.is_some_and(|stores| !stores.iter().any(|store| store.may_overlap(cell, function)));
            is_unchanged
                && function.as_symbol(cell.address).is_some()
                && cell.shape.class() != crate::ShapeClass::Element
        }
        (op, _) => op.is_pure(),
    }
}
