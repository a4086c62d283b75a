//! Removes jumps and repeated code once the registers are known.

use clef_ir::optimise::Goal;
use rustc_hash::FxHashMap;

use super::assemble::{Item, Label};
use super::{Items, Origin, peephole};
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
        items = peephole::copy_loop_ends(items, &mut label_count);
    }
    straighten(&mut items, label_count, options);
    const MERGING_ROUNDS: u32 = 3;
    for _ in 0..MERGING_ROUNDS {
        if options.goal != Goal::Size || !merge_tails(&mut items, &mut label_count) {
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
    let code_at = |items: &Items, label: Label| {
        items[places[label.index()]..]
            .iter()
            .position(|(item, _)| !matches!(item, Item::Label(_)))
            .map(|skipped| places[label.index()] + skipped)
    };
    for place in 0..items.len() {
        let mut item = std::mem::replace(&mut items[place].0, Item::Unreachable);
        // A table only reaches forwards, and not far.
        let is_table = matches!(item, Item::Table { .. });
        let is_near = |onward: Label| !is_table || (place..place + 4096).contains(&places[onward.index()]);
        for target in item.targets_mut() {
            for _ in 0..LONGEST_CHAIN {
                match code_at(items, *target).map(|at| &items[at].0) {
                    Some(&Item::Jump(onward)) if is_near(onward) => *target = onward,
                    _ => break,
                }
            }
        }
        if let Item::Jump(target) = item
            && let Some(&(Item::Plain(exit), _)) = code_at(items, target).map(|at| &items[at])
            && matches!(exit, Instruction::Pop(_) | Instruction::BranchExchange(Reg::LR))
            && items[code_at(items, target).unwrap_or(place)].0.ends_flow()
            && code_at(items, target)
                != items[place + 1..]
                    .iter()
                    .position(|(next, _)| !matches!(next, Item::Label(_)))
                    .map(|skipped| place + 1 + skipped)
            && (options.goal == Goal::Speed || exit.least_size(options.isa) == Some(2) && !follows_branch(items, place))
        {
            item = Item::Plain(exit);
        }
        items[place].0 = item;
    }
}

/// A jump there becomes part of the branch.
fn follows_branch(items: &Items, place: usize) -> bool {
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
        rest.iter()
            .map_while(|(item, _)| if let Item::Label(label) = item { Some(*label) } else { None })
            .any(|label| label == wanted)
    };
    for place in 0..items.len() {
        let rest = &items[place + 1..];
        match (&items[place].0, kept.last_mut()) {
            (&(Item::Jump(target) | Item::Branch { target, .. }), _) if is_next(rest, target) => {}
            (item @ Item::Plain(Instruction::Pop(_) | Instruction::BranchExchange(_)), _)
                if item.ends_flow()
                    && rest.iter().map(|next| &next.0).find(|next| !matches!(next, Item::Label(_))) == Some(item) => {}
            (&Item::Jump(far), Some((Item::Branch { condition, target, .. }, _))) if is_next(rest, *target) => {
                (*condition, *target) = (condition.negated(), far);
            }
            _ => kept.push(items[place].clone()),
        }
    }
    *items = kept;
}

/// Where two paths run the same instructions and then go to the same place, one jumps to the other's.
fn merge_tails(items: &mut Items, label_count: &mut u32) -> bool {
    /// How many earlier tails each is compared with, which keeps the pass linear.
    const COMPARED: usize = 8;
    let mut ends: FxHashMap<Option<Label>, Vec<usize>> = FxHashMap::default();
    for (place, (item, _)) in items.iter().enumerate() {
        match item {
            // What falls into a label comes first, so that it is the copy that stays.
            Item::Label(label) if place > 0 && items[place - 1].0.is_mergeable() => {
                ends.entry(Some(*label)).or_default().insert(0, place)
            }
            Item::Jump(label) => ends.entry(Some(*label)).or_default().push(place),
            // The last return stays, as the code before it would have to jump.
            Item::Plain(Instruction::Pop(_) | Instruction::BranchExchange(_)) if item.ends_flow() => {
                ends.entry(None).or_default().insert(0, place + 1)
            }
            _ => {}
        }
    }
    // Each merge is the start and end of the code to drop, and the start of the code that stays.
    let mut merges: Vec<(usize, usize, usize)> = Vec::new();
    for (destination, tails) in ends {
        let mut kept: Vec<usize> = Vec::new();
        for end in tails {
            let common = |other: usize| {
                let pairs = items[..end].iter().rev().zip(items[..other].iter().rev()).enumerate();
                pairs
                    .take_while(|(back, (own, theirs))| {
                        own.0 == theirs.0 && (own.0.is_mergeable() || *back == 0 && destination.is_none())
                    })
                    .count()
            };
            let worthwhile = if destination.is_some() || follows_branch(items, end - 1) { 1 } else { 2 };
            match kept
                .iter()
                .take(COMPARED)
                .map(|&other| (common(other), other))
                .max()
                .filter(|best| best.0 >= worthwhile)
            {
                Some((length, other)) => merges.push((end - length, end, other - length)),
                None => kept.push(end),
            }
        }
    }
    merges.sort_unstable();
    let mut labels: FxHashMap<usize, Label> = FxHashMap::default();
    for &(start, _, shared) in &merges {
        let label = *labels.entry(shared).or_insert_with(|| Label(std::mem::replace(label_count, *label_count + 1)));
        items[start].0 = Item::Jump(label);
    }
    if !merges.is_empty() {
        let labelled = |(place, entry): (usize, (Item, Origin))| {
            labels.get(&place).map(|&label| (Item::Label(label), entry.1)).into_iter().chain([entry])
        };
        *items = std::mem::take(items).into_iter().enumerate().flat_map(labelled).collect();
    }
    !merges.is_empty()
}
