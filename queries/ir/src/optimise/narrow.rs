//! Acts on range analysis: removes bounds checks, masks and conversions that cannot matter, and decided branches.

use super::Goal;
use super::replace::Replacements;
use crate::analysis::Graph;
use crate::analysis::ranges::{self, Finding};
use crate::{BinaryOp, ExitKind, Function, Op};

pub(super) fn apply_ranges(function: &mut Function) -> bool {
    let mut replacements = Replacements::default();
    let mut changed = false;
    for finding in ranges::analyse(function, &Graph::new(function)) {
        match finding {
            Finding::CheckPasses(value) | Finding::Identity(value) => replacements.add(value, function[value].args[0]),
            Finding::Constant(value, number) => replacements.add(value, function.integer(number, function[value].ty)),
            Finding::Unsigned(value) => {
                let is_quotient = function[value].op == Op::Binary(BinaryOp::Divide);
                function[value].op =
                    Op::Binary(if is_quotient { BinaryOp::DivideUnsigned } else { BinaryOp::RemainderUnsigned });
            }
            Finding::EdgeTaken(block, edge) => function[block].exit.decide(edge),
            Finding::CountAtMost(..) | Finding::SwitchWithin(..) => continue,
        }
        changed = true;
    }
    replacements.apply(function);
    changed
}

/// Gives a switch a case for each value that it can meet, where that is not many more. Its table then needs no test.
pub(super) fn fill_switches(function: &mut Function, goal: Goal) -> bool {
    const FEWEST_CASES: usize = 4;
    /// An entry takes one byte.
    const TEST_BYTES: usize = 4;
    if !function.blocks.values().any(|data| data.exit.edges.len() > FEWEST_CASES) {
        return false;
    }
    for finding in ranges::analyse(function, &Graph::new(function)) {
        let Finding::SwitchWithin(block, range) = finding else { continue };
        let count = function[block].exit.edges.len() - 1;
        let most = if goal == Goal::Speed { 3 * count } else { count + TEST_BYTES };
        if count >= FEWEST_CASES && range.high.saturating_sub(range.low) < most as i64 {
            let never = function.add_block();
            let exit = &mut function[block].exit;
            let edges =
                (range.low..=range.high).filter_map(|value| Some(exit.edges[exit.edge_taken(&[value])?].clone()));
            exit.edges = edges.chain([never.into()]).collect();
            exit.kind = ExitKind::Switch((range.low..=range.high).collect());
        }
    }
    true
}
