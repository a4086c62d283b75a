//! Removes the bounds check of a block's parameter, where every value that it receives has passed that check already.
//!
//! In `while a.[j - 1] > x do a.[j] <- a.[j - 1]; j <- j - 1`, each `j` is the `j - 1` of the round before. The proof
//! is an induction over time: it rests only on checks that have run earlier, so the first check to fail is none of
//! those removed.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::Graph;
use crate::{Args, BinaryOp, Block, Condition, Function, Homes, Op, Value};

/// Each becomes an assumption, from which range analysis learns as much.
pub(super) fn remove_carried_checks(function: &mut Function) {
    let is_of_parameter = |inst: Value| {
        bounds_of(function, inst)
            .is_some_and(|(index, _)| function[index].op == Op::Parameter && !function.params().contains(&index))
    };
    let mut candidates: Vec<Value> = function.insts().filter(|&inst| is_of_parameter(inst)).collect();
    if candidates.is_empty() {
        return;
    }
    let (graph, homes) = (Graph::new(function), function.homes());
    let prover = Prover::new(function, &graph, &homes);
    candidates.retain(|&check| prover.proves(check, None));
    candidates.into_iter().for_each(|check| function[check].op = Op::Assume(Condition::Below));
}

/// The index and the length of a bounds check.
pub(super) fn bounds_of(function: &Function, inst: Value) -> Option<(Value, Value)> {
    (function[inst].op == Op::Check(Condition::Below)).then(|| (function[inst].args[0], function[inst].args[1]))
}

pub(super) struct Prover<'a> {
    function: &'a Function,
    graph: &'a Graph,
    homes: &'a Homes,
    /// The blocks that check or assume each index against each length.
    checks: FxHashMap<(Value, Value), SmallVec<[Block; 2]>>,
}

/// The claim that some parameters are below a length.
struct Claim {
    length: Value,
    parameters: Args,
    /// An edge from this block is taken on trust.
    trusted: Option<Block>,
}

/// Keeps each proof short.
const MOST_PARAMETERS: usize = 6;

impl<'a> Prover<'a> {
    pub fn new(function: &'a Function, graph: &'a Graph, homes: &'a Homes) -> Self {
        let mut checks: FxHashMap<_, SmallVec<_>> = FxHashMap::default();
        for block in function.blocks.keys() {
            for inst in function.code_in(block).map(|inst| &function[inst]) {
                if let Op::Check(Condition::Below) | Op::Assume(Condition::Below) = inst.op {
                    checks.entry((inst.args[0], inst.args[1])).or_default().push(block);
                }
            }
        }
        Self { function, graph, homes, checks }
    }

    /// Whether a check is sure to pass, given that what `trusted` passes on is in bounds.
    pub fn proves(&self, check: Value, trusted: Option<Block>) -> bool {
        bounds_of(self.function, check).is_some_and(|(index, length)| {
            self.receives_only_checked(index, &mut Claim { length, parameters: Args::new(), trusted })
        })
    }

    fn receives_only_checked(&self, param: Value, claim: &mut Claim) -> bool {
        if claim.parameters.contains(&param) {
            return true;
        }
        let Some(block) = self.homes[param].filter(|&block| block != Block::ENTRY) else { return false };
        let Some(position) = self.function[block].params.iter().position(|&own| own == param) else { return false };
        // Then the length is still the one that the parameter's value was checked against.
        let is_older = self.homes[claim.length].is_none_or(|home| home != block && self.graph.dominates(home, block));
        if !is_older || claim.parameters.len() == MOST_PARAMETERS {
            return false;
        }
        claim.parameters.push(param);
        self.graph.predecessors(block).iter().all(|&source| {
            let mut edges = self.function[source].exit.edges.iter().filter(|edge| edge.block == block);
            claim.trusted == Some(source) || edges.all(|edge| self.is_below(edge.args[position], source, claim))
        })
    }

    /// Whether an index is in bounds at the end of `block`.
    fn is_below(&self, index: Value, block: Block, claim: &mut Claim) -> bool {
        let mask = self.function.as_binary_with_integer(index, BinaryOp::And).map(|(_, mask)| mask);
        let greatest = self.function.as_integer(index).or(mask).zip(self.function.as_integer(claim.length));
        let mut checked_in = self.checks.get(&(index, claim.length)).into_iter().flatten();
        greatest.is_some_and(|(greatest, length)| (0..length).contains(&greatest))
            || checked_in.any(|&checker| self.graph.dominates(checker, block))
            || self.receives_only_checked(index, claim)
    }
}
