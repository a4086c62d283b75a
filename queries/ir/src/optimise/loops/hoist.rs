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
        let (preheader, header) = (function.add_block(), around.header);
        let sources = || graph.predecessors(header).iter().copied().filter(|&source| source < header);
        let mut entries = sources().flat_map(|source| &function[source].exit.edges).filter(|edge| edge.block == header);
        // With one way in, the first values stay in sight.
        let only = entries.next().filter(|_| entries.next().is_none()).map(|edge| edge.args.clone());
        for source in sources() {
            for edge in function[source].exit.edges.iter_mut().filter(|edge| edge.block == header) {
                edge.block = preheader;
                edge.args.retain(|_| only.is_none());
            }
        }
        let params = function[header].params.clone().into_iter();
        let args =
            only.unwrap_or_else(|| params.map(|param| function.add_param(preheader, function[param].ty)).collect());
        function[preheader].exit = Exit::jump(Edge { block: header, args }, function[header].exit.loc);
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
