//! Constants in registers.
//!
//! The uses of a constant share one register, defined where it dominates them all, and for speed outside of loops. That
//! costs nothing under pressure, because the allocator computes such a register again in place of spilling it.

use clef_ir::optimise::Goal;
use clef_ir::{Block, Constant, Op, Value};
use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Selector;
use crate::isa::Reg;
use crate::mir::{Inst, Kind, Source, Word};

/// Uses share a register within this many blocks. Further apart, every constant would be live nearly everywhere.
const STRETCH: usize = 128;

/// For each constant and stretch: its register, and the block that dominates its uses so far.
pub(super) type SharedConstants = IndexMap<(Word, usize), (Reg, Block), FxBuildHasher>;

impl Selector<'_> {
    pub(super) fn constant_source(&self, value: Value, half: u32) -> Option<Source> {
        Some(match self.ir[value].op {
            Op::Constant(Constant::Integer(number)) => Source::Word(Word::Integer((number >> (32 * half)) as u32)),
            Op::Constant(Constant::Address(symbol)) => Source::Word(Word::Address(symbol)),
            Op::Undefined => Source::Undefined,
            Op::FrameArray(..) => Source::Word(Word::Object(self.frame.index_of(value)?)),
            Op::AddressToInteger => return self.constant_source(self.ir[value].args[0], half),
            _ => return None,
        })
    }

    pub(super) fn in_register(&mut self, source: Source) -> Reg {
        match source {
            Source::Reg(reg) => reg,
            Source::Word(word) => self.constant(word),
            Source::Undefined => self.number(0),
        }
    }

    pub(super) fn number(&mut self, number: u32) -> Reg {
        self.constant(Word::Integer(number))
    }

    /// Whether instructions count for more than bytes here, and constants wait in registers.
    pub(super) fn is_hot(&self) -> bool {
        self.options.goal == Goal::Speed && self.loops.depth(self.block) > 0
    }

    fn runs_in_every_round(&self) -> bool {
        self.loops.innermost(self.block).is_some_and(|around| around.always_runs(self.graph, self.block))
    }

    fn constant(&mut self, word: Word) -> Reg {
        let is_hot = self.is_hot();
        let is_cheap = matches!(word, Word::Integer(..0x100) | Word::Object(_));
        if is_cheap && !(is_hot && self.runs_in_every_round()) {
            let reg = self.temporary();
            self.push(SmallVec::new(), Kind::Constant(reg, word));
            return reg;
        }
        let mut home = self.block;
        while let Some(around) = self.loops.innermost(home).filter(|_| is_hot) {
            home = self.graph.dominator(around.header);
        }
        let fresh = Reg(self.register_count);
        let shared = self.constants.entry((word, home.index() / STRETCH)).or_insert((fresh, home));
        shared.1 = self.graph.common_dominator(shared.1, home);
        self.register_count += u32::from(shared.0 == fresh);
        shared.0
    }

    /// Lets uses of a cheap constant that lie close together share its register.
    pub(super) fn share_near_constants(&self, body: &mut Vec<Inst>) {
        const REACH: usize = 8;
        let mut recent: FxHashMap<Word, (Reg, usize)> = FxHashMap::default();
        let mut renamed: FxHashMap<Reg, Reg> = FxHashMap::default();
        let mut place = 0;
        body.retain_mut(|inst| {
            place += usize::from(!matches!(inst.kind, Kind::Note(_) | Kind::Constant(..)));
            let rename = |reg: &mut Reg| *reg = renamed.get(reg).copied().unwrap_or(*reg);
            inst.visit_registers(self.options.isa, |reg, _| rename(reg));
            match &mut inst.kind {
                Kind::Copies(copies) => copies.iter_mut().for_each(|(_, source)| {
                    if let Source::Reg(reg) = source {
                        rename(reg);
                    }
                }),
                Kind::Call { .. } => recent.clear(),
                &mut Kind::Constant(reg, word) => {
                    let held = recent.get(&word).filter(|held| place - held.1 <= REACH).map(|held| held.0);
                    recent.insert(word, (held.unwrap_or(reg), place));
                    renamed.extend(held.map(|held| (reg, held)));
                    return held.is_none();
                }
                _ => {}
            }
            true
        });
    }

    /// Puts each shared constant's definition before its first use in its block, or else at the block's end.
    pub(super) fn define_shared_constants(&mut self, bodies: &mut [Vec<Inst>]) {
        let mut by_block: IndexMap<Block, IndexMap<Reg, Word, FxBuildHasher>, FxBuildHasher> = IndexMap::default();
        for (&(word, _), &(reg, home)) in &self.constants {
            by_block.entry(home).or_default().insert(reg, word);
        }
        let mut operands = Vec::new();
        for (home, mut undefined) in by_block {
            let old = std::mem::take(&mut bodies[home.index()]);
            let last = old.len() - 1;
            for (index, inst) in old.into_iter().enumerate() {
                inst.operands(self.options.isa, &mut operands);
                let mut due: Vec<(Reg, Word)> =
                    operands.iter().filter_map(|(reg, _)| undefined.swap_remove_entry(reg)).collect();
                if index == last {
                    due.extend(undefined.drain(..));
                }
                let define =
                    |(reg, word)| Inst { body: SmallVec::new(), kind: Kind::Constant(reg, word), loc: inst.loc };
                bodies[home.index()].extend(due.into_iter().map(define));
                bodies[home.index()].push(inst);
            }
        }
    }
}
