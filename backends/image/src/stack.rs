//! The most stack that the program can use: the deepest chain of calls, and the interrupts that can come on top of it.
//!
//! A call through a function value counts as the deepest closure of its type. A cycle of calls has no bound, unless all
//! of them are tail calls.

use clef_front::Db;
use clef_ir::{Dispatch, Symbol};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use crate::CallTarget;
use crate::layout::{SymbolId, Tables, reachable};
use crate::linker::Entry;

/// The core pushes eight words, or 26 once the FPU is in use, and one more to align the stack.
const EXCEPTION_FRAME: u32 = 4 * (8 + 1);
const FPU_EXCEPTION_FRAME: u32 = 4 * (26 + 1);

/// The code that the core starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roots<Code> {
    pub reset: Code,
    pub fault: Code,
    /// It interrupts every other handler.
    pub non_maskable: Option<Code>,
    pub handlers: Vec<Code>,
    pub uses_fpu: bool,
}

impl<Code: Copy> Roots<Code> {
    pub(crate) fn map<Other>(&self, mut convert: impl FnMut(Code) -> Other) -> Roots<Other> {
        Roots {
            reset: convert(self.reset),
            fault: convert(self.fault),
            non_maskable: self.non_maskable.map(&mut convert),
            handlers: self.handlers.iter().copied().map(convert).collect(),
            uses_fpu: self.uses_fpu,
        }
    }
}

/// What the linker publishes of a function's [`crate::StackUse`].
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Frame {
    pub size: u32,
    calls: Vec<(Callee, u32)>,
    /// The calls through function values that can come here.
    dispatches: Vec<Dispatch>,
    sets_priorities: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Callee {
    Function(SymbolId),
    Closure(Dispatch),
}

impl Frame {
    pub fn new(entry: &Entry, id_of: impl Fn(Symbol) -> SymbolId) -> Self {
        let stack = &entry.fragment.stack;
        let callee = |target| match target {
            CallTarget::Symbol(symbol) => Callee::Function(id_of(symbol)),
            CallTarget::Closure(dispatch) => Callee::Closure(dispatch),
        };
        Self {
            size: stack.frame,
            calls: stack.calls.iter().map(|&(target, depth)| (callee(target), depth)).collect(),
            dispatches: entry.symbol.as_function().map(Dispatch::reaching).unwrap_or_default(),
            sets_priorities: stack.sets_priorities,
        }
    }
}

/// Each is None where there is recursion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct StackBound {
    pub running: Option<u32>,
    /// With room to handle a fault at the deepest point.
    pub with_fault: Option<u32>,
    pub largest_frame: (u32, SymbolId),
}

#[salsa::tracked(returns(copy))]
pub(crate) fn stack_bound(db: &dyn Db, tables: Tables) -> StackBound {
    let _span = tracing::info_span!("stack_bound").entered();
    let calls = CallGraph::new(db, tables);
    let total = |roots: &[SymbolId]| {
        let frames = calls.exception_frame() * (roots.len() as u32 - 1);
        roots.iter().try_fold(frames, |sum, &root| Some(sum.saturating_add(calls.depth(root)?)))
    };
    let nested = calls.nested_roots();
    let frames = calls.graph.node_weights().flatten().map(|&id| (calls.frames[id as usize].size, id));
    StackBound {
        running: total(&nested),
        with_fault: total(&[&nested[..], &[calls.roots.fault]].concat()),
        largest_frame: frames.max_by_key(|frame| frame.0).unwrap_or_default(),
    }
}

pub(crate) struct CallGraph<'db> {
    /// A node is a function, or else all the closures of a type. An edge has the depth of its call.
    graph: DiGraph<Option<SymbolId>, u32>,
    nodes: Vec<Option<NodeIndex>>,
    /// By node: the most that it and its callees take.
    depths: Vec<Option<u32>>,
    /// The groups of functions that call each other, each in the order of the image.
    pub recursion: Vec<Vec<SymbolId>>,
    frames: &'db [Frame],
    roots: &'db Roots<SymbolId>,
}

impl<'db> CallGraph<'db> {
    pub fn new(db: &'db dyn Db, tables: Tables) -> Self {
        let frames = tables.frames(db);
        let functions = || reachable(db, tables).symbols.iter().map(|&(id, _)| (id, &frames[id as usize]));
        let mut graph = DiGraph::with_capacity(frames.len(), 2 * frames.len());
        let mut nodes = vec![None; frames.len()];
        let mut closures: FxHashMap<Dispatch, NodeIndex> = FxHashMap::default();
        for (id, frame) in functions() {
            let node = *nodes[id as usize].insert(graph.add_node(Some(id)));
            for &dispatch in &frame.dispatches {
                let all = *closures.entry(dispatch).or_insert_with(|| graph.add_node(None));
                graph.add_edge(all, node, 0);
            }
        }
        for (id, frame) in functions() {
            for &(callee, depth) in &frame.calls {
                let target = match callee {
                    Callee::Function(callee) => nodes[callee as usize],
                    Callee::Closure(dispatch) => closures.get(&dispatch).copied(),
                };
                nodes[id as usize].zip(target).map(|(caller, callee)| graph.add_edge(caller, callee, depth));
            }
        }
        let depths = vec![Some(0); graph.node_count()];
        let mut calls = Self { graph, nodes, depths, recursion: Vec::new(), frames, roots: tables.roots(db) };
        calls.measure();
        calls
    }

    /// The components come callees first.
    fn measure(&mut self) {
        for mut group in kosaraju_scc(&self.graph) {
            group.sort_unstable();
            let calls = || group.iter().flat_map(|&node| self.graph.edges(node));
            let own = group.iter().map(|&node| self.frame_size(node)).max();
            let mut deepest =
                calls().try_fold(own.unwrap_or(0), |deepest, call| Some(deepest.max(self.through(call)?)));
            if calls().any(|call| *call.weight() > 0 && group.binary_search(&call.target()).is_ok()) {
                self.recursion.push(group.iter().filter_map(|&node| self.graph[node]).collect());
                deepest = None;
            }
            group.iter().for_each(|node| self.depths[node.index()] = deepest);
        }
    }

    fn frame_size(&self, node: NodeIndex) -> u32 {
        self.graph[node].map_or(0, |id| self.frames[id as usize].size)
    }

    fn through(&self, call: petgraph::graph::EdgeReference<u32>) -> Option<u32> {
        Some(self.depths[call.target().index()]?.saturating_add(*call.weight()))
    }

    pub fn depth(&self, function: SymbolId) -> Option<u32> {
        self.nodes[function as usize].map_or(Some(0), |node| self.depths[node.index()])
    }

    pub fn exception_frame(&self) -> u32 {
        if self.roots.uses_fpu { FPU_EXCEPTION_FRAME } else { EXCEPTION_FRAME }
    }

    /// Reset, and the handlers that can be active on top of it and of each other.
    pub fn nested_roots(&self) -> Vec<SymbolId> {
        let can_nest = self.graph.node_weights().flatten().any(|&id| self.frames[id as usize].sets_priorities);
        let mut handlers = self.roots.handlers.clone();
        if !can_nest {
            handlers =
                Vec::from_iter(handlers.into_iter().max_by_key(|&handler| self.depth(handler).unwrap_or(u32::MAX)));
        }
        [self.roots.reset].into_iter().chain(handlers).chain(self.roots.non_maskable).collect()
    }

    /// The deepest calls from `root`, each with the bytes that it adds. Where there is no bound, those that lead to recursion.
    pub fn deepest_chain(&self, root: SymbolId) -> Vec<(SymbolId, u32)> {
        let mut chain = Vec::new();
        let mut seen = vec![false; self.depths.len()];
        let mut next = self.nodes[root as usize];
        while let Some(node) = next {
            seen[node.index()] = true;
            let (depth, own) = (self.depths[node.index()], self.frame_size(node));
            let mut onward = self.graph.edges(node).filter(|call| !seen[call.target().index()] && depth != Some(own));
            let call = onward.find(|&call| self.through(call) == depth);
            chain.extend(self.graph[node].map(|id| (id, call.map_or(own, |call| *call.weight()))));
            next = call.map(|call| call.target());
        }
        chain
    }
}
