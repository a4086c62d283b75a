//! Function values, and tables that hold addresses, without a linker's help.
//!
//! MLIR-AIE takes only data that is plain numbers, and a GPU cannot bound its stack across an indirect call. So such a call
//! becomes a choice among direct ones, and all that has or is such an address goes into one pool. In a program with a
//! pool, every address in memory is a distance from its start, and a function's address is a byte of it.

use clef_front::DefId;
use clef_ir::{
    Block, Callee, Condition, Dispatch, Edge, Exit, ExitKind, Function, Instance, Op, Scalar, Shape, Symbol, Value,
};
use clef_lowering::Data;
use indexmap::{IndexMap, IndexSet};

use crate::Program;
use crate::program::{Contents, Item};

/// A function whose address is taken.
struct Candidate {
    instance: Instance,
    /// Those of its parameters, then of its results. None if it has an error, which a call has to bring to light.
    types: Option<Vec<Scalar>>,
}

impl Program {
    /// What code or data has the address of, other than data that code names and that holds only numbers.
    fn linked_symbols(&self) -> IndexSet<Symbol> {
        let mut linked = IndexSet::new();
        for (&symbol, item) in &self.symbols {
            match &item.contents {
                Contents::Data(data) if !data.addresses.is_empty() => {
                    linked.extend(data.addresses.iter().map(|address| address.1).chain([symbol]));
                }
                Contents::Code(code) => {
                    let operands = code.function.blocks.keys().flat_map(|block| code.function.uses_in(block));
                    let symbols = operands.filter_map(|operand| code.function.as_symbol(operand));
                    linked.extend(symbols.filter(|symbol| symbol.as_function().is_some()));
                }
                _ => {}
            }
        }
        linked
    }

    fn functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.symbols.values_mut().filter_map(|item| match &mut item.contents {
            Contents::Code(code) => Some(&mut code.function),
            _ => None,
        })
    }
}

pub(super) fn make_calls_direct(program: &mut Program) {
    let candidate = |instance| {
        let code = program.code(instance);
        let types = types_of(&code.function, code.function.params(), &code.function.results);
        Candidate { instance, types: code.diagnostics.is_empty().then_some(types) }
    };
    let candidates: Vec<Candidate> =
        program.linked_symbols().into_iter().filter_map(Symbol::as_function).map(candidate).collect();
    let is_indirect = |(callee, _): (Callee, &[Value])| matches!(callee, Callee::Indirect(_));
    for function in program.functions_mut().filter(|function| function.calls().any(is_indirect)) {
        let results = function.results.clone();
        for mut block in function.blocks.keys() {
            function.make_call_ordinary(block, &results);
            while let Some(rest) = expand_first_call(function, block, &candidates) {
                block = rest;
            }
        }
        clef_ir::analysis::sort_blocks(function);
    }
}

fn types_of(function: &Function, values: &[Value], results: &[Scalar]) -> Vec<Scalar> {
    values.iter().map(|&value| function[value].ty).chain(results.iter().copied()).map(Scalar::computed).collect()
}

/// Gives the block with what follows the call, whose parameters are its results.
fn expand_first_call(function: &mut Function, mut block: Block, candidates: &[Candidate]) -> Option<Block> {
    let (position, dispatch) =
        function[block].insts.iter().enumerate().find_map(|(position, &inst)| match function[inst].op {
            Op::Call(Callee::Indirect(dispatch)) => Some((position, dispatch)),
            _ => None,
        })?;
    let (moved, after) = (function[block].insts.split_off(position), function.add_block());
    let (operands, loc) = (function[moved[0]].args.clone(), function[moved[0]].loc);
    let count = moved[1..].iter().take_while(|&&inst| matches!(function[inst].op, Op::Result(_))).count();
    let (results, rest) = moved[1..].split_at(count);
    for &result in results {
        (function[result].op, function[result].args) = (Op::Parameter, Default::default());
    }
    (function[after].params, function[after].insts) = (results.into(), rest.into());
    function[after].exit = function[block].exit.clone();

    let result_types: Vec<Scalar> = results.iter().map(|&result| function[result].ty).collect();
    let types = types_of(function, &operands[1..], &result_types);
    let may_be = |candidate: &&Candidate| {
        Dispatch::reaching(candidate.instance).contains(&dispatch)
            && candidate.types.as_ref().is_none_or(|own| *own == types)
    };
    for candidate in candidates.iter().filter(may_be) {
        let (chosen, other) = (function.add_block(), function.add_block());
        let address = function.address(Symbol::Function(candidate.instance));
        let branch = Exit::new(ExitKind::Branch(Condition::Equal), &[operands[0], address], loc);
        function[block].exit = Exit { edges: [chosen.into(), other.into()].into(), ..branch };
        let args = function.append_call(chosen, Callee::Direct(candidate.instance), &operands[1..], &result_types, loc);
        function[chosen].exit = Exit::jump(Edge { block: after, args }, loc);
        block = other;
    }
    function[block].exit = Exit::new(ExitKind::Trap, &[], loc);
    Some(after)
}

pub(super) fn make_pool(program: &mut Program, owner: DefId) {
    let linked = program.linked_symbols();
    if linked.is_empty() {
        return;
    }
    // Nothing lies at the start, so that zero stays the null pointer.
    let (mut bytes, mut offsets, mut slots) = (vec![0], IndexMap::new(), Vec::new());
    for symbol in linked {
        let Contents::Data(data) = &program.symbols[&symbol].contents else {
            offsets.insert(symbol, bytes.len());
            bytes.push(0);
            continue;
        };
        let start = bytes.len().next_multiple_of(data.alignment as usize);
        bytes.resize(start, 0);
        bytes.extend(&data.bytes);
        bytes.resize(start + data.size as usize, 0);
        offsets.insert(symbol, start);
        slots.extend(data.addresses.iter().map(|&(offset, target)| (start + offset as usize, target)));
    }
    for (slot, target) in slots {
        let distance = (offsets[&target] as u64).to_le_bytes();
        bytes[slot..][..distance.len()].copy_from_slice(&distance);
    }
    let size = bytes.len() as u32;
    let pool = Symbol::reserved(owner, 0, Shape::bytes(), size);
    program.functions_mut().for_each(|function| point_into(function, pool, &offsets));
    program.symbols.retain(|symbol, _| symbol.as_function().is_some() || !offsets.contains_key(symbol));
    let alignment = program.machine.lowering.layout.pointer_size();
    let data = Data { bytes, size, alignment, is_mutable: false, addresses: Vec::new() };
    program.symbols.insert(pool, Item { name: "pool".to_owned(), contents: Contents::Data(data) });
    program.pool = Some(pool);
}

fn point_into(function: &mut Function, pool: Symbol, offsets: &IndexMap<Symbol, usize>) {
    for value in function.values.keys() {
        let Some(&offset) = function.as_symbol(value).and_then(|symbol| offsets.get(&symbol)) else { continue };
        let args = [function.address(pool), function.word(offset as i64)].into_iter().collect();
        (function[value].op, function[value].args) = (Op::Element(Shape::bytes()), args);
        function[Block::ENTRY].insts.insert(0, value);
    }
}
