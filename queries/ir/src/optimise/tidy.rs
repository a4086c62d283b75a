//! Removes what is unreachable, unused or only passes control on.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::smallvec;

use super::replace::Replacements;
use crate::analysis::sort_blocks;
use crate::{Block, Edge, Exit, ExitKind, Function, Op, Scratch, Value};

/// Leaves the blocks sorted.
pub fn tidy(function: &mut Function) {
    sort_blocks(function);
    if function.blocks.len() == 1 {
        return remove_dead_code(function);
    }
    loop {
        remove_trivial_parameters(function);
        remove_dead_code(function);
        let changed = skip_empty_blocks(function);
        if changed {
            sort_blocks(function);
        }
        if merge_chains(function) {
            sort_blocks(function);
        }
        if !changed {
            return;
        }
    }
}

/// A parameter that receives only one value, or itself, is that value.
fn remove_trivial_parameters(function: &mut Function) {
    #[derive(Clone, Copy, Default)]
    struct Received {
        value: Option<Value>,
        differs: bool,
        is_ever_undefined: bool,
    }
    if function.blocks.values().skip(1).all(|block| block.params.is_empty()) {
        return;
    }
    let mut replacements = Replacements::default();
    let mut received: SecondaryMap<Value, Received> = SecondaryMap::with_capacity(function.values.len());
    let mut incoming: SecondaryMap<Block, smallvec::SmallVec<[(Block, u32); 2]>> =
        SecondaryMap::with_capacity(function.blocks.len());
    for (block, data) in &function.blocks {
        (0..)
            .zip(&data.exit.edges)
            .filter(|(_, edge)| !edge.args.is_empty())
            .for_each(|(index, edge)| incoming[edge.block].push((block, index)));
    }
    let mut is_shrinking = true;
    while std::mem::take(&mut is_shrinking) {
        for block in function.blocks.keys().skip(1) {
            for index in 0..function[block].params.len() {
                let param = function[block].params[index];
                let seen = &mut received[param];
                *seen = Received::default();
                for &(source, edge) in &incoming[block] {
                    let argument = replacements.resolve(function[source].exit.edges[edge as usize].args[index]);
                    if function[argument].op == Op::Undefined {
                        seen.is_ever_undefined = true;
                    } else if argument != param {
                        seen.differs |= *seen.value.get_or_insert(argument) != argument;
                    }
                }
                // Beside an undefined value, only a constant is sure to be available on every path.
                let is_available = |value| !seen.is_ever_undefined || function.is_floating(value);
                if !replacements.has(param) && !seen.differs && seen.value.is_none_or(is_available) {
                    replacements
                        .add(param, seen.value.unwrap_or_else(|| function.floating(Op::Undefined, function[param].ty)));
                    is_shrinking = true;
                }
            }
        }
    }
    // The replaced parameters are now unused, and go with the dead code.
    replacements.apply(function);
}

fn remove_dead_code(function: &mut Function) {
    let mut live: Scratch<bool> = smallvec![false; function.values.len()];
    let mut pending = Scratch::from_slice(function.params());
    // For each parameter, a linked list of the arguments that it receives.
    let mut first_argument: Scratch<u32> = smallvec![u32::MAX; function.values.len()];
    let mut arguments: Scratch<(Value, u32)> = Scratch::new();
    for (block, data) in &function.blocks {
        pending.extend(function.code_in(block).filter(|&inst| function[inst].op.has_effect()));
        pending.extend_from_slice(&data.exit.args);
        for edge in &data.exit.edges {
            for (param, &argument) in function[edge.block].params.iter().zip(&edge.args) {
                arguments
                    .push((argument, std::mem::replace(&mut first_argument[param.index()], arguments.len() as u32)));
            }
        }
    }
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        pending.extend_from_slice(&function[value].args);
        let mut link = first_argument[value.index()];
        while let Some(&(argument, next)) = arguments.get(link as usize) {
            pending.push(argument);
            link = next;
        }
    }
    for block in function.blocks.keys() {
        let mut edges = std::mem::take(&mut function[block].exit.edges);
        for edge in &mut edges {
            let mut params = function[edge.block].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|param| live[param.index()]));
        }
        function[block].exit.edges = edges;
    }
    for data in function.blocks.values_mut() {
        data.params.retain(|param| live[param.index()]);
        // The results of a call stay together, as they tell the back end what the callee returns.
        data.insts
            .retain(|&inst| live[inst.index()] || matches!(function.values[inst].op, Op::Result(_) | Op::Describe(_)));
    }
}

/// Redirects edges past blocks that only jump, and turns a choice between equal edges into a jump.
fn skip_empty_blocks(function: &mut Function) -> bool {
    let is_empty =
        |function: &Function, block: Block| function.is_empty(block) && function[block].exit.kind == ExitKind::Jump;
    let has_params =
        function.blocks.keys().skip(1).any(|block| is_empty(function, block) && !function[block].params.is_empty());
    let uses = if has_params { function.use_counts() } else { SecondaryMap::new() };
    // A parameter that later blocks use keeps its block.
    let can_skip = |block: Block| {
        let data = &function[block];
        let passes_on =
            |&param: &Value| uses[param] as usize == data.exit.uses().filter(|&value| value == param).count();
        is_empty(function, block) && data.params.iter().all(passes_on)
    };
    let skippable: Scratch<bool> = function.blocks.keys().map(can_skip).collect();
    let mut changed = false;
    for block in function.blocks.keys().rev() {
        for index in 0..function[block].exit.edges.len() {
            let edge = &function[block].exit.edges[index];
            if edge.block <= block || !skippable[edge.block.index()] {
                continue;
            }
            let (params, onward) = (&function[edge.block].params, &function[edge.block].exit.edges[0]);
            let substitute =
                |value: &Value| params.iter().position(|param| param == value).map_or(*value, |index| edge.args[index]);
            if onward.block != edge.block {
                function[block].exit.edges[index] =
                    Edge { block: onward.block, args: onward.args.iter().map(substitute).collect() };
                changed = true;
            }
        }
        let exit = &mut function[block].exit;
        if exit.kind != ExitKind::Jump && !exit.edges.is_empty() && exit.edges.iter().all(|edge| *edge == exit.edges[0])
        {
            exit.decide(0);
            changed = true;
        }
    }
    changed
}

/// Appends a block to its only predecessor.
fn merge_chains(function: &mut Function) -> bool {
    let mut entries: Scratch<u32> = smallvec![0; function.blocks.len()];
    function.blocks.values().flat_map(|data| &data.exit.edges).for_each(|edge| entries[edge.block.index()] += 1);
    let mut replacements = Replacements::default();
    let mut changed = false;
    for block in function.blocks.keys() {
        while let (ExitKind::Jump, [edge]) = (&function[block].exit.kind, &function[block].exit.edges[..])
            && entries[edge.block.index()] == 1
            && edge.block != block
        {
            let Edge { block: next, args } = edge.clone();
            let loc = function.loc;
            let next = &mut function[next];
            next.params.drain(..).zip(args).for_each(|(param, argument)| replacements.add(param, argument));
            let (insts, exit) = (
                std::mem::take(&mut next.insts),
                std::mem::replace(&mut next.exit, Exit::new(ExitKind::Unreachable, &[], loc)),
            );
            function[block].insts.extend(insts);
            function[block].exit = exit;
            changed = true;
        }
    }
    replacements.apply(function);
    changed
}

/// Renumbers the values in order and drops the unused ones, so that equal code compares equal and takes little memory.
pub fn compact(function: &mut Function) {
    let mut compacted = Function::new(function.results.clone(), function.loc);
    compacted.blocks.clear();
    super::duplicate::copy_blocks(function, &mut compacted, |loc| loc);
    *function = compacted;
}
