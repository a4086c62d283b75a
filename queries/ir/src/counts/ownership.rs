//! Which pointers hold a count of their own, and which live off another's.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::Live;
use crate::{Block, Function, Op, Scalar, Value};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Ownership {
    /// Valid until the function leaves, without its doing: a constant, a borrowed parameter, or what those hold for
    /// good. Whatever is no pointer counts as this too.
    #[default]
    Lasting,
    /// In this function's frame, or held by what is.
    Frame,
    Owned,
    /// Valid while this owned value is.
    Borrowed(Value),
}

pub(super) struct Owners(SecondaryMap<Value, Ownership>);

impl Owners {
    /// Block parameters start as lasting, and become owned once anything else reaches them. So a loop that walks a
    /// borrowed list counts nothing.
    pub fn new(function: &Function, owns_parameters: bool) -> Self {
        let mut owners = Self(SecondaryMap::with_capacity(function.values.len()));
        for &param in
            function.params().iter().filter(|&&param| owns_parameters && function[param].ty == Scalar::Pointer)
        {
            owners.0[param] = Ownership::Owned;
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (block, data) in &function.blocks {
                for (position, &inst) in data.insts.iter().enumerate() {
                    owners.0[inst] = owners.classify(function, block, position);
                }
                for (&argument, &param) in
                    data.exit.edges.iter().flat_map(|edge| edge.args.iter().zip(&function[edge.block].params))
                {
                    if function[param].ty == Scalar::Pointer && owners.of(argument) != Ownership::Lasting {
                        has_changed |= std::mem::replace(&mut owners.0[param], Ownership::Owned) != Ownership::Owned;
                    }
                }
            }
        }
        owners
    }

    fn classify(&self, function: &Function, block: Block, position: usize) -> Ownership {
        let inst = &function[function[block].insts[position]];
        let from_first = || match self.of(inst.args[0]) {
            Ownership::Owned => Ownership::Borrowed(inst.args[0]),
            other => other,
        };
        match inst.op {
            Op::AddressToInteger => from_first(),
            _ if inst.ty != Scalar::Pointer || !inst.op.gives_value() => Ownership::Lasting,
            Op::New(_) | Op::FrameArray(..) => Ownership::Frame,
            Op::Load(shape, field) if shape.is_mutable(field) => Ownership::Owned,
            Op::Load(..) | Op::Element(_) | Op::Freeze => from_first(),
            _ => Ownership::Owned,
        }
    }

    pub fn of(&self, value: Value) -> Ownership {
        self.0[value]
    }

    pub fn is_owned(&self, value: Value) -> bool {
        self.of(value) == Ownership::Owned
    }

    /// Whether this function has to do something for `value` to stay valid.
    pub fn needs_keeping(&self, value: Value) -> bool {
        self.of(value) != Ownership::Lasting
    }

    /// The owned value that a use of `value` needs.
    pub fn root(&self, value: Value) -> Option<Value> {
        match self.of(value) {
            Ownership::Owned => Some(value),
            Ownership::Borrowed(root) => Some(root),
            Ownership::Lasting | Ownership::Frame => None,
        }
    }

    /// For each block, the owned values that it needs from before it.
    pub fn live_in(&self, function: &Function) -> Vec<Live> {
        let mut live_in = vec![Live::new(); function.blocks.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (block, data) in function.blocks.iter().rev() {
                let mut live: Live = function.uses_in(block).filter_map(|value| self.root(value)).collect();
                data.exit.edges.iter().for_each(|edge| live.extend(&live_in[edge.block.index()]));
                data.params.iter().chain(&data.insts).for_each(|defined| _ = live.remove(defined));
                has_changed |= live != live_in[block.index()];
                live_in[block.index()] = live;
            }
        }
        live_in
    }
}

/// False for what is known to lie outside the region. An address inside an object is only ever passed on from a frame.
pub(super) fn may_be_counted(function: &Function, value: Value) -> bool {
    let is_uncounted = matches!(function[value].op, Op::New(_) | Op::FrameArray(..) | Op::Element(_));
    function[value].ty == Scalar::Pointer && !function.is_floating(value) && !is_uncounted
}
