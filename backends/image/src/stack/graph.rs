//! Which function calls which, and with how much of its frame in use.

use std::ops::Range;

use clef_ir::{Dispatch, Symbol};
use indexmap::{IndexMap, IndexSet};
use petgraph::visit::{GraphBase, IntoNeighbors, IntoNodeIdentifiers, NodeIndexable};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::CallTarget;
use crate::layout::SymbolId;
use crate::linker::Entry;

/// What the linker publishes of a function's [`crate::StackUse`].
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Frame {
    size: u32,
    /// Each callee once for each depth.
    calls: SmallVec<[Call; 4]>,
    closures: Option<Box<Closures>>,
    sets_priorities: bool,
}

#[derive(Clone, Default, PartialEq)]
struct Closures {
    called: Vec<(Dispatch, u32)>,
    /// The calls through function values that can come here.
    reached_by: Vec<Dispatch>,
}

/// A symbol, or past those, all the closures of a type.
pub(super) type Node = u32;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Call {
    pub target: Node,
    pub depth: u32,
}

impl Frame {
    pub fn new(entry: &Entry, id_of: impl Fn(Symbol) -> SymbolId) -> Self {
        let stack = &entry.fragment.stack;
        let reached_by = entry.symbol.as_function().map(Dispatch::reaching).unwrap_or_default();
        let (mut calls, mut closures) = (SmallVec::new(), Closures { called: Vec::new(), reached_by });
        for &(target, depth) in stack.calls.iter().collect::<IndexSet<_, FxBuildHasher>>() {
            match target {
                CallTarget::Symbol(symbol) => calls.push(Call { target: id_of(symbol), depth }),
                // It has no bound, just as a call of itself would leave it none.
                CallTarget::Foreign => calls.push(Call { target: id_of(entry.symbol), depth: depth.max(1) }),
                CallTarget::Closure(dispatch) => closures.called.push((dispatch, depth)),
            }
        }
        let closures = (closures != Closures::default()).then(|| Box::new(closures));
        Self { size: stack.frame, calls, closures, sets_priorities: stack.sets_priorities }
    }
}

/// Most edits change a frame, so this is built often. Hence its flat arrays, by node.
#[derive(Default)]
pub(super) struct Graph {
    pub sizes: Vec<u32>,
    /// Each node's part of `calls`.
    ranges: Vec<Range<u32>>,
    calls: Vec<Call>,
    pub sets_priorities: bool,
}

impl Graph {
    pub fn new(frames: &[Frame], reached: &[(SymbolId, bool)]) -> Self {
        let mut is_reached = vec![false; frames.len()];
        reached.iter().for_each(|&(id, _)| is_reached[id as usize] = true);
        let mut closures: IndexMap<Dispatch, Vec<Call>, FxBuildHasher> = IndexMap::default();
        for &(id, _) in reached {
            for &dispatch in frames[id as usize].closures.iter().flat_map(|closures| &closures.reached_by) {
                closures.entry(dispatch).or_default().push(Call { target: id, depth: 0 });
            }
        }
        let through_value = |&(dispatch, depth): &(Dispatch, u32)| {
            Some(Call { target: (frames.len() + closures.get_index_of(&dispatch)?) as Node, depth })
        };
        let (mut graph, unreached) = (Self::default(), Frame::default());
        graph.calls.reserve(4 * frames.len());
        for (frame, &is_live) in frames.iter().zip(&is_reached) {
            let frame = if is_live { frame } else { &unreached };
            graph.calls.extend(frame.calls.iter().filter(|call| is_reached[call.target as usize]));
            if let Some(own) = &frame.closures {
                graph.calls.extend(own.called.iter().filter_map(through_value));
            }
            graph.sets_priorities |= frame.sets_priorities;
            graph.end_node(frame.size);
        }
        for calls in closures.values() {
            graph.calls.extend(calls);
            graph.end_node(0);
        }
        graph
    }

    fn end_node(&mut self, size: u32) {
        self.sizes.push(size);
        self.ranges.push(self.ranges.last().map_or(0, |last| last.end)..self.calls.len() as u32);
    }

    pub fn calls(&self, node: Node) -> &[Call] {
        let range = &self.ranges[node as usize];
        &self.calls[range.start as usize..range.end as usize]
    }
}

impl GraphBase for Graph {
    type NodeId = Node;
    type EdgeId = ();
}

impl NodeIndexable for Graph {
    fn node_bound(&self) -> usize {
        self.sizes.len()
    }

    fn to_index(&self, node: Node) -> usize {
        node as usize
    }

    fn from_index(&self, index: usize) -> Node {
        index as Node
    }
}

impl IntoNodeIdentifiers for &Graph {
    type NodeIdentifiers = std::iter::Rev<Range<Node>>;

    /// Callees mostly have the higher numbers, so in this order the search seldom has to descend.
    fn node_identifiers(self) -> Self::NodeIdentifiers {
        (0..self.sizes.len() as Node).rev()
    }
}

impl<'a> IntoNeighbors for &'a Graph {
    type Neighbors = Targets<'a>;

    fn neighbors(self, node: Node) -> Targets<'a> {
        Targets(self.calls(node).iter())
    }
}

pub(super) struct Targets<'a>(std::slice::Iter<'a, Call>);

impl Iterator for Targets<'_> {
    type Item = Node;

    fn next(&mut self) -> Option<Node> {
        self.0.next().map(|call| call.target)
    }
}
