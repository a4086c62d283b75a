//! The code at the end of a path: copied for speed, and shared for size.

use clef_ir::Condition;
use rustc_hash::FxHashMap;

use super::flow::{follows_branch, label_places};
use super::item::{Item, Label};
use super::{Items, Origin};
use crate::isa::{Flags, Instruction};

/// Replaces a jump in a loop with a copy of its target, where that soon branches or jumps anyway.
pub(super) fn copy_tails(items: &Items, label_count: &mut u32) -> Items {
    let places = label_places(items, *label_count);
    // The labels after the branches that have been copied.
    let mut continuations: FxHashMap<usize, Label> = FxHashMap::default();
    let mut copies: FxHashMap<usize, Items> = FxHashMap::default();
    for (place, (item, origin)) in items.iter().enumerate() {
        let &Item::Jump(label) = item else { continue };
        let start = places[label.index()];
        let Some(end) = end_of_tail(items, start).filter(|_| origin.is_in_loop) else { continue };
        let code = items[start..=end].iter().filter(|(item, _)| !matches!(item, Item::Label(_)));
        let mut copy: Items = code.map(|(item, own)| (item.clone(), Origin { step: origin.step, ..*own })).collect();
        if let Some((Item::Branch { condition, target, .. }, _)) = copy.last_mut() {
            let mut rarer = *continuations.entry(end).or_insert_with(|| Label::fresh(label_count));
            // The copy branches the likely way: round a loop, past a trap, or for values that differ.
            let skips_trap = matches!(items.get(end + 1), Some((Item::Plain(Instruction::Undefined), _)));
            let is_likely =
                places[target.index()] < end || skips_trap || *condition == Flags::Compared(Condition::NotEqual);
            if !is_likely {
                *condition = condition.negated();
                std::mem::swap(target, &mut rarer);
            }
            copy.push((Item::Jump(rarer), *origin));
        }
        copies.insert(place, copy);
    }
    let mut copied = Items::with_capacity(items.len());
    for (place, entry) in items.iter().enumerate() {
        match copies.remove(&place) {
            Some(copy) => copied.extend(copy),
            None => copied.push(entry.clone()),
        }
        copied.extend(continuations.get(&place).map(|&label| (Item::Label(label), entry.1)));
    }
    copied
}

/// The place of the branch or jump that ends the code from `start`, if that is short.
fn end_of_tail(items: &Items, start: usize) -> Option<usize> {
    const LONGEST: usize = 7;
    let code = (start..items.len()).filter(|&place| !matches!(items[place].0, Item::Label(_)));
    let end = code.take(LONGEST).find(|&place| !items[place].0.is_mergeable())?;
    matches!(items[end].0, Item::Branch { .. } | Item::Jump(_)).then_some(end)
}

/// Where two paths run the same instructions and then go to the same place, one jumps to the other's.
pub(super) fn merge_tails(items: &mut Items, label_count: &mut u32) -> bool {
    let mut merges: Vec<Merge> = Vec::new();
    for (destination, ends) in ends_by_destination(items) {
        add_merges(items, &ends, destination.is_none(), &mut merges);
    }
    if merges.is_empty() {
        return false;
    }
    merges.sort_unstable();
    let mut labels: FxHashMap<usize, Label> = FxHashMap::default();
    for &Merge { dropped, shared } in &merges {
        items[dropped].0 = Item::Jump(*labels.entry(shared).or_insert_with(|| Label::fresh(label_count)));
    }
    for (place, entry) in std::mem::take(items).into_iter().enumerate() {
        items.extend(labels.get(&place).map(|&label| (Item::Label(label), entry.1)));
        items.push(entry);
    }
    true
}

/// Where the code to drop starts, and where the code that stays does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Merge {
    dropped: usize,
    shared: usize,
}

/// Where the paths to each label end, and under `None` those that return. The first of each list is the one to keep.
fn ends_by_destination(items: &Items) -> FxHashMap<Option<Label>, Vec<usize>> {
    let mut ends: FxHashMap<Option<Label>, Vec<usize>> = FxHashMap::default();
    for (place, (item, _)) in items.iter().enumerate() {
        match item {
            Item::Label(label) if place > 0 && items[place - 1].0.is_mergeable() => {
                ends.entry(Some(*label)).or_default().insert(0, place)
            }
            Item::Jump(label) => ends.entry(Some(*label)).or_default().push(place),
            // The last return stays, as the code before it would have to jump.
            _ if item.is_return() => ends.entry(None).or_default().insert(0, place + 1),
            _ => {}
        }
    }
    ends
}

fn add_merges(items: &Items, ends: &[usize], are_returns: bool, merges: &mut Vec<Merge>) {
    /// How many earlier tails each is compared with, which keeps the pass linear.
    const COMPARED: usize = 8;
    let mut kept: Vec<usize> = Vec::new();
    for &end in ends {
        let common_length = |other: usize| {
            let pairs = items[..end].iter().rev().zip(items[..other].iter().rev()).enumerate();
            let is_shared = |back: usize, item: &Item| item.is_mergeable() || back == 0 && are_returns;
            pairs.take_while(|(back, (own, theirs))| own.0 == theirs.0 && is_shared(*back, &own.0)).count()
        };
        let worthwhile = if !are_returns || follows_branch(items, end - 1) { 1 } else { 2 };
        let longest = kept.iter().take(COMPARED).map(|&other| (common_length(other), other)).max();
        match longest.filter(|&(length, _)| length >= worthwhile) {
            Some((length, other)) => merges.push(Merge { dropped: end - length, shared: other - length }),
            None => kept.push(end),
        }
    }
}
