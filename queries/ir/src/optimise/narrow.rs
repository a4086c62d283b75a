//! Acts on range analysis: removes bounds checks, masks and conversions that cannot matter, and decided branches.

use super::replace::Replacements;
use crate::analysis::Graph;
use crate::analysis::ranges::{self, Finding};
use crate::{BinaryOp, Function, Op};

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
            Finding::CountAtMost(..) => continue,
        }
        changed = true;
    }
    replacements.apply(function);
    changed
}
