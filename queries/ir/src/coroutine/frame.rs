//! The memory of a task: its state, and the objects that it keeps while it waits.

use clef_front::Loc;
use rustc_hash::FxHashMap;

use super::transform;
use crate::{Args, Block, Function, Op, Scalar, Shape, ShapeClass, Value};

#[derive(PartialEq, Eq)]
pub struct Frame {
    /// After its number, it points to each of the objects.
    state: Shape,
    /// An array comes with its number of elements.
    objects: Vec<(Shape, Option<i64>)>,
}

/// Makes a state machine that is not called again once it has ended. The allocations that are `kept` reuse its frame.
pub fn make_task(function: &mut Function, state: Value, kept: &[Value]) -> Frame {
    let unknown = Shape::uniform(ShapeClass::Record, &[Scalar::Pointer]);
    let homes = function.homes();
    let (mut objects, mut loads) = (Vec::new(), Vec::new());
    for (&object, block) in kept.iter().filter_map(|object| Some((object, homes[*object]?))) {
        let (op, fields, loc) = (function[object].op, std::mem::take(&mut function[object].args), function[object].loc);
        let position = function[block].insts.iter().position(|&inst| inst == object).unwrap_or(0);
        function[object].op = Op::Load(unknown, 0);
        function[object].args.push(state);
        loads.push(object);
        match op {
            Op::New(shape) if shape == writable(shape) => {
                let stores = stores(function, shape, object, &fields);
                function[block].insts.splice(position + 1..position + 1, stores);
                objects.push((shape, None));
            }
            Op::New(shape) => {
                let storage = function.create(Op::Load(unknown, 0), Scalar::Pointer, &[state], loc);
                function[block].insts.insert(position, storage);
                (function[object].op, function[object].args) =
                    (Op::Renew(shape), [storage].into_iter().chain(fields).collect());
                loads.splice(objects.len().., [storage]);
                objects.push((writable(shape), None));
            }
            Op::NewArray(shape) => objects.push((shape, function.as_integer(fields[0]))),
            _ => unreachable!("only an unplaced allocation is kept"),
        }
    }
    let state = transform(function, state, loads.len(), None);
    (1..).zip(loads).for_each(|(field, load)| function[load].op = Op::Load(state, field));
    Frame { state, objects }
}

/// Appends the creation of a frame to `block`, and gives its state.
pub fn new_state(function: &mut Function, block: Block, frame: &Frame, loc: Loc) -> Value {
    let mut given = Args::from_elem(function.word(super::START), 1);
    for &(shape, count) in &frame.objects {
        let (op, args) = match count {
            Some(count) => (Op::NewArray(shape), Args::from_elem(function.word(count), 1)),
            None => (Op::New(shape), unset_fields(function, shape).collect()),
        };
        given.push(function.append(block, op, Scalar::Pointer, &args, loc));
    }
    let unset: Args = unset_fields(function, frame.state).skip(given.len()).collect();
    function.append(block, Op::New(frame.state), Scalar::Pointer, &[&given[..], &unset].concat(), loc)
}

/// A pointer is null, as setting it releases what was there.
fn unset_fields(function: &mut Function, shape: Shape) -> impl Iterator<Item = Value> {
    shape
        .fields()
        .map(|ty| if ty == Scalar::Pointer { function.integer(0, ty) } else { function.floating(Op::Undefined, ty) })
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
