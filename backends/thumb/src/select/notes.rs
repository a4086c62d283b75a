//! Which virtual register or constant each word of a source variable is, for debuggers.

use clef_front::types::Ty;
use clef_front::{InlinedCall, Name};
use clef_ir::{Block, Op, SourceVariable, Value};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Selector;
use crate::isa::Reg;
use crate::mir::{Piece, Source};

/// A name that is bound again at the same type stays one variable.
type Identity = (Name, Ty, Option<InlinedCall>);

#[derive(Default)]
pub(super) struct Notes {
    pub variables: IndexMap<Identity, (SourceVariable, Option<InlinedCall>), FxBuildHasher>,
    pub all: Vec<(usize, Piece, Source)>,
}

impl Notes {
    /// Selection is over, so a value that has no register by now has no code.
    pub fn add(&mut self, selector: &Selector, before: usize, description: Value) {
        let inst = &selector.ir[description];
        let (Op::Describe(source_variable), scope) = (inst.op, inst.loc.inlined_by) else { return };
        let entry = self.variables.entry((source_variable.name, source_variable.ty, scope));
        let variable = entry.index() as u32;
        entry.or_insert((source_variable, scope));
        let is_in_entry = selector.homes[description] == Some(Block::ENTRY);
        let halves = inst.args.iter().flat_map(|&value| selector.halves(value).map(move |half| (value, half)));
        for (word, (value, half)) in (0..).zip(halves) {
            let computed = selector.registers[value].map(|first| Source::Reg(Reg(first.0 + half)));
            let source = selector.constant_source(value, half).or(computed).unwrap_or(Source::Undefined);
            let piece = Piece { variable, word };
            match selector.arrival(value, half).filter(|_| source_variable.is_parameter && scope.is_none()) {
                // The allocator's moves carry it on from there.
                Some(reg) if is_in_entry => self.all.insert(0, (0, piece, Source::Reg(reg))),
                _ => self.all.push((before, piece, source)),
            }
        }
    }
}
