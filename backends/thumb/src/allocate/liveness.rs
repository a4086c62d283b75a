//! Live ranges, and the joining of registers that copies connect.

use std::cmp::Reverse;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::positions::{Position, Positions};
use crate::isa::{Instruction, Reg, Role};
use crate::mir::{Block, Function, Kind, Word};

/// From `start` up to but not including `end`. A definition always starts a new range.
#[derive(Clone, Copy, Debug)]
pub(super) struct LiveRange {
    pub start: Position,
    pub end: Position,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub at: Position,
    /// A copy can do with a slot.
    pub needs_register: bool,
}

/// Registers that are never live together and share one name. A real register is a web of its own.
#[derive(Clone, Default)]
pub(super) struct Web {
    pub ranges: SmallVec<[LiveRange; 2]>,
    /// Definitions count too.
    pub uses: SmallVec<[Use; 4]>,
    /// The registers that it would best share a real one with.
    pub hints: SmallVec<[Reg; 2]>,
    pub constant: Option<Word>,
}

pub(super) struct Liveness {
    /// By register. Only the leader of a web has ranges.
    pub webs: Vec<Web>,
    leaders: Vec<u32>,
    pub live_in: Vec<Vec<Reg>>,
}

impl Liveness {
    pub fn new(function: &Function, positions: &Positions) -> Self {
        let count = function.register_count as usize;
        let operands = Operands::new(function);
        let mut liveness = Self {
            webs: vec![Web::default(); count],
            leaders: (0..count as u32).collect(),
            live_in: live_in(function, &operands),
        };
        let mut live = Live::default();
        function.blocks.iter().rev().for_each(|block| liveness.add_ranges(function, &operands, block, &mut live));
        for web in &mut liveness.webs {
            web.ranges.reverse();
            web.uses.reverse();
            web.uses.sort_by_key(|found| found.at);
        }
        liveness.coalesce(function, positions);
        liveness
    }

    pub fn web_of(&self, reg: Reg) -> usize {
        let mut index = reg.index();
        while self.leaders[index] as usize != index {
            index = self.leaders[index] as usize;
        }
        index
    }

    /// Works backwards, so each web's latest range so far is its earliest.
    fn add_ranges(&mut self, function: &Function, operands: &Operands, block: &Block, live: &mut Live) {
        let (start, end) = (2 * block.insts.start as Position, 2 * block.insts.end as Position);
        live.move_to_end_of(block, &self.live_in);
        live.0.iter().for_each(|reg| self.webs[reg.index()].extend_back(start, end));
        for inst in block.insts.clone().rev() {
            let (reads, writes) = (2 * inst as Position, 2 * inst as Position + 1);
            let kind = &function.insts[inst].kind;
            let needs_register = !matches!(kind, Kind::Copies(_));
            for &(reg, role) in operands.of(inst).iter().rev() {
                let web = &mut self.webs[reg.index()];
                let (first, last) = match role {
                    Role::Use => (reads, reads),
                    Role::Def => (writes, writes),
                    Role::LateUse | Role::EarlyDef => (reads, writes),
                };
                match (role, web.ranges.last_mut()) {
                    (Role::Def | Role::EarlyDef, Some(range)) if live.0.contains(&reg) => range.start = first,
                    (Role::Def | Role::EarlyDef, _) => web.ranges.push(LiveRange { start: first, end: last + 1 }),
                    (_, Some(range)) if live.0.contains(&reg) => range.end = range.end.max(last + 1),
                    _ => web.ranges.push(LiveRange { start, end: last + 1 }),
                }
                live.pass(reg, role);
                match *kind {
                    Kind::Constant(_, word) => web.constant = Some(word),
                    _ => web.uses.extend((first..=last).rev().map(|at| Use { at, needs_register })),
                }
            }
        }
    }

    /// Joins the two sides of each copy unless they are live together, the copies in inner loops first.
    fn coalesce(&mut self, function: &Function, positions: &Positions) {
        let mut pairs: Vec<(u32, bool, Reg, Reg)> = Vec::new();
        for (inst, position) in function.insts.iter().zip((0..).step_by(2)) {
            let frequency = positions.frequency(position);
            if let Kind::Copies(copies) = &inst.kind {
                pairs.extend(
                    copies.iter().filter_map(|&(dst, source)| Some((frequency, true, dst, source.register()?))),
                );
            }
            if let [Instruction::Accumulate { sum, addend, .. }] = inst.body[..] {
                pairs.extend(sum.into_iter().zip(addend).map(|(dst, src)| (frequency, false, dst, src)));
            }
            let forms = inst.body.iter().flat_map(|instruction| [Some(*instruction), instruction.commuted()]).flatten();
            pairs.extend(forms.filter_map(|form| form.tie()).map(|(dst, src)| (frequency, false, dst, src)));
        }
        pairs.sort_by_key(|&(frequency, is_copy, ..)| Reverse((frequency, is_copy)));
        for (_, is_copy, dst, src) in pairs {
            let (first, second) = (self.web_of(dst), self.web_of(src));
            if first == second {
                continue;
            }
            let can_join = is_copy && dst.is_virtual() && src.is_virtual() && self.webs[second].constant.is_none();
            if can_join && first_overlap(&self.webs[first].ranges, &self.webs[second].ranges).is_none() {
                self.join(first, second);
            } else {
                self.webs[first].hints.push(src);
                self.webs[second].hints.push(dst);
            }
        }
    }

    fn join(&mut self, first: usize, second: usize) {
        let (kept, merged) = if self.webs[first].ranges.len() >= self.webs[second].ranges.len() {
            (first, second)
        } else {
            (second, first)
        };
        let other = std::mem::take(&mut self.webs[merged]);
        self.leaders[merged] = kept as u32;
        let web = &mut self.webs[kept];
        for range in other.ranges {
            web.ranges.insert(web.ranges.partition_point(|known| known.start < range.start), range);
        }
        for added in other.uses {
            web.uses.insert(web.uses.partition_point(|known| known.at <= added.at), added);
        }
        web.hints.extend(other.hints);
    }
}

impl Web {
    fn extend_back(&mut self, start: Position, end: Position) {
        match self.ranges.last_mut() {
            Some(range) if range.start == end => range.start = start,
            _ => self.ranges.push(LiveRange { start, end }),
        }
    }
}

/// The first position in both of two sorted lists of ranges.
pub(super) fn first_overlap(mut first: &[LiveRange], mut second: &[LiveRange]) -> Option<Position> {
    loop {
        let (one, other) = (first.first()?, second.first()?);
        if one.end <= other.start {
            first = &first[first.partition_point(|range| range.end <= other.start)..];
        } else if other.end <= one.start {
            second = &second[second.partition_point(|range| range.end <= one.start)..];
        } else {
            return Some(one.start.max(other.start));
        }
    }
}

/// The operands of every instruction, in one list.
struct Operands {
    all: Vec<(Reg, Role)>,
    starts: Vec<usize>,
}

impl Operands {
    fn new(function: &Function) -> Self {
        let mut operands = Self { all: Vec::with_capacity(4 * function.insts.len()), starts: vec![0] };
        let mut found = Vec::new();
        for inst in &function.insts {
            inst.operands(function.isa, &mut found);
            operands.all.extend(&found);
            operands.starts.push(operands.all.len());
        }
        operands
    }

    fn of(&self, inst: usize) -> &[(Reg, Role)] {
        &self.all[self.starts[inst]..self.starts[inst + 1]]
    }
}

/// The registers that are live at one place. Its cost follows their number, and not the size of the function.
#[derive(Default)]
struct Live(IndexSet<Reg, FxBuildHasher>);

impl Live {
    fn move_to_end_of(&mut self, block: &Block, live_in: &[Vec<Reg>]) {
        self.0.clear();
        block.successors.iter().for_each(|&successor| self.0.extend(&live_in[successor]));
    }

    /// Goes backwards over an operand.
    fn pass(&mut self, reg: Reg, role: Role) {
        match role {
            Role::Use | Role::LateUse => self.0.insert(reg),
            Role::Def | Role::EarlyDef => self.0.swap_remove(&reg),
        };
    }
}

fn live_in(function: &Function, operands: &Operands) -> Vec<Vec<Reg>> {
    let mut live_in = vec![Vec::new(); function.blocks.len()];
    let has_loops = function.blocks.iter().any(|block| block.loop_depth > 0);
    let (mut live, mut has_changed) = (Live::default(), true);
    while std::mem::take(&mut has_changed) {
        for (index, block) in function.blocks.iter().enumerate().rev() {
            live.move_to_end_of(block, &live_in);
            for &(reg, role) in block.insts.clone().rev().flat_map(|inst| operands.of(inst).iter().rev()) {
                live.pass(reg, role);
            }
            // The sets only grow.
            if live.0.len() > live_in[index].len() {
                live_in[index] = live.0.iter().copied().collect();
                live_in[index].sort_unstable_by_key(|reg| reg.0);
                has_changed = has_loops;
            }
        }
    }
    live_in
}
