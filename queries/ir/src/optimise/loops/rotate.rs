//! Brings loops into the form in which each round ends in its one test.

use super::{add_preheaders, size};
use crate::analysis::{Graph, Loop, Loops};
use crate::optimise::duplicate::{copy_region, isolate};
use crate::optimise::thread::outcome;
use crate::optimise::{Goal, tidy};
use crate::{Block, ExitKind, Function};

/// Gives the way into a `while` loop its own copy of the test, so that each round ends in one branch and no jump.
/// For size it does so only where that copy is decided, and so goes away.
pub(in crate::optimise) fn rotate_loops(function: &mut Function, goal: Goal) -> bool {
    const LARGEST_TEST: usize = 12;
    if !add_preheaders(function) {
        return false;
    }
    let graph = Graph::new(function);
    let loops = Loops::new(function, &graph);
    let entry_of = |around: &Loop| {
        let preheader = around.preheader(function, &graph)?;
        let leaves = |block: Block| function[block].exit.edges.iter().any(|edge| !around.contains(edge.block));
        let tests_last = graph.predecessors(around.header).iter().any(|&latch| around.contains(latch) && leaves(latch));
        let exit = &function[around.header].exit;
        let is_small = size(function, &[around.header]).is_some_and(|size| size <= LARGEST_TEST);
        let is_free = || function.is_empty(around.header) && outcome(function, &graph, preheader, 0).is_some();
        let rotates = matches!(exit.kind, ExitKind::Branch(_)) && leaves(around.header) && !tests_last && is_small;
        // If the body starts with an inner loop, rotation would merge the two.
        let enters_loop = exit.edges.iter().any(|edge| around.contains(edge.block) && graph.is_loop_header(edge.block));
        (rotates && !enters_loop && (goal == Goal::Speed || is_free())).then_some((preheader, [around.header]))
    };
    let entries: Vec<(Block, [Block; 1])> = loops.all.iter().filter_map(entry_of).collect();
    isolate(function, entries.iter().map(|(_, header)| &header[..]));
    for (preheader, header) in &entries {
        function[*preheader].exit.edges[0].block = copy_region(function, header)[0];
    }
    // Without a change, nothing else would remove the preheaders.
    if entries.is_empty() {
        tidy(function);
    }
    !entries.is_empty()
}
