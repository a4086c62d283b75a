//! Moves memory into variables.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::loops::add_preheaders;
use super::memory::{Cell, Guards, stores_in};
use crate::analysis::{Graph, Loop, Loops};
use crate::{Args, Block, Function, Homes, Op, ShapeClass, Value, Variable};

/// Scalar replacement: a mutable record whose address goes nowhere becomes a variable for each field.
pub(super) fn replace_records(function: &mut Function) -> bool {
    let records: Vec<Value> =
        function.insts().filter(|&inst| matches!(function[inst].op, Op::New(_) | Op::Boxed(_))).collect();
    if records.is_empty() {
        return false;
    }
    let mut other_uses: SecondaryMap<Value, u32> = function.use_counts();
    for cell in function.insts().filter_map(|inst| Cell::of(function, inst)) {
        other_uses[cell.address] -=
            u32::from(matches!(function[cell.address].op, Op::New(shape) | Op::Boxed(shape) if shape == cell.shape));
    }
    let mut fields: FxHashMap<Value, Vec<Variable>> = FxHashMap::default();
    for record in records.into_iter().filter(|&record| other_uses[record] == 0) {
        let (Op::New(shape) | Op::Boxed(shape)) = function[record].op else { continue };
        fields.insert(record, shape.fields().map(|ty| function.variables.push(ty.computed())).collect());
    }
    for block in function.blocks.keys().filter(|_| !fields.is_empty()) {
        for inst in std::mem::take(&mut function[block].insts) {
            if let Some(variables) = fields.get(&inst) {
                for (&variable, value) in variables.iter().zip(function[inst].args.clone()) {
                    function.append(block, Op::Set(variable), function[value].ty, &[value], function[inst].loc);
                }
                continue;
            }
            match Cell::of(function, inst).and_then(|cell| Some(fields.get(&cell.address)?[cell.field as usize])) {
                Some(variable) => use_variable(function, block, inst, variable),
                None => function[block].insts.push(inst),
            }
        }
    }
    !fields.is_empty()
}

/// Appends a load or a store to `block`, as a read or a write of `variable`.
fn use_variable(function: &mut Function, block: Block, inst: Value, variable: Variable) {
    let (ty, loc) = (function[inst].ty, function[inst].loc);
    if let Op::Store(..) = function[inst].op {
        function[inst].op = Op::Set(variable);
        function[inst].args.remove(0);
    } else if ty.bits() < 32 {
        // A store leaves out the narrowing that its width implies.
        let wide = function.append(block, Op::Get(variable), ty.computed(), &[], loc);
        (function[inst].op, function[inst].args) = (Op::Convert, Args::from_slice(&[wide]));
    } else {
        (function[inst].op, function[inst].args) = (Op::Get(variable), Args::new());
    }
    function[block].insts.push(inst);
}

/// Keeps a cell in a variable while a loop that changes it runs. Outer loops come first, and so take the cells that
/// they can.
pub(super) fn keep_cells_in_loops(function: &mut Function) -> bool {
    if !add_preheaders(function) {
        return false;
    }
    let (graph, homes) = (Graph::new(function), function.homes());
    for around in &Loops::new(function, &graph).all {
        let Some(preheader) = around.preheader(function, &graph) else { continue };
        let cells = cells_to_keep(function, &homes, around);
        let exits = around.exits(function);
        if !cells.is_empty() && !exits.is_empty() {
            let exits: Vec<Block> = exits.into_iter().map(|(block, index)| function.split_edge(block, index)).collect();
            cells.into_iter().for_each(|cell| keep_cell(function, cell, around, preheader, &exits));
        }
    }
    true
}

/// Fields that the loop changes, through one address that is valid before it.
fn cells_to_keep(function: &Function, homes: &Homes, around: &Loop) -> Vec<Cell> {
    const CELLS_PER_LOOP: usize = 2;
    let Some(stores) = stores_in(function, around) else { return Vec::new() };
    let insts = around.blocks.iter().flat_map(|&block| &function[block].insts);
    let touched: Vec<Cell> = insts.filter_map(|&inst| Cell::of(function, inst)).collect();
    let guards_before = |cell: Cell| {
        let code = &function[around.header].insts;
        let first =
            code.iter().position(|&inst| Cell::of(function, inst).is_some_and(|own| own.address == cell.address));
        first.map_or(Guards::Any, |first| {
            code[..first].iter().fold(Guards::None, |met, &inst| met.after(function[inst].op))
        })
    };
    let can_keep = |&cell: &Cell| {
        cell.shape.class() != ShapeClass::Element
            && around.is_invariant(homes, cell.address)
            && guards_before(cell).allow(function, cell)
            && touched.iter().all(|&other| other == cell || !other.may_overlap(cell, function))
    };
    let mut cells: Vec<Cell> = Vec::new();
    for cell in stores {
        if cells.len() < CELLS_PER_LOOP && !cells.contains(&cell) && can_keep(&cell) {
            cells.push(cell);
        }
    }
    cells
}

fn keep_cell(function: &mut Function, cell: Cell, around: &Loop, preheader: Block, exits: &[Block]) {
    let (ty, loc) = (cell.shape.field(cell.field), function[preheader].exit.loc);
    let variable = function.variables.push(ty.computed());
    let initial = function.append(preheader, Op::Load(cell.shape, cell.field), ty, &[cell.address], loc);
    function.append(preheader, Op::Set(variable), ty, &[initial], loc);
    for &block in &around.blocks {
        for inst in std::mem::take(&mut function[block].insts) {
            match Cell::of(function, inst) == Some(cell) {
                true => use_variable(function, block, inst, variable),
                false => function[block].insts.push(inst),
            }
        }
    }
    for &exit in exits {
        let last = function.append(exit, Op::Get(variable), ty.computed(), &[], loc);
        function.append(exit, Op::Store(cell.shape, cell.field), ty, &[cell.address, last], loc);
    }
}
