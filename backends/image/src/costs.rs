//! What each function of an image costs, for editors.

use clef_front::{Db, Loc};
use clef_ir::{Instance, Symbol};

use crate::layout::{SymbolId, reachable};
use crate::stack::CallGraph;
use crate::{Linker, RelocationKind};

pub struct FunctionCost {
    pub instance: Instance,
    pub flash: u32,
    /// The most that it takes with its callees, if that has a bound.
    pub stack: Option<u32>,
    /// Where it calls the allocator, or code of the library that does.
    pub allocations: Vec<Loc>,
}

impl Linker {
    /// Of the reached functions that are `wanted`, as the last [`Self::publish`] left them.
    pub fn function_costs(
        &self,
        db: &dyn Db,
        allocator: Symbol,
        wanted: impl Fn(Instance) -> bool,
    ) -> Vec<FunctionCost> {
        let reached = || reachable(db, self.tables).symbols.iter().map(|&(id, _)| id);
        let (calls, allocates) = (CallGraph::new(db, self.tables), self.allocating(reached().collect(), allocator));
        let cost = |id: SymbolId| {
            let entry = &self.entries[id as usize];
            let (instance, lines) =
                (entry.symbol.as_function().filter(|&found| wanted(found))?, &entry.fragment.debug.lines);
            let branches = entry.fragment.relocations.iter().zip(&*entry.targets);
            let allocating =
                branches.filter(|(call, target)| call.kind != RelocationKind::Absolute && allocates[**target as usize]);
            let places =
                allocating.filter_map(|(call, _)| lines[..lines.partition_point(|line| line.0 <= call.offset)].last());
            Some(FunctionCost {
                instance,
                flash: entry.fragment.size,
                stack: calls.depth(id),
                allocations: places.map(|line| line.1).collect(),
            })
        };
        reached().filter_map(cost).collect()
    }

    /// By symbol: whether it is the allocator, or a function of the library that leads to it through such functions.
    fn allocating(&self, mut candidates: Vec<SymbolId>, allocator: Symbol) -> Vec<bool> {
        let mut allocates: Vec<bool> = self.entries.iter().map(|entry| entry.symbol == allocator).collect();
        candidates.retain(|&id| {
            self.entries[id as usize].symbol.as_function().is_some_and(|code| code.def.file.is_library())
        });
        loop {
            let leads_there =
                |id: &mut SymbolId| self.entries[*id as usize].targets.iter().any(|&target| allocates[target as usize]);
            let found: Vec<SymbolId> = candidates.extract_if(.., leads_there).collect();
            if found.is_empty() {
                return allocates;
            }
            found.into_iter().for_each(|id| allocates[id as usize] = true);
        }
    }
}
