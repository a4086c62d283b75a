//! Removes loads whose value is known, and stores that nothing can see.

use cranelift_entity::SecondaryMap;

use super::replace::Replacements;
use crate::analysis::{Graph, Loop, Loops};
use crate::{BinaryOp, Block, Condition, Function, Op, Shape, ShapeClass, Value};

/// A field of the object at an address.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cell {
    pub address: Value,
    pub shape: Shape,
    pub field: u32,
}

impl Cell {
    /// The cell that a load or a store touches.
    pub fn of(function: &Function, inst: Value) -> Option<Self> {
        let (Op::Load(shape, field) | Op::Store(shape, field)) = function[inst].op else { return None };
        Some(Self { address: function[inst].args[0], shape, field })
    }

    fn is(self, other: Self, function: &Function) -> bool {
        let place = |cell: Self| (cell.shape, cell.field, locate(function, cell.address));
        self == other || place(self) == place(other)
    }

    /// Clef has no casts, so cells of different shapes or fields never overlap.
    pub fn may_overlap(self, other: Self, function: &Function) -> bool {
        if (self.shape, self.field) != (other.shape, other.field) {
            return false;
        }
        let (first, second) = (locate(function, self.address), locate(function, other.address));
        let is_identified = |base: Value| function.as_symbol(base).is_some() || function[base].op.is_allocation();
        if first.0 == second.0 {
            return first.1 != second.1 || first.2 == second.2;
        }
        let (first, second) = (function.object_of(self.address), function.object_of(other.address));
        first == second || !(is_identified(first) && is_identified(second))
    }
}

/// What lies between the start of a loop and an access in it, and may be what makes that access safe.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Guards {
    None,
    BoundsChecks,
    Any,
}

impl Guards {
    pub fn after(self, op: Op) -> Self {
        match op {
            Op::Check(Condition::Below) => self.max(Self::BoundsChecks),
            Op::Check(_) => Self::Any,
            _ => self,
        }
    }

    /// Whether a cell that does not move can be read before the loop.
    pub fn allow(self, function: &Function, cell: Cell) -> bool {
        match cell.shape.class() {
            ShapeClass::Element => self == Self::None,
            _ if function.as_symbol(cell.address).is_some() => true,
            _ => self == Self::None || self == Self::BoundsChecks && function.object_of(cell.address) == cell.address,
        }
    }
}

/// An address as a base, a variable index and a constant one.
fn locate(function: &Function, address: Value) -> (Value, Option<Value>, i64) {
    let (Op::Element(_), &[base, index]) = (function[address].op, &function[address].args[..]) else {
        return (address, None, 0);
    };
    match (function.as_integer(index), function.as_binary_with_integer(index, BinaryOp::Add)) {
        (Some(offset), _) => (base, None, offset),
        (None, Some((variable, offset))) => (base, Some(variable), offset),
        (None, None) => (base, Some(index), 0),
    }
}

/// The cells that a loop stores to; none if it may change any.
pub(super) fn stores_in(function: &Function, around: &Loop) -> Option<Vec<Cell>> {
    let mut stores = Vec::new();
    for &inst in around.blocks.iter().flat_map(|&block| &function[block].insts) {
        match function[inst].op {
            op if op.is_barrier() || op.is_allocation() || stores.len() > REMEMBERED * 2 => return None,
            Op::Store(..) => stores.extend(Cell::of(function, inst)),
            _ => {}
        }
    }
    Some(stores)
}

/// How many cells are tracked at once, which keeps the pass linear.
const REMEMBERED: usize = 64;

type Known = Vec<(Cell, Value)>;

pub(super) fn forward(function: &mut Function) -> bool {
    if !function.insts().any(|inst| matches!(function[inst].op, Op::Load(..) | Op::Store(..))) {
        return false;
    }
    let graph = Graph::new(function);
    let loops = Loops::new(function, &graph);
    let homes = if loops.all.is_empty() { SecondaryMap::new() } else { function.homes() };
    let mut at_exit: SecondaryMap<Block, Known> = SecondaryMap::new();
    let mut replacements = Replacements::default();
    let mut changed = false;
    for block in function.blocks.keys() {
        let mut forward =
            graph.predecessors(block).iter().filter(|&&source| source < block).map(|&source| &at_exit[source]);
        let mut known = forward.next().cloned().unwrap_or_default();
        forward.for_each(|other| known.retain(|entry| other.contains(entry)));
        // To load a value again is cheaper than to hold it through a loop.
        let left = graph
            .predecessors(block)
            .iter()
            .filter_map(|&source| loops.innermost(source))
            .find(|around| !around.contains(block));
        if let Some(around) = left {
            // That goes for a narrow cell too, whose value would need narrowing in the loop.
            let is_cheap = |cell: Cell, home| around.contains(home) && cell.shape.field(cell.field).bits() >= 32;
            known.retain(|&(cell, value)| homes[value].is_none_or(|home| is_cheap(cell, home)));
        }
        if let Some(around) = loops.innermost(block).filter(|around| around.header == block && !known.is_empty()) {
            let stores = stores_in(function, around);
            let is_safe = |cell: Cell| {
                stores.as_ref().is_some_and(|stores| !stores.iter().any(|store| store.may_overlap(cell, function)))
            };
            known.retain(|&(cell, _)| is_safe(cell));
        }
        changed |= forward_in_block(function, block, &mut known, &mut replacements);
        at_exit[block] = known;
    }
    replacements.apply(function) || changed
}

fn forward_in_block(function: &mut Function, block: Block, known: &mut Known, replacements: &mut Replacements) -> bool {
    // The stores that nothing has read yet. After a failed check, nothing reads memory any more.
    let mut unread: Known = Vec::new();
    let mut changed = false;
    for position in 0..function[block].insts.len() {
        let inst = function[block].insts[position];
        replacements.rewrite(&mut function[inst].args);
        let Some(cell) = Cell::of(function, inst) else {
            if function[inst].op.is_barrier() {
                known.clear();
                unread.clear();
            }
            continue;
        };
        let held = known.iter().find(|entry| entry.0.is(cell, function)).map(|entry| entry.1);
        match (function[inst].op, held) {
            (Op::Load(..), Some(value)) if cell.shape.field(cell.field).bits() < 32 => {
                // A store leaves out the narrowing that its width implies.
                function[inst].op = Op::Convert;
                function[inst].args[0] = value;
                changed = true;
            }
            (Op::Load(..), Some(value)) => replacements.add(inst, value),
            (Op::Load(..), None) => {
                unread.retain(|entry| !entry.0.may_overlap(cell, function));
                known.push((cell, inst));
            }
            (_, Some(value)) if value == function[inst].args[1] => replacements.add(inst, value),
            _ => {
                unread.extract_if(.., |entry| entry.0 == cell).for_each(|(_, earlier)| replacements.add(earlier, inst));
                unread.push((cell, inst));
                known.retain(|entry| !entry.0.may_overlap(cell, function));
                known.push((cell, function[inst].args[1]));
            }
        }
        for list in [&mut *known, &mut unread] {
            list.drain(..list.len().saturating_sub(REMEMBERED));
        }
    }
    changed
}
