//! The memory of a task: its state, and the objects that it keeps while it waits.

use clef_front::Loc;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{live_in, split, transform};
use crate::analysis::sort_blocks;
use crate::{Args, Block, Function, Op, Scalar, Shape, ShapeClass, Value};

#[derive(PartialEq, Eq)]
pub struct Frame {
    /// After its number, it points to each of the objects.
    state: Shape,
    /// Each with its number of elements if it is an array, and the place where the source creates it.
    objects: Vec<(Shape, Option<i64>, Loc)>,
}

/// Makes a state machine that is not called again once it has ended. Each list of `kept` allocations shares one object
/// of its frame.
pub fn make_task(function: &mut Function, state: Value, kept: &[Vec<Value>]) -> Frame {
    let homes = function.homes();
    let (mut objects, mut loads) = (Vec::new(), Vec::new());
    for (field, sharing) in (1..).zip(kept) {
        let counts = sharing.iter().filter(|&&object| matches!(function[object].op, Op::NewArray(_)));
        let count = counts.filter_map(|&array| function.as_integer(function[array].args[0])).max();
        objects.push((storage_shape(function, sharing[0]), count, function[sharing[0]].loc.as_written()));
        for (object, block) in sharing.iter().filter_map(|&object| Some((object, homes[object]?))) {
            loads.push((field, reuse_storage(function, block, object, state)));
        }
    }
    let state = transform(function, state, kept.len(), None);
    loads.into_iter().for_each(|(field, load)| function[load].op = Op::Load(state, field));
    Frame { state, objects }
}

/// Turns an allocation into a use of the frame. Gives the load of its place, whose shape and field are yet to be set.
fn reuse_storage(function: &mut Function, block: Block, object: Value, state: Value) -> Value {
    let load = Op::Load(Shape::uniform(ShapeClass::Record, &[Scalar::Pointer]), 0);
    let position = function[block].insts.iter().position(|&inst| inst == object).unwrap_or(0);
    let op = std::mem::replace(&mut function[object].op, load);
    let fields = std::mem::replace(&mut function[object].args, Args::from_elem(state, 1));
    match op {
        Op::New(shape) if shape == writable(shape) => {
            let stores = stores(function, shape, object, &fields);
            function[block].insts.splice(position + 1..position + 1, stores);
        }
        Op::New(shape) => {
            let storage = function.create(load, Scalar::Pointer, &[state], function[object].loc);
            function[block].insts.insert(position, storage);
            function[object].op = Op::Renew(shape);
            function[object].args = [storage].into_iter().chain(fields).collect();
            return storage;
        }
        _ => {}
    }
    object
}

fn storage_shape(function: &Function, object: Value) -> Shape {
    match function[object].op {
        Op::New(shape) => writable(shape),
        Op::NewArray(shape) => shape,
        _ => unreachable!("only an unplaced allocation is kept"),
    }
}

/// Groups the allocations that can share storage: those of one layout, of which none is in use when another is made.
/// So a task that awaits one function ten times in a row has one frame for it. `behind` tells what each value leads to.
pub fn share_storage(
    function: &mut Function,
    kept: &[Value],
    behind: &SecondaryMap<Value, Vec<Value>>,
) -> Vec<Vec<Value>> {
    split(function, Block::ENTRY, 0);
    sort_blocks(function);
    let live_in = live_in(function);
    let mut overlaps: FxHashSet<(Value, Value)> = FxHashSet::default();
    for (block, data) in &function.blocks {
        let later = data.exit.edges.iter().flat_map(|edge| live_in[edge.block.index()].iter().copied());
        let mut live: FxHashSet<Value> = data.exit.uses().chain(later).collect();
        for inst in function.code_in(block).collect::<Vec<_>>().into_iter().rev() {
            if function[inst].op.is_allocation() {
                overlaps.extend(
                    live.iter().flat_map(|&value| &behind[value]).flat_map(|&other| [(inst, other), (other, inst)]),
                );
            }
            live.remove(&inst);
            live.extend(function[inst].args.iter().filter(|&&operand| !behind[operand].is_empty()));
        }
    }
    // What is read from an immutable field lives off the object's count, and may be in use for longer than the object.
    let lends = |object: Value| match function[object].op {
        Op::New(shape) => {
            (0..).zip(shape.fields()).any(|(field, ty)| ty == Scalar::Pointer && !shape.is_mutable(field))
        }
        _ => false,
    };
    // Storage keeps its last pointers. If objects of different origins shared it, those could close a cycle.
    let kind = |object: Value| {
        let shape = storage_shape(function, object);
        (shape, shape.has_pointers().then(|| function[object].loc.as_written()))
    };
    let mut groups: Vec<Vec<Value>> = Vec::new();
    for &object in kept {
        let fits = |&other: &Value| {
            kind(other) == kind(object) && !overlaps.contains(&(object, other)) && !lends(object) && !lends(other)
        };
        match groups.iter_mut().find(|group| group.iter().all(fits)) {
            Some(group) => group.push(object),
            None => groups.push(vec![object]),
        }
    }
    groups
}

/// Appends the creation of a frame to `block`, and gives its state.
pub fn new_state(function: &mut Function, block: Block, frame: &Frame, loc: Loc) -> Value {
    let mut given = Args::from_elem(function.word(super::START), 1);
    for &(shape, count, origin) in &frame.objects {
        let (op, args) = match count {
            Some(count) => (Op::NewArray(shape), Args::from_elem(function.word(count), 1)),
            None => (Op::New(shape), unset_fields(function, shape).collect()),
        };
        given.push(function.append(block, op, Scalar::Pointer, &args, origin));
    }
    let unset: Args = unset_fields(function, frame.state).skip(given.len()).collect();
    function.append(block, Op::New(frame.state), Scalar::Pointer, &[&given[..], &unset].concat(), loc)
}

/// A program that counts references makes such a pointer null.
fn unset_fields(function: &mut Function, shape: Shape) -> impl Iterator<Item = Value> {
    shape.fields().map(|ty| function.floating(Op::Undefined, ty))
}

/// A shape with the same layout, whose every field can be set.
fn writable(shape: Shape) -> Shape {
    Shape::uniform(ShapeClass::Record, &shape.fields().collect::<Vec<_>>())
}

fn stores(function: &mut Function, shape: Shape, object: Value, fields: &[Value]) -> Vec<Value> {
    let defined: Vec<(u32, Value)> =
        (0..).zip(fields.iter().copied()).filter(|&(_, value)| function[value].op != Op::Undefined).collect();
    let loc = function[object].loc;
    defined
        .into_iter()
        .map(|(field, value)| function.create(Op::Store(shape, field), Scalar::I32, &[object, value], loc))
        .collect()
}

/// Turns each [`Op::Renew`] into stores. No pass may move a load of an immutable field after this.
pub fn expand_renewals(function: &mut Function) {
    let mut storages: FxHashMap<Value, Value> = FxHashMap::default();
    if !function.insts().any(|inst| matches!(function[inst].op, Op::Renew(_))) {
        return;
    }
    for block in function.blocks.keys() {
        for inst in std::mem::take(&mut function[block].insts) {
            let (op, args) = (function[inst].op, function[inst].args.clone());
            let expanded = match op {
                Op::Renew(shape) => {
                    storages.insert(inst, args[0]);
                    stores(function, writable(shape), args[0], &args[1..])
                }
                _ => vec![inst],
            };
            function[block].insts.extend(expanded);
        }
    }
    let reroute = |operand: &mut Value| *operand = *storages.get(operand).unwrap_or(operand);
    function.values.values_mut().for_each(|inst| inst.args.iter_mut().for_each(reroute));
    function.blocks.values_mut().for_each(|block| block.exit.uses_mut().for_each(reroute));
}

/// Computes the address of an element anew for each use. A state may only hold pointers that can be counted.
pub fn recompute_addresses(function: &mut Function) {
    fn copy(function: &mut Function, block: Block, value: Value) -> Value {
        let mut inst = function[value].clone();
        if !matches!(inst.op, Op::Element(_)) {
            return value;
        }
        inst.args[0] = copy(function, block, inst.args[0]);
        function.append(block, inst.op, inst.ty, &inst.args, inst.loc)
    }
    for block in function.blocks.keys() {
        for inst in std::mem::take(&mut function[block].insts) {
            function[inst].args =
                function[inst].args.clone().into_iter().map(|operand| copy(function, block, operand)).collect();
            function[block].insts.push(inst);
        }
        let mut exit = function[block].exit.clone();
        exit.uses_mut().for_each(|operand| *operand = copy(function, block, *operand));
        function[block].exit = exit;
    }
}
