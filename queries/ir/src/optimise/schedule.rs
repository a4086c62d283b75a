//! Orders the instructions of each block so that fewer values are live at once.
//!
//! It works from the block's end. Of the instructions whose users are all placed, it takes the one that leaves the
//! fewest values live before it. A block keeps its order unless that lowers its peak.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{BinaryOp, Block, BlockData, ExitKind, Function, Op, Value};

/// With no more values than this, any order will do.
const FEW_VALUES: usize = 4;
/// How many of the latest candidates are compared, which keeps the pass linear.
const WINDOW: usize = 12;

pub(super) fn schedule(function: &mut Function) -> bool {
    let uses = function.use_counts();
    for block in function.blocks.keys() {
        delay_steps(function, block);
        lower_peak(function, block, &uses);
        delay_tested(function, block);
    }
    false
}

fn lower_peak(function: &mut Function, block: Block, uses: &SecondaryMap<Value, u32>) {
    if function.code_in(block).nth(FEW_VALUES).is_none() {
        return;
    }
    let code: Vec<Value> = function.code_in(block).collect();
    let live_out = live_out(function, block, uses);
    let before = peak(function, &code, live_out.clone());
    if before > FEW_VALUES {
        let order = Scheduler::new(function, &code, live_out.clone()).run();
        if peak(function, &order, live_out) < before {
            function[block].insts = with_descriptions(function, block, order);
        }
    }
}

/// Computes what a branch compares with zero just before it, where the flags of that arithmetic can do for the
/// comparison.
fn delay_tested(function: &mut Function, block: Block) {
    const REACH: usize = 12;
    let BlockData { insts, exit, .. } = &function[block];
    if !matches!(exit.kind, ExitKind::Branch(_)) || function.as_integer(exit.args[1]) != Some(0) {
        return;
    }
    let tested = exit.args[0];
    let Some(distance) = insts.iter().rev().take(REACH).position(|&inst| inst == tested) else { return };
    let (describes, others): (Vec<Value>, Vec<Value>) =
        insts[insts.len() - distance..].iter().partition(|&&inst| matches!(function[inst].op, Op::Describe(_)));
    let may_cross = |&inst: &Value| !function[inst].args.contains(&tested) && !function[inst].op.has_effect();
    if matches!(function[tested].op, Op::Binary(op) if !op.is_division())
        && !others.is_empty()
        && others.iter().all(may_cross)
    {
        let insts = &mut function[block].insts;
        insts.truncate(insts.len() - distance - 1);
        insts.extend(others.into_iter().chain([tested]).chain(describes));
    }
}

/// Advances a counter after the last use of its old value, so that the two can share a register.
fn delay_steps(function: &mut Function, block: Block) {
    const REACH: usize = 24;
    for place in (0..function[block].insts.len()).rev() {
        let step = function[block].insts[place];
        let Some((counter, _)) = function.as_binary_with_integer(step, BinaryOp::Add) else { continue };
        if function[counter].op != Op::Parameter {
            continue;
        }
        let reads = |inst: Value, value: Value| {
            let is_in_address = |&operand: &Value| is_address_of(function, operand, value);
            function[inst].args.contains(&value) || function[inst].args.iter().any(is_in_address)
        };
        let later = function[block].insts[place + 1..].iter().take(REACH).copied();
        let before_use = later.take_while(|&inst| !reads(inst, step) && !matches!(function[inst].op, Op::Call(_)));
        if let Some((last, _)) = before_use.enumerate().filter(|&(_, inst)| reads(inst, counter)).last() {
            function[block].insts[place..=place + 1 + last].rotate_left(1);
        }
    }
}

/// An access reads the index in its address, which may be scaled.
fn is_address_of(function: &Function, address: Value, index: Value) -> bool {
    let unscaled =
        |offset| function.as_binary_with_integer(offset, BinaryOp::ShiftLeft).map_or(offset, |shift| shift.0);
    matches!(function[address].op, Op::Element(_)) && unscaled(function[address].args[1]) == index
}

type Live = FxHashSet<Value>;

/// The values of a block that its exit or another block uses.
fn live_out(function: &Function, block: Block, uses: &SecondaryMap<Value, u32>) -> Live {
    let mut inside: FxHashMap<Value, u32> = function.code_in(block).map(|inst| (inst, 0)).collect();
    function
        .code_in(block)
        .flat_map(|inst| operands(function, inst))
        .for_each(|operand| *inside.entry(operand).or_default() += 1);
    let used_elsewhere = inside.into_iter().filter(|&(value, count)| uses[value] > count).map(|(value, _)| value);
    used_elsewhere.filter(|&value| !matches!(function[value].op, Op::Call(_))).collect()
}

fn operands(function: &Function, inst: Value) -> impl Iterator<Item = Value> + '_ {
    function[inst].args.iter().copied().filter(|&operand| !function.is_floating(operand))
}

fn peak(function: &Function, code: &[Value], mut live: Live) -> usize {
    let mut peak = live.len();
    for &inst in code.iter().rev() {
        live.remove(&inst);
        live.extend(operands(function, inst));
        peak = peak.max(live.len());
    }
    peak
}

struct Scheduler<'a> {
    function: &'a Function,
    code: &'a [Value],
    places: FxHashMap<Value, usize>,
    /// For each instruction, the earlier ones that have to stay before it, and how many later ones have yet to be
    /// placed.
    needs: Vec<Vec<usize>>,
    waiting: Vec<u32>,
    live: Live,
}

impl<'a> Scheduler<'a> {
    /// Effects keep their order. Loads and divisions stay between the effects around them, which may be their checks.
    /// Nothing crosses a call, as that changes what has to be saved.
    fn new(function: &'a Function, code: &'a [Value], live: Live) -> Self {
        let places: FxHashMap<Value, usize> = code.iter().copied().zip(0..).collect();
        let mut needs: Vec<Vec<usize>> = Vec::with_capacity(code.len());
        let (mut last_effect, mut last_call, mut pinned) = (None, None, Vec::new());
        for (index, &inst) in code.iter().enumerate() {
            let op = function[inst].op;
            let mut earlier: Vec<usize> =
                operands(function, inst).filter_map(|operand| places.get(&operand).copied()).collect();
            earlier.extend(last_call);
            if matches!(op, Op::Call(_) | Op::Result(_) | Op::Retain | Op::Release) || op.is_allocation() {
                earlier.extend(last_call.replace(index).unwrap_or(0)..index);
            } else if op.has_effect() {
                earlier.extend(last_effect.replace(index).into_iter().chain(pinned.drain(..)));
            } else if matches!(op, Op::Load(..)) || matches!(op, Op::Binary(op) if op.is_division()) {
                earlier.extend(last_effect);
                pinned.push(index);
            }
            needs.push(earlier);
        }
        let mut waiting = vec![0; code.len()];
        needs.iter().flatten().for_each(|&index| waiting[index] += 1);
        Self { function, code, places, needs, waiting, live }
    }

    fn run(mut self) -> Vec<Value> {
        let mut ready: BTreeSet<usize> = (0..self.code.len()).filter(|&index| self.waiting[index] == 0).collect();
        let mut order = Vec::with_capacity(self.code.len());
        while let Some(index) =
            ready.iter().rev().take(WINDOW).copied().min_by_key(|&index| self.cost(self.code[index]))
        {
            ready.remove(&index);
            order.push(self.code[index]);
            self.live.remove(&self.code[index]);
            self.live.extend(operands(self.function, self.code[index]));
            for &earlier in &self.needs[index] {
                self.waiting[earlier] -= 1;
                ready.extend((self.waiting[earlier] == 0).then_some(earlier));
            }
        }
        order.reverse();
        order
    }

    /// The change in live values. Of equal ones, that is better which lets no value from before the block live longer.
    fn cost(&self, inst: Value) -> (isize, usize) {
        // An address becomes part of its access.
        if let Op::Element(_) = self.function[inst].op {
            return (isize::MIN, 0);
        }
        let added = || operands(self.function, inst).filter(|operand| !self.live.contains(operand));
        let from_before = added().filter(|operand| !self.places.contains_key(operand)).count();
        (added().count() as isize - isize::from(self.live.contains(&inst)), from_before)
    }
}

/// Each description follows its values, the effect that it followed before, and the descriptions before it.
fn with_descriptions(function: &Function, block: Block, order: Vec<Value>) -> Vec<Value> {
    let places: FxHashMap<Value, usize> = order.iter().copied().zip(1..).collect();
    let mut placed: Vec<(usize, Value)> = order.into_iter().zip(1..).map(|(inst, place)| (place, inst)).collect();
    let mut earliest = 0;
    for &inst in &function[block].insts {
        if let Op::Describe(_) = function[inst].op {
            earliest =
                function[inst].args.iter().filter_map(|value| places.get(value).copied()).fold(earliest, usize::max);
            placed.push((earliest, inst));
        } else if function[inst].op.has_effect() || matches!(function[inst].op, Op::Result(_)) {
            earliest = earliest.max(places[&inst]);
        }
    }
    placed.sort_by_key(|&(place, _)| place);
    placed.into_iter().map(|(_, inst)| inst).collect()
}
