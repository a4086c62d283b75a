//! The walk from the vector table over everything that the program reaches, which pauses at what has to be compiled.
//!
//! Most edits take no reference away, and so leave reachable all that was. A walk with few stale symbols therefore
//! retraces the last one without following references, and starts afresh only if a symbol does lose one.

use crate::layout::SymbolId;

/// Retracing compiles one symbol at a time, as each may cut off those after it.
const MOST_STALE_TO_RETRACE: usize = 5;

#[derive(Default)]
pub(crate) struct Walk {
    /// Each comes after one that refers to it. The first `visited` are dealt with.
    found: Vec<SymbolId>,
    visited: usize,
    /// How many of `found` are from the last walk.
    retraced: usize,
    /// By symbol.
    pub is_seen: Vec<bool>,
}

impl Walk {
    pub fn start(&mut self, root: SymbolId, is_stale: impl Fn(SymbolId) -> bool) {
        let is_finished = self.visited == self.found.len();
        let stale = self.found.iter().filter(|&&id| is_stale(id));
        if is_finished && self.found.first() == Some(&root) && stale.count() <= MOST_STALE_TO_RETRACE {
            (self.visited, self.retraced) = (0, self.found.len());
        } else {
            self.start_afresh(root);
        }
    }

    pub fn found_count(&self) -> usize {
        self.found.len()
    }

    fn start_afresh(&mut self, root: SymbolId) {
        self.found.clear();
        self.is_seen.fill(false);
        (self.visited, self.retraced) = (0, 0);
        self.meet(&[root]);
    }

    /// The next symbols to compile; none once all that is reachable is up to date.
    pub fn next_stale<'a>(
        &mut self,
        is_stale: impl Fn(SymbolId) -> bool,
        references: impl Fn(SymbolId) -> &'a [SymbolId],
    ) -> Vec<SymbolId> {
        let known = self.found.get(self.visited..self.retraced).unwrap_or_default();
        if let Some(distance) = known.iter().position(|&id| is_stale(id)) {
            self.visited += distance + 1;
            return vec![known[distance]];
        }
        self.visited += known.len();
        self.retraced = 0;
        let mut stale = Vec::new();
        while let Some(&id) = self.found.get(self.visited) {
            self.visited += 1;
            match is_stale(id) {
                true => stale.push(id),
                false => self.meet(references(id)),
            }
        }
        stale
    }

    /// Goes on from a symbol that has just been compiled. Both lists of its references are in ascending order.
    pub fn pass(&mut self, before: &[SymbolId], now: &[SymbolId]) {
        match self.retraced > 0 && before.iter().any(|id| now.binary_search(id).is_err()) {
            true => self.start_afresh(self.found[0]),
            false => self.meet(now),
        }
    }

    fn meet(&mut self, symbols: &[SymbolId]) {
        let is_new = |&id: &SymbolId| !std::mem::replace(&mut self.is_seen[id as usize], true);
        self.found.extend(symbols.iter().copied().filter(is_new));
    }
}
