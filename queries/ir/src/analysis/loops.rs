//! Natural loops.

use cranelift_entity::EntityRef;

use super::graph::{Graph, sort_blocks, sort_blocks_by};
use crate::{Block, ExitKind, Function, Homes, Value};

pub struct Loop {
    pub header: Block,
    /// In ascending order, with those of inner loops.
    pub blocks: Vec<Block>,
    pub depth: u32,
    pub is_innermost: bool,
}

impl Loop {
    pub fn contains(&self, block: Block) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }

    pub fn is_invariant(&self, homes: &Homes, value: Value) -> bool {
        homes[value].is_none_or(|home| !self.contains(home))
    }

    /// Whether every round that goes round again runs `block`.
    pub fn always_runs(&self, graph: &Graph, block: Block) -> bool {
        let mut latches = graph.predecessors(self.header).iter().filter(|&&latch| self.contains(latch));
        latches.all(|&latch| graph.dominates(block, latch))
    }

    /// The edges that leave it for more than a trap, each as its block and its index there.
    pub fn exits(&self, function: &Function) -> Vec<(Block, usize)> {
        let goes_on = |target: Block| !function.is_empty(target) || !function[target].exit.stops();
        let mut exits = Vec::new();
        for &block in &self.blocks {
            let targets = function[block].exit.edges.iter().map(|edge| edge.block).enumerate();
            let outside = targets.filter(|&(_, target)| !self.contains(target) && goes_on(target));
            exits.extend(outside.map(|(index, _)| (block, index)));
        }
        exits
    }

    /// The one block that enters it, if that does nothing else.
    pub fn preheader(&self, function: &Function, graph: &Graph) -> Option<Block> {
        match graph.predecessors(self.header) {
            [first, second, ..] if self.contains(*second) && function[*first].exit.kind == ExitKind::Jump => {
                Some(*first)
            }
            _ => None,
        }
    }
}

pub struct Loops {
    /// Every loop comes after those around it.
    pub all: Vec<Loop>,
    innermost: Vec<Option<usize>>,
}

impl Loops {
    pub fn new(function: &Function, graph: &Graph) -> Self {
        let mut loops = Self { all: Vec::new(), innermost: vec![None; function.blocks.len()] };
        for header in function.blocks.keys().filter(|&block| graph.is_loop_header(block)) {
            let depth = loops.depth(header) + 1;
            let index = Some(loops.all.len());
            if let Some(outer) = std::mem::replace(&mut loops.innermost[header.index()], index) {
                loops.all[outer].is_innermost = false;
            }
            let mut blocks = vec![header];
            let mut pending: Vec<Block> =
                graph.predecessors(header).iter().copied().filter(|&latch| latch >= header).collect();
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut loops.innermost[block.index()], index) != index {
                    blocks.push(block);
                    pending.extend(graph.predecessors(block));
                }
            }
            blocks.sort_unstable();
            loops.all.push(Loop { header, blocks, depth, is_innermost: true });
        }
        loops
    }

    pub fn innermost(&self, block: Block) -> Option<&Loop> {
        self.innermost[block.index()].map(|index| &self.all[index])
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |found| found.depth)
    }
}

/// Sorts the blocks so that each loop is contiguous and traps come last.
pub fn sort_blocks_for_layout(function: &mut Function) {
    sort_blocks(function);
    let loops = Loops::new(function, &Graph::new(function));
    let stops: Vec<bool> = function.blocks.values().map(|data| data.exit.stops()).collect();
    sort_blocks_by(function, |block, successor| {
        let leaves = loops.innermost(block).is_some_and(|around| !around.contains(successor));
        -i32::from(leaves) - i32::from(stops[successor.index()])
    });
}
