//! Makes one loop of two that start at the same instruction and advance the same counter, as a filter in a fold does.

use crate::analysis::Graph;
use crate::optimise::replace::Replacements;
use crate::{Args, Block, Edge, ExitKind, Function, Value};

/// Merges at most one pair of a nest, and tells whether there was any.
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
