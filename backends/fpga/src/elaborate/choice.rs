//! The choice by a flag between two values, two pointers or two heaps.

use std::rc::Rc;

use super::Elaborator;
use super::memory::{Datum, Heap, Target};
use crate::logic::Node;

impl Elaborator<'_> {
    pub(super) fn choose(&mut self, flag: Node, then: &Datum, otherwise: &Datum) -> Datum {
        match (then, otherwise, self.builder.logic.constant(flag)) {
            (&Datum::Wire(then), &Datum::Wire(otherwise), _) => Datum::Wire(self.builder.mux(flag, then, otherwise)),
            (.., Some(0)) => otherwise.clone(),
            (.., Some(_)) => then.clone(),
            _ if then == otherwise || then.targets().is_empty() => otherwise.clone(),
            _ if otherwise.targets().is_empty() => then.clone(),
            _ => self.choose_target(flag, then.targets(), otherwise.targets()),
        }
    }

    fn choose_target(&mut self, flag: Node, then: &[Target], otherwise: &[Target]) -> Datum {
        self.steps = self.steps.saturating_add((then.len() * otherwise.len()) as u32);
        let never = self.builder.constant(0);
        let when = |side: &[Target], wanted: &Target| {
            side.iter()
                .find(|target| (target.base, target.index) == (wanted.base, wanted.index))
                .map(|found| found.when)
        };
        let all = then.iter().chain(otherwise.iter().filter(|target| when(then, target).is_none()));
        let joined = all.map(|target| {
            let [first, second] = [then, otherwise].map(|side| when(side, target).unwrap_or(never));
            Target { when: self.builder.mux(flag, first, second), ..*target }
        });
        Datum::Pointer(joined.filter(|target| target.when != never).collect())
    }

    pub(super) fn choose_heap(&mut self, flag: Node, then: Heap, mut otherwise: Heap) -> Heap {
        if Rc::ptr_eq(&then, &otherwise) {
            return then;
        }
        self.steps = self.steps.saturating_add(then.len() as u32);
        for (&id, cells) in then.iter() {
            let other = Rc::make_mut(&mut otherwise).entry(id).or_insert_with(|| cells.clone());
            if !Rc::ptr_eq(cells, other) {
                self.steps = self.steps.saturating_add(cells.len() as u32 / 8);
                *other = Rc::new(self.choose_each(flag, cells, other));
            }
        }
        otherwise
    }

    pub(super) fn choose_each(&mut self, flag: Node, then: &[Datum], otherwise: &[Datum]) -> Vec<Datum> {
        let choose = |(then, otherwise): (&Datum, &Datum)| match then == otherwise {
            true => then.clone(),
            false => self.choose(flag, then, otherwise),
        };
        then.iter().zip(otherwise).map(choose).collect()
    }
}
