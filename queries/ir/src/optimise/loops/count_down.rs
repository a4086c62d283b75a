//! Makes a counter that only counts the rounds run down to zero, which needs no comparison.

use super::add_preheaders;
use super::counted::Counted;
use crate::analysis::{Graph, Loops};
use crate::{BinaryOp, Condition, ExitKind, Function, Op, Scalar};

pub(in crate::optimise) fn count_down(function: &mut Function) -> bool {
    if !add_preheaders(function) {
        return false;
    }
    let (graph, homes, uses) = (Graph::new(function), function.homes(), function.use_counts());
    for around in &Loops::new(function, &graph).all {
        let Some(counted) = Counted::of(function, &graph, &homes, around) else { continue };
        let Counted { preheader, latch, again, index, .. } = counted;
        let (counter, next) = (function[around.header].params[index], function[latch].exit.edges[again].args[index]);
        if uses[counter] != 1
            || uses[next] != 2
            || counted.offset != counted.step
            || function.as_integer(counted.limit) == Some(0)
        {
            continue;
        }
        let loc = function[preheader].exit.loc;
        let rounds = match counted.rounds(function) {
            Some(rounds) => function.word(rounds as i64),
            None if counted.condition == Condition::NotEqual && counted.step == 1 => function.append(
                preheader,
                Op::Binary(BinaryOp::Subtract),
                Scalar::I32,
                &[counted.limit, counted.first],
                loc,
            ),
            None => continue,
        };
        // A new parameter, so that debuggers are not told that this is the source's counter.
        let remaining = function.add_param(around.header, Scalar::I32);
        let operands = [remaining, function.word(-1)];
        let fewer = function.append(latch, Op::Binary(BinaryOp::Add), Scalar::I32, &operands, function[next].loc);
        function[preheader].exit.edges[0].args.push(rounds);
        let zero = function.word(0);
        let exit = &mut function[latch].exit;
        exit.edges[again].args.push(fewer);
        exit.kind = ExitKind::Branch(if again == 0 { Condition::NotEqual } else { Condition::Equal });
        exit.args = [fewer, zero].into_iter().collect();
    }
    true
}
