//! Runs the first round of a loop before it, where that round makes a check needless in all the others.

use super::{add_preheaders, size};
use crate::analysis::{Graph, Loop, Loops};
use crate::optimise::carried::Prover;
use crate::optimise::duplicate::{copy_region, isolate};
use crate::{Block, Function, Op, Value};

const LARGEST_BODY: usize = 30;

/// It leaves the checks to folding and to [`crate::optimise::carried`].
pub(in crate::optimise) fn peel_loops(function: &mut Function) -> bool {
    if !add_preheaders(function) {
        return false;
    }
    let (graph, homes) = (Graph::new(function), function.homes());
    let (loops, prover) = (Loops::new(function, &graph), Prover::new(function, &graph, &homes));
    let entry_of = |around: &Loop| {
        let preheader = around.preheader(function, &graph)?;
        let goes_away = |check: Value| {
            let is_invariant = function[check].args.iter().all(|&operand| around.is_invariant(&homes, operand));
            matches!(function[check].op, Op::Check(_)) && (is_invariant || prover.proves(check, Some(preheader)))
        };
        let steady = around.blocks.iter().filter(|&&block| around.always_runs(&graph, block));
        let is_small = around.is_innermost && size(function, &around.blocks).is_some_and(|size| size <= LARGEST_BODY);
        (is_small && steady.flat_map(|&block| function.code_in(block)).any(goes_away)).then_some(preheader)
    };
    let plans: Vec<(&Loop, Block)> = loops.all.iter().filter_map(|around| Some((around, entry_of(around)?))).collect();
    isolate(function, plans.iter().map(|(around, _)| &around.blocks[..]));
    for (around, preheader) in plans {
        let copies = copy_region(function, &around.blocks);
        for &copy in &copies {
            let again = function[copy].exit.edges.iter_mut().filter(|edge| edge.block == copies[0]);
            again.for_each(|edge| edge.block = around.header);
        }
        function[preheader].exit.edges[0].block = copies[0];
    }
    true
}
