//! Rewrites a finished function in the operations that every machine has.

use clef_front::{DefId, Loc};
use clef_ir::optimise::Target;
use clef_ir::{Block, Callee, ExitKind, Function, Instance, Op, Scalar, Shape, Value};
use clef_middle::{Context, Finished};

use crate::{Floats, Layout};

/// What a leg decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lowering {
    pub layout: Layout,
    pub floats: Floats,
    /// The library module that allocates and counts, with the functions that `ClefRegion` has for that.
    pub runtime: &'static str,
}

impl Lowering {
    /// The function that every allocation calls.
    pub fn allocator(self) -> Instance {
        library(self.runtime, "allocate")
    }

    /// The IR of an instance, in which:
    ///
    /// - every object in the frame is a `FrameArray`, which `Store`s fill;
    /// - `Boxed`, `NewArray`, `Retain`, `Release`, `Zero` and `ReleaseContents` are calls to the runtime, which gets and
    ///   gives pointers as they are, whatever integer type it declares for them;
    /// - a `Float` that the machine lacks is a call;
    /// - no callee is a hook;
    /// - with 32-bit pointers, a call to C has the words of its ABI.
    pub fn function(self, context: Context, instance: Instance, target: Target) -> Finished {
        self.expand(context, context.finished(instance, target))
    }

    /// Does that to any finished function.
    pub fn expand(self, context: Context, mut finished: Finished) -> Finished {
        let function = &mut finished.function;
        if self.layout == Layout::Bits32 && function.calls().any(|(callee, _)| matches!(callee, Callee::Foreign(_))) {
            crate::words::expand_calls(function);
        }
        for block in function.blocks.keys() {
            let insts = std::mem::take(&mut function[block].insts);
            function[block].insts.reserve(insts.len());
            let mut expander = Expander { lowering: self, context, loc: function.loc, function, block };
            insts.into_iter().for_each(|value| expander.expand(value));
            if let ExitKind::TailCall(callee) = &mut function[block].exit.kind {
                *callee = without_hook(context, *callee);
            }
        }
        clef_ir::verify::debug_check(function, "expansion");
        finished
    }
}

pub(crate) fn library(module: &str, name: &str) -> Instance {
    Instance::root(DefId::library(module, name), Vec::new())
}

fn without_hook(context: Context, callee: Callee) -> Callee {
    match callee {
        // A check without a board has no hooks, and links nothing.
        Callee::Hook(hook) => Callee::Direct(context.hook(hook).unwrap_or_else(|| clef_middle::startup("fault"))),
        _ => callee,
    }
}

/// Fills one block again. An instruction keeps its value, so that its uses need no change.
pub(crate) struct Expander<'a> {
    pub lowering: Lowering,
    pub function: &'a mut Function,
    context: Context<'a>,
    block: Block,
    loc: Loc,
}

impl Expander<'_> {
    fn expand(&mut self, value: Value) {
        self.loc = self.function[value].loc;
        match self.function[value].op {
            Op::New(shape) => {
                let fields = std::mem::take(&mut self.function[value].args);
                self.keep_as(value, Op::FrameArray(shape, 1));
                self.initialise(value, shape, &fields);
            }
            Op::Boxed(shape) => self.boxed(value, shape),
            Op::NewArray(shape) => self.new_array(value, shape),
            Op::Retain | Op::Release | Op::Zero(..) | Op::ReleaseContents(..) => self.count(value),
            Op::Float(op) => self.float(value, op),
            Op::Call(callee) => self.keep_as(value, Op::Call(without_hook(self.context, callee))),
            op => self.keep_as(value, op),
        }
    }

    pub fn keep_as(&mut self, value: Value, op: Op) {
        self.function[value].op = op;
        self.function[self.block].insts.push(value);
    }

    pub fn append(&mut self, op: Op, args: &[Value]) -> Value {
        self.function.append(self.block, op, Scalar::I32, args, self.loc)
    }

    /// Makes `value` the one result of a call.
    pub fn call_for(&mut self, value: Value, callee: Instance, args: &[Value]) {
        let call = self.append(Op::Call(Callee::Direct(callee)), args);
        self.function[value].args = [call][..].into();
        self.keep_as(value, Op::Result(0));
    }

    pub fn initialise(&mut self, object: Value, shape: Shape, fields: &[Value]) {
        for (index, &field) in (0..).zip(fields) {
            if self.function[field].op != Op::Undefined {
                self.append(Op::Store(shape, index), &[object, field]);
            }
        }
    }
}
