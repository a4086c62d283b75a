//! Block order, predecessors and dominators.

use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::{SmallVec, smallvec};

use crate::{Block, Function, Scratch};

/// Drops the unreachable blocks and numbers the rest in reverse postorder, which every analysis relies on.
pub fn sort_blocks(function: &mut Function) {
    sort_blocks_by(function, |_, _| 0);
}

/// Of a block's successors, those of a higher `preference` come sooner after it; of equal ones, the first.
pub(super) fn sort_blocks_by(function: &mut Function, preference: impl Fn(Block, Block) -> i32) {
    let mut visited: Scratch<bool> = smallvec![false; function.blocks.len()];
    let mut order = Scratch::new();
    let mut stack: Scratch<(Block, bool)> = smallvec![(Block::ENTRY, false)];
    while let Some((block, is_finished)) = stack.pop() {
        if is_finished {
            order.push(block);
        } else if !std::mem::replace(&mut visited[block.index()], true) {
            stack.push((block, true));
            let first = stack.len();
            stack.extend(function[block].exit.edges.iter().map(|edge| (edge.block, false)));
            stack[first..].sort_by_key(|&(successor, _)| -preference(block, successor));
        }
    }
    order.reverse();
    if order.iter().copied().eq(function.blocks.keys()) {
        return;
    }
    let mut renamed: Scratch<Block> = smallvec![Block::ENTRY; function.blocks.len()];
    order.iter().enumerate().for_each(|(index, block)| renamed[block.index()] = Block::new(index));
    let mut old: Vec<_> = std::mem::take(&mut function.blocks).into_iter().map(|(_, data)| Some(data)).collect();
    function.blocks = order.iter().filter_map(|block| old[block.index()].take()).collect::<PrimaryMap<_, _>>();
    for edge in function.blocks.values_mut().flat_map(|data| &mut data.exit.edges) {
        edge.block = renamed[edge.block.index()];
    }
}

/// The shape of a function whose blocks are sorted.
pub struct Graph {
    predecessors: Vec<SmallVec<[Block; 4]>>,
    immediate_dominators: Vec<Block>,
    /// Each block's place in a preorder walk of the dominator tree, and the size of its subtree.
    subtrees: Vec<(u32, u32)>,
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        let mut predecessors = vec![SmallVec::new(); function.blocks.len()];
        for (block, data) in &function.blocks {
            data.exit.edges.iter().for_each(|edge| predecessors[edge.block.index()].push(block));
        }
        let immediate_dominators = dominators(&predecessors);
        let mut subtrees = vec![(0, 1); predecessors.len()];
        for index in (1..subtrees.len()).rev() {
            subtrees[immediate_dominators[index].index()].1 += subtrees[index].1;
        }
        let mut next_child = vec![1; subtrees.len()];
        for index in 1..subtrees.len() {
            let parent = immediate_dominators[index].index();
            subtrees[index].0 = subtrees[parent].0 + next_child[parent];
            next_child[parent] += subtrees[index].1;
        }
        Self { predecessors, immediate_dominators, subtrees }
    }

    /// One for each edge, in ascending order.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    /// The entry is its own.
    pub fn dominator(&self, block: Block) -> Block {
        self.immediate_dominators[block.index()]
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, size) = self.subtrees[above.index()];
        (start..start + size).contains(&self.subtrees[below.index()].0)
    }

    pub fn common_dominator(&self, mut first: Block, second: Block) -> Block {
        while !self.dominates(first, second) {
            first = self.dominator(first);
        }
        first
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|&last| last >= block)
    }

    /// A walk of the dominator tree in which every block also follows its predecessors, back edges aside.
    pub fn preorder(&self) -> Vec<Block> {
        let mut order = vec![Block::ENTRY; self.subtrees.len()];
        self.subtrees.iter().enumerate().for_each(|(index, subtree)| order[subtree.0 as usize] = Block::new(index));
        order
    }
}

/// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm". Lowering and the passes make only reducible
/// graphs, where back edges add nothing and one round is enough.
fn dominators(predecessors: &[SmallVec<[Block; 4]>]) -> Vec<Block> {
    let mut dominators = vec![Block::ENTRY; predecessors.len()];
    for (index, sources) in predecessors.iter().enumerate().skip(1) {
        let meet = |mut first: Block, mut second: Block| {
            while first != second {
                let deeper = if first > second { &mut first } else { &mut second };
                *deeper = dominators[deeper.index()];
            }
            first
        };
        let forward = sources.iter().rev().copied().filter(|source| source.index() < index);
        dominators[index] = forward.reduce(meet).unwrap_or(Block::ENTRY);
    }
    dominators
}
