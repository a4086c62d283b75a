//! The scan: visits intervals by their start, and finds each a register, taking one from another interval if it must.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::liveness::{LiveRange, Liveness, Use, first_overlap};
use super::positions::{Position, Positions};
use crate::isa::{Isa, Reg};

/// A stretch of a web that stays in one place.
pub(super) struct Interval {
    pub web: usize,
    pub ranges: SmallVec<[LiveRange; 2]>,
    /// None for the web's slot, or for a constant that is nowhere.
    pub register: Option<Reg>,
    /// Whether its first range goes on from the web's previous interval, as opposed to starting afresh.
    pub continues: bool,
}

impl Interval {
    pub fn start(&self) -> Position {
        self.ranges[0].start
    }

    pub fn end(&self) -> Position {
        self.ranges[self.ranges.len() - 1].end
    }

    pub fn uses<'a>(&self, liveness: &'a Liveness) -> &'a [Use] {
        let uses = &liveness.webs[self.web].uses;
        let first_from = |position| uses.partition_point(|found| found.at < position);
        &uses[first_from(self.start())..first_from(self.end())]
    }

    fn covers(&self, position: Position) -> bool {
        self.ranges
            .get(self.ranges.partition_point(|range| range.end <= position))
            .is_some_and(|range| range.start <= position)
    }
}

/// Those that need no saving come first, and of these the ones that calls and results want least. The high ones make
/// most instructions twice as long.
const THUMB2_ORDER: [u32; 13] = [3, 2, 1, 0, 4, 5, 6, 7, 14, 8, 9, 10, 11];
const LOW_REGISTERS: usize = 8;

pub(super) fn scan(liveness: &Liveness, positions: &Positions, isa: Isa) -> Vec<Interval> {
    let order = if isa == Isa::Thumb2 { &THUMB2_ORDER[..] } else { &THUMB2_ORDER[..LOW_REGISTERS] };
    let mut scan = Scan {
        liveness,
        positions,
        order,
        intervals: Vec::with_capacity(liveness.webs.len()),
        unhandled: BinaryHeap::new(),
        holders: Default::default(),
        latest: vec![None; liveness.webs.len()],
    };
    for (web, data) in
        liveness.webs.iter().enumerate().skip(Reg::FIRST_VIRTUAL as usize).filter(|(_, data)| !data.ranges.is_empty())
    {
        scan.intervals.push(Interval { web, ranges: data.ranges.clone(), register: None, continues: false });
        scan.enqueue(scan.intervals.len() - 1);
    }
    while let Some(Reverse((start, _, current))) = scan.unhandled.pop() {
        let intervals = &scan.intervals;
        scan.holders.iter_mut().for_each(|holders| holders.retain(|holder| intervals[*holder].end() > start));
        scan.place(current);
    }
    scan.intervals
}

struct Scan<'a> {
    liveness: &'a Liveness,
    positions: &'a Positions,
    order: &'a [u32],
    intervals: Vec<Interval>,
    /// By start; of those that start together, the most urgent first.
    unhandled: BinaryHeap<Reverse<(Position, u32, usize)>>,
    /// For each register, the intervals that have it and have not ended.
    holders: [SmallVec<[usize; 4]>; 16],
    /// The register that each web had last.
    latest: Vec<Option<Reg>>,
}

/// What stands in the way of giving a register to an interval.
#[derive(Clone, Copy)]
struct Candidate {
    reg: Reg,
    /// Where a call or a fixed operand takes it.
    fixed_at: Position,
    /// Where that happens, or another interval has it.
    taken_at: Position,
}

const NEVER: Position = Position::MAX;

impl Scan<'_> {
    fn enqueue(&mut self, index: usize) {
        let web = &self.liveness.webs[self.intervals[index].web];
        // An argument that can stay where it arrives should choose before another takes its register.
        let urgency = u32::from(web.hints.iter().all(|hint| hint.is_virtual()));
        self.unhandled.push(Reverse((self.intervals[index].start(), urgency, index)));
    }

    fn place(&mut self, current: usize) {
        let interval = &self.intervals[current];
        let (start, is_constant) = (interval.start(), self.liveness.webs[interval.web].constant.is_some());
        if is_constant && self.uses(current).is_empty() && self.positions.loops_around(start).next().is_none() {
            return;
        }
        let hints = self.hints(interval.web);
        let mut candidates: SmallVec<[Candidate; 16]> = SmallVec::new();
        for reg in hints.iter().copied().chain(self.order.iter().copied().map(Reg)) {
            let candidate = self.candidate(reg, current);
            if candidate.taken_at == NEVER {
                return self.assign(current, reg);
            }
            candidates.push(candidate);
        }
        if let Some(reg) = self.cheap_to_clear(current, &candidates) {
            self.take(current, reg, NEVER);
        } else if !self.assign_in_part(current, &candidates) {
            self.evict_or_spill(current, &candidates);
        }
    }

    /// Gives the interval the register that stays free the longest, if that is of any use.
    fn assign_in_part(&mut self, current: usize, candidates: &[Candidate]) -> bool {
        // Of equal candidates `max_by_key` takes the last, and the hints come first.
        let Some(best) = candidates.iter().rev().max_by_key(|candidate| candidate.taken_at & !1) else { return false };
        let limit = best.taken_at & !1;
        let is_of_use = limit > self.intervals[current].start() && self.is_used_for_real(current, limit);
        if is_of_use {
            self.split_for_later(current, limit);
            self.assign(current, best.reg);
        }
        is_of_use
    }

    /// A register would be wasted on a stretch in which only copies touch the value.
    fn is_used_for_real(&self, index: usize, before: Position) -> bool {
        self.uses(index).iter().take_while(|found| found.at < before).any(|found| found.needs_register)
    }

    fn candidate(&self, reg: Reg, current: usize) -> Candidate {
        let ranges = &self.intervals[current].ranges;
        let fixed_at = first_overlap(ranges, &self.liveness.webs[reg.index()].ranges).unwrap_or(NEVER);
        let overlaps = self.holders[reg.index()]
            .iter()
            .filter_map(|&holder| first_overlap(ranges, &self.intervals[holder].ranges));
        Candidate { reg, fixed_at, taken_at: overlaps.fold(fixed_at, Position::min) }
    }

    /// The registers that would save a move: the web's own, its partners', and those that its partners want.
    fn hints(&self, web: usize) -> SmallVec<[Reg; 8]> {
        const PARTNERS: usize = 6;
        let mut found: SmallVec<[Reg; 8]> = self.latest[web].into_iter().collect();
        let mut webs: SmallVec<[usize; PARTNERS]> = SmallVec::from_elem(web, 1);
        let mut next = 0;
        while let Some(&partner) = webs.get(next) {
            next += 1;
            for &hint in self.liveness.webs[partner].hints.iter().take(PARTNERS) {
                let other = self.liveness.web_of(hint);
                match if hint.is_virtual() { self.latest[other] } else { Some(hint) } {
                    Some(reg) if !found.contains(&reg) && (reg.is_low() || partner == web) => found.push(reg),
                    None if webs.len() < PARTNERS && !webs.contains(&other) => webs.push(other),
                    _ => {}
                }
            }
        }
        found
    }

    /// A register that the interval could have to its end, and whose holders matter far less than it does.
    fn cheap_to_clear(&self, current: usize, candidates: &[Candidate]) -> Option<Reg> {
        let (start, end) = (self.intervals[current].start(), self.intervals[current].end());
        let own = self.weight(current, start, end);
        let cost = |reg: Reg| -> Option<u32> {
            let is_pinned = |holder: usize| self.next_register_use(holder, start).is_some_and(|at| at <= start | 1);
            self.conflicts(reg, current)
                .map(|holder| (!is_pinned(holder)).then(|| self.weight(holder, start, end) + 2))
                .sum()
        };
        let whole = candidates
            .iter()
            .filter(|candidate| candidate.fixed_at == NEVER && candidates.iter().any(|other| other.fixed_at != NEVER));
        let (least, reg) = whole.filter_map(|candidate| Some((cost(candidate.reg)?, candidate.reg))).min()?;
        (2 * least < own).then_some(reg)
    }

    /// What keeping an interval out of registers from `start` to `end` would cost, loops around `start` included.
    fn weight(&self, index: usize, start: Position, end: Position) -> u32 {
        const COUNTED_USES: usize = 32;
        let web = &self.liveness.webs[self.intervals[index].web];
        let start = self
            .positions
            .loops_around(start)
            .next()
            .filter(|around| around.end <= end)
            .map_or(start, |around| around.start);
        let uses =
            web.uses[web.uses.partition_point(|found| found.at < start)..].iter().take_while(|found| found.at < end);
        let total: u32 = uses.take(COUNTED_USES).map(|found| self.positions.frequency(found.at)).sum();
        if web.constant.is_some() { total } else { 2 * total }
    }

    fn conflicts(&self, reg: Reg, current: usize) -> impl Iterator<Item = usize> + '_ {
        let ranges = &self.intervals[current].ranges;
        self.holders[reg.index()]
            .iter()
            .copied()
            .filter(|&holder| first_overlap(ranges, &self.intervals[holder].ranges).is_some())
    }

    /// Of this interval and those that hold the registers, the one that is needed last gives way.
    fn evict_or_spill(&mut self, current: usize, candidates: &[Candidate]) {
        let (start, end) = (self.intervals[current].start(), self.intervals[current].end());
        let needed_at = self.next_register_use(current, start);
        let is_needed_now = needed_at.is_some_and(|at| at & !1 <= start);
        let slack = |candidate: &Candidate| {
            let is_free_until_use = candidate.fixed_at >= end || candidate.fixed_at & !1 > needed_at.unwrap_or(start);
            let holder_slack = |holder: usize| {
                let is_pinned =
                    self.intervals[holder].covers(start) && self.next_register_use(holder, start) == Some(start);
                (!is_pinned).then(|| self.distance_to_use(holder, start))
            };
            let least = self.conflicts(candidate.reg, current).map(holder_slack).min().unwrap_or(Some(NEVER));
            least.filter(|_| is_free_until_use)
        };
        let best = candidates
            .iter()
            .rev()
            .filter_map(|candidate| Some((slack(candidate)?, *candidate)))
            .max_by_key(|(slack, _)| *slack);
        match best {
            Some((slack, candidate)) if is_needed_now || slack > self.distance_to_use(current, start) => {
                self.take(current, candidate.reg, candidate.fixed_at);
            }
            _ => {
                assert!(!is_needed_now, "an instruction needs more registers than the core has");
                self.spill(current, start);
            }
        }
    }

    /// How soon a web is used after `position`. A loop comes round again, and what follows the loop is far away.
    fn distance_to_use(&self, index: usize, position: Position) -> u32 {
        const LEAVING_A_LOOP: u32 = 1 << 24;
        let web = &self.liveness.webs[self.intervals[index].web];
        let first_from =
            |from| web.uses.get(web.uses.partition_point(|found| found.at < from)).map_or(NEVER, |found| found.at);
        let next = first_from(position);
        // A constant needs no store, so it gives way sooner.
        let scale = if web.constant.is_some() { 4 } else { 1 };
        let mut penalty = 0u32;
        for around in self.positions.loops_around(position) {
            if next < around.end {
                break;
            } else if first_from(around.start) < position {
                let next_round = around.end + first_from(around.start) - around.start;
                return penalty.saturating_add(scale * (next_round - position));
            }
            penalty = penalty.saturating_add(LEAVING_A_LOOP);
        }
        let nearness =
            self.positions.frequency(next).ilog2().saturating_sub(self.positions.frequency(position).ilog2());
        penalty.saturating_add((next - position).saturating_mul(scale) >> if next == NEVER { 0 } else { nearness })
    }

    /// Gives `reg` to the interval up to `limit`, and turns its holders out.
    fn take(&mut self, current: usize, reg: Reg, limit: Position) {
        if limit != NEVER {
            self.split_for_later(current, limit & !1);
        }
        let start = self.intervals[current].start();
        for holder in self.conflicts(reg, current).collect::<SmallVec<[usize; 4]>>() {
            if !self.intervals[holder].covers(start) {
                let rest = self.split(holder, start);
                self.enqueue(rest);
                continue;
            }
            let uses = self.uses(holder);
            let last_use = uses[..uses.partition_point(|found| found.at < start)].last().map_or(0, |found| found.at);
            let at = self.positions.best_split(last_use, start);
            let rest = if at > self.intervals[holder].start() { self.split(holder, at) } else { holder };
            self.holders[reg.index()].retain(|other| *other != rest);
            self.intervals[rest].register = None;
            self.spill(rest, start);
        }
        self.assign(current, reg);
    }

    /// Leaves an interval in its slot until it next needs a register, which is after `now`.
    fn spill(&mut self, index: usize, now: Position) {
        let Some(needed_at) = self.next_register_use(index, now) else { return };
        let starts_range =
            self.intervals[index].ranges.iter().any(|range| range.start == needed_at && needed_at % 2 == 1);
        let at = if starts_range { needed_at } else { self.positions.best_split(now, needed_at & !1) };
        let rest = if at > self.intervals[index].start() { self.split(index, at) } else { index };
        self.enqueue(rest);
    }

    /// Ends an interval at the even position `limit` or a better one before it, and queues the rest.
    fn split_for_later(&mut self, index: usize, limit: Position) {
        let start = self.intervals[index].start();
        let first_need = self.next_register_use(index, start).filter(|&at| at < limit).unwrap_or(start);
        let rest = self.split(index, self.positions.best_split(first_need, limit));
        self.enqueue(rest);
    }

    /// Moves what lies from `at` on to a new interval. Both parts have to be non-empty.
    fn split(&mut self, index: usize, at: Position) -> usize {
        let interval = &mut self.intervals[index];
        let first = interval.ranges.partition_point(|range| range.end <= at);
        let mut ranges: SmallVec<[LiveRange; 2]> = interval.ranges.drain(first..).collect();
        let continues = ranges[0].start < at;
        if continues {
            interval.ranges.push(LiveRange { start: ranges[0].start, end: at });
            ranges[0].start = at;
        }
        let web = interval.web;
        self.intervals.push(Interval { web, ranges, register: None, continues });
        self.intervals.len() - 1
    }

    fn assign(&mut self, index: usize, reg: Reg) {
        self.intervals[index].register = Some(reg);
        self.latest[self.intervals[index].web] = Some(reg);
        self.holders[reg.index()].push(index);
    }

    fn uses(&self, index: usize) -> &[Use] {
        self.intervals[index].uses(self.liveness)
    }

    fn next_register_use(&self, index: usize, from: Position) -> Option<Position> {
        let uses = self.uses(index);
        uses[uses.partition_point(|found| found.at < from)..]
            .iter()
            .find(|found| found.needs_register)
            .map(|found| found.at)
    }
}
