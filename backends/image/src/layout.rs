//! Which symbols the image has, and where each goes.
//!
//! These two and the stack bound are the queries over the whole program. They read only tables that the linker publishes, never another
//! query, so checking them after an edit walks nothing.
//!
//! Flash holds the boot block, the vector table, code, constants and the initial values of variables, with no gaps. In
//! RAM the variables are at the top, then comes the region, then the stack, so an overflow leaves RAM and faults before it can
//! damage anything.

use std::cmp::Reverse;
use std::ops::Range;

use clef_front::Db;
use smallvec::SmallVec;

use crate::stack::{self, Frame, Roots};

/// An index into the linker's tables. It depends on the history of edits, so it never decides an order.
pub(crate) type SymbolId = u32;

#[salsa::input]
pub(crate) struct Tables {
    pub graph: Graph,
    pub extents: Vec<Extent>,
    #[returns(copy)]
    pub memory: MemoryMap,
    pub frames: Vec<Frame>,
    pub roots: Roots<SymbolId>,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    /// All symbols, by file and name.
    pub order: Vec<SymbolId>,
    pub vector_table: SymbolId,
}

/// What a symbol mentions, in ascending order. Most lists are inline, as walks wait mainly for memory.
pub(crate) type References = SmallVec<[SymbolId; 6]>;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Node {
    pub references: References,
    pub written: Box<[(SymbolId, bool)]>,
    /// Whether it is an object that a module-level value owns.
    pub is_static: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Extent {
    pub size: u32,
    pub alignment: u32,
    pub is_code: bool,
    pub is_zero: bool,
    pub is_mutable: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub origin: u32,
    pub size: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryMap {
    pub flash: Region,
    pub ram: Region,
    /// The bytes of flash before the vector table.
    pub boot_size: u32,
    /// The RAM that has to remain for the stack, if the project says.
    pub stack_size: Option<u32>,
    /// Whether the program allocates, and how much RAM it gets for that, if the project says.
    pub has_region: bool,
    pub region_size: Option<u32>,
}

/// What variables have to leave at least for a stack that has no proven bound, and for a region.
const LEAST_STACK: u32 = 512;
pub const LEAST_REGION: u32 = 64;
/// The size field of a block's header holds no more.
pub const LARGEST_REGION: u32 = (1 << 22) - 8;

/// Here `proven` is the most stack that the program can need.
impl MemoryMap {
    /// The RAM that variables cannot have.
    fn reserved(self, proven: Option<u32>) -> u64 {
        let region = if self.has_region { self.region_size.unwrap_or(0).max(LEAST_REGION) } else { 0 };
        let stack = self.stack_size.unwrap_or(proven.unwrap_or(LEAST_STACK).min(LEAST_STACK));
        u64::from(stack) + u64::from(region).next_multiple_of(8)
    }

    /// Unless the project says, the stack gets its bound, or else three eighths of the RAM but at most half of what is `free`.
    fn region(self, free: u32, proven: Option<u32>) -> u32 {
        let guess = (self.ram.size / 8 * 3).min(free / 2).max(LEAST_STACK);
        let stack = self.stack_size.or(proven).unwrap_or(guess);
        let size = self.region_size.unwrap_or(free.saturating_sub(stack) & !7);
        if self.has_region { size.clamp(LEAST_REGION, LARGEST_REGION).next_multiple_of(8) } else { 0 }
    }
}

#[derive(PartialEq, Eq)]
pub(crate) struct Reachable {
    /// By file and name, each with whether the program may write it.
    pub symbols: Vec<(SymbolId, bool)>,
}

#[salsa::tracked]
pub(crate) fn reachable(db: &dyn Db, tables: Tables) -> Reachable {
    let _span = tracing::info_span!("reachable").entered();
    let graph = tables.graph(db);
    let is_reached = closure(graph, vec![graph.vector_table], |_| true);
    let reached = || graph.order.iter().copied().filter(|&id| is_reached[id as usize]);
    let writers = graph.nodes.iter().zip(&is_reached).filter(|(_, is_reached)| **is_reached);
    let writes: Vec<(SymbolId, bool)> = writers.flat_map(|(node, _)| &node.written).copied().collect();
    let behind_written =
        writes.iter().filter(|write| write.1).flat_map(|write| &graph.nodes[write.0 as usize].references);
    let mut is_written = closure(graph, behind_written.copied().collect(), |node| node.is_static);
    writes.iter().filter(|write| !write.1).for_each(|write| is_written[write.0 as usize] = true);
    Reachable { symbols: reached().map(|id| (id, is_written[id as usize])).collect() }
}

/// The nodes that `pending` leads to through those that `admits`.
fn closure(graph: &Graph, mut pending: Vec<SymbolId>, admits: impl Fn(&Node) -> bool) -> Vec<bool> {
    let mut is_found = vec![false; graph.nodes.len()];
    // Symbols are numbered breadth first, so this reads the nodes almost in order.
    let mut visited = 0;
    while let Some(&id) = pending.get(visited) {
        visited += 1;
        if !is_found[id as usize] && admits(&graph.nodes[id as usize]) {
            is_found[id as usize] = true;
            pending.extend_from_slice(&graph.nodes[id as usize].references);
        }
    }
    is_found
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Section {
    pub range: Range<u32>,
    pub symbols: Vec<SymbolId>,
}

#[derive(Default, PartialEq, Eq)]
pub(crate) struct Layout {
    /// By symbol.
    pub addresses: Vec<u32>,
    /// By symbol: the offset of its bytes in flash, if it has any there.
    pub stored_at: Vec<Option<u32>>,
    pub vectors: Section,
    pub text: Section,
    pub rodata: Section,
    pub data: Section,
    pub bss: Section,
    /// Where in flash the initial values of `data` are.
    pub data_load: u32,
    /// The region lies from here up to the variables, and the stack below.
    pub stack_top: u32,
    pub stack_limit: u32,
}

/// A region that is too small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overflow<Name = String> {
    pub region: &'static str,
    pub capacity: u32,
    pub needed: u64,
    /// The part of that for the stack and the region.
    pub reserved: u64,
    /// The largest symbols in it, with their sizes.
    pub largest: Vec<(Name, u32)>,
}

#[salsa::tracked]
pub(crate) fn layout(db: &dyn Db, tables: Tables) -> Result<Layout, Overflow<SymbolId>> {
    let _span = tracing::info_span!("layout").entered();
    let (extents, memory, reached) = (tables.extents(db), tables.memory(db), reachable(db, tables));
    let vector_table = tables.graph(db).vector_table;
    let mut layout = Layout { addresses: vec![0; extents.len()], stack_limit: memory.ram.origin, ..Layout::default() };
    for &(id, is_written) in &reached.symbols {
        let section = match extents[id as usize] {
            _ if id == vector_table => &mut layout.vectors,
            Extent { is_code: true, .. } => &mut layout.text,
            Extent { is_zero: true, size: 1.., .. } => &mut layout.bss,
            Extent { is_mutable: true, .. } if is_written => &mut layout.data,
            _ => &mut layout.rodata,
        };
        section.symbols.push(id);
    }
    let Layout { addresses, vectors, text, rodata, data, bss, data_load, stack_top, .. } = &mut layout;
    for section in [&mut *rodata, data, bss] {
        section.symbols.sort_by_key(|&id| Reverse(extents[id as usize].alignment));
    }
    // Start-up code copies and clears whole words, and at least one.
    let words = |section: &Section| {
        // Only C asks for more alignment than a word's.
        let padding = section.symbols.first().map_or(0, |&id| extents[id as usize].alignment.saturating_sub(4));
        let sizes = section.symbols.iter().map(|&id| extents[id as usize].size).chain([padding]);
        sizes.map(u64::from).sum::<u64>().next_multiple_of(4)
    };
    let (data_size, ram_size) = (words(data), (words(data) + words(bss)).max(4).next_multiple_of(8));
    let overflow = |region, capacity, needed, reserved, sections: &[&Section]| {
        let mut largest: Vec<_> =
            sections.iter().flat_map(|section| &section.symbols).map(|&id| (id, extents[id as usize].size)).collect();
        largest.sort_by_key(|&(_, size)| Reverse(size));
        largest.truncate(5);
        Err(Overflow { region, capacity, needed, reserved, largest })
    };
    let proven = stack::stack_bound(db, tables).with_fault;
    let reserved = memory.reserved(proven);
    if ram_size + reserved > memory.ram.size.into() {
        return overflow("RAM", memory.ram.size, ram_size + reserved, reserved, &[data, bss]);
    }

    let mut place = |section: &mut Section, start: u64| {
        let mut end = start;
        for &id in &section.symbols {
            let address = end.next_multiple_of(extents[id as usize].alignment.into());
            addresses[id as usize] = address as u32;
            end = address + u64::from(extents[id as usize].size);
        }
        section.range = start as u32..end as u32;
        end
    };
    let ram_start = ((u64::from(memory.ram.origin) + u64::from(memory.ram.size)) & !7) - ram_size;
    *stack_top = ram_start as u32 - memory.region(ram_start as u32 - memory.ram.origin, proven);
    for (section, start) in [(&mut *data, ram_start), (&mut *bss, ram_start + data_size)] {
        section.range.end = place(section, start).next_multiple_of(4) as u32;
    }
    let origin = u64::from(memory.flash.origin);
    let mut end = [&mut *vectors, text, rodata]
        .into_iter()
        .fold(origin + u64::from(memory.boot_size), |start, section| place(section, start));
    if data_size > 0 {
        end = end.next_multiple_of(4);
    }
    *data_load = end as u32;
    if end + data_size - origin > memory.flash.size.into() {
        return overflow("flash", memory.flash.size, end + data_size - origin, 0, &[vectors, text, rodata, data]);
    }
    layout.locate_in_flash(memory.flash.origin);
    Ok(layout)
}

impl Layout {
    fn locate_in_flash(&mut self, origin: u32) {
        self.stored_at = vec![None; self.addresses.len()];
        let data_origin = self.data.range.start.wrapping_sub(self.data_load - origin);
        let sections =
            [(&self.vectors, origin), (&self.text, origin), (&self.rodata, origin), (&self.data, data_origin)];
        for (section, origin) in sections {
            for &id in &section.symbols {
                self.stored_at[id as usize] = Some(self.addresses[id as usize].wrapping_sub(origin));
            }
        }
    }
}
