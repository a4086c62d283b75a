//! Function values.
//!
//! A closure is one block: an *entry* that takes every argument that the function's type has, a *step* if the type has
//! several, and the captured values. Nearly all calls give every argument, and are one indirect call. A call with fewer
//! only collects them, unless the function acts before it has them all, as `fun a -> log a; fun b -> ...` does. Only
//! such a function has a step, which takes one argument and gives a closure for the rest.

use clef_front::types::Ty;
use clef_ir::{
    Args, Block, Callee, Condition, Constant, Dispatch, Instance, Object, Op, Part, Scalar, Shape, ShapeClass, Symbol,
    Thunk, Value,
};

use super::Lowerer;
use super::calls::Applied;

const ENTRY: usize = 0;
const STEP: usize = 1;

impl Lowerer<'_> {
    fn closure(&mut self, thunk: Thunk, captures: &[Value]) -> Value {
        let def = thunk.target.map_or(self.instance.def, |target| target.def);
        let code = |part| Constant::Address(Symbol::Function(Instance::new(def, Vec::new(), part)));
        let shape = closure_shape(thunk.ty, &thunk.captures);
        let acts_early = (thunk.missing as usize) < parameters(thunk.ty).len();
        let step = if acts_early { code(Part::Step(thunk.clone())) } else { Constant::Integer(0) };
        let mut header = vec![code(Part::Entry(thunk)), step];
        header.truncate(shape.field_count() as usize - captures.len());
        if captures.is_empty() {
            return self.function.address(Symbol::constant(Object { shape, count: 1, cells: header }));
        }
        let mut fields: Args = header.into_iter().map(|cell| self.function.constant(cell, Scalar::Pointer)).collect();
        fields.extend_from_slice(captures);
        self.emit(Op::New(shape), Scalar::Pointer, &fields)
    }

    pub(super) fn apply_closure(&mut self, mut closure: Value, mut ty: Ty, arguments: &[Args]) -> Applied {
        if arguments.len() == parameters(ty).len() {
            return self.call_field(closure, Dispatch::Entry(ty), arguments.iter().flatten().copied());
        }
        for argument in arguments {
            closure = self.apply_one(closure, ty, argument);
            ty = ty.uncurry(1).1;
        }
        Applied::Value(Args::from_elem(closure, 1))
    }

    fn call_field(&mut self, closure: Value, dispatch: Dispatch, arguments: impl Iterator<Item = Value>) -> Applied {
        let (ty, field) = match dispatch {
            Dispatch::Entry(ty) => (ty, ENTRY),
            Dispatch::Step(ty) => (ty, STEP),
            // Only the number of its parameters matters here: at least two.
            Dispatch::EntryBefore(rest) => (Ty::function(&[Ty::unit()], rest), ENTRY),
        };
        let code = self.load(closure_shape(ty, &[]), field..field + 1, closure)[0];
        Applied::Call(Callee::Indirect(dispatch), [code, closure].into_iter().chain(arguments).collect())
    }

    /// Gives a closure of several parameters its first argument.
    fn apply_one(&mut self, closure: Value, ty: Ty, argument: &[Value]) -> Value {
        let step = self.load(closure_shape(ty, &[]), STEP..STEP + 1, closure)[0];
        let (collect, null) = (self.function.add_block(), self.function.integer(0, Scalar::Pointer));
        self.joined(&[Scalar::Pointer], |lowerer, join| {
            lowerer.continue_if(Condition::NotEqual, step, null, collect);
            let call = lowerer.call_field(closure, Dispatch::Step(ty), argument.iter().copied());
            let stepped = lowerer.complete(call, &[Scalar::Pointer]);
            lowerer.jump(join, &stepped);

            lowerer.block = collect;
            let captures: Args = [closure].into_iter().chain(argument.iter().copied()).collect();
            let rest = ty.uncurry(1).1;
            let thunk = lowerer.thunk(None, &captures, parameters(rest).len(), rest);
            let collected = lowerer.closure(Thunk { applied: Some(ty), ..thunk }, &captures);
            lowerer.jump(join, &[collected]);
        })[0]
    }

    /// A closure of type `ty` that has `captures` for its target, and is `missing` arguments short of calling it.
    pub(super) fn partial(&mut self, target: Option<Instance>, captures: &[Value], missing: usize, ty: Ty) -> Value {
        self.closure(self.thunk(target, captures, missing, ty), captures)
    }

    fn thunk(&self, target: Option<Instance>, captures: &[Value], missing: usize, ty: Ty) -> Thunk {
        let captures = captures.iter().map(|&value| self.function[value].ty.computed()).collect();
        Thunk { target, applied: None, captures, missing: missing as u32, ty }
    }

    pub(super) fn entry(&mut self, thunk: &Thunk) {
        let (mut values, arguments) = self.thunk_parameters(thunk, usize::MAX);
        let (taken, rest) = arguments.split_at(thunk.missing as usize);
        values.extend(taken.iter().flatten().copied());
        let call = match thunk.target {
            Some(target) => Applied::Call(Callee::Direct(target), values),
            None => self.call_field(values[0], Dispatch::EntryBefore(thunk.ty), values[1..].iter().copied()),
        };
        let applied = self.then_apply(call, thunk.ty.uncurry(taken.len()).1, rest);
        self.complete_in_tail(applied);
    }

    pub(super) fn step(&mut self, thunk: &Thunk) {
        let (mut values, arguments) = self.thunk_parameters(thunk, 1);
        values.extend_from_slice(&arguments[0]);
        let applied = match (thunk.target, thunk.missing as usize - 1) {
            (Some(target), 0) => Applied::Call(Callee::Direct(target), values),
            (target, missing) => {
                Applied::Value(Args::from_elem(self.partial(target, &values, missing, thunk.ty.uncurry(1).1), 1))
            }
        };
        self.complete_in_tail(applied);
    }

    /// Takes the closure and `count` arguments. Gives the captures, and the arguments.
    fn thunk_parameters(&mut self, thunk: &Thunk, count: usize) -> (Args, Vec<Args>) {
        let (types, result) = thunk.ty.uncurry(count);
        self.function.results = self.types.flatten([result]);
        let closure = self.function.add_param(Block::ENTRY, Scalar::Pointer);
        let arguments = types.into_iter().map(|ty| self.add_params(Block::ENTRY, &self.types.flatten([ty]))).collect();
        let shape = closure_shape(thunk.ty, &thunk.captures);
        let end = shape.field_count() as usize;
        (self.load(shape, end - thunk.captures.len()..end, closure), arguments)
    }
}

fn parameters(ty: Ty) -> Vec<Ty> {
    ty.uncurry(usize::MAX).0
}

fn closure_shape(ty: Ty, captures: &[Scalar]) -> Shape {
    let header = vec![Scalar::Pointer; ty.uncurry(2).0.len()];
    Shape::uniform(ShapeClass::Closure, &[&header, captures].concat())
}
