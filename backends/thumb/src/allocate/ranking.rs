//! Gives the low registers, which keep instructions short, to the values that are named most often.

use std::cmp::Reverse;

use super::liveness::Liveness;
use super::scan::Interval;
use crate::isa::Reg;

/// Renames registers throughout the function. Only those that no instruction fixes take part, as they are all alike.
pub(super) fn rank_registers(intervals: &mut [Interval], liveness: &Liveness) {
    if intervals.iter().filter_map(|interval| interval.register).all(Reg::is_low) {
        return;
    }
    let mut mentions: [Option<usize>; Reg::FIRST_VIRTUAL as usize] = Default::default();
    for interval in intervals.iter() {
        if let Some(reg) = interval.register.filter(|reg| liveness.webs[reg.index()].ranges.is_empty()) {
            let count = interval.uses(liveness).iter().filter(|found| found.needs_register).count();
            *mentions[reg.index()].get_or_insert(0) += count;
        }
    }
    let free: Vec<usize> = (0..mentions.len()).filter(|&index| mentions[index].is_some()).collect();
    let mut ranked = free.clone();
    ranked.sort_by_key(|&index| Reverse(mentions[index]));
    for reg in intervals.iter_mut().filter_map(|interval| interval.register.as_mut()) {
        if let Some(rank) = ranked.iter().position(|&index| index == reg.index()) {
            *reg = Reg(free[rank] as u32);
        }
    }
}
