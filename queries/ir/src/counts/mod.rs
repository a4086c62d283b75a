//! Inserts the reference counting that frees objects in the region.
//!
//! It runs last, on optimised code, so that no other pass has to keep counts right. Every pointer has an
//! [`Ownership`]. An owned one is moved into its last use if that takes ownership, and else released right after it, in
//! the manner of Reinking et al., "Perceus: Garbage Free Reference Counting with Reuse" (2021).
//!
//! A pointer outside the region has no count, and counting it does nothing. So constants, static objects and frames
//! need no header. The cells of every object own what they point to. An object in the frame gives that up when it is
//! created again, and when its function leaves.

mod ownership;

use std::collections::BTreeSet;

use clef_front::Loc;
use cranelift_entity::EntityRef;

use self::ownership::{Owners, Ownership, may_be_counted};
use crate::analysis::sort_blocks;
use crate::{Block, Callee, ExitKind, Function, Op, Scalar, Shape, Value};

/// Whether a callee takes ownership of the pointers that it is given. Else its caller keeps them alive.
pub type TakesOwnership<'a> = &'a dyn Fn(Callee) -> bool;

pub fn insert_counts(function: &mut Function, owns_parameters: bool, takes_ownership: TakesOwnership) {
    if function.values.values().all(|inst| inst.ty != Scalar::Pointer) {
        return;
    }
    replace_undefined_pointers(function);
    let owners = Owners::new(function, owns_parameters);
    let slots = own_frame_contents(function, &owners);
    let results = function.results.clone();
    for block in function.blocks.keys() {
        // Something would have to be released after the call.
        if let ExitKind::TailCall(callee) = function[block].exit.kind
            && function[block].exit.args.iter().any(|&argument| owners.needs_keeping(argument))
            && !takes_ownership(callee)
        {
            function.make_call_ordinary(block, &results);
        }
    }
    let owners = Owners::new(function, owns_parameters);
    let live_in = owners.live_in(function);
    let mut inserter = Inserter { function, owners: &owners, takes_ownership, live_in: &live_in, slots: &slots };
    inserter.function.blocks.keys().for_each(|block| inserter.block(block));
    sort_blocks(function);
    crate::verify::debug_check(function, "counting");
}

/// The unused slots of a union are counted like the others, so they have to be null.
fn replace_undefined_pointers(function: &mut Function) {
    for inst in function.values.values_mut().filter(|inst| inst.op == Op::Undefined && inst.ty == Scalar::Pointer) {
        inst.op = Op::Constant(crate::Constant::Integer(0));
    }
}

/// An object in the frame that can hold counted pointers, with its shape and number of elements.
type Slot = (Value, Shape, u32);

/// Makes each such object a slot that is zeroed on entry, and emptied and filled where the object was created.
fn own_frame_contents(function: &mut Function, owners: &Owners) -> Vec<Slot> {
    let mut slots = Vec::new();
    for block in function.blocks.keys() {
        for inst in std::mem::take(&mut function[block].insts) {
            let can_hold_counts = |shape: Shape, field: u32| {
                shape.field(field) == Scalar::Pointer
                    && (shape.is_mutable(field) || owners.of(function[inst].args[field as usize]) != Ownership::Lasting)
            };
            let (shape, count) = match function[inst].op {
                Op::New(shape) if (0..shape.field_count()).any(|field| can_hold_counts(shape, field)) => (shape, 1),
                Op::FrameArray(shape, count) if shape.has_pointers() => (shape, count),
                _ => {
                    function[block].insts.push(inst);
                    continue;
                }
            };
            let (fields, loc) = (std::mem::take(&mut function[inst].args), function[inst].loc);
            function[inst].op = Op::FrameArray(shape, count);
            function.append(block, Op::ReleaseContents(shape, count), Scalar::I32, &[inst], loc);
            for (field, value) in (0..).zip(fields) {
                function.append(block, Op::Store(shape, field), Scalar::I32, &[inst, value], loc);
            }
            slots.push((inst, shape, count));
        }
    }
    for &(slot, shape, count) in &slots {
        let zero = function.create(Op::Zero(shape, count), Scalar::I32, &[slot], function.loc);
        function[Block::ENTRY].insts.splice(0..0, [slot, zero]);
    }
    slots
}

type Live = BTreeSet<Value>;

struct Inserter<'a> {
    function: &'a mut Function,
    owners: &'a Owners,
    takes_ownership: TakesOwnership<'a>,
    live_in: &'a [Live],
    slots: &'a [Slot],
}

/// The counting around one use of some values.
#[derive(Default)]
struct Counting {
    retained: Vec<Value>,
    released: Vec<Value>,
}

impl Inserter<'_> {
    /// Works backwards, with the owned values that are needed later.
    fn block(&mut self, block: Block) {
        let mut reversed = Vec::new();
        let mut live = self.exit(block, &mut reversed);
        let mut results = Vec::new();
        for inst in std::mem::take(&mut self.function[block].insts).into_iter().rev() {
            if let Op::Result(_) = self.function[inst].op {
                results.push(inst);
            } else if let Op::Describe(_) = self.function[inst].op {
                reversed.push(inst);
            } else {
                self.instruction(inst, std::mem::take(&mut results), &mut live, &mut reversed);
            }
        }
        let unused: Vec<Value> = self.function[block]
            .params
            .iter()
            .copied()
            .filter(|param| self.owners.is_owned(*param) && !live.contains(param))
            .collect();
        reversed.extend(self.count(Op::Release, &unused, self.function.loc));
        reversed.reverse();
        self.function[block].insts = reversed;
    }

    /// `results` are those of a call, the last first.
    fn instruction(&mut self, inst: Value, results: Vec<Value>, live: &mut Live, reversed: &mut Vec<Value>) {
        let (op, args, loc) = (self.function[inst].op, self.function[inst].args.clone(), self.function[inst].loc);
        let first_taken = match op {
            Op::Store(..) => 1,
            Op::Boxed(_) => 0,
            Op::Call(callee) => self.first_taken(callee, &args),
            _ => args.len(),
        };
        let defined = results.iter().copied().chain([inst]).filter(|&value| self.owners.is_owned(value));
        let mut unused: Vec<Value> = defined.filter(|value| !live.remove(value)).collect();
        let Counting { retained, released } = self.counting(&args[..first_taken], &args[first_taken..], live);
        live.extend(args.iter().filter_map(|&operand| self.owners.root(operand)));

        let mut before = self.count(Op::Retain, &retained, loc);
        match op {
            // The old value is released after the new one is stored, as it may be what keeps the new one alive.
            Op::Store(shape, field) if shape.field(field) == Scalar::Pointer && shape.is_mutable(field) => {
                let old = self.function.create(Op::Load(shape, field), Scalar::Pointer, &args[..1], loc);
                before.push(old);
                unused.push(old);
            }
            _ => {}
        }
        reversed.extend(self.count(Op::Release, &[released, unused].concat(), loc));
        if matches!(op, Op::Load(..)) && self.owners.is_owned(inst) {
            reversed.extend(self.count(Op::Retain, &[inst], loc));
        }
        reversed.extend(results.into_iter().chain([inst]).chain(before));
    }

    /// The index of the first argument that the callee takes ownership of. The code of an indirect call is not one.
    fn first_taken(&self, callee: Callee, args: &[Value]) -> usize {
        let has_pointers = args.iter().any(|&argument| self.function[argument].ty == Scalar::Pointer);
        if has_pointers && (self.takes_ownership)(callee) {
            usize::from(matches!(callee, Callee::Indirect(_)))
        } else {
            args.len()
        }
    }

    /// What to retain before and release after a use that borrows some values and takes others, if `live` go on.
    fn counting(&self, borrowed: &[Value], taken: &[Value], live: &Live) -> Counting {
        let roots = |values: &[Value]| values.iter().filter_map(|&value| self.owners.root(value)).collect::<Live>();
        let held = roots(borrowed);
        let mut dying: Live = roots(taken).union(&held).filter(|value| !live.contains(value)).copied().collect();
        let mut counting = Counting::default();
        for &value in taken {
            let moves = !held.contains(&value) && dying.remove(&value);
            if !moves && may_be_counted(self.function, value) {
                counting.retained.push(value);
            }
        }
        counting.released = dying.into_iter().collect();
        counting
    }

    /// Gives the owned values that the exit needs.
    fn exit(&mut self, block: Block, reversed: &mut Vec<Value>) -> Live {
        let exit = self.function[block].exit.clone();
        let mut live: Live = exit.uses().filter_map(|value| self.owners.root(value)).collect();
        exit.edges.iter().for_each(|edge| live.extend(&self.live_in[edge.block.index()]));
        let first_taken = match exit.kind {
            ExitKind::Return => Some(0),
            ExitKind::TailCall(callee) => Some(self.first_taken(callee, &exit.args)),
            _ => None,
        };
        if let Some(first_taken) = first_taken {
            let mut code = self.handover(&exit.args[first_taken..], &live, &Live::new(), exit.loc);
            for &(slot, shape, count) in self.slots {
                code.push(self.function.create(Op::ReleaseContents(shape, count), Scalar::I32, &[slot], exit.loc));
            }
            reversed.extend(code.into_iter().rev());
        }
        for (index, edge) in exit.edges.iter().enumerate() {
            let target = &self.function[edge.block];
            if self.function.is_empty(edge.block) && target.exit.stops() {
                continue;
            }
            let taken = edge.args.iter().zip(&target.params).filter(|(_, param)| self.owners.is_owned(**param));
            let taken: Vec<Value> = taken.map(|(&argument, _)| argument).collect();
            let code = self.handover(&taken, &live, &self.live_in[edge.block.index()], exit.loc);
            if exit.kind == ExitKind::Jump {
                reversed.extend(code.into_iter().rev());
            } else if !code.is_empty() {
                let middle = self.function.split_edge(block, index);
                self.function[middle].insts = code;
            }
        }
        live
    }

    /// The code that passes `taken` on, and releases whatever else of `held` is not `needed` from here.
    fn handover(&mut self, taken: &[Value], held: &Live, needed: &Live, loc: Loc) -> Vec<Value> {
        let Counting { retained, mut released } = self.counting(&[], taken, needed);
        let is_passed = |value: Value| taken.iter().any(|&other| self.owners.root(other) == Some(value));
        released.extend(held.difference(needed).filter(|&&value| !is_passed(value)));
        [self.count(Op::Retain, &retained, loc), self.count(Op::Release, &released, loc)].concat()
    }

    fn count(&mut self, op: Op, values: &[Value], loc: Loc) -> Vec<Value> {
        values.iter().map(|&value| self.function.create(op, Scalar::I32, &[value], loc)).collect()
    }
}
