//! Replaces arithmetic by a table where its inputs have few values and the table is smaller.
//!
//! A *cut* of a node is a set of earlier nodes that decide it. Each node keeps its few best cuts, as in a LUT mapper,
//! and takes the table that frees the most area. A later node may then take that table into its own.

use std::collections::BTreeMap;

use clef_ir::{BinaryOp, Condition};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::area::{node_area, table_area};
use crate::logic::{Kind, Logic, Node, NodeValues, Operands, Values, bits_of};

const MOST_INDEX_BITS: u32 = 10;
const MOST_LEAVES: usize = 4;
const CUTS_PER_NODE: usize = 6;
const LARGEST_CONE: usize = 200;
/// Less logic than this stays as it was written.
const SMALLEST_AREA: u32 = 16;
/// Bounds the time that a large module spends on tables that it then rejects.
const MOST_EVALUATIONS: usize = 40_000_000;

type Cut = SmallVec<[Node; MOST_LEAVES]>;

pub(super) struct Tabulated {
    /// The first has the lowest bits of the index.
    pub leaves: Vec<(Node, Code)>,
    pub entries: Vec<i64>,
}

impl Tabulated {
    /// For a value of each leaf.
    fn entry(&self, numbers: &[i64]) -> i64 {
        let codes = self.leaves.iter().map(|(_, code)| code).zip(numbers);
        let index = codes.rfold(0, |index, (code, &number)| index << code.bits.len() | code.of(number));
        self.entries[index]
    }
}

/// Bits that tell a node's values apart.
pub(super) struct Code {
    pub bits: Vec<u32>,
}

impl Code {
    fn new(values: &Values) -> Self {
        let is_dense = values.count() > Values::FEW || values.range.high.abs_diff(values.range.low) < values.count();
        if is_dense {
            return Self { bits: (0..bits_of(u128::from(values.count()).saturating_sub(1))).collect() };
        }
        let mut code = Self { bits: Vec::new() };
        let distinct = |code: &Self, extra: u32| {
            values.members().map(|member| (code.of(member), member >> extra & 1)).collect::<FxHashSet<_>>().len() as u64
        };
        while let Some(best) = (0..values.width()).rev().max_by_key(|&bit| distinct(&code, bit)) {
            let is_complete = distinct(&code, best) == values.count();
            code.bits.push(best);
            if is_complete {
                break;
            }
        }
        code
    }

    fn of(&self, number: i64) -> usize {
        self.bits.iter().rfold(0, |code, bit| code << 1 | (number >> bit & 1) as usize)
    }

    /// A code that no value has stands for a neighbour's. A node without a value can have any code, and the table must
    /// then still be right for the other leaves.
    fn decode(&self, values: &Values) -> Vec<i64> {
        let mut known = vec![None; 1 << self.bits.len()];
        values.members().for_each(|member| known[self.of(member)] = Some(member));
        let nearest = |code: usize| (0..self.bits.len()).rev().find_map(|bit| known[code ^ 1 << bit]);
        (0..known.len()).map(|code| known[code].or_else(|| nearest(code)).unwrap_or(values.range.low)).collect()
    }
}

pub(super) struct Plan<'a> {
    logic: &'a Logic,
    /// A table tells more of its node than intervals can.
    pub values: NodeValues,
    tables: FxHashMap<Node, Tabulated>,
    uses: SecondaryMap<Node, u32>,
    /// In four-input LUTs.
    areas: SecondaryMap<Node, u32>,
    index_bits: SecondaryMap<Node, u32>,
    cuts: SecondaryMap<Node, Vec<Cut>>,
    evaluations: usize,
}

impl<'a> Plan<'a> {
    pub fn new(logic: &'a Logic, values: NodeValues) -> Self {
        let (uses, areas, index_bits, cuts) = Default::default();
        let mut plan =
            Self { logic, values, tables: FxHashMap::default(), uses, areas, index_bits, cuts, evaluations: 0 };
        logic.outputs.iter().for_each(|&output| plan.uses[output] += 1);
        for node in logic.nodes.keys().rev() {
            if plan.is_used(node) {
                plan.operands(node).into_iter().for_each(|operand| plan.uses[operand] += 1);
            }
        }
        for node in logic.nodes.keys() {
            if plan.is_used(node) && plan.values[node].count() > 1 {
                plan.visit(node);
            }
        }
        plan
    }

    pub fn is_used(&self, node: Node) -> bool {
        self.uses[node] > 0
    }

    pub fn has_one_use(&self, node: Node) -> bool {
        self.uses[node] == 1
    }

    pub fn table(&self, node: Node) -> Option<&Tabulated> {
        self.tables.get(&node)
    }

    fn operands(&self, node: Node) -> Operands {
        match (self.table(node), &self.logic.nodes[node]) {
            (Some(table), _) => table.leaves.iter().map(|leaf| leaf.0).collect(),
            (_, data) if self.values[node].count() > 1 || matches!(data.kind, Kind::Call(_)) => data.args.clone(),
            _ => Operands::new(),
        }
    }

    fn visit(&mut self, node: Node) {
        self.areas[node] = node_area(self.logic, &self.values, node);
        let mut cuts = self.cuts_of(node);
        let candidates: Vec<_> = cuts.iter().filter_map(|cut| self.try_cut(node, cut)).collect();
        if let Some((_, area, table)) = candidates.into_iter().max_by_key(|&(gain, ..)| gain) {
            let exact = self.values[node].intersection(&table.entries.iter().copied().collect());
            table.leaves.iter().for_each(|leaf| self.uses[leaf.0] += 1);
            self.release(node);
            if exact.count() > 1 {
                self.values[node] = exact;
            }
            self.areas[node] = area;
            self.tables.insert(node, table);
            cuts = self.cuts_of(node);
        }
        self.index_bits[node] = Code::new(&self.values[node]).bits.len() as u32;
        cuts.extend((self.index_bits[node] <= MOST_INDEX_BITS).then(|| smallvec![node]));
        self.cuts[node] = cuts;
    }

    /// The node no longer uses its operands.
    fn release(&mut self, node: Node) {
        for operand in self.operands(node) {
            self.uses[operand] -= 1;
            if self.uses[operand] == 0 {
                self.release(operand);
            }
        }
    }

    fn cuts_of(&self, node: Node) -> Vec<Cut> {
        if matches!(self.logic.nodes[node].kind, Kind::Input(_) | Kind::Output(_)) {
            return Vec::new();
        }
        let bits = |cut: &Cut| cut.iter().map(|&leaf| self.index_bits[leaf]).sum::<u32>();
        let mut cuts = vec![Cut::new()];
        for operand in self.operands(node).into_iter().filter(|&operand| self.values[operand].count() > 1) {
            let joined = |first: &Cut, second: &Cut| {
                let mut cut: Cut = first.iter().chain(second).copied().collect();
                cut.sort_unstable();
                cut.dedup();
                Some(cut).filter(|cut| cut.len() <= MOST_LEAVES && bits(cut) <= MOST_INDEX_BITS)
            };
            cuts = cuts
                .iter()
                .flat_map(|first| self.cuts[operand].iter().filter_map(|second| joined(first, second)))
                .collect();
            cuts.sort_by_key(|cut| (bits(cut), cut.clone()));
            cuts.dedup();
            cuts.truncate(CUTS_PER_NODE);
        }
        cuts.retain(|cut| !cut.is_empty());
        cuts
    }

    /// The area that a table saves, its own area, and the table.
    fn try_cut(&mut self, node: Node, cut: &Cut) -> Option<(u32, u32, Tabulated)> {
        // Users come before their operands here, so each node's count of freed uses is complete in its turn.
        let mut pending = BTreeMap::from([(node, self.uses[node])]);
        let (mut cone, mut freed, mut reasons) = (Vec::new(), 0, 0);
        while let Some((member, freed_uses)) = pending.pop_last() {
            let is_freed = freed_uses == self.uses[member];
            if is_freed {
                freed += self.areas[member];
                reasons += self.reason(member);
            }
            cone.push(member);
            for operand in self.operands(member).into_iter().filter(|operand| !cut.contains(operand)) {
                *pending.entry(operand).or_default() += u32::from(is_freed);
            }
            let is_opaque = matches!(self.logic.nodes[member].kind, Kind::Input(_) | Kind::Output(_));
            if cone.len() > LARGEST_CONE || is_opaque && self.values[member].count() > 1 {
                return None;
            }
        }
        let has_table = cone.iter().any(|member| self.tables.contains_key(member));
        if freed < SMALLEST_AREA && !has_table || reasons < 4 || self.evaluations > MOST_EVALUATIONS {
            return None;
        }
        cone.reverse();
        let table = self.evaluate(&cone, cut);
        self.evaluations += cone.len() * table.entries.len();
        let width = table.entries.iter().copied().collect::<Values>().width().min(self.values[node].width());
        let area = table_area(&table.entries, width);
        (area <= freed).then(|| (freed - area, area, table))
    }

    /// Four make a table worth trying. Synthesis does better with sums and bit operations than with their tables.
    fn reason(&self, node: Node) -> u32 {
        match self.logic.nodes[node].kind {
            _ if self.areas[node] == 0 => 0,
            _ if self.tables.contains_key(&node) => 4,
            Kind::Binary(op) if op.is_division() || op == BinaryOp::Multiply => 4,
            Kind::Table(_) => 4,
            Kind::Compare(Condition::Equal) => 1,
            _ => 0,
        }
    }

    /// `cone` is in ascending order, and ends with the node.
    fn evaluate(&self, cone: &[Node], cut: &Cut) -> Tabulated {
        let leaves: Vec<(Node, Code)> = cut.iter().map(|&leaf| (leaf, Code::new(&self.values[leaf]))).collect();
        let count = 1 << leaves.iter().map(|leaf| leaf.1.bits.len()).sum::<usize>();
        let mut columns: FxHashMap<Node, Vec<i64>> = FxHashMap::default();
        let mut shift = 0;
        for (leaf, code) in &leaves {
            let decoded = code.decode(&self.values[*leaf]);
            columns.insert(*leaf, (0..count).map(|row| decoded[(row >> shift) % decoded.len()]).collect());
            shift += code.bits.len();
        }
        for &member in cone {
            let inputs: Vec<&Vec<i64>> = self.operands(member).iter().map(|operand| &columns[operand]).collect();
            let (data, table) = (&self.logic.nodes[member], self.table(member));
            let cell = |row: usize| {
                let operands: SmallVec<[i64; 4]> = inputs.iter().map(|column| column[row]).collect();
                match table {
                    Some(table) => Some(table.entry(&operands)),
                    None if operands.is_empty() => self.values[member].only(),
                    None => data.kind.evaluate(data.ty, &operands),
                }
            };
            let column = (0..count).map(|row| cell(row).unwrap_or(0)).collect();
            columns.insert(member, column);
        }
        Tabulated { entries: columns.remove(&cone[cone.len() - 1]).unwrap_or_default(), leaves }
    }
}
