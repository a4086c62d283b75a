//! Rewrites of a few neighbouring items, once the registers are known.

use clef_ir::optimise::Goal;

use super::assemble::{Item, Label};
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

/// Where one of two ways only sets a register that the other sets too, does that before the test and saves a jump.
pub(super) fn run_short_arms_early(items: &mut Items, isa: Isa) {
    let mut mentions: rustc_hash::FxHashMap<Label, u32> = Default::default();
    items
        .iter_mut()
        .flat_map(|(item, _)| item.targets_mut())
        .for_each(|label| *mentions.entry(*label).or_default() += 1);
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

/// Replaces a jump to the last few instructions of a loop with a copy of them.
pub(super) fn copy_loop_ends(items: Items, label_count: &mut u32) -> Items {
    const LONGEST: usize = 5;
    let places = super::flow::label_places(&items, *label_count);
    let end_at = |label: Label| -> Option<(Items, usize)> {
        let code = items
            .iter()
            .enumerate()
            .skip(places[label.index()])
            .filter(|(_, (item, _))| !matches!(item, Item::Label(_)));
        let mut copy = Items::new();
        for (place, entry) in code.take(LONGEST) {
            copy.push(entry.clone());
            match entry.0 {
                Item::Branch { target, .. } if places[target.index()] < place => return Some((copy, place)),
                ref other if other.is_mergeable() => {}
                _ => break,
            }
        }
        None
    };
    let mut exits: rustc_hash::FxHashMap<usize, Label> = Default::default();
    let mut copied = Vec::with_capacity(items.len());
    for (item, origin) in &items {
        let end = if let Item::Jump(label) = item { end_at(*label) } else { None };
        let Some((copy, branch)) = end else {
            copied.push(vec![(item.clone(), *origin)]);
            continue;
        };
        let exit = *exits.entry(branch).or_insert_with(|| Label(std::mem::replace(label_count, *label_count + 1)));
        let copy = copy.into_iter().map(|(item, own)| (item, Origin { step: origin.step, ..own }));
        copied.push(copy.chain([(Item::Jump(exit), *origin)]).collect());
    }
    exits.into_iter().for_each(|(branch, label)| copied[branch].push((Item::Label(label), items[branch].1)));
    copied.into_iter().flatten().collect()
}
