//! Copies blocks, between functions and within one.

use clef_front::Loc;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::{Block, Function, Inst, Op, Value, Variable};

/// Appends the blocks of `from`, which are sorted, to `into`, and gives the first. `relocate` gives each place its new
/// one.
pub(super) fn copy_blocks(from: &Function, into: &mut Function, mut relocate: impl FnMut(Loc) -> Loc) -> Block {
    let first = into.blocks.len();
    let mut copies: SecondaryMap<Value, PackedOption<Value>> = SecondaryMap::with_capacity(from.values.len());
    into.values.reserve(from.blocks.values().map(|data| data.params.len() + data.insts.len()).sum());
    for data in from.blocks.values() {
        let mut data = data.clone();
        let operand = |into: &mut Function, copies: &SecondaryMap<Value, PackedOption<Value>>, value: &mut Value| {
            // Only a description can name a value that has gone.
            let op = if from.is_floating(*value) { from[*value].op } else { Op::Undefined };
            *value = copies[*value].expand().unwrap_or_else(|| into.floating(op, from[*value].ty));
        };
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let mut inst = from[*value].clone();
            inst.args.iter_mut().for_each(|value| operand(into, &copies, value));
            inst.loc = relocate(inst.loc);
            let copy = into.values.push(inst);
            copies[std::mem::replace(value, copy)] = copy.into();
        }
        data.exit.uses_mut().for_each(|value| operand(into, &copies, value));
        data.exit.edges.iter_mut().for_each(|edge| edge.block = Block::new(edge.block.index() + first));
        data.exit.loc = relocate(data.exit.loc);
        into.blocks.push(data);
    }
    Block::new(first)
}

/// Makes each region safe to copy: what it defines for other blocks now travels through a variable.
pub(super) fn isolate<'a>(function: &mut Function, regions: impl IntoIterator<Item = &'a [Block]>) {
    let mut region_of: SecondaryMap<Block, Option<usize>> = SecondaryMap::new();
    for (index, blocks) in regions.into_iter().enumerate() {
        blocks.iter().for_each(|&block| region_of[block] = Some(index));
    }
    let homes = function.homes();
    let mut variables: FxHashMap<Value, Variable> = FxHashMap::default();
    // As they are before their own operands are rerouted.
    let insts = function.insts().filter(|&inst| homes[inst].is_some_and(|home| region_of[home].is_some()));
    let addresses: FxHashMap<Value, Inst> = insts
        .filter(|&inst| matches!(function[inst].op, Op::Element(_)))
        .map(|inst| (inst, function[inst].clone()))
        .collect();
    for block in function.blocks.keys() {
        let is_foreign = |value: Value| {
            homes[value].and_then(|home| region_of[home]).is_some_and(|home| Some(home) != region_of[block])
        };
        if !function.uses_in(block).any(is_foreign) {
            continue;
        }
        let mut reads: Vec<Value> = Vec::new();
        let mut read = |function: &mut Function, reads: &mut Vec<Value>, value: &mut Value| {
            if is_foreign(*value) {
                let (ty, loc) = (function[*value].ty, function[*value].loc);
                let variable = *variables.entry(*value).or_insert_with(|| function.variables.push(ty));
                *value = function.create(Op::Get(variable), ty, &[], loc);
                reads.push(*value);
            }
        };
        let mut reroute = |function: &mut Function, value: &mut Value| {
            // An address is computed again, as part of the access, in place of taking a register.
            let Some(mut address) = addresses.get(value).filter(|_| is_foreign(*value)).cloned() else {
                return read(function, &mut reads, value);
            };
            address.args.iter_mut().for_each(|operand| read(function, &mut reads, operand));
            *value = function.values.push(address);
            reads.push(*value);
        };
        let mut data = function[block].clone();
        for &inst in &data.insts {
            let mut args = std::mem::take(&mut function[inst].args);
            args.iter_mut().for_each(|value| reroute(function, value));
            function[inst].args = args;
        }
        data.exit.uses_mut().for_each(|value| reroute(function, value));
        data.insts.splice(0..0, reads);
        function[block] = data;
    }
    for block in function.blocks.keys().filter(|&block| region_of[block].is_some()) {
        let defined: Vec<Value> = function[block].params.iter().chain(&function[block].insts).copied().collect();
        for value in defined {
            if let Some(&variable) = variables.get(&value) {
                function.append(block, Op::Set(variable), function[value].ty, &[value], function[value].loc);
            }
        }
    }
}

/// Copies an isolated region, given in ascending order. Edges inside it lead to the copies, which come in the same
/// order.
pub(super) fn copy_region(function: &mut Function, region: &[Block]) -> Vec<Block> {
    let blocks: Vec<Block> = region.iter().map(|_| function.add_block()).collect();
    let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
    for (&original, &copy) in region.iter().zip(&blocks) {
        let mut data = function[original].clone();
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let mut inst = function[*value].clone();
            inst.args.iter_mut().for_each(|operand| *operand = *copies.get(operand).unwrap_or(operand));
            let copy = function.values.push(inst);
            copies.insert(std::mem::replace(value, copy), copy);
        }
        data.exit.uses_mut().for_each(|operand| *operand = *copies.get(operand).unwrap_or(operand));
        for edge in &mut data.exit.edges {
            edge.block = region.binary_search(&edge.block).map_or(edge.block, |index| blocks[index]);
        }
        function[copy] = data;
    }
    blocks
}
