//! Proves an allocation right by running it on symbols, in the manner of regalloc2's checker.
//!
//! The state says, for each register and slot, which virtual registers and constants it is known to equal. Moves carry
//! that along, definitions replace it, and where paths join only what holds on all of them survives. At the fixpoint,
//! every operand has to be in the register that the allocated instruction reads.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Allocated, Location, Step};
use crate::isa::{Reg, Role};
use crate::mir::{Function, Kind, Source, Word};

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Register(Reg),
    Word(Word),
}

type Contents = SmallVec<[Known; 2]>;

/// The sixteen registers, then the slots.
#[derive(Clone, PartialEq)]
struct State(Vec<Contents>);

pub(super) fn check(function: &Function, allocated: &Allocated) -> Result<(), String> {
    let constant =
        |inst: &crate::mir::Inst| if let Kind::Constant(reg, word) = inst.kind { Some((reg, word)) } else { None };
    let checker = Checker { function, constants: function.insts.iter().filter_map(constant).collect() };
    let arguments =
        (0..Reg::FIRST_VIRTUAL + allocated.slot_count).map(|index| (index < 4).then_some(Known::Register(Reg(index))));
    let mut entries: Vec<Option<State>> = vec![None; function.blocks.len()];
    entries[0] = Some(State(arguments.map(Contents::from_iter).collect()));
    let mut pending = std::collections::BTreeSet::from([0]);
    while let Some(block) = pending.pop_first() {
        let Some(mut state) = entries[block].clone() else { continue };
        // The state only ever shrinks, so what fails now would fail at the fixpoint too.
        allocated.blocks[block].iter().try_for_each(|step| checker.step(step, &mut state))?;
        for &successor in &function.blocks[block].successors {
            let met = entries[successor].as_ref().map_or_else(|| state.clone(), |known| known.meet(&state));
            if entries[successor].as_ref() != Some(&met) {
                entries[successor] = Some(met);
                pending.insert(successor);
            }
        }
    }
    Ok(())
}

struct Checker<'a> {
    function: &'a Function,
    constants: FxHashMap<Reg, Word>,
}

impl Checker<'_> {
    /// A constant register is known by its value, as that may be computed anywhere.
    fn name(&self, reg: Reg) -> Known {
        self.constants.get(&reg).map_or(Known::Register(reg), |&word| Known::Word(word))
    }

    fn step(&self, step: &Step, state: &mut State) -> Result<(), String> {
        match *step {
            Step::Move { to, from, spare } => {
                let contents = if let Location::Word(word) = from {
                    Contents::from_elem(Known::Word(word), 1)
                } else {
                    state.at(from).clone()
                };
                if matches!(to, Location::Slot(_)) && !matches!(from, Location::Register(_)) {
                    spare.into_iter().chain([Reg::IP]).for_each(|scratch| state.0[scratch.index()].clear());
                }
                *state.at(to) = contents;
            }
            Step::Note(..) => {}
            Step::BeginCopies(index) => self.copies(index, state, true),
            Step::EndCopies(index) => self.copies(index, state, false),
            Step::Inst(index, ref inst) => {
                let (mut wanted, mut real) = (Vec::new(), Vec::new());
                self.function.insts[index].operands(self.function.isa, &mut wanted);
                inst.operands(self.function.isa, &mut real);
                let operands: Vec<(Reg, Reg, Role)> =
                    wanted.iter().zip(&real).map(|(wanted, real)| (wanted.0, real.0, wanted.1)).collect();
                return self
                    .instruction(&operands, state)
                    .map_err(|reg| format!("instruction {index} does not find {reg}: {inst:?}"));
            }
        }
        Ok(())
    }

    fn instruction(&self, operands: &[(Reg, Reg, Role)], state: &mut State) -> Result<(), Reg> {
        let with_role = |role| operands.iter().filter(move |operand| operand.2 == role);
        // A result that is written early must not be in the way of any operand, and none in the way of a late one.
        for (writes, reads) in [(Role::EarlyDef, Role::Use), (Role::Def, Role::LateUse)] {
            for &(reg, real, _) in with_role(writes) {
                state.forget(Known::Register(reg));
                state.0[real.index()] = Contents::from_elem(Known::Register(reg), 1);
            }
            if let Some(missing) =
                with_role(reads).find(|(reg, real, _)| !state.0[real.index()].contains(&self.name(*reg)))
            {
                return Err(missing.0);
            }
        }
        state.0[Reg::IP.index()].clear();
        Ok(())
    }

    /// Before the moves, each destination becomes another name for its source register; after them, for its constant.
    fn copies(&self, index: usize, state: &mut State, is_before: bool) {
        let Kind::Copies(copies) = &self.function.insts[index].kind else { return };
        for contents in &mut state.0 {
            let is_source = |source: Source| match source {
                Source::Reg(src) if !self.constants.contains_key(&src) => {
                    is_before && contents.contains(&Known::Register(src))
                }
                Source::Reg(src) => !is_before && contents.contains(&self.name(src)),
                Source::Word(word) => !is_before && contents.contains(&Known::Word(word)),
                Source::Undefined => !is_before,
            };
            let added: Contents =
                copies.iter().filter(|copy| is_source(copy.1)).map(|copy| Known::Register(copy.0)).collect();
            contents.retain(|known| !is_before || copies.iter().all(|copy| *known != Known::Register(copy.0)));
            contents.extend(added);
        }
    }
}

impl State {
    fn at(&mut self, location: Location) -> &mut Contents {
        match location {
            Location::Register(reg) => &mut self.0[reg.index()],
            Location::Slot(slot) => &mut self.0[(Reg::FIRST_VIRTUAL + slot) as usize],
            Location::Word(_) => unreachable!("a constant is not a place"),
        }
    }

    fn forget(&mut self, stale: Known) {
        self.0.iter_mut().for_each(|contents| contents.retain(|known| *known != stale));
    }

    fn meet(&self, other: &Self) -> Self {
        let common = |(first, second): (&Contents, &Contents)| {
            first.iter().filter(|known| second.contains(known)).copied().collect()
        };
        Self(self.0.iter().zip(&other.0).map(common).collect())
    }
}
