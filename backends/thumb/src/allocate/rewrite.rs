//! Puts the chosen registers into the code, and adds the moves, stores and reloads between intervals.

use smallvec::SmallVec;

use super::liveness::{LiveRange, Liveness, first_overlap};
use super::moves::{ParallelMoves, sequence};
use super::positions::{Position, Positions};
use super::scan::Interval;
use super::{Allocated, Location, Step};
use crate::isa::Reg;
use crate::mir::{Function, Kind, Source};

pub(super) fn rewrite(
    function: &Function,
    liveness: &Liveness,
    positions: &Positions,
    intervals: &[Interval],
) -> Allocated {
    let mut rewriter = Rewriter::new(function, liveness, intervals);
    let mut gaps = rewriter.gap_moves(positions);
    rewriter.choose_where_to_store(positions, &gaps);
    gaps.sort_by_key(|gap| (gap.inst, gap.phase));
    let mut gaps = gaps.chunk_by(|first, second| (first.inst, first.phase) == (second.inst, second.phase)).peekable();
    let mut notes = function.notes.iter().peekable();
    let mut blocks = Vec::with_capacity(function.blocks.len());
    for block in &function.blocks {
        let mut steps = Vec::with_capacity(block.insts.len() + 4);
        for inst in block.insts.clone() {
            while let Some(group) =
                gaps.next_if(|group| group[0].inst == inst && group[0].phase <= Phase::BeforeReading)
            {
                rewriter.close_gaps(group, &mut steps);
            }
            while let Some(&(_, piece, source)) = notes.next_if(|note| note.0 == inst) {
                let place = rewriter.place_of(source, inst);
                let mirror =
                    if let (Source::Reg(reg), Some(_)) = (source, place) { rewriter.mirror(reg) } else { None };
                steps.push(Step::Note(piece, [place, mirror.filter(|_| mirror != place)]));
            }
            while let Some(group) = gaps.next_if(|group| group[0].inst == inst) {
                rewriter.close_gaps(group, &mut steps);
            }
            rewriter.instruction(inst, &mut steps);
        }
        blocks.push(steps);
    }
    Allocated { blocks, slot_count: rewriter.slot_count, used: rewriter.used }
}

/// A move between two intervals of a web, before an instruction.
struct Gap {
    inst: usize,
    phase: Phase,
    web: usize,
    to: Location,
    from: Location,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    EnteringBlock,
    BeforeReading,
    /// A store of a value whose register the instruction will write.
    BeforeWriting,
    LeavingBlock,
}

struct Rewriter<'a> {
    function: &'a Function,
    liveness: &'a Liveness,
    intervals: &'a [Interval],
    /// The intervals of each web, in order.
    parts: Vec<SmallVec<[u32; 2]>>,
    slots: Vec<Option<u32>>,
    /// For these webs the slot is written at each definition, and so is always up to date.
    stores_at_definitions: Vec<bool>,
    slot_count: u32,
    spare_slot: Option<u32>,
    used: u16,
    /// For each low register, where intervals hold it. It is filled only if something spills.
    busy: [Vec<LiveRange>; 8],
}

impl<'a> Rewriter<'a> {
    fn new(function: &'a Function, liveness: &'a Liveness, intervals: &'a [Interval]) -> Self {
        let webs = liveness.webs.len();
        let mut rewriter = Self {
            function,
            liveness,
            intervals,
            parts: vec![SmallVec::new(); webs],
            slots: vec![None; webs],
            stores_at_definitions: vec![false; webs],
            slot_count: 0,
            spare_slot: None,
            used: intervals.iter().filter_map(|interval| interval.register).fold(0, |mask, reg| mask | reg.bit()),
            busy: Default::default(),
        };
        (0..).zip(intervals).for_each(|(index, interval)| rewriter.parts[interval.web].push(index));
        rewriter.parts.iter_mut().for_each(|parts| parts.sort_by_key(|&part| intervals[part as usize].start()));
        rewriter.assign_slots();
        rewriter
    }

    /// Webs whose lives do not meet share a slot.
    fn assign_slots(&mut self) {
        let webs = &self.liveness.webs;
        let spilled = self
            .intervals
            .iter()
            .filter(|interval| interval.register.is_none() && webs[interval.web].constant.is_none());
        let mut spilled: Vec<usize> = spilled.map(|interval| interval.web).collect();
        spilled.sort_by_key(|&web| (webs[web].ranges[0].start, web));
        spilled.dedup();
        let mut ends: Vec<Position> = Vec::new();
        for &web in &spilled {
            // A store may come just before the instruction that ends another web's life, so the two must not touch.
            let (start, end) = (webs[web].ranges[0].start, webs[web].ranges.last().map_or(0, |range| range.end));
            let slot = ends.iter().position(|&free_from| free_from < start).unwrap_or(ends.len());
            ends.resize(ends.len().max(slot + 1), 0);
            ends[slot] = end;
            self.slots[web] = Some(slot as u32);
        }
        self.slot_count = ends.len() as u32;
        for interval in self.intervals.iter().filter(|_| !spilled.is_empty()) {
            if let Some(busy) = interval.register.and_then(|reg| self.busy.get_mut(reg.index())) {
                busy.extend(&interval.ranges);
            }
        }
        self.busy.iter_mut().for_each(|ranges| ranges.sort_by_key(|range| range.start));
    }

    fn location_of(&self, interval: &Interval) -> Location {
        match (interval.register, self.liveness.webs[interval.web].constant) {
            (Some(reg), _) => Location::Register(reg),
            (None, Some(word)) => Location::Word(word),
            (None, None) => Location::Slot(self.slots[interval.web].unwrap_or(0)),
        }
    }

    fn location(&self, reg: Reg, position: Position) -> Location {
        if !reg.is_virtual() {
            return Location::Register(reg);
        }
        let parts = &self.parts[self.liveness.web_of(reg)];
        let index = parts.partition_point(|&part| self.intervals[part as usize].start() <= position);
        self.location_of(&self.intervals[parts[index.saturating_sub(1)] as usize])
    }

    /// Where a value is as an instruction starts, unless it is dead by then.
    fn place_of(&self, source: Source, inst: usize) -> Option<Location> {
        let reg = match source {
            Source::Reg(reg) if reg.is_virtual() => reg,
            Source::Reg(reg) => return Some(Location::Register(reg)),
            Source::Word(word) => return Some(Location::Word(word)),
            Source::Undefined => return None,
        };
        let ranges = &self.liveness.webs[self.liveness.web_of(reg)].ranges;
        let reads = 2 * inst as Position;
        first_overlap(&[LiveRange { start: reads, end: reads + 1 }], ranges).map(|_| self.location(reg, reads))
    }

    fn close_gaps(&mut self, gaps: &[Gap], steps: &mut Vec<Step>) {
        let needed =
            gaps.iter().filter(|gap| !(self.stores_at_definitions[gap.web] && matches!(gap.to, Location::Slot(_))));
        self.add_moves(needed.map(|gap| (gap.to, gap.from)).collect(), None, steps);
    }

    fn gap_moves(&self, positions: &Positions) -> Vec<Gap> {
        let mut gaps = Vec::new();
        let mut add = |inst, phase, web, to, from| {
            if to != from && !matches!(to, Location::Word(_)) {
                gaps.push(Gap { inst, phase, web, to, from });
            }
        };
        for (web, pair) in
            self.parts.iter().enumerate().flat_map(|(web, parts)| parts.windows(2).map(move |pair| (web, pair)))
        {
            let (before, after) = (&self.intervals[pair[0] as usize], &self.intervals[pair[1] as usize]);
            if after.continues && !positions.starts_block(after.start()) {
                let phase = if after.start() % 2 == 0 { Phase::BeforeReading } else { Phase::BeforeWriting };
                add(after.start() as usize / 2, phase, web, self.location_of(after), self.location_of(before));
            }
        }
        for block in self.function.blocks.iter().filter(|_| self.parts.iter().any(|parts| parts.len() > 1)) {
            for &successor in &block.successors {
                let (last, first) = (block.insts.end - 1, self.function.blocks[successor].insts.start);
                let (inst, phase) = if self.function.insts[last].kind == Kind::Jump {
                    (last, Phase::LeavingBlock)
                } else {
                    (first, Phase::EnteringBlock)
                };
                for &reg in &self.liveness.live_in[successor] {
                    let (to, from) =
                        (self.location(reg, 2 * first as Position), self.location(reg, 2 * last as Position + 1));
                    add(inst, phase, self.liveness.web_of(reg), to, from);
                }
            }
        }
        gaps
    }

    /// A web is stored either wherever it leaves a register or at each definition, whichever runs less often.
    fn choose_where_to_store(&mut self, positions: &Positions, gaps: &[Gap]) {
        if self.slot_count == 0 {
            return;
        }
        let mut balance = vec![0i64; self.slots.len()];
        for gap in gaps.iter().filter(|gap| matches!(gap.to, Location::Slot(_))) {
            balance[gap.web] += i64::from(positions.frequency(2 * gap.inst as Position));
        }
        let mut operands = Vec::new();
        for (inst, position) in self.function.insts.iter().zip((1..).step_by(2)) {
            inst.operands(self.function.isa, &mut operands);
            for &(reg, _) in operands.iter().filter(|(_, role)| role.is_definition()) {
                let web = self.liveness.web_of(reg);
                let copies = if let Kind::Copies(copies) = &inst.kind { &copies[..] } else { &[] };
                let stays = copies.iter().any(|&(dst, source)| dst == reg && self.is_within_web(dst, source));
                if !stays && matches!(self.location(reg, position), Location::Register(_)) {
                    balance[web] -= i64::from(positions.frequency(position));
                }
            }
        }
        self.stores_at_definitions =
            balance.into_iter().zip(&self.slots).map(|(balance, slot)| slot.is_some() && balance >= 0).collect();
    }

    /// Whether a copy gives its destination's web no new value.
    fn is_within_web(&self, dst: Reg, source: Source) -> bool {
        match source {
            Source::Reg(src) => self.liveness.web_of(src) == self.liveness.web_of(dst),
            Source::Word(_) => false,
            Source::Undefined => true,
        }
    }

    /// The slot that has to follow each definition of `reg`.
    fn mirror(&self, reg: Reg) -> Option<Location> {
        let web = self.liveness.web_of(reg);
        self.slots[web].filter(|_| self.stores_at_definitions[web]).map(Location::Slot)
    }

    fn instruction(&mut self, index: usize, steps: &mut Vec<Step>) {
        let (reads, writes) = (2 * index as Position, 2 * index as Position + 1);
        let original = &self.function.insts[index];
        let copies = match original.kind {
            Kind::Copies(ref copies) => &copies[..],
            Kind::Constant(dst, word) => &[(dst, Source::Word(word))],
            _ => {
                let mut inst = original.clone();
                let mut stores = Vec::new();
                inst.visit_registers(self.function.isa, |reg, role| {
                    let is_def = role.is_definition();
                    let location = self.location(*reg, if is_def { writes } else { reads });
                    stores.extend(self.mirror(*reg).filter(|_| is_def).map(|slot| Step::Move {
                        to: slot,
                        from: location,
                        spare: None,
                    }));
                    let Location::Register(real) = location else {
                        unreachable!("{reg} is not in a register where it has to be")
                    };
                    *reg = real;
                });
                steps.push(Step::Inst(index, inst));
                return steps.extend(stores);
            }
        };
        let mut moves = ParallelMoves::new();
        let mut stores = ParallelMoves::new();
        for &(dst, source) in copies {
            let (to, mirror) = (self.location(dst, writes), self.mirror(dst));
            let from = match source {
                Source::Reg(src) => self.location(src, reads),
                Source::Word(word) => Location::Word(word),
                Source::Undefined => continue,
            };
            let stays = self.is_within_web(dst, source);
            if !(matches!(to, Location::Word(_)) || stays && mirror == Some(to)) {
                moves.push((to, from));
                stores.extend(mirror.filter(|_| !stays).map(|slot| (slot, to)));
            }
        }
        steps.push(Step::BeginCopies(index));
        self.add_moves(moves, Some(reads), steps);
        self.add_moves(stores, None, steps);
        steps.push(Step::EndCopies(index));
    }

    /// With the position of an instruction, the moves may use the registers that are free during it.
    fn add_moves(&mut self, moves: ParallelMoves, position: Option<Position>, steps: &mut Vec<Step>) {
        let mut free = 0;
        if let Some(start) = position.filter(|_| moves.iter().any(|(to, _)| matches!(to, Location::Slot(_)))) {
            let during = [LiveRange { start, end: start + 2 }];
            let is_free = |reg: &Reg| {
                [&self.busy[reg.index()][..], &self.liveness.webs[reg.index()].ranges]
                    .iter()
                    .all(|ranges| first_overlap(&during, ranges).is_none())
            };
            free = (0..8).map(Reg).filter(is_free).fold(0, |mask, reg| mask | reg.bit()) & (self.used | 0b1111);
        }
        let spare_slot = || {
            let slot = *self.spare_slot.get_or_insert(self.slot_count);
            self.slot_count = slot + 1;
            slot
        };
        sequence(moves, free, spare_slot, steps);
    }
}
