//! Turns variables into SSA values, after Cytron et al. (1991).
//!
//! Lowering uses variables for `let mutable`. Passes use them too: one that copies blocks or promotes memory writes
//! `Get` and `Set` freely, and leaves the placing of block parameters to this.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::replace::Replacements;
use crate::analysis::{Graph, sort_blocks};
use crate::{Block, Function, Op, Value, Variable};

/// The variables whose values meet in each block, with their parameters.
type Merged = SecondaryMap<Block, Vec<(Variable, Value)>>;

pub fn construct_ssa(function: &mut Function) {
    if function.variables.is_empty() {
        return;
    }
    sort_blocks(function);
    let graph = Graph::new(function);
    let merged = place_parameters(function, &graph);
    describe_joins(function, &merged);
    let types: Vec<_> = function.variables.values().copied().collect();
    let mut current: Vec<Value> = types.into_iter().map(|ty| function.floating(Op::Undefined, ty)).collect();
    let mut trail: Vec<(Variable, Value)> = Vec::new();
    let mut open: Vec<(Block, usize)> = Vec::new();
    let mut replacements = Replacements::default();
    for block in graph.preorder() {
        while let Some((_, mark)) = open.pop_if(|(above, _)| !graph.dominates(*above, block)) {
            trail.drain(mark..).rev().for_each(|(variable, before)| current[variable.index()] = before);
        }
        open.push((block, trail.len()));
        let mut assign = |current: &mut [Value], variable: Variable, value| {
            trail.push((variable, std::mem::replace(&mut current[variable.index()], value)));
        };
        merged[block].iter().for_each(|&(variable, param)| assign(&mut current, variable, param));
        let data = &mut function.blocks[block];
        data.insts.retain(|&inst| {
            match function.values[inst].op {
                Op::Get(variable) => replacements.add(inst, current[variable.index()]),
                Op::Set(variable) => {
                    assign(&mut current, variable, replacements.resolve(function.values[inst].args[0]))
                }
                _ => return true,
            }
            false
        });
        for edge in &mut data.exit.edges {
            edge.args.extend(merged[edge.block].iter().map(|(variable, _)| current[variable.index()]));
        }
    }
    replacements.apply(function);
    function.variables = PrimaryMap::new();
}

/// Adds a parameter for each variable to the blocks of the iterated dominance frontier of its assignments.
fn place_parameters(function: &mut Function, graph: &Graph) -> Merged {
    let mut frontiers: SecondaryMap<Block, SmallVec<[Block; 4]>> = SecondaryMap::new();
    let mut assignments: SecondaryMap<Variable, Vec<Block>> = SecondaryMap::new();
    for (block, data) in &function.blocks {
        for mut runner in graph.predecessors(block).iter().copied() {
            while runner != graph.dominator(block) && frontiers[runner].last() != Some(&block) {
                frontiers[runner].push(block);
                runner = graph.dominator(runner);
            }
        }
        for &inst in &data.insts {
            if let Op::Set(variable) = function[inst].op {
                assignments[variable].push(block);
            }
        }
    }
    let mut merged = Merged::new();
    for (variable, pending) in assignments.iter_mut() {
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if merged[join].last().is_none_or(|last| last.0 != variable) {
                    merged[join].push((variable, function.add_param(join, function.variables[variable])));
                    pending.push(join);
                }
            }
        }
    }
    merged
}

/// Tells debuggers of each mutable variable of the source where its values meet.
fn describe_joins(function: &mut Function, merged: &Merged) {
    let described = std::mem::take(&mut function.described);
    let mut owners: SecondaryMap<Variable, Option<usize>> = SecondaryMap::new();
    for (index, (_, variables)) in described.iter().enumerate() {
        variables.iter().for_each(|&variable| owners[variable] = Some(index));
    }
    for block in function.blocks.keys().filter(|_| !described.is_empty()) {
        let mut indexes: Vec<usize> = merged[block].iter().filter_map(|&(variable, _)| owners[variable]).collect();
        indexes.dedup();
        let rest = std::mem::take(&mut function[block].insts);
        indexes
            .into_iter()
            .for_each(|index| function.describe(block, described[index].0, &described[index].1, function.loc));
        function[block].insts.extend(rest);
    }
}
