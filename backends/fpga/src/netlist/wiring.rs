//! Makes gates. Equal ones are shared, and what only moves bits is resolved as far as it can be.

use clef_front::{Loc, Name};
use clef_ir::{BinaryOp, Condition, Scalar};
use internment::Intern;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Gate, GateOp, Netlist, Wire};

/// A wire, and how to extend it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Number {
    pub wire: Wire,
    pub is_signed: bool,
}

impl From<Wire> for Number {
    fn from(wire: Wire) -> Self {
        Self { wire, is_signed: false }
    }
}

pub(super) struct Wiring {
    pub netlist: Netlist,
    /// The place that new gates get.
    pub loc: Loc,
    known: FxHashMap<(GateOp, u32, SmallVec<[Wire; 3]>), Wire>,
}

pub(super) fn mask(width: u32) -> u128 {
    u128::MAX.unbounded_shr(u128::BITS.saturating_sub(width))
}

impl Wiring {
    pub fn new(loc: Loc) -> Self {
        Self { netlist: Netlist::default(), loc, known: FxHashMap::default() }
    }

    pub fn width(&self, wire: Wire) -> u32 {
        self.netlist.gates[wire].width
    }

    pub fn as_constant(&self, wire: Wire) -> Option<u128> {
        if let GateOp::Constant(bits) = self.netlist.gates[wire].op { Some(bits) } else { None }
    }

    pub fn name(&mut self, wire: Wire, name: Option<Name>) {
        if self.as_constant(wire).is_none() {
            self.netlist.gates[wire].name = self.netlist.gates[wire].name.or(name);
        }
    }

    pub fn gate(&mut self, op: GateOp, width: u32, args: &[Wire]) -> Wire {
        let gate = || Gate { op, width, args: args.into(), loc: self.loc, name: None };
        *self.known.entry((op, width, args.into())).or_insert_with(|| self.netlist.gates.push(gate()))
    }

    pub fn constant(&mut self, bits: u128, width: u32) -> Wire {
        self.gate(GateOp::Constant(bits & mask(width)), width, &[])
    }

    /// Drops high bits, or adds them.
    pub fn fit(&mut self, number: impl Into<Number>, width: u32) -> Wire {
        let Number { wire, is_signed } = number.into();
        let own = self.width(wire);
        let is_negative = self.known_bit(wire, own - 1).filter(|_| is_signed);
        match is_negative {
            _ if width <= own => self.slice(wire, 0, width),
            None if is_signed => self.gate(GateOp::SignExtend, width, &[wire]),
            _ => {
                let high = self.constant(if is_negative == Some(true) { u128::MAX } else { 0 }, width - own);
                self.concat(&[high, wire])
            }
        }
    }

    pub fn slice(&mut self, wire: Wire, low: u32, width: u32) -> Wire {
        let Gate { op, width: own, args, .. } = self.netlist.gates[wire].clone();
        match op {
            _ if width == own => wire,
            GateOp::Constant(bits) => self.constant(bits.unbounded_shr(low), width),
            GateOp::Slice(inner) => self.slice(args[0], inner + low, width),
            GateOp::SignExtend => {
                let low = low.min(self.width(args[0]) - 1);
                let rest = self.slice(args[0], low, width.min(self.width(args[0]) - low));
                self.fit(Number { wire: rest, is_signed: true }, width)
            }
            GateOp::Concat => {
                let (mut parts, mut end) = (Vec::new(), own);
                for part in args {
                    let start = end - self.width(part);
                    let (from, to) = (low.max(start), (low + width).min(end));
                    parts.extend((from < to).then(|| self.slice(part, from - start, to - from)));
                    end = start;
                }
                self.concat(&parts)
            }
            _ => self.gate(GateOp::Slice(low), width, &[wire]),
        }
    }

    /// The bits from `low` up, of which one that is too short has only its sign.
    pub fn shifted_down(&mut self, number: Number, low: u32) -> Number {
        let wide = self.fit(number, self.width(number.wire).max(low + 1));
        Number { wire: self.slice(wide, low, self.width(wide) - low), ..number }
    }

    pub fn shifted_up(&mut self, number: Number, count: u32) -> Number {
        let zeros = (count > 0).then(|| self.constant(0, count));
        Number { wire: self.concat(&[&[number.wire], zeros.as_slice()].concat()), ..number }
    }

    pub fn concat(&mut self, parts: &[Wire]) -> Wire {
        let spread = |&part: &Wire| match &self.netlist.gates[part] {
            Gate { op: GateOp::Concat, args, name: None, .. } => args.clone(),
            _ => SmallVec::from_elem(part, 1),
        };
        let mut joined: Vec<Wire> = Vec::new();
        for part in parts.iter().flat_map(spread).collect::<Vec<_>>() {
            match joined.last().and_then(|&high| self.merged(high, part)) {
                Some(both) => *joined.last_mut().expect("it was just read") = both,
                None => joined.push(part),
            }
        }
        match joined[..] {
            [only] => only,
            _ => self.gate(GateOp::Concat, joined.iter().map(|&part| self.width(part)).sum(), &joined),
        }
    }

    fn merged(&mut self, high: Wire, low: Wire) -> Option<Wire> {
        let (first, second) = (&self.netlist.gates[high], &self.netlist.gates[low]);
        let width = first.width + second.width;
        match (first.op, second.op) {
            (GateOp::Constant(high), GateOp::Constant(low)) if width <= u128::BITS => {
                Some(self.constant(high << second.width | low, width))
            }
            (GateOp::Slice(high), GateOp::Slice(low)) if first.args == second.args && high == low + second.width => {
                Some(self.slice(first.args[0], low, width))
            }
            _ => None,
        }
    }

    fn known_bit(&self, wire: Wire, mut bit: u32) -> Option<bool> {
        let gate = &self.netlist.gates[wire];
        match gate.op {
            GateOp::Constant(bits) => Some(bits.unbounded_shr(bit) & 1 == 1),
            GateOp::Concat => {
                for &part in gate.args.iter().rev() {
                    match bit.checked_sub(self.width(part)) {
                        Some(above) => bit = above,
                        None => return self.known_bit(part, bit),
                    }
                }
                None
            }
            _ => None,
        }
    }

    pub fn not(&mut self, wire: Wire) -> Wire {
        let Gate { op, width, args, name, .. } = self.netlist.gates[wire].clone();
        let is_not = |arg: &Wire| match self.netlist.gates[*arg].op {
            GateOp::Compare(condition) => is_negation(condition),
            op => op == GateOp::Not,
        };
        match op {
            GateOp::Constant(bits) => self.constant(!bits, width),
            GateOp::Not => args[0],
            GateOp::Compare(condition) if name.is_none() => self.gate(GateOp::Compare(condition.negated()), 1, &args),
            GateOp::Binary(BinaryOp::And) if args.iter().any(is_not) => {
                let operands = [self.not(args[0]), self.not(args[1])];
                self.gate(GateOp::Binary(BinaryOp::Or), width, &operands)
            }
            _ => self.gate(GateOp::Not, width, &[wire]),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: Wire, right: Wire) -> Wire {
        let width = self.width(left);
        match (op, self.as_constant(left), self.as_constant(right)) {
            (_, Some(first), Some(second)) if width <= u64::BITS => {
                let unused = if op == BinaryOp::ShiftRight { u64::BITS - width } else { 0 };
                let (first, second) = ((first as i64) << unused >> unused, second as i64);
                let is_shifted_out = op.is_shift() && second as u64 >= width.into();
                let result = match op {
                    BinaryOp::ShiftRight if is_shifted_out => first >> 63,
                    _ if is_shifted_out => 0,
                    _ => op.apply(Scalar::I64, first, second).unwrap_or_default(),
                };
                self.constant(result as u128, width)
            }
            (BinaryOp::Multiply, Some(0), _) | (BinaryOp::Multiply, _, Some(0)) => self.constant(0, width),
            (_, Some(0), _) | (_, _, Some(0)) if op.is_shift() => left,
            (BinaryOp::Add | BinaryOp::Subtract, _, Some(0)) => left,
            (BinaryOp::Subtract | BinaryOp::Xor, ..) if left == right => self.constant(0, width),
            (BinaryOp::Add, Some(0), _) => right,
            (BinaryOp::Subtract, Some(bits), _) if bits == mask(width) => self.not(right),
            (BinaryOp::Add, _, Some(bits)) if (2..=64).contains(&width) && bits > 1 << (width - 1) => {
                let negated = self.constant(bits.wrapping_neg(), width);
                self.gate(GateOp::Binary(BinaryOp::Subtract), width, &[left, negated])
            }
            (BinaryOp::Xor, _, Some(bits)) if bits == mask(width) => self.not(left),
            (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..) if let Some(wire) = self.rewired(op, left, right) => {
                wire
            }
            _ => self.gate(GateOp::Binary(op), width, &[left, right]),
        }
    }

    /// A mask, or a union of fields that do not overlap, takes no logic.
    fn rewired(&mut self, op: BinaryOp, left: Wire, right: Wire) -> Option<Wire> {
        const MOST_RUNS: usize = 6;
        let neutral = op == BinaryOp::And;
        let source = |bit| match (self.known_bit(left, bit), self.known_bit(right, bit)) {
            (_, Some(known)) if known == neutral => Some(left),
            (Some(known), _) if known == neutral => Some(right),
            _ if op == BinaryOp::Xor => None,
            (Some(_), _) => Some(left),
            (_, known) => known.map(|_| right),
        };
        let sources: Vec<Wire> = (0..self.width(left)).rev().map(source).collect::<Option<_>>()?;
        let runs: Vec<&[Wire]> = sources.chunk_by(Wire::eq).collect();
        let mut end = self.width(left);
        let part = |run: &&[Wire]| {
            end -= run.len() as u32;
            self.slice(run[0], end, run.len() as u32)
        };
        let parts: Vec<Wire> = (runs.len() <= MOST_RUNS).then(|| runs.iter().map(part).collect())?;
        Some(self.concat(&parts))
    }

    /// `condition` is that of the numbers, in the IR's sense.
    pub fn compare(&mut self, condition: Condition, left: Number, right: Number) -> Wire {
        let is_signed = left.is_signed || right.is_signed;
        if condition == Condition::Less && left.is_signed && self.as_constant(right.wire) == Some(0) {
            return self.slice(left.wire, self.width(left.wire) - 1, 1);
        }
        let needed = |number: Number| self.width(number.wire) + u32::from(is_signed && !number.is_signed);
        let width = needed(left).max(needed(right));
        let (left, right) = (self.fit(left, width), self.fit(right, width));
        self.comparison(if is_signed { condition } else { condition.with_sign(false) }, left, right)
    }

    /// Of two wires of one width.
    pub fn comparison(&mut self, condition: Condition, left: Wire, right: Wire) -> Wire {
        let width = self.width(left);
        // With the sign bit flipped, signed numbers are in the order of unsigned ones.
        let flip = if condition.with_sign(false) == condition { 0 } else { 1 << (width - 1) };
        let ends = |wire| self.as_constant(wire).map_or([0, mask(width)], |bits| [bits ^ flip; 2]);
        let ([least, most], [other_least, other_most]) = (ends(left), ends(right));
        let orders =
            [(least < other_most, -1), (least <= other_most && other_least <= most, 0), (most > other_least, 1)];
        let possible =
            orders.iter().filter(|&&(is_possible, order)| if left == right { order == 0 } else { is_possible });
        let outcomes: Vec<bool> = possible.map(|&(_, order)| condition.with_sign(true).holds(order, 0)).collect();
        match outcomes.iter().all(|&outcome| outcome == outcomes[0]) {
            true => self.constant(outcomes[0].into(), 1),
            false => self.gate(GateOp::Compare(condition), 1, &[left, right]),
        }
    }

    pub fn mux(&mut self, flag: Wire, then: Wire, otherwise: Wire) -> Wire {
        match self.as_constant(flag) {
            Some(0) => otherwise,
            None if then != otherwise => self.gate(GateOp::Mux, self.width(then), &[flag, then, otherwise]),
            _ => then,
        }
    }

    pub fn table(&mut self, index: Wire, entries: impl Iterator<Item = u64>, width: u32) -> Wire {
        let entries: Vec<u64> = entries.map(|entry| entry & mask(width) as u64).collect();
        match self.as_constant(index) {
            Some(index) => self.constant(entries[index as usize].into(), width),
            None if entries.iter().all(|&entry| entry == entries[0]) => self.constant(entries[0].into(), width),
            None => self.gate(GateOp::Table(Intern::new(entries)), width, &[index]),
        }
    }
}

fn is_negation(condition: Condition) -> bool {
    !matches!(condition, Condition::Equal | Condition::Less | Condition::Below)
}
