//! Recognises a loop that tests a counter at its one latch.

use crate::analysis::{Graph, Loop};
use crate::{BinaryOp, Block, Condition, ExitKind, Function, Homes, Scalar, Value};

/// It goes round again while `counter + offset condition limit`.
pub(super) struct Counted {
    pub preheader: Block,
    pub latch: Block,
    /// The index of the latch's edge that goes round again.
    pub again: usize,
    /// The index of the counter among the header's parameters.
    pub index: usize,
    pub first: Value,
    pub step: i64,
    pub offset: i64,
    pub condition: Condition,
    pub limit: Value,
}

impl Counted {
    pub fn of(function: &Function, graph: &Graph, homes: &Homes, around: &Loop) -> Option<Self> {
        let (preheader, &[_, latch]) = (around.preheader(function, graph)?, graph.predecessors(around.header)) else {
            return None;
        };
        let exit = &function[latch].exit;
        let ExitKind::Branch(condition) = exit.kind else { return None };
        let again = usize::from(exit.edges[0].block != around.header);
        let condition = if again == 0 { condition } else { condition.negated() };
        let (tested, condition, limit) = match around.is_invariant(homes, exit.args[1]) {
            true => (exit.args[0], condition, exit.args[1]),
            false => (exit.args[1], condition.swapped(), exit.args[0]),
        };
        let (counter, offset) = function.as_binary_with_integer(tested, BinaryOp::Add).unwrap_or((tested, 0));
        let index = function[around.header].params.iter().position(|&param| param == counter)?;
        let (_, step) = function
            .as_binary_with_integer(exit.edges[again].args[index], BinaryOp::Add)
            .filter(|next| next.0 == counter)?;
        let nears_limit = match condition.with_sign(true) {
            Condition::NotEqual => step != 0,
            Condition::Less | Condition::LessOrEqual => step > 0,
            Condition::Greater | Condition::GreaterOrEqual => step < 0,
            _ => false,
        };
        let is_word = function[counter].ty.computed() == Scalar::I32;
        let leaves = !around.contains(exit.edges[1 - again].block);
        let first = function[preheader].exit.edges[0].args[index];
        (nears_limit && is_word && leaves && around.is_invariant(homes, limit)).then_some(Self {
            preheader,
            latch,
            again,
            index,
            first,
            step,
            offset,
            condition,
            limit,
        })
    }

    /// How often it runs, unless it leaves by another exit. None if that is not a constant.
    pub fn rounds(&self, function: &Function) -> Option<usize> {
        let read = |number: i64| {
            if self.condition.is_unsigned() { Scalar::I32.unsigned(number) as i64 } else { Scalar::I32.wrap(number) }
        };
        let (start, limit) =
            (read(function.as_integer(self.first)? + self.offset), read(function.as_integer(self.limit)?));
        let whole_steps = ((limit - start) / self.step).max(0);
        // It ends at the limit or just past it, unless the counter wraps there or skips it.
        let is_last = |steps: &i64| {
            let value = start + steps * self.step;
            read(value) == value && !self.condition.holds(Scalar::I32.wrap(value), Scalar::I32.wrap(limit))
        };
        [whole_steps, whole_steps + 1].into_iter().find(is_last).map(|steps| steps as usize + 1)
    }
}
