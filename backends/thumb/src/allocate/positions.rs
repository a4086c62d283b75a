//! Blocks and loops on the line of positions.

use std::ops::Range;

use crate::mir::Function;

pub(super) type Position = u32;

pub(super) struct Positions {
    /// Where each block starts, and its loop depth.
    blocks: Vec<(Position, u32)>,
    block_of_inst: Vec<u32>,
    /// Each loop's extent, and the index of the loop around it.
    loops: Vec<(Range<Position>, Option<usize>)>,
    loop_of_block: Vec<Option<usize>>,
}

impl Positions {
    pub fn new(function: &Function) -> Self {
        let blocks: Vec<_> =
            function.blocks.iter().map(|block| (2 * block.insts.start as Position, block.loop_depth)).collect();
        let block_of_inst =
            (0..).zip(&function.blocks).flat_map(|(index, block)| block.insts.clone().map(move |_| index)).collect();
        let mut loop_ends = vec![0; blocks.len()];
        for (index, block) in function.blocks.iter().enumerate() {
            block
                .successors
                .iter()
                .filter(|&&header| header <= index)
                .for_each(|&header| loop_ends[header] = 2 * block.insts.end as Position);
        }
        let mut positions = Self { blocks, block_of_inst, loops: Vec::new(), loop_of_block: Vec::new() };
        let mut current: Option<usize> = None;
        for (index, end) in loop_ends.into_iter().enumerate() {
            let start = positions.blocks[index].0;
            while let Some(finished) = current.filter(|&open| positions.loops[open].0.end <= start) {
                current = positions.loops[finished].1;
            }
            if end > 0 {
                // An inner loop may end after the last jump back of those around it, and is still part of them.
                let mut outer = current;
                while let Some((extent, parent)) = outer.map(|open| &mut positions.loops[open]) {
                    (extent.end, outer) = (extent.end.max(end), *parent);
                }
                positions.loops.push((start..end, current));
                current = Some(positions.loops.len() - 1);
            }
            positions.loop_of_block.push(current);
        }
        positions
    }

    pub fn block_at(&self, position: Position) -> usize {
        self.block_of_inst.get(position as usize / 2).map_or(self.blocks.len() - 1, |&block| block as usize)
    }

    pub fn starts_block(&self, position: Position) -> bool {
        self.blocks[self.block_at(position)].0 == position
    }

    /// A guess at how often the code at a position runs.
    pub fn frequency(&self, position: Position) -> u32 {
        1 << (3 * self.blocks[self.block_at(position)].1.min(5))
    }

    /// The extents of the loops around a position, from the innermost.
    pub fn loops_around(&self, position: Position) -> impl Iterator<Item = &Range<Position>> {
        let indexes = std::iter::successors(self.loop_of_block[self.block_at(position)], |&index| self.loops[index].1);
        indexes.map(|index| &self.loops[index].0)
    }

    /// The best place after `earliest` and up to `latest` for a move: as late as can be, but outside of loops.
    pub fn best_split(&self, earliest: Position, latest: Position) -> Position {
        self.loops_around(latest)
            .map(|around| around.start)
            .take_while(|&start| start > earliest)
            .last()
            .unwrap_or(latest)
    }
}
