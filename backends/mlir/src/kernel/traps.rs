//! Traps as results.
//!
//! A GPU's own trap loses its line and spoils the driver's context, and an NPU's core would only stop answering. So a
//! function that may trap gives one more word: the number of the place, from 1, or 0 if all went well. Its callers pass
//! that on, and the module around them hands it to the host.

use clef_front::Loc;
use clef_ir::{Block, Callee, Condition, Exit, ExitKind, Function, Instance, Op, Scalar, Symbol, Value};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::code::{CallOrder, users_place};
use crate::Program;
use crate::program::Contents;

/// Gives the places.
pub(super) fn make_results(program: &mut Program, order: &CallOrder) -> Vec<Loc> {
    let (mut places, mut trapping) = (IndexSet::default(), FxHashSet::default());
    for (&instance, &call) in order {
        let Contents::Code(code) = &mut program.symbols[&Symbol::Function(instance)].contents else { continue };
        let mut rewriter = Rewriter { function: &mut code.function, trapping: &trapping, places: &mut places, call };
        if rewriter.may_trap() {
            rewriter.rewrite();
            trapping.insert(instance);
        }
    }
    places.into_iter().collect()
}

struct Rewriter<'a> {
    function: &'a mut Function,
    /// The callees that give the word.
    trapping: &'a FxHashSet<Instance>,
    places: &'a mut IndexSet<Loc, FxBuildHasher>,
    /// A user's call that leads here, which stands for the places in the library.
    call: Loc,
}

impl Rewriter<'_> {
    fn may_trap(&self) -> bool {
        self.function.blocks.values().any(|block| block.exit.kind == ExitKind::Trap)
            || self.function.calls().any(|(callee, _)| self.trapping_instance(callee).is_some())
    }

    fn trapping_instance(&self, callee: Callee) -> Option<Instance> {
        let Callee::Direct(instance) = callee else { return None };
        self.trapping.contains(&instance).then_some(instance)
    }

    fn rewrite(&mut self) {
        let (results, zero) = (self.function.results.clone(), self.function.word(0));
        for block in self.function.blocks.keys() {
            self.function.make_call_ordinary(block, &results);
            let Exit { ref kind, loc, .. } = self.function[block].exit;
            if *kind == ExitKind::Return {
                self.function[block].exit.args.push(zero);
            } else if *kind == ExitKind::Trap {
                let number = self.number_of(loc);
                self.give_up(block, number, loc);
            }
            self.check_calls(block);
        }
        self.function.results.push(Scalar::I32);
        clef_ir::analysis::sort_blocks(self.function);
    }

    /// Ends the block after each call that may trap.
    fn check_calls(&mut self, mut block: Block) {
        let (insts, exit) = (std::mem::take(&mut self.function[block].insts), self.function[block].exit.clone());
        let is_result = |inst: Value| matches!(self.function[inst].op, Op::Result(_));
        let with_results: Vec<&[Value]> = insts.chunk_by(|_, &next| is_result(next)).collect();
        for group in with_results {
            self.function[block].insts.extend(group);
            let (call, loc) = (group[0], self.function[group[0]].loc);
            let Op::Call(callee) = self.function[call].op else { continue };
            let Some(callee) = self.trapping_instance(callee) else { continue };
            let given = self.function.append(block, Op::Result(group.len() as u32 - 1), Scalar::I32, &[call], loc);
            let (passed, failed, zero) = (self.function.add_block(), self.function.add_block(), self.function.word(0));
            let branch = Exit::new(ExitKind::Branch(Condition::Equal), &[given, zero], loc);
            self.function[block].exit = Exit { edges: [passed.into(), failed.into()].into(), ..branch };
            let number = if callee.def.file.is_library() { self.number_of(loc) } else { given };
            self.give_up(failed, number, loc);
            block = passed;
        }
        self.function[block].exit = exit;
    }

    fn number_of(&mut self, loc: Loc) -> Value {
        let (index, _) = self.places.insert_full(users_place(loc).unwrap_or(self.call));
        self.function.word(index as i64 + 1)
    }

    fn give_up(&mut self, block: Block, number: Value, loc: Loc) {
        let results = self.function.results.clone();
        let mut values: Vec<Value> = results.into_iter().map(|ty| self.function.integer(0, ty)).collect();
        values.push(number);
        self.function[block].exit = Exit::new(ExitKind::Return, &values, loc);
    }
}
