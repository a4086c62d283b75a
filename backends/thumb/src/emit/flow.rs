//! The order of the blocks, and the removal of jumps once the registers are known.

use clef_ir::optimise::Goal;

use super::item::{Item, Label};
use super::{Items, Origin, peephole, tails};
use crate::Options;
use crate::allocate::{Allocated, Step};
use crate::isa::{Instruction, Reg};
use crate::mir::Function;

/// The layout order, except that the moves of a loop's back edge go before its header and fall into it. A round then
/// ends in one branch, at the price of one jump on entry.
pub(super) fn block_order(function: &Function, allocated: &Allocated) -> Vec<usize> {
    let mut places: Vec<usize> = (0..function.blocks.len()).map(|block| 2 * block + 1).collect();
    for (block, steps) in allocated.blocks.iter().enumerate().skip(1) {
        let is_only_moves = steps.iter().filter(|step| matches!(step, Step::Inst(..))).count() == 1
            && steps.iter().any(|step| matches!(step, Step::Move { .. }));
        let follows_branch =
            matches!(function.blocks[block - 1].successors[..], [first, second] if first == block || second == block);
        if let &[header] = &function.blocks[block].successors[..]
            && header < block
            && is_only_moves
            && follows_branch
            && function.blocks.get(block + 1).is_some_and(|next| next.loop_depth < function.blocks[block].loop_depth)
        {
            places[block] = 2 * header;
        }
    }
    let mut order: Vec<usize> = (0..places.len()).collect();
    order.sort_by_key(|&block| places[block]);
    order
}

pub(super) fn improve(mut items: Items, mut label_count: u32, options: Options) -> Items {
    straighten(&mut items, label_count, options);
    items = peephole::drop_repeats(&items, options.isa);
    peephole::run_short_arms_early(&mut items, options.isa);
    peephole::share_table_starts(&mut items, label_count);
    if options.goal == Goal::Speed {
        items = peephole::drop_repeats(&tails::copy_tails(&items, &mut label_count), options.isa);
    }
    straighten(&mut items, label_count, options);
    const MERGING_ROUNDS: u32 = 3;
    for _ in 0..MERGING_ROUNDS {
        if options.goal != Goal::Size || !tails::merge_tails(&mut items, &mut label_count) {
            break;
        }
        straighten(&mut items, label_count, options);
    }
    peephole::join_neighbours(items, options)
}

fn straighten(items: &mut Items, label_count: u32, options: Options) {
    forward_jumps(items, label_count, options);
    loop {
        let before = items.len();
        remove_unreachable(items, label_count);
        remove_jumps_to_next(items);
        if items.len() == before {
            return;
        }
    }
}

pub(super) fn label_places(items: &Items, label_count: u32) -> Vec<usize> {
    let mut places = vec![0; label_count as usize];
    for (place, (item, _)) in items.iter().enumerate() {
        if let Item::Label(label) = item {
            places[label.index()] = place;
        }
    }
    places
}

/// Sends whatever leads to a jump to where that leads. A jump to a short return becomes that return.
fn forward_jumps(items: &mut Items, label_count: u32, options: Options) {
    const LONGEST_CHAIN: usize = 16;
    let places = label_places(items, label_count);
    for place in 0..items.len() {
        let mut item = std::mem::replace(&mut items[place].0, Item::Unreachable);
        // A table only reaches forwards, and not far.
        let is_table = matches!(item, Item::Table { .. });
        let is_near = |onward: Label| !is_table || (place..place + 4096).contains(&places[onward.index()]);
        for target in item.targets_mut() {
            for _ in 0..LONGEST_CHAIN {
                match code_from(items, places[target.index()]).map(|at| &items[at].0) {
                    Some(&Item::Jump(onward)) if is_near(onward) => *target = onward,
                    _ => break,
                }
            }
        }
        if let Item::Jump(target) = item
            && let Some(at) = code_from(items, places[target.index()]).filter(|&at| items[at].0.is_return())
            && let Item::Plain(exit @ (Instruction::Pop(_) | Instruction::BranchExchange(Reg::LR))) = items[at].0
            && code_from(items, place + 1) != Some(at)
            && (options.goal == Goal::Speed || exit.least_size(options.isa) == Some(2) && !follows_branch(items, place))
        {
            item = Item::Plain(exit);
        }
        items[place].0 = item;
    }
}

/// The first place from `start` on that is not a label.
fn code_from(items: &Items, start: usize) -> Option<usize> {
    (start..items.len()).find(|&place| !matches!(items[place].0, Item::Label(_)))
}

/// A jump there becomes part of the branch.
pub(super) fn follows_branch(items: &Items, place: usize) -> bool {
    matches!(items[..place].last(), Some((Item::Branch { .. }, _)))
}

/// Drops the labels that nothing names, and the code that nothing reaches.
fn remove_unreachable(items: &mut Items, label_count: u32) {
    let mut is_named = vec![false; label_count as usize];
    items.iter_mut().flat_map(|(item, _)| item.targets_mut()).for_each(|target| is_named[target.index()] = true);
    let mut is_reached = true;
    items.retain(|(item, _)| {
        if let Item::Label(label) = item {
            is_reached |= is_named[label.index()];
            return is_named[label.index()];
        }
        let is_kept = is_reached;
        is_reached &= !item.ends_flow();
        is_kept
    });
}

/// Also turns a branch over a jump into one branch.
fn remove_jumps_to_next(items: &mut Items) {
    let mut kept: Items = Vec::with_capacity(items.len());
    let is_next = |rest: &[(Item, Origin)], wanted: Label| {
        rest.iter().map_while(|(item, _)| item.label()).any(|label| label == wanted)
    };
    for place in 0..items.len() {
        let rest = &items[place + 1..];
        match (&items[place].0, kept.last_mut()) {
            (&(Item::Jump(target) | Item::Branch { target, .. }), _) if is_next(rest, target) => {}
            (item, _) if item.is_return() && code_from(items, place + 1).is_some_and(|next| items[next].0 == *item) => {
            }
            (&Item::Jump(far), Some((Item::Branch { condition, target, .. }, _))) if is_next(rest, *target) => {
                (*condition, *target) = (condition.negated(), far);
            }
            _ => kept.push(items[place].clone()),
        }
    }
    *items = kept;
}
