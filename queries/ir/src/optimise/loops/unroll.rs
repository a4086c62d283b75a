//! Unrolls loops with a constant number of rounds.

use super::counted::Counted;
use super::{add_preheaders, size};
use crate::analysis::{Graph, Loop, Loops};
use crate::optimise::duplicate::{copy_region, isolate};
use crate::{Block, Condition, Function, Op};

/// The most instructions that a loop may grow to when it disappears, and when it stays.
const FULL_BUDGET: usize = 320;
const PARTIAL_BUDGET: usize = 120;
const SHIFTING_BUDGET: usize = 400;

pub(in crate::optimise) fn unroll_loops(function: &mut Function) -> bool {
    if !add_preheaders(function) {
        return false;
    }
    let (graph, homes) = (Graph::new(function), function.homes());
    let loops = Loops::new(function, &graph);
    let plan = |around: &Loop| {
        let counted = Counted::of(function, &graph, &homes, around)?;
        let (rounds, size) = (counted.rounds(function)?, size(function, &around.blocks)?);
        if size.saturating_mul(rounds) <= FULL_BUDGET {
            return Some((counted, rounds, true));
        }
        // Running in chunks can also remove checks.
        let mut insts = around.blocks.iter().flat_map(|&block| function.code_in(block));
        let has_checks = insts.any(|inst| function[inst].op == Op::Check(Condition::Below));
        // Values that move from one variable to the next cost a copy each, and in an unrolled loop only change their
        // name.
        let passed = &function[counted.latch].exit.edges[counted.again].args;
        let shifted = passed.iter().filter(|value| function[around.header].params.contains(value)).count();
        let budget = if shifted >= 2 { SHIFTING_BUDGET } else { PARTIAL_BUDGET };
        let factor = (2..=8).rev().find(|factor| rounds % factor == 0 && size * factor <= budget)?;
        (!has_checks).then_some((counted, factor, false))
    };
    let innermost = loops.all.iter().filter(|around| around.is_innermost);
    let plans: Vec<_> = innermost.filter_map(|around| Some((around, plan(around)?))).collect();
    isolate(function, plans.iter().map(|(around, _)| &around.blocks[..]));
    for &(around, (Counted { latch, again, .. }, factor, disappears)) in &plans {
        let latch_index = around.blocks.partition_point(|&block| block < latch);
        let copies = (1..factor).map(|_| copy_region(function, &around.blocks));
        let bodies: Vec<Vec<Block>> = std::iter::once(around.blocks.clone()).chain(copies).collect();
        for (index, body) in bodies.iter().enumerate() {
            let exit = &mut function[body[latch_index]].exit;
            exit.edges[again].block = bodies[(index + 1) % factor][0];
            if index + 1 < factor {
                exit.decide(again);
            } else if disappears {
                exit.decide(1 - again);
            }
        }
    }
    true
}
