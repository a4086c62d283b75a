//! Replaces values in a batch, as the IR keeps no lists of uses.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::{Function, Value};

#[derive(Default)]
pub(super) struct Replacements {
    by: SecondaryMap<Value, PackedOption<Value>>,
    any: bool,
}

impl Replacements {
    pub fn add(&mut self, old: Value, new: Value) {
        self.by[old] = new.into();
        self.any = true;
    }

    pub fn has(&self, value: Value) -> bool {
        self.by[value].is_some()
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.by[value].expand() {
            value = next;
        }
        value
    }

    pub fn rewrite<'a>(&self, operands: impl IntoIterator<Item = &'a mut Value>) {
        operands.into_iter().for_each(|operand| *operand = self.resolve(*operand));
    }

    /// Rewrites every operand, and removes the replaced instructions. Tells whether there were any.
    pub fn apply(&self, function: &mut Function) -> bool {
        for block in function.blocks.values_mut().filter(|_| self.any) {
            block.insts.retain(|&inst| !self.has(inst));
            block.insts.iter().for_each(|&inst| self.rewrite(&mut function.values[inst].args));
            self.rewrite(block.exit.uses_mut());
        }
        self.any
    }
}
