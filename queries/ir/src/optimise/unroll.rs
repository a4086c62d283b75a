//! Changes the form of loops. Unrolling and rotation trade size for speed.

use super::duplicate::{copy_region, isolate};
use super::hoist::add_preheaders;
use crate::analysis::{Graph, Loop, Loops};
use crate::{BinaryOp, Block, Condition, ExitKind, Function, Op, Scalar};

/// The most instructions that a loop may grow to when it disappears, and when it stays.
const FULL_BUDGET: usize = 320;
const PARTIAL_BUDGET: usize = 96;

/// A loop that ends at its one latch after a known number of rounds.
struct Counted {
    latch: Block,
    /// The index of the latch's edge that goes round again.
    again: usize,
    rounds: usize,
}

pub(super) fn unroll_loops(function: &mut Function) -> bool {
    if !add_preheaders(function) {
        return false;
    }
    let graph = Graph::new(function);
    let loops = Loops::new(function, &graph);
    let plan = |around: &Loop| {
        let counted = counted(function, &graph, around)?;
        let size = size(function, &around.blocks)?;
        let fits = |&factor: &usize| counted.rounds % factor == 0 && size * factor <= PARTIAL_BUDGET;
        let factor = if size * counted.rounds <= FULL_BUDGET { counted.rounds } else { (2..=8).rev().find(fits)? };
        Some((counted, factor))
    };
    let plans: Vec<_> = loops
        .all
        .iter()
        .filter(|around| around.is_innermost)
        .filter_map(|around| Some((around, plan(around)?)))
        .collect();
    isolate(function, plans.iter().map(|(around, _)| &around.blocks[..]));
    for (around, (Counted { latch, again, rounds }, factor)) in &plans {
        let latch_index = around.blocks.partition_point(|block| block < latch);
        let copies = (1..*factor).map(|_| copy_region(function, &around.blocks));
        let bodies: Vec<Vec<Block>> = std::iter::once(around.blocks.clone()).chain(copies).collect();
        for (index, body) in bodies.iter().enumerate() {
            let exit = &mut function[body[latch_index]].exit;
            exit.edges[*again].block = bodies[(index + 1) % factor][0];
            if index + 1 < *factor {
                exit.decide(*again);
            } else if factor == rounds {
                exit.decide(1 - again);
            }
        }
    }
    true
}

/// None for blocks that are not worth copying.
fn size(function: &Function, blocks: &[Block]) -> Option<usize> {
    let mut size = blocks.len();
    for &inst in blocks.iter().flat_map(|&block| &function[block].insts) {
        match function[inst].op {
            op if op.is_barrier() || op.is_allocation() => return None,
            Op::Assume(_) | Op::Element(_) | Op::Describe(_) => {}
            _ => size += 1,
        }
    }
    Some(size)
}

/// Recognises the loop that `for` lowers to: `next = counter + step`, and round again while `next <> limit`.
fn counted(function: &Function, graph: &Graph, around: &Loop) -> Option<Counted> {
    let (preheader, &[_, latch]) = (around.preheader(function, graph)?, graph.predecessors(around.header)) else {
        return None;
    };
    let exit = &function[latch].exit;
    let again = match exit.kind {
        ExitKind::Branch(Condition::NotEqual) => 0,
        ExitKind::Branch(Condition::Equal) => 1,
        _ => return None,
    };
    let (counter, step) = function.as_binary_with_integer(exit.args[0], BinaryOp::Add)?;
    let index = function[around.header].params.iter().position(|&param| param == counter)?;
    let distance = function
        .as_integer(exit.args[1])?
        .checked_sub(function.as_integer(function[preheader].exit.edges[0].args[index])?)?;
    let is_counter = exit.edges[again].block == around.header && exit.edges[again].args[index] == exit.args[0];
    let is_exact =
        function[counter].ty.computed() == Scalar::I32 && distance.checked_rem(step) == Some(0) && distance / step > 0;
    (is_counter && is_exact && !around.contains(exit.edges[1 - again].block)).then(|| Counted {
        latch,
        again,
        rounds: (distance / step) as usize,
    })
}

/// Makes a counter that only counts the rounds run down to zero, which needs no comparison.
pub(super) fn count_down(function: &mut Function) -> bool {
    if !add_preheaders(function) {
        return false;
    }
    let (graph, uses) = (Graph::new(function), function.use_counts());
    for around in &Loops::new(function, &graph).all {
        let Some(Counted { latch, rounds, .. }) = counted(function, &graph, around) else { continue };
        let next = function[latch].exit.args[0];
        let counter = function[next].args[0];
        let index = function[around.header].params.iter().position(|&param| param == counter);
        if let (1, 2, Some(index), Some(preheader)) =
            (uses[counter], uses[next], index, around.preheader(function, &graph))
        {
            function[preheader].exit.edges[0].args[index] = function.word(rounds as i64);
            function[next].args[1] = function.word(-1);
            function[latch].exit.args[1] = function.word(0);
        }
    }
    true
}

/// Gives the way into a `while` loop its own copy of the test, so that each round ends in one branch and no jump.
pub(super) fn rotate_loops(function: &mut Function) -> bool {
    const LARGEST_TEST: usize = 12;
    if !add_preheaders(function) {
        return false;
    }
    let graph = Graph::new(function);
    let loops = Loops::new(function, &graph);
    let entry_of = |around: &Loop| {
        let leaves = |block: Block| function[block].exit.edges.iter().any(|edge| !around.contains(edge.block));
        let tests_last = graph.predecessors(around.header).iter().any(|&latch| around.contains(latch) && leaves(latch));
        let exit = &function[around.header].exit;
        // If the body starts with an inner loop, rotation would merge the two.
        let enters_loop = exit.edges.iter().any(|edge| around.contains(edge.block) && graph.is_loop_header(edge.block));
        let is_small = size(function, &[around.header]).is_some_and(|size| size <= LARGEST_TEST);
        let rotates = matches!(exit.kind, ExitKind::Branch(_))
            && leaves(around.header)
            && !tests_last
            && !enters_loop
            && is_small;
        Some((around.preheader(function, &graph).filter(|_| rotates)?, [around.header]))
    };
    let entries: Vec<(Block, [Block; 1])> = loops.all.iter().filter_map(entry_of).collect();
    isolate(function, entries.iter().map(|(_, header)| &header[..]));
    for (preheader, header) in &entries {
        function[*preheader].exit.edges[0].block = copy_region(function, header)[0];
    }
    true
}
