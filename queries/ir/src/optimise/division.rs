//! Takes a remainder from the quotient, where a block needs both.

use rustc_hash::FxHashSet;

use crate::{BinaryOp, Function, Inst, Op, Value};

/// Where the remainder comes first this adds a division, with which folding then merges the later one.
pub(super) fn share_divisions(function: &mut Function) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        let is_division =
            |&inst: &Value| matches!(function[inst].op, Op::Binary(BinaryOp::Divide | BinaryOp::DivideUnsigned));
        let quotients: FxHashSet<_> = function
            .code_in(block)
            .filter(is_division)
            .map(|inst| (function[inst].op, function[inst].args.clone()))
            .collect();
        if quotients.is_empty() {
            continue;
        }
        for inst in std::mem::take(&mut function[block].insts) {
            let Inst { op, ty, args, loc } = function[inst].clone();
            let divide = match op {
                Op::Binary(BinaryOp::Remainder) => Some(Op::Binary(BinaryOp::Divide)),
                Op::Binary(BinaryOp::RemainderUnsigned) => Some(Op::Binary(BinaryOp::DivideUnsigned)),
                _ => None,
            };
            if let Some(divide) = divide.filter(|&divide| quotients.contains(&(divide, args.clone()))) {
                let quotient = function.append(block, divide, ty, &args, loc);
                function[inst].args[1] =
                    function.append(block, Op::Binary(BinaryOp::Multiply), ty, &[quotient, args[1]], loc);
                function[inst].op = Op::Binary(BinaryOp::Subtract);
                changed = true;
            }
            function[block].insts.push(inst);
        }
    }
    changed
}
