//! The most stack that the program can use: the deepest chain of calls, and the interrupts that can come on top of it.
//!
//! A call through a function value counts as the deepest closure of its type. A cycle of calls has no bound, unless all
//! of them are tail calls.

mod graph;

use clef_front::Db;
use petgraph::algo::TarjanScc;

pub(crate) use self::graph::Frame;
use self::graph::{Call, Graph, Node};
use crate::layout::{SymbolId, Tables, reachable};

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
    let frames = calls.reached.iter().map(|&(id, _)| (calls.graph.sizes[id as usize], id));
    StackBound {
        running: total(&nested),
        with_fault: total(&[&nested[..], &[calls.roots.fault]].concat()),
        largest_frame: frames.max_by_key(|frame| frame.0).unwrap_or_default(),
    }
}

pub(crate) struct CallGraph<'db> {
    graph: Graph,
    /// By node: the most that it and its callees take.
    depths: Vec<Option<u32>>,
    /// The groups of nodes that call each other.
    cycles: Vec<Vec<Node>>,
    symbol_count: usize,
    reached: &'db [(SymbolId, bool)],
    roots: &'db Roots<SymbolId>,
}

impl<'db> CallGraph<'db> {
    pub fn new(db: &'db dyn Db, tables: Tables) -> Self {
        let (frames, reached) = (tables.frames(db), &reachable(db, tables).symbols);
        let graph = Graph::new(frames, reached);
        let (mut depths, mut cycles) = (vec![None; graph.sizes.len()], Vec::new());
        let mut is_measured = vec![false; graph.sizes.len()];
        // The components come callees first, so a callee that is not measured yet is in the same one.
        TarjanScc::new().run(&graph, |group| {
            let (mut deepest, mut is_recursive) = (Some(0), false);
            for &node in group {
                deepest = deepest.map(|deepest| graph.sizes[node as usize].max(deepest));
                for call in graph.calls(node) {
                    match is_measured[call.target as usize] {
                        true => deepest = deepest.zip(call.through(&depths)).map(|(deepest, own)| own.max(deepest)),
                        false => is_recursive |= call.depth > 0,
                    }
                }
            }
            cycles.extend(is_recursive.then(|| group.to_vec()));
            for &node in group {
                (depths[node as usize], is_measured[node as usize]) = (deepest.filter(|_| !is_recursive), true);
            }
        });
        Self { graph, depths, cycles, symbol_count: frames.len(), reached, roots: tables.roots(db) }
    }

    /// The groups of functions that call each other, each in the order of the image.
    pub fn recursion(&self) -> Vec<Vec<SymbolId>> {
        let mut group_of = vec![None; self.depths.len()];
        for (index, cycle) in self.cycles.iter().enumerate() {
            cycle.iter().for_each(|&node| group_of[node as usize] = Some(index));
        }
        let mut groups = vec![Vec::new(); self.cycles.len()];
        for &(id, _) in self.reached {
            group_of[id as usize].into_iter().for_each(|index| groups[index].push(id));
        }
        groups
    }

    pub fn depth(&self, function: SymbolId) -> Option<u32> {
        self.depths[function as usize]
    }

    pub fn exception_frame(&self) -> u32 {
        if self.roots.uses_fpu { FPU_EXCEPTION_FRAME } else { EXCEPTION_FRAME }
    }

    /// Reset, and the handlers that can be active on top of it and of each other.
    pub fn nested_roots(&self) -> Vec<SymbolId> {
        let mut handlers = self.roots.handlers.clone();
        if !self.graph.sets_priorities {
            handlers =
                Vec::from_iter(handlers.into_iter().max_by_key(|&handler| self.depth(handler).unwrap_or(u32::MAX)));
        }
        [self.roots.reset].into_iter().chain(handlers).chain(self.roots.non_maskable).collect()
    }

    /// The deepest calls from `root`, each with the bytes that it adds. Where there is no bound, those that lead to recursion.
    pub fn deepest_chain(&self, root: SymbolId) -> Vec<(SymbolId, u32)> {
        let mut chain = Vec::new();
        let mut seen = vec![false; self.depths.len()];
        let mut next = Some(root);
        while let Some(node) = next {
            seen[node as usize] = true;
            let (depth, own) = (self.depths[node as usize], self.graph.sizes[node as usize]);
            let is_onward = |call: &&Call| !seen[call.target as usize] && depth != Some(own);
            let call =
                self.graph.calls(node).iter().filter(is_onward).rfind(|call| call.through(&self.depths) == depth);
            if (node as usize) < self.symbol_count {
                chain.push((node, call.map_or(own, |call| call.depth)));
            }
            next = call.map(|call| call.target);
        }
        chain
    }
}

impl Call {
    /// The most that the caller takes during this call.
    fn through(self, depths: &[Option<u32>]) -> Option<u32> {
        Some(depths[self.target as usize]?.saturating_add(self.depth))
    }
}
