//! The branches that lead to each running path, and the multiplexers that join paths again.
//!
//! The branches of one call form a tree, and each path stands at a leaf. Paths are joined from the leaves up, so the
//! multiplexers nest as the source's conditions do, and range analysis can refine each arm by its own condition.

use std::collections::BTreeMap;

use clef_front::Loc;

use super::Elaborator;
use super::memory::{Datum, Heap};
use crate::logic::Node;

pub(super) struct Flow {
    /// An index into [`Paths`].
    pub path: usize,
    pub data: Vec<Datum>,
    pub heap: Heap,
}

struct Branch {
    parent: usize,
    /// When it is taken, given that its parent is.
    flag: Node,
    loc: Loc,
    /// How many of its children still lead to a path.
    open: u32,
    /// Whether a path from below it has been joined with one from outside, as the two ways to the `else` of `a && b` are.
    has_leaked: bool,
}

/// A parent comes before its children.
pub(super) struct Paths(Vec<Branch>);

impl Paths {
    pub const ROOT: usize = 0;

    pub fn new(always: Node, loc: Loc) -> Self {
        Self(vec![Branch { parent: Self::ROOT, flag: always, loc, open: 0, has_leaked: false }])
    }

    pub fn branch(&mut self, parent: usize, flag: Node, loc: Loc) -> usize {
        self.0[parent].open += 1;
        self.0.push(Branch { parent, flag, loc, open: 0, has_leaked: false });
        self.0.len() - 1
    }

    /// The flags of the branches that lead to a path, the last first.
    pub fn flags(&self, path: usize) -> impl Iterator<Item = Node> {
        let way = std::iter::successors(Some(path), |&index| Some(self.0[index].parent));
        way.take_while(|&index| index != Self::ROOT).map(|index| self.0[index].flag)
    }

    /// The path traps.
    pub fn end(&mut self, mut path: usize) {
        while path != Self::ROOT && self.0[path].open == 0 {
            path = self.0[path].parent;
            self.0[path].open -= 1;
        }
    }

    pub fn join(&mut self, elaborator: &mut Elaborator, flows: Vec<Flow>) -> Option<Flow> {
        let always = self.0[Self::ROOT].flag;
        // Each with the condition that one of its paths runs, given that its branch is taken.
        let mut parts: BTreeMap<usize, (Flow, Node)> =
            flows.into_iter().map(|flow| (flow.path, (flow, always))).collect();
        loop {
            let (index, (mut flow, mut runs)) = parts.pop_last()?;
            let Branch { parent, flag, loc, open, has_leaked } = self.0[index];
            let is_whole = open == 0 && !has_leaked;
            if is_whole {
                runs = always;
            }
            if parts.is_empty() {
                flow.path = if is_whole { index } else { self.branch(index, runs, loc) };
                return Some(flow);
            }
            match open {
                0 => self.0[parent].open -= 1,
                _ => self.0[index].has_leaked = true,
            }
            elaborator.builder.loc = loc;
            runs = elaborator.builder.and(flag, runs);
            if let Some((other, other_runs)) = parts.remove(&parent) {
                let is_chosen = if has_leaked { runs } else { flag };
                flow.data = elaborator.choose_each(is_chosen, &flow.data, &other.data);
                flow.heap = elaborator.choose_heap(is_chosen, flow.heap, other.heap);
                runs = elaborator.builder.or(runs, other_runs);
            }
            parts.insert(parent, (flow, runs));
        }
    }
}
