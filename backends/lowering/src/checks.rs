//! Checks as branches, for a leg that has no conditional trap.

use clef_ir::{Exit, ExitKind, Function, Op};

/// Ends a block at every `Check`, with a branch to a trap of its own, which keeps the check's line. Afterwards the
/// blocks are sorted, so a value is defined in an earlier block than its uses.
pub fn expand_checks(function: &mut Function) {
    for first in function.blocks.keys() {
        let (insts, exit) = (std::mem::take(&mut function[first].insts), function[first].exit.clone());
        let mut block = first;
        for value in insts {
            let Op::Check(condition) = function[value].op else {
                function[block].insts.push(value);
                continue;
            };
            let (passed, failed, loc) = (function.add_block(), function.add_block(), function[value].loc);
            let branch = Exit::new(ExitKind::Branch(condition), &function[value].args, loc);
            function[block].exit = Exit { edges: [passed.into(), failed.into()].into(), ..branch };
            function[failed].exit = Exit::new(ExitKind::Trap, &[], loc);
            block = passed;
        }
        function[block].exit = exit;
    }
    clef_ir::analysis::sort_blocks(function);
}
