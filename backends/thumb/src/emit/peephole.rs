//! Rewrites of a few neighbouring items, once the registers are known.

use clef_ir::optimise::Goal;
use rustc_hash::{FxHashMap, FxHashSet};

use super::item::{Item, Label};
use super::{Items, Origin};
use crate::Options;
use crate::isa::{Address, Alu, Instruction, Isa, Operand, Reg, Role, Width};

/// Joins two instructions that one can do.
pub(super) fn join_neighbours(items: Items, options: Options) -> Items {
    let mut joined = Items::with_capacity(items.len());
    for (item, origin) in items {
        if let (Some((Item::Plain(first), first_origin)), Item::Plain(second)) = (joined.last_mut(), &item) {
            let may_pair = !first_origin.is_volatile && !origin.is_volatile;
            let both = advancing(*first, *second);
            if let Some(both) = both.or_else(|| paired(*first, *second, options).filter(|_| may_pair)) {
                *first = both;
                continue;
            }
        }
        joined.push((item, origin));
    }
    joined
}

/// Drops what sets a register to the value that it holds already.
pub(super) fn drop_repeats(items: &Items, isa: Isa) -> Items {
    const REACH: usize = 10;
    let mut kept = Items::with_capacity(items.len());
    for (place, entry) in items.iter().enumerate() {
        let (dst, src) = match entry.0 {
            Item::Literal(dst, _) | Item::Plain(Instruction::Move { dst, src: Operand::Imm(_) }) => (dst, dst),
            Item::Plain(Instruction::Move { dst, src: Operand::Reg(src) }) => (dst, src),
            Item::Plain(Instruction::Alu { op: Alu::Add, dst, left: Reg::SP, right: Operand::Imm(_), .. }) => {
                (dst, Reg::SP)
            }
            _ => (Reg::SP, Reg::SP),
        };
        let mut earlier = kept.iter().rev().take(REACH).map(|(item, _)| item);
        let is_repeat = dst != Reg::SP
            && earlier.find(|item| may_change(item, [dst, src], isa)).is_some_and(|latest| {
                let is_copy = entry.0 == Item::Plain(Instruction::copy(dst, src));
                *latest == entry.0 || is_copy && *latest == Item::Plain(Instruction::copy(src, dst))
            });
        if !is_repeat || are_flags_read(&items[place + 1..]) {
            kept.push(entry.clone());
        }
    }
    kept
}

fn may_change(item: &Item, registers: [Reg; 2], isa: Isa) -> bool {
    use Instruction::*;
    match *item {
        Item::Branch { .. } => false,
        Item::Literal(dst, _) | Item::Plain(Move { dst, .. }) => registers.contains(&dst),
        Item::Plain(Breakpoint(_)) => registers.contains(&Reg(0)),
        Item::Plain(
            mut instruction @ (Alu { .. }
            | Shift { .. }
            | Multiply { .. }
            | Extend { .. }
            | Compare { .. }
            | Load { .. }
            | Store { .. }),
        ) => {
            let mut is_changed = false;
            instruction.visit_registers(isa, |reg, role| is_changed |= role == Role::Def && registers.contains(reg));
            is_changed
        }
        _ => true,
    }
}

fn are_flags_read(rest: &[(Item, Origin)]) -> bool {
    let next = rest.iter().find(|(item, _)| !matches!(item, Item::Plain(instruction) if instruction.keeps_flags()));
    matches!(next, Some((Item::Branch { zero_test: None, .. }, _)))
}

/// Whether it loads, the register, the base and the offset of an access to a word.
fn word_access(instruction: Instruction) -> Option<(bool, Reg, Reg, i32)> {
    match instruction {
        Instruction::Load { width: Width::Word, dst, address: Address::Offset(base, offset) } => {
            Some((true, dst, base, offset))
        }
        Instruction::Store { width: Width::Word, src, address: Address::Offset(base, offset) } => {
            Some((false, src, base, offset))
        }
        _ => None,
    }
}

fn advancing(access: Instruction, step: Instruction) -> Option<Instruction> {
    let (is_load, data, base, 0) = word_access(access)? else { return None };
    let both = Instruction::Advance { is_load, data, base };
    (step == Instruction::alu(Alu::Add, base, base, Operand::Imm(4)) && both.encode(Isa::Thumb1).is_some())
        .then_some(both)
}

fn paired(first: Instruction, second: Instruction, options: Options) -> Option<Instruction> {
    let ((is_load, one, base, offset), (also_loads, other, other_base, other_offset)) =
        (word_access(first)?, word_access(second)?);
    let data = match other_offset - offset {
        _ if (is_load, base) != (also_loads, other_base) || is_load && one == base => return None,
        4 => [one, other],
        -4 => [other, one],
        _ => return None,
    };
    let both = Instruction::Pair { is_load, data, base, offset: offset.min(other_offset) };
    let apart = first.least_size(options.isa)? + second.least_size(options.isa)?;
    both.encode(options.isa).filter(|_| options.goal == Goal::Speed || apart > 4).map(|_| both)
}

fn mentions(items: &mut Items) -> FxHashMap<Label, usize> {
    let mut mentions = FxHashMap::default();
    let targets = items.iter_mut().flat_map(|(item, _)| item.targets_mut());
    targets.for_each(|label| *mentions.entry(*label).or_default() += 1);
    mentions
}

/// Where every entry of a table starts with the same copy, as the calls of a dispatcher do, makes it before the jump.
pub(super) fn share_table_starts(items: &mut Items, label_count: u32) {
    if !items.iter().any(|(item, _)| matches!(item, Item::Table { .. })) {
        return;
    }
    let (mentions, places) = (mentions(items), super::flow::label_places(items, label_count));
    let (mut early, mut moved) = (FxHashMap::default(), FxHashSet::default());
    for (place, (item, _)) in items.iter().enumerate() {
        let Item::Table { index, scratch, entries } = item else { continue };
        let start_of = |label: &Label| {
            let at = places[label.index()];
            let is_own = items[at - 1].0.ends_flow()
                && mentions[label] == entries.iter().filter(|&entry| entry == label).count();
            items.get(at + 1).filter(|_| is_own).map(|(item, _)| item)
        };
        if let Some(copy @ Item::Plain(Instruction::Move { dst, src: Operand::Reg(src) })) = start_of(&entries[0])
            && ![*index, *scratch, Reg::SP].contains(dst)
            && src != scratch
            && entries.iter().all(|entry| start_of(entry) == Some(copy))
        {
            early.insert(place, copy.clone());
            moved.extend(entries.iter().map(|entry| places[entry.index()] + 1));
        }
    }
    for (place, (item, origin)) in std::mem::take(items).into_iter().enumerate() {
        items.extend(early.remove(&place).map(|copy| (copy, origin)));
        items.extend((!moved.contains(&place)).then_some((item, origin)));
    }
}

/// Where one of two ways only sets a register that the other sets too, does that before the test and saves a jump.
pub(super) fn run_short_arms_early(items: &mut Items, isa: Isa) {
    let mentions = mentions(items);
    for place in 0..items.len().saturating_sub(5) {
        let [
            (Item::Plain(test @ Instruction::Compare { .. }), origin),
            (Item::Branch { condition, zero_test: None, target }, _),
            (Item::Plain(arm), _),
            (Item::Jump(join), _),
            (Item::Label(other), _),
            (Item::Plain(next), _),
        ] = items[place..place + 6]
        else {
            continue;
        };
        let Some(result) = result_of(arm, isa).filter(|_| target == other && mentions[&other] == 1) else { continue };
        if !reads(test, result, isa) && !reads(next, result, isa) && result_of(next, isa) == Some(result) {
            let branch = Item::Branch { condition: condition.negated(), zero_test: None, target: join };
            // The label stands in for the jump, and goes with the others that nothing names.
            let code = [Item::Plain(arm), Item::Plain(test), branch, Item::Label(other)];
            items.splice(place..place + 4, code.map(|item| (item, origin)));
        }
    }
}

/// The register that an instruction sets, if it does nothing else and reads no flag.
fn result_of(instruction: Instruction, isa: Isa) -> Option<Reg> {
    use Instruction::*;
    match instruction {
        Alu { op: self::Alu::Adc | self::Alu::Sbc, .. } | Alu { set_flags: true, .. } => None,
        Move { dst, .. } | MoveNot { dst, .. } | Alu { dst, .. } | Extend { dst, .. } | Extract { dst, .. } => {
            Some(dst).filter(|&dst| dst != Reg::SP && dst != Reg::IP && instruction.exists(isa))
        }
        _ => None,
    }
}

fn reads(mut instruction: Instruction, wanted: Reg, isa: Isa) -> bool {
    let mut is_read = false;
    instruction
        .visit_registers(isa, |reg, role| is_read |= *reg == wanted && matches!(role, Role::Use | Role::LateUse));
    is_read
}
