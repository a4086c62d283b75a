//! Improves the allocator's moves by the liveness of real registers and slots.
//!
//! Where paths join, every value has to be back in its place, even one that is turned out again before any use. So some
//! reloads and stores are dead, which only shows once all of them are known.

use super::{Allocated, Location, Step};
use crate::isa::{Reg, Role};
use crate::mir::{Function, Kind};

/// A set of the registers and the first slots. Later slots have no bit, and count as always live.
type Places = u128;

fn bit_of(location: Location) -> Places {
    match location {
        Location::Register(reg) => reg.bit().into(),
        Location::Slot(slot) => Places::checked_shl(1, Reg::FIRST_VIRTUAL + slot).unwrap_or(0),
        Location::Word(_) => 0,
    }
}

#[derive(Clone, Copy, Default)]
struct Effect {
    reads: Places,
    writes: Places,
    /// Whether it does nothing but write those places.
    is_optional: bool,
}

impl Effect {
    fn of(function: &Function, step: &Step, operands: &mut Vec<(Reg, Role)>) -> Self {
        match *step {
            Step::Move { to, from, .. } => {
                Self { reads: bit_of(from), writes: bit_of(to), is_optional: bit_of(to) != 0 }
            }
            Step::Inst(_, ref inst) => {
                inst.operands(function.isa, operands);
                let mut effect = Self::default();
                for &(reg, role) in operands.iter() {
                    let places = if role.is_definition() { &mut effect.writes } else { &mut effect.reads };
                    *places |= bit_of(Location::Register(reg));
                }
                effect
            }
            Step::BeginCopies(_) | Step::EndCopies(_) | Step::Note(..) => Self::default(),
        }
    }

    fn is_dead(self, live_after: Places) -> bool {
        self.is_optional && self.writes & live_after == 0
    }

    fn live_before(self, live_after: Places) -> Places {
        if self.is_dead(live_after) { live_after } else { live_after & !self.writes | self.reads }
    }
}

pub(super) struct Polisher<'a> {
    function: &'a Function,
    /// Those of each block's steps, as the allocator left them.
    effects: Vec<Vec<Effect>>,
    live_in: Vec<Places>,
}

impl<'a> Polisher<'a> {
    pub fn new(function: &'a Function, allocated: &Allocated) -> Self {
        let mut operands = Vec::new();
        let of_block = |steps: &Vec<Step>| steps.iter().map(|step| Effect::of(function, step, &mut operands)).collect();
        let effects = allocated.blocks.iter().map(of_block).collect();
        let mut polisher = Self { function, effects, live_in: vec![0; function.blocks.len()] };
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for block in (0..function.blocks.len()).rev() {
                let effects = polisher.effects[block].iter();
                let live = effects.rfold(polisher.live_out(block), |live, effect| effect.live_before(live));
                has_grown |= std::mem::replace(&mut polisher.live_in[block], live) != live;
            }
        }
        polisher
    }

    fn live_out(&self, block: usize) -> Places {
        self.function.blocks[block].successors.iter().fold(0, |live, &successor| live | self.live_in[successor])
    }

    pub fn remove_dead_moves(&self, allocated: &mut Allocated) {
        let mut unset: Places = 0;
        let live_after: Vec<Vec<Places>> = (0..self.effects.len()).map(|block| self.live_after_steps(block)).collect();
        for (effect, &live) in self.effects.iter().flatten().zip(live_after.iter().flatten()) {
            unset |= if effect.is_dead(live) { effect.writes } else { 0 };
        }
        for (block, steps) in allocated.blocks.iter_mut().enumerate().filter(|_| unset != 0) {
            let mut facts = self.effects[block].iter().zip(&live_after[block]);
            let mut has_started = block != 0;
            steps.retain_mut(|step| {
                let Some((effect, &live)) = facts.next() else { return true };
                match step {
                    // A debugger must not look where a value may now be missing.
                    Step::Note(_, places) if has_started => places.iter_mut().for_each(|place| {
                        place.take_if(|&mut place| bit_of(place) & unset & !live != 0);
                    }),
                    Step::Note(..) => {}
                    _ => has_started = true,
                }
                !effect.is_dead(live)
            });
        }
    }

    fn live_after_steps(&self, block: usize) -> Vec<Places> {
        let pass = |live: &mut Places, effect: &Effect| Some(std::mem::replace(live, effect.live_before(*live)));
        let mut live: Vec<Places> = self.effects[block].iter().rev().scan(self.live_out(block), pass).collect();
        live.reverse();
        live
    }

    /// Makes the moves of an edge before its branch, where the other edge does not mind. That saves a jump.
    pub fn make_moves_early(&self, allocated: &mut Allocated) {
        for (block, data) in self.function.blocks.iter().enumerate() {
            let (Kind::Branch(_), &[first, second]) =
                (&self.function.insts[data.insts.end - 1].kind, &data.successors[..])
            else {
                continue;
            };
            let Some(branch @ Step::Inst(..)) = allocated.blocks[block].last() else { continue };
            let test = Effect::of(self.function, branch, &mut Vec::new());
            let is_harmless = |&(edge, other): &(usize, usize)| {
                let touches = |moves: Effect| {
                    moves.writes & (test.reads | self.live_in[other]) != 0
                        || test.writes & (moves.reads | moves.writes) != 0
                };
                let stays_in_loop = self.function.blocks[edge].loop_depth >= data.loop_depth;
                stays_in_loop && only_moves(&allocated.blocks[edge]).is_some_and(|moves| !touches(moves))
            };
            if let Some((edge, _)) = [(first, second), (second, first)].into_iter().find(is_harmless) {
                let is_move = |step: &mut Step| matches!(step, Step::Move { .. });
                let moves: Vec<Step> = allocated.blocks[edge].extract_if(.., is_move).collect();
                let before_test = allocated.blocks[block].len() - 1;
                allocated.blocks[block].splice(before_test..before_test, moves);
            }
        }
    }
}

/// The joint effect of a block that only sets some registers without changing the flags, and then jumps.
fn only_moves(steps: &[Step]) -> Option<Effect> {
    let mut joint = Effect::default();
    for step in steps {
        match *step {
            Step::Move { to: to @ Location::Register(_), from: from @ Location::Register(_), .. } => {
                joint.reads |= bit_of(from);
                joint.writes |= bit_of(to);
            }
            Step::Inst(_, ref inst) if inst.kind == Kind::Jump => {}
            Step::BeginCopies(_) | Step::EndCopies(_) => {}
            Step::Move { .. } | Step::Inst(..) | Step::Note(..) => return None,
        }
    }
    (joint.writes != 0).then_some(joint)
}
