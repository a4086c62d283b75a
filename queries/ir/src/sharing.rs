//! State that is shared with interrupt handlers.
//!
//! A handler runs between any two instructions. So an access to what it touches gets a fence on either side, which no
//! pass moves an access across, and one of several words runs with interrupts masked. Objects are told apart by their
//! symbol where the code shows it, and else by their shape.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Block, Function, MachineOp, Op, Scalar, Shape, Symbol, Value};

/// A load or a store of memory that can change and is outside the function's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub shape: Shape,
    /// None for any object of the shape.
    pub object: Option<Symbol>,
    pub is_store: bool,
}

impl Access {
    /// The function's objects have been placed, so a plain `New` is in its frame.
    pub fn of(function: &Function, inst: Value) -> Option<Self> {
        let (Op::Load(shape, field) | Op::Store(shape, field)) = function[inst].op else { return None };
        let base = function.object_of(function[inst].args[0]);
        let object = function.as_symbol(base);
        let is_private = matches!(function[base].op, Op::New(_) | Op::FrameArray(..))
            || matches!(object, Some(Symbol::Text(_) | Symbol::Constant(_)));
        let is_store = matches!(function[inst].op, Op::Store(..));
        (shape.is_mutable(field) && !is_private).then_some(Self { shape, object, is_store })
    }
}

/// The accesses of all handlers, by shape and by whether they store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shared(FxHashMap<(Shape, bool), FxHashSet<Option<Symbol>>>);

impl Shared {
    pub fn add(&mut self, access: Access) {
        self.0.entry((access.shape, access.is_store)).or_default().insert(access.object);
    }

    /// Two loads do not disturb each other.
    fn conflicts_with(&self, access: Access) -> bool {
        let overlaps = |is_store| {
            self.0.get(&(access.shape, is_store)).is_some_and(|objects| {
                access.object.is_none() || objects.contains(&None) || objects.contains(&access.object)
            })
        };
        overlaps(true) || access.is_store && overlaps(false)
    }
}

pub fn guard(function: &mut Function, shared: &Shared) {
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function[block].insts);
        let mut rest = &insts[..];
        while let Some(&first) = rest.first() {
            if !Access::of(function, first).is_some_and(|access| shared.conflicts_with(access)) {
                function[block].insts.push(first);
                rest = &rest[1..];
                continue;
            }
            let run;
            (run, rest) = rest.split_at(length_of_run(function, rest));
            append_guarded(function, block, run);
        }
    }
}

fn append_guarded(function: &mut Function, block: Block, run: &[Value]) {
    let loc = function[run[0]].loc;
    let machine =
        |function: &mut Function, op, args: &[Value]| function.append(block, Op::Machine(op), Scalar::I32, args, loc);
    let is_one_word = match function[run[0]].op {
        Op::Load(shape, field) | Op::Store(shape, field) => run.len() == 1 && shape.field(field) != Scalar::I64,
        _ => false,
    };
    let state = machine(function, if is_one_word { MachineOp::Fence } else { MachineOp::MaskInterrupts }, &[]);
    function[block].insts.extend(run);
    match is_one_word {
        true => machine(function, MachineOp::Fence, &[]),
        false => machine(function, MachineOp::RestoreInterrupts, &[state]),
    };
}

/// How many instructions move the one value that the first starts on. Lowering leaves its fields in a row.
fn length_of_run(function: &Function, insts: &[Value]) -> usize {
    let first = &function[insts[0]];
    let mut length = 1;
    for (index, &next) in insts.iter().enumerate().skip(1) {
        let next = &function[next];
        match (first.op, next.op) {
            (Op::Load(..), Op::Load(..)) | (Op::Store(..), Op::Store(..)) if first.args[0] == next.args[0] => {
                length = index + 1
            }
            (_, Op::Describe(_) | Op::Convert | Op::Binary(_)) => {}
            _ => break,
        }
    }
    length
}
