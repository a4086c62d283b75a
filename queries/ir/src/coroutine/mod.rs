//! Turns a function with [`Op::Yield`] into a state machine: one that returns at each yield, and goes on from there
//! when it is called again.
//!
//! Its last pointer is the state: a record with the number of the last yield, then the values that live across one.
//! Jumping straight to a yield inside a loop would make the graph irreducible. So the entry jumps to the header of the
//! outermost loop around the yield, and each header passes control on inwards.

mod frame;

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::EntityRef;

pub use self::frame::{Frame, expand_renewals, make_task, new_state, recompute_addresses, share_storage};
use crate::analysis::{Graph, Loops, sort_blocks};
use crate::optimise::{construct_ssa, tidy};
use crate::{Args, Block, Edge, Exit, ExitKind, Function, Op, Scalar, Shape, ShapeClass, Value, Variable};

/// The number of the state before the first call. A new state is all zero.
const START: i64 = 0;
const FINISHED: i64 = -1;

/// `finished` are the constants that it returns once it has ended.
pub fn make_state_machine(function: &mut Function, state: Value, finished: &[Value]) {
    transform(function, state, 0, Some(finished));
}

/// Gives the shape of the state, in which `reserved` pointers follow the number.
fn transform(function: &mut Function, state: Value, reserved: usize, finished: Option<&[Value]>) -> Shape {
    tidy(function);
    split_after_yields(function);
    let yields: Vec<(Block, Block)> =
        function.blocks.keys().filter_map(|block| Some((block, resumption(function, block)?))).collect();
    let live_in = live_in(function);
    let mut fields = [vec![Scalar::I32], vec![Scalar::Pointer; reserved]].concat();
    let saved: Vec<&BTreeSet<Value>> = yields.iter().map(|(_, resumed)| &live_in[resumed.index()]).collect();
    let kept = assign_fields(function, &saved, &mut fields);
    let shape = Shape::uniform(ShapeClass::Record, &fields);
    let routes = routes(function, &yields);

    let homes: BTreeMap<Value, (u32, Variable)> =
        kept.into_iter().map(|(value, field)| (value, (field, function.variables.push(function[value].ty)))).collect();
    use_variables(function, &homes);
    let pending = function.variables.push(Scalar::I32);
    let mut machine = Machine { function, state, shape, pending };
    for block in machine.function.blocks.keys() {
        if machine.function[block].exit.kind == ExitKind::Return && finished.is_some() {
            machine.set_state(block, FINISHED);
        }
    }
    for (number, &(suspended, resumed)) in (1..).zip(&yields) {
        let saved: Vec<(u32, Variable)> = live_in[resumed.index()].iter().map(|value| homes[value]).collect();
        machine.suspend(suspended, number, &saved);
        machine.resume(resumed, &saved);
    }
    machine.dispatch(routes, finished);
    construct_ssa(function);
    shape
}

/// Gives each value of `saved` a field. Those that no yield saves together may share one.
fn assign_fields(function: &Function, saved: &[&BTreeSet<Value>], fields: &mut Vec<Scalar>) -> BTreeMap<Value, u32> {
    let mut yields: BTreeMap<Value, BTreeSet<usize>> = BTreeMap::new();
    for (index, values) in saved.iter().enumerate() {
        values.iter().for_each(|&value| _ = yields.entry(value).or_default().insert(index));
    }
    let (first, mut taken) = (fields.len(), Vec::<BTreeSet<usize>>::new());
    let assign = |(value, own): (Value, BTreeSet<usize>)| {
        let ty = function[value].ty.computed();
        let slot = (0..taken.len()).find(|&slot| fields[first + slot] == ty && taken[slot].is_disjoint(&own));
        let slot = slot.unwrap_or_else(|| {
            fields.push(ty);
            taken.push(BTreeSet::new());
            taken.len() - 1
        });
        taken[slot].extend(own);
        (value, (first + slot) as u32)
    };
    yields.into_iter().map(assign).collect()
}

/// The shape of a state machine's state, which it loads its number from.
pub fn state_shape(machine: &Function) -> Option<Shape> {
    let state = *machine.params().iter().rfind(|&&param| machine[param].ty == Scalar::Pointer)?;
    machine.insts().find_map(|inst| match machine[inst].op {
        Op::Load(shape, _) if machine[inst].args[0] == state => Some(shape),
        _ => None,
    })
}

/// Makes each yield the last instruction of a block that jumps to a new one. The entry keeps only its parameters.
fn split_after_yields(function: &mut Function) {
    split(function, Block::ENTRY, 0);
    for block in function.blocks.keys() {
        let is_yield = |position: &usize| function[function[block].insts[*position]].op == Op::Yield;
        for position in (0..function[block].insts.len()).rev().filter(is_yield).collect::<Vec<_>>() {
            split(function, block, position + 1);
        }
    }
    sort_blocks(function);
}

/// Moves a block's instructions from `position` on, and its exit, to a new block that it jumps to.
fn split(function: &mut Function, block: Block, position: usize) -> Block {
    let rest = function.add_block();
    let jump = Exit::jump(rest.into(), function[block].exit.loc);
    function[rest].insts = function[block].insts.split_off(position);
    function[rest].exit = std::mem::replace(&mut function[block].exit, jump);
    rest
}

/// The block that follows the yield that ends `block`.
fn resumption(function: &Function, block: Block) -> Option<Block> {
    let last = *function[block].insts.last()?;
    (function[last].op == Op::Yield).then(|| function[block].exit.edges[0].block)
}

/// The function's own parameters are given again in every call, so they never count as live.
fn live_in(function: &Function) -> Vec<BTreeSet<Value>> {
    let homes = function.homes();
    let mut live_in = vec![BTreeSet::new(); function.blocks.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (block, data) in function.blocks.iter().rev() {
            let later = data.exit.edges.iter().flat_map(|edge| live_in[edge.block.index()].iter().copied());
            let is_older = |&value: &Value| homes[value].is_some_and(|home| home != block && home != Block::ENTRY);
            let live: BTreeSet<Value> = function.uses_in(block).chain(later).filter(is_older).collect();
            has_changed |= live != live_in[block.index()];
            live_in[block.index()] = live;
        }
    }
    live_in
}

/// For the entry and each loop header, where it sends control for the number of each yield inside it.
type Routes = BTreeMap<Block, Vec<(i64, Block)>>;

fn routes(function: &Function, yields: &[(Block, Block)]) -> Routes {
    let loops = Loops::new(function, &Graph::new(function));
    let mut routes = Routes::from([(Block::ENTRY, Vec::new())]);
    for (number, &(_, resumed)) in (1..).zip(yields) {
        let headers = loops.all.iter().filter(|around| around.contains(resumed)).map(|around| around.header);
        let way: Vec<Block> = [Block::ENTRY].into_iter().chain(headers).chain([resumed]).collect();
        way.windows(2).for_each(|step| routes.entry(step[0]).or_default().push((number, step[1])));
    }
    routes
}

/// Sends the values that live across a yield through variables, outside the block that defines them.
fn use_variables(function: &mut Function, homes: &BTreeMap<Value, (u32, Variable)>) {
    for block in function.blocks.keys() {
        let defined: BTreeSet<Value> = function[block].params.iter().chain(&function[block].insts).copied().collect();
        let used: BTreeSet<Value> =
            function.uses_in(block).filter(|value| homes.contains_key(value) && !defined.contains(value)).collect();
        let read = |&value: &Value| {
            (value, function.create(Op::Get(homes[&value].1), function[value].ty, &[], function[value].loc))
        };
        let reads: BTreeMap<Value, Value> = used.iter().map(read).collect();
        let reroute = |operand: &mut Value| *operand = *reads.get(operand).unwrap_or(operand);
        let data = &mut function.blocks[block];
        data.insts.iter().for_each(|&inst| function.values[inst].args.iter_mut().for_each(reroute));
        data.exit.uses_mut().for_each(reroute);
        data.insts.splice(0..0, reads.values().copied());
        for value in defined.into_iter().filter(|value| homes.contains_key(value)) {
            function.append(block, Op::Set(homes[&value].1), Scalar::I32, &[value], function[value].loc);
        }
    }
}

struct Machine<'a> {
    function: &'a mut Function,
    state: Value,
    shape: Shape,
    /// The number of the yield that control is on its way to, or [`START`] once it runs normally.
    pending: Variable,
}

impl Machine<'_> {
    fn append(&mut self, block: Block, op: Op, ty: Scalar, args: &[Value]) -> Value {
        self.function.append(block, op, ty, args, self.function[block].exit.loc)
    }

    fn set_state(&mut self, block: Block, number: i64) {
        let number = self.function.word(number);
        self.append(block, Op::Store(self.shape, 0), Scalar::I32, &[self.state, number]);
    }

    fn suspend(&mut self, block: Block, number: i64, saved: &[(u32, Variable)]) {
        let data = &mut self.function.blocks[block];
        let yielded = data.insts.extract_if(.., |inst| self.function.values[*inst].op == Op::Yield).next();
        let Some(yielded) = yielded.map(|inst| self.function[inst].clone()) else { return };
        self.function[block].exit = Exit::new(ExitKind::Return, &yielded.args, yielded.loc);
        self.set_state(block, number);
        for &(field, variable) in saved {
            let value = self.append(block, Op::Get(variable), self.shape.field(field), &[]);
            self.append(block, Op::Store(self.shape, field), Scalar::I32, &[self.state, value]);
        }
    }

    fn resume(&mut self, block: Block, saved: &[(u32, Variable)]) {
        let rest = std::mem::take(&mut self.function[block].insts);
        let running = self.function.word(START);
        self.append(block, Op::Set(self.pending), Scalar::I32, &[running]);
        for &(field, variable) in saved {
            let value = self.append(block, Op::Load(self.shape, field), self.shape.field(field), &[self.state]);
            self.append(block, Op::Set(variable), Scalar::I32, &[value]);
        }
        self.function[block].insts.extend(rest);
    }

    fn dispatch(&mut self, routes: Routes, finished: Option<&[Value]>) {
        for (block, mut cases) in routes {
            let normal = split(self.function, block, 0);
            if block == Block::ENTRY {
                if let Some(finished) = finished {
                    let ended = self.function.add_block();
                    self.function[ended].exit = Exit::new(ExitKind::Return, finished, self.function.loc);
                    cases.insert(0, (FINISHED, ended));
                }
                let number = self.append(block, Op::Load(self.shape, 0), Scalar::I32, &[self.state]);
                self.append(block, Op::Set(self.pending), Scalar::I32, &[number]);
            }
            let number = self.append(block, Op::Get(self.pending), Scalar::I32, &[]);
            let edge = |&(_, target): &(i64, Block)| {
                let params = self.function[target].params.clone();
                let args: Args = params
                    .into_iter()
                    .map(|param| self.function.floating(Op::Undefined, self.function[param].ty))
                    .collect();
                Edge { block: target, args }
            };
            let edges = cases.iter().map(edge).chain([normal.into()]).collect();
            let kind = ExitKind::Switch(cases.iter().map(|case| case.0).collect());
            self.function[block].exit = Exit { edges, ..Exit::new(kind, &[number], self.function.loc) };
        }
    }
}
