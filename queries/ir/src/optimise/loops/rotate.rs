//! Brings loops into the form in which each round ends in its one test.

use super::{add_preheaders, size};
use crate::analysis::{Graph, Loop, Loops};
use crate::optimise::duplicate::{copy_region, isolate};
use crate::optimise::replace::Replacements;
use crate::optimise::thread::outcome;
use crate::optimise::{Goal, tidy};
use crate::{Args, Block, Edge, ExitKind, Function, Value};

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

/// Makes one loop of two that start at the same instruction and advance the same counter, as a filter in a fold does.
/// It merges at most one pair of a nest, and tells whether there was any.
pub(in crate::optimise) fn merge_nested_headers(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let mut last_inner = Block::ENTRY;
    let mut replacements = Replacements::default();
    let mut entries = Vec::new();
    for outer in function.blocks.keys().filter(|&block| graph.is_loop_header(block)) {
        if outer != last_inner
            && let Some(inner) = shared_start(function, &graph, outer)
        {
            merge(function, &graph, outer, inner, &mut replacements);
            entries.push(outer);
            last_inner = inner;
        }
    }
    replacements.apply(function);
    // Only the way in still means the outer header's own parameters.
    for &outer in &entries {
        let params = function[outer].params.clone();
        for argument in &mut function[outer].exit.edges[0].args {
            *argument =
                params.iter().copied().find(|&param| replacements.resolve(param) == *argument).unwrap_or(*argument);
        }
    }
    !entries.is_empty()
}

fn back_edges<'a>(function: &'a Function, graph: &'a Graph, header: Block) -> impl Iterator<Item = &'a Edge> {
    let latches = graph.predecessors(header).iter().filter(move |&&latch| latch >= header);
    latches.flat_map(|&latch| &function[latch].exit.edges).filter(move |edge| edge.block == header)
}

/// The inner header, if the outer one does nothing but enter it.
fn shared_start(function: &Function, graph: &Graph, outer: Block) -> Option<Block> {
    let (ExitKind::Jump, [entry]) = (&function[outer].exit.kind, &function[outer].exit.edges[..]) else { return None };
    let inner = entry.block;
    let is_nested = inner > outer && graph.predecessors(inner).get(1).is_some_and(|&second| second >= inner);
    let advances_alike = |(index, passed): (usize, &Value)| {
        let Some(outer_index) = function[outer].params.iter().position(|param| param == passed) else { return false };
        let of_inner = back_edges(function, graph, inner).map(|edge| edge.args[index]);
        let mut next = of_inner.chain(back_edges(function, graph, outer).map(|edge| edge.args[outer_index]));
        next.next().is_some_and(|first| next.all(|other| other == first))
    };
    (is_nested && function.is_empty(outer) && entry.args.iter().enumerate().any(advances_alike)).then_some(inner)
}

/// The inner header takes over the parameters and the back edges of the outer one.
fn merge(function: &mut Function, graph: &Graph, outer: Block, inner: Block, replacements: &mut Replacements) {
    let (params, entry) = (function[outer].params.clone(), function[outer].exit.edges[0].args.clone());
    let moved: Args = params.iter().map(|&param| function.add_param(inner, function[param].ty)).collect();
    params.iter().zip(&moved).for_each(|(&old, &new)| replacements.add(old, new));
    for header in [inner, outer] {
        let mut latches: Vec<Block> =
            graph.predecessors(header).iter().copied().filter(|&latch| latch >= header).collect();
        latches.dedup();
        for latch in latches {
            for edge in function[latch].exit.edges.iter_mut().filter(|edge| edge.block == header) {
                if header == inner {
                    edge.args.extend_from_slice(&moved);
                    continue;
                }
                let passed = |value: &Value| {
                    params.iter().position(|param| param == value).map_or(*value, |index| edge.args[index])
                };
                *edge =
                    Edge { block: inner, args: entry.iter().map(passed).chain(edge.args.iter().copied()).collect() };
            }
        }
    }
    let descriptions = std::mem::take(&mut function[outer].insts);
    function[inner].insts.splice(0..0, descriptions);
    function[outer].exit.edges[0].args.extend(params);
}
