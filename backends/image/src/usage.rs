//! What takes the flash, the RAM and the stack, for people.

use clef_front::Db;
use clef_ir::Symbol;

use crate::layout::{self, SymbolId};
use crate::stack::{CallGraph, stack_bound};
use crate::{Image, Linker};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub symbols: Vec<SymbolUsage>,
    /// The calls and interrupts of the worst case, from reset on.
    pub deepest: Vec<StackStep>,
    /// The groups of functions that call each other, and so leave the stack without a bound.
    pub recursion: Vec<Vec<String>>,
    /// The functions that call C, which no bound covers.
    pub foreign_callers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SymbolUsage {
    pub name: String,
    /// The path of its source, if it has one.
    pub file: Option<String>,
    pub flash: u32,
    pub ram: u32,
    /// For a function: its own frame, and the most that it takes with its callees, if that has a bound.
    pub stack: Option<(u32, Option<u32>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackStep {
    /// None for the registers that the core saves for an interrupt.
    pub function: Option<String>,
    pub bytes: u32,
}

impl Linker {
    /// The worst case, unless recursion leaves it open.
    pub fn stack_bound(&self, db: &dyn Db) -> Option<u32> {
        stack_bound(db, self.tables).running
    }

    /// False if the stack is proven to fit its room, with a fault on top.
    pub fn may_overflow(&self, db: &dyn Db) -> bool {
        let room = layout::layout(db, self.tables).as_ref().map_or(0, |layout| layout.stack_top - layout.stack_limit);
        stack_bound(db, self.tables).with_fault.is_none_or(|bound| bound > room)
    }

    pub fn largest_frame(&self, db: &dyn Db) -> (u32, Symbol) {
        let (size, id) = stack_bound(db, self.tables).largest_frame;
        (size, self.entries[id as usize].symbol)
    }
}

impl Image<'_> {
    /// The bytes that the stack has.
    pub fn stack_room(&self) -> u32 {
        self.layout.stack_top - self.layout.stack_limit
    }

    pub fn usage(&self, db: &dyn Db) -> Usage {
        let calls = CallGraph::new(db, self.linker.tables);
        let name = |id: SymbolId| self.linker.display_name(id);
        let mut deepest = Vec::new();
        for root in calls.nested_roots() {
            if !deepest.is_empty() {
                deepest.push(StackStep { function: None, bytes: calls.exception_frame() });
            }
            let chain = calls.deepest_chain(root).into_iter();
            deepest.extend(chain.map(|(id, bytes)| StackStep { function: Some(name(id)), bytes }));
        }
        let calls_c = |&id: &SymbolId| self.linker.entries[id as usize].fragment.stack.calls_c();
        let (foreign, groups): (Vec<_>, Vec<_>) =
            calls.recursion().into_iter().partition(|group| matches!(&group[..], [only] if calls_c(only)));
        let mut recursion: Vec<Vec<String>> =
            groups.into_iter().map(|group| group.into_iter().map(name).collect()).collect();
        let mut foreign_callers: Vec<String> = foreign.into_iter().flatten().map(name).collect();
        recursion.sort();
        foreign_callers.sort();
        Usage { symbols: self.symbol_usage(&calls), deepest, recursion, foreign_callers }
    }

    fn symbol_usage(&self, calls: &CallGraph) -> Vec<SymbolUsage> {
        let mut symbols = Vec::new();
        for (section, contents) in crate::elf::sections(self.layout) {
            for &id in &contents.symbols {
                let entry = &self.linker.entries[id as usize];
                let size = entry.fragment.size;
                symbols.extend((size > 0).then(|| SymbolUsage {
                    name: if section == ".vectors" {
                        "the vector table".to_owned()
                    } else {
                        self.linker.display_name(id)
                    },
                    file: entry.symbol.owner().map(|def| def.file.path()),
                    flash: if section == ".bss" { 0 } else { size },
                    ram: if matches!(section, ".data" | ".bss") { size } else { 0 },
                    stack: entry.fragment.is_code.then(|| (entry.fragment.stack.frame, calls.depth(id))),
                }));
            }
        }
        symbols
    }
}
