//! The ends of blocks, and the copies along their edges.

use clef_ir::{Block, Condition, Edge, Exit, ExitKind, Op, Value};
use smallvec::SmallVec;

use super::Selector;
use crate::mir::Kind;

impl Selector<'_> {
    pub(super) fn exit(&mut self, exit: &Exit) {
        let kind = match &exit.kind {
            ExitKind::Jump => {
                let source = self.graph.predecessors(self.block).first();
                let is_shortcut = source.is_some_and(|&source| self.shortcut(source) == Some(self.block));
                self.pass_along(&exit.edges[0], |is_constant| !(is_shortcut && is_constant));
                Kind::Jump
            }
            ExitKind::Branch(condition) => return self.branch(*condition, exit.args[0], exit.args[1]),
            ExitKind::Switch(cases) => Kind::Switch {
                value: self.register(exit.args[0]),
                scratch: self.temporary(),
                cases: cases.clone(),
                is_exhaustive: self.is_never_reached(exit.edges[cases.len()].block),
            },
            ExitKind::Return => return self.give_results(&exit.args),
            ExitKind::TailCall(callee) => return self.tail_call(*callee, &exit.args),
            ExitKind::Trap => Kind::Trap,
            ExitKind::Unreachable => Kind::Unreachable,
        };
        self.push(SmallVec::new(), kind);
    }

    fn branch(&mut self, condition: Condition, left: Value, mut right: Value) {
        if let Some(edge) = self.shortcut(self.block).map(|shortcut| &self.ir[shortcut].exit.edges[0]) {
            self.pass_along(edge, |is_constant| is_constant);
            // A bound that is also the result, as in a clamp, is in its register by now.
            let is_large = self.ir.as_integer(right).is_some_and(|number| !(0..=0xFF).contains(&number));
            let held = edge.args.iter().position(|&argument| is_large && argument == right);
            right = held.map_or(right, |index| self.ir[edge.block].params[index]);
        }
        let (body, condition) = self.test(condition, left, right);
        self.push(body, Kind::Branch(condition));
    }

    fn is_never_reached(&self, mut block: Block) -> bool {
        if self.ir[block].exit.kind == ExitKind::Jump && self.ir.is_empty(block) {
            block = self.ir[block].exit.edges[0].block;
        }
        self.ir.is_empty(block) && self.ir[block].exit.kind == ExitKind::Unreachable
    }

    /// Copies those arguments of an edge that are `wanted`, by whether they are constants.
    fn pass_along(&mut self, edge: &Edge, wanted: impl Fn(bool) -> bool) {
        let mut copies = Vec::new();
        for (&param, &argument) in self.ir[edge.block].params.iter().zip(&edge.args) {
            if wanted(self.ir.as_constant(argument).is_some()) {
                copies.extend(self.halves(param).map(|half| (self.half(param, half), self.source(argument, half))));
            }
        }
        self.copy(copies);
    }

    /// Of the two short ways from a branch to a join, one that only passes a constant. If that is set before the
    /// branch, the other way needs no jump over it.
    fn shortcut(&self, block: Block) -> Option<Block> {
        const LONGEST_ARM: usize = 6;
        let (ExitKind::Branch(_), [first, second]) = (&self.ir[block].exit.kind, &self.ir[block].exit.edges[..]) else {
            return None;
        };
        let onward = |arm: Block| {
            let is_short = self
                .ir
                .code_in(arm)
                .enumerate()
                .all(|(index, inst)| index < LONGEST_ARM && !matches!(self.ir[inst].op, Op::Call(_)));
            (self.ir[arm].exit.kind == ExitKind::Jump && is_short).then(|| &self.ir[arm].exit.edges[0])
        };
        let (one, other) = (onward(first.block)?, onward(second.block)?);
        let constants =
            |edge: &Edge| edge.args.iter().filter(|&&argument| self.ir.as_constant(argument).is_some()).count();
        // A clamp does better to leave its operand where it is, and replace that on the other way.
        let tested = self.ir[block].exit.args[0];
        let keeps_tested = |arm: Block, edge: &Edge| self.ir.is_empty(arm) && edge.args.contains(&tested);
        if self.uses[tested] == 2 && (keeps_tested(first.block, one) || keeps_tested(second.block, other)) {
            return None;
        }
        let mut arms = [(first.block, one), (second.block, other)].into_iter();
        let shortcut = arms.find(|&(arm, edge)| self.ir.is_empty(arm) && constants(edge) == 1);
        shortcut.filter(|_| one.block == other.block && !self.graph.is_loop_header(one.block)).map(|(arm, _)| arm)
    }
}
