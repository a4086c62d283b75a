//! Tests at once the bounds of indexes that differ by constants, as in `bytes.[at]` to `bytes.[at + 3]`.
//!
//! If the lowest and the highest of them are in bounds, all are. If not, one of their checks is sure to fail, so a copy
//! of the code up to the last of them runs aside, and traps where the original would have.

use smallvec::SmallVec;

use super::carried::bounds_of;
use super::duplicate::copy_region;
use crate::analysis::Interval;
use crate::{BinaryOp, Block, Condition, Exit, ExitKind, Function, Op, Scalar, Value};

/// The most instructions that are copied.
const REACH: usize = 24;
/// Keeps the distances between indexes far from overflow.
const LARGEST_OFFSET: i64 = 1 << 12;

/// Checks of `base` plus a constant against one length, with nothing between them that is seen from outside.
struct Group {
    base: Value,
    length: Value,
    /// The place of each in the block, and its constant.
    checks: SmallVec<[(usize, i64); 4]>,
}

pub(super) fn join_checks(function: &mut Function) -> bool {
    let mut changed = false;
    for mut block in function.blocks.keys() {
        while let Some(group) = first_group(function, block) {
            block = join(function, block, &group);
            changed = true;
        }
    }
    changed
}

fn first_group(function: &Function, block: Block) -> Option<Group> {
    let insts = &function[block].insts;
    let parts = |inst: Value| {
        let (index, length) = bounds_of(function, inst)?;
        let (base, offset) = function.as_binary_with_integer(index, BinaryOp::Add).unwrap_or((index, 0));
        let is_word = function[index].ty.computed() == Scalar::I32 && function[length].ty.computed() == Scalar::I32;
        (is_word && offset.abs() <= LARGEST_OFFSET).then_some(((base, length), offset))
    };
    (0..insts.len()).find_map(|start| {
        let ((base, length), _) = parts(insts[start])?;
        let is_quiet = |op: Op| !op.is_barrier() && !op.is_allocation();
        let places = (start..insts.len()).filter(|&place| !matches!(function[insts[place]].op, Op::Describe(_)));
        let near = places.take(REACH).take_while(|&place| is_quiet(function[insts[place]].op));
        let member = |place: usize| parts(insts[place]).filter(|own| own.0 == (base, length)).map(|own| (place, own.1));
        let group = Group { base, length, checks: near.filter_map(member).collect() };
        group.pays(function).then_some(group)
    })
}

impl Group {
    fn offsets(&self) -> Interval {
        self.checks.iter().map(|&(_, offset)| Interval::exactly(offset)).fold(Interval::EMPTY, Interval::hull)
    }

    /// A length is not negative, so no index between two that are in bounds can have wrapped.
    fn pays(&self, function: &Function) -> bool {
        let Interval { low, high } = self.offsets();
        match function.as_integer(self.length) {
            Some(length) => self.checks.len() >= 2 && length > high - low,
            None => self.checks.len() >= 3 && function[self.length].ty == Scalar::Length,
        }
    }
}

/// Gives the block in which the code goes on.
fn join(function: &mut Function, mut block: Block, group: &Group) -> Block {
    let (first, last) = (group.checks[0].0, group.checks[group.checks.len() - 1].0);
    let loc = function[function[block].insts[first]].loc;
    let rest = function.add_block();
    let mut insts = function[block].insts.split_off(first);
    function[rest].insts = insts[..=last - first].to_vec();
    function[rest].exit = Exit::new(ExitKind::Trap, &[], loc);
    let failing = copy_region(function, &[rest])[0];

    for &(place, _) in group.checks.iter().rev() {
        insts.remove(place - first);
    }
    function[rest].insts = insts;
    function[rest].exit = function[block].exit.clone();

    let Interval { low, high } = group.offsets();
    let tests = match function.as_integer(group.length) {
        Some(length) => vec![(low, function.word(length - (high - low)))],
        None => vec![(low, group.length), (high, group.length)],
    };
    for (offset, bound) in tests {
        let (operands, next) = ([group.base, function.word(offset)], function.add_block());
        let index = function.append(block, Op::Binary(BinaryOp::Add), Scalar::I32, &operands, loc);
        function[block].exit = Exit::branch(Condition::Below, [index, bound], [next.into(), failing.into()], loc);
        block = next;
    }
    function[block].exit = Exit::jump(rest.into(), loc);
    rest
}
