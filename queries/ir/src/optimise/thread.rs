//! Jump threading: an edge that passes a constant to a block that branches on it goes straight to the outcome.
//!
//! This is what makes an inlined function's `Some x` or `true` cost nothing at the `match` or `if` that receives it.

use super::Goal;
use super::duplicate::{copy_region, isolate};
use crate::analysis::Graph;
use crate::{Block, Edge, ExitKind, Function};

pub(super) fn thread_jumps(function: &mut Function, goal: Goal) -> bool {
    let largest_copy = if goal == Goal::Speed { 8 } else { 0 };
    let mut threads: Vec<(Block, usize, usize)> = Vec::new();
    for (source, data) in &function.blocks {
        for (index, edge) in data.exit.edges.iter().enumerate() {
            if function.code_in(edge.block).nth(largest_copy).is_none() {
                threads.extend(outcome(function, edge).map(|outcome| (source, index, outcome)));
            }
        }
    }
    if threads.is_empty() {
        return false;
    }
    // Entering a loop past its header would make the graph irreducible.
    let graph = Graph::new(function);
    threads.retain(|&(source, index, _)| !graph.is_loop_header(function[source].exit.edges[index].block));
    let mut targets: Vec<Block> =
        threads.iter().map(|&(source, index, _)| function[source].exit.edges[index].block).collect();
    targets.sort_unstable();
    targets.dedup();
    isolate(function, targets.chunks(1));
    for &(source, index, outcome) in &threads {
        let copy = copy_region(function, &[function[source].exit.edges[index].block])[0];
        function[copy].exit.decide(outcome);
        function[source].exit.edges[index].block = copy;
    }
    !threads.is_empty()
}

/// The edge by which control leaves the target of `edge`, if the arguments decide it.
fn outcome(function: &Function, edge: &Edge) -> Option<usize> {
    let target = &function[edge.block];
    if edge.args.is_empty() || !matches!(target.exit.kind, ExitKind::Branch(_) | ExitKind::Switch(_)) {
        return None;
    }
    let mut operands = [0; 2];
    for (number, operand) in operands.iter_mut().zip(&target.exit.args) {
        let passed = target.params.iter().position(|param| param == operand).map_or(*operand, |index| edge.args[index]);
        *number = function.as_integer(passed)?;
    }
    target.exit.edge_taken(&operands[..target.exit.args.len()])
}
