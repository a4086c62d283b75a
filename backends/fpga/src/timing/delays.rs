//! When each bit of a gate is ready. Going by bits, carry chains that feed each other ripple side by side, and a bit
//! that a mask or a shift only moves takes no time.

use clef_ir::{BinaryOp, Condition};

use crate::board::Family;
use crate::logic::bits_of;
use crate::netlist::{Gate, GateOp};

/// In picoseconds, with typical routing.
#[derive(Clone, Copy)]
pub(crate) struct Delays {
    pub lut: u32,
    lut_inputs: u32,
    carry: u32,
    /// From the clock to a flip-flop's output, the way out of it, and the set-up time of the next.
    pub flip_flop: u32,
    /// A multiplier block of 17 by 17 bits, if the flow uses any.
    multiplier: Option<u32>,
}

impl Delays {
    pub fn of(family: Family) -> Self {
        match family {
            Family::Ice40Hx => Self { lut: 1200, lut_inputs: 4, carry: 150, flip_flop: 2000, multiplier: None },
            Family::Ice40Lp => Self { lut: 1800, lut_inputs: 4, carry: 225, flip_flop: 3000, multiplier: None },
            Family::Ice40UltraPlus => Self { lut: 3200, lut_inputs: 4, carry: 350, flip_flop: 5200, multiplier: None },
            Family::Series7 => Self { lut: 800, lut_inputs: 6, carry: 30, flip_flop: 1400, multiplier: Some(4500) },
        }
    }

    /// A LUT takes in two levels of two-input gates.
    fn simple_gate(&self) -> u32 {
        self.lut * 2 / self.lut_inputs
    }

    fn choice(&self) -> u32 {
        self.lut * 3 / self.lut_inputs
    }

    /// From this many bits to one.
    fn tree(&self, inputs: u32) -> u32 {
        self.lut * ((inputs.max(2) - 1).ilog(self.lut_inputs) + 1)
    }

    fn multiply(&self, left: u32, right: u32, width: u32) -> u32 {
        const BLOCK_BITS: u32 = 17;
        let blocks = left.div_ceil(BLOCK_BITS) * right.div_ceil(BLOCK_BITS);
        match self.multiplier {
            Some(block) => block + blocks.saturating_sub(1) * block / 2,
            None => self.lut * (2 + 2 * bits_of(left.min(right).saturating_sub(1).into())) + width * self.carry,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Bit {
    /// Equal numbers mean the same bit. The constants are 0 and 1.
    id: u64,
    /// None if no start that is being traced leads to it.
    pub ready: Option<Ready>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ready {
    pub picoseconds: u32,
    /// The caller's mark for the way here. A gate passes on that of its latest operand.
    pub trail: u32,
    /// How much of the time lies after that mark.
    pub unmarked: u32,
}

impl Bit {
    fn constant(is_set: bool) -> Self {
        Self { id: is_set.into(), ready: None }
    }

    /// The same bit, from a flip-flop.
    pub fn registered(self) -> Self {
        Self { ready: self.ready.map(|_| Ready::default()), ..self }
    }

    fn known(self) -> Option<bool> {
        (self.id < 2).then_some(self.id == 1)
    }
}

pub(crate) fn latest(bits: &[Bit]) -> Option<Ready> {
    bits.iter().filter_map(|bit| bit.ready).max()
}

pub(crate) struct Estimator {
    pub delays: Delays,
    last_id: u64,
}

impl Estimator {
    pub fn new(family: Family) -> Self {
        Self { delays: Delays::of(family), last_id: 1 }
    }

    /// The bits of a register or a port.
    pub fn fresh(&mut self, width: u32, ready: Option<Ready>) -> Vec<Bit> {
        (0..width).map(|_| self.after(&[Bit { id: 0, ready }], 0)).collect()
    }

    fn after(&mut self, operands: &[Bit], delay: u32) -> Bit {
        self.last_id += 1;
        let delayed = |ready: Ready| Ready {
            picoseconds: ready.picoseconds.saturating_add(delay),
            unmarked: ready.unmarked.saturating_add(delay),
            ..ready
        };
        Bit { id: self.last_id, ready: latest(operands).map(delayed) }
    }

    /// The bits of any gate but an input, a register, an instance and its outputs. The least significant comes first.
    pub fn through(&mut self, gate: &Gate, operands: &[&[Bit]]) -> Vec<Bit> {
        let (delays, width) = (self.delays, gate.width as usize);
        let live = |index: usize| live_bits(operands[index]);
        let delay = match gate.op {
            GateOp::Constant(bits) => {
                return (0..gate.width).map(|bit| Bit::constant(bits.unbounded_shr(bit) & 1 == 1)).collect();
            }
            GateOp::Slice(low) => return operands[0][low as usize..][..width].to_vec(),
            GateOp::Concat => return operands.iter().rev().copied().flatten().copied().collect(),
            GateOp::SignExtend => return (0..width).map(|bit| operands[0][bit.min(operands[0].len() - 1)]).collect(),
            GateOp::Not => {
                return operands[0].iter().map(|&bit| self.bitwise(BinaryOp::Xor, bit, Bit::constant(true))).collect();
            }
            GateOp::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)) => {
                return (0..width).map(|bit| self.bitwise(op, operands[0][bit], operands[1][bit])).collect();
            }
            GateOp::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract)) => {
                return self.ripple(op, operands[0], operands[1]);
            }
            GateOp::Mux => return self.mux(operands[0][0], operands[1], operands[2]),
            GateOp::Compare(Condition::Equal | Condition::NotEqual) => delays.tree(live(0) + live(1)),
            GateOp::Compare(_) if live(0) + live(1) <= delays.lut_inputs => delays.lut,
            GateOp::Compare(_) => {
                let difference = self.ripple(BinaryOp::Subtract, operands[0], operands[1]);
                return vec![self.after(&difference, delays.lut)];
            }
            GateOp::Binary(BinaryOp::Multiply) | GateOp::SignedMultiply => {
                delays.multiply(live(0), live(1), gate.width)
            }
            GateOp::Binary(_) => live(1) * delays.choice(),
            GateOp::Table(_) => delays.lut + live(0).saturating_sub(delays.lut_inputs) * delays.choice(),
            GateOp::Input(_) | GateOp::Register(_) | GateOp::Instance(_) | GateOp::Output(_) => 0,
        };
        let ready = self.after(&operands.concat(), delay).ready;
        self.fresh(gate.width, ready)
    }

    fn bitwise(&mut self, op: BinaryOp, first: Bit, second: Bit) -> Bit {
        let (first, second) = if first.known().is_some() { (second, first) } else { (first, second) };
        match (second.known(), op) {
            (None, _) => self.after(&[first, second], self.delays.simple_gate()),
            (Some(true), BinaryOp::Xor) => {
                first.known().map_or_else(|| self.after(&[first], 0), |bit| Bit::constant(!bit))
            }
            (Some(true), BinaryOp::Or) | (Some(false), BinaryOp::And) => second,
            (Some(_), _) => first,
        }
    }

    fn ripple(&mut self, op: BinaryOp, left: &[Bit], right: &[Bit]) -> Vec<Bit> {
        let mut carry = Bit::constant(false);
        let column = |(&first, &second): (&Bit, &Bit)| match [first, second, carry].map(Bit::known) {
            [_, Some(false), Some(false)] => first,
            [Some(false), _, Some(false)] if op == BinaryOp::Add => second,
            _ => {
                let inputs = [first, second, carry];
                carry = self.after(&inputs, self.delays.carry);
                self.after(&inputs, self.delays.lut + self.delays.carry)
            }
        };
        left.iter().zip(right).map(column).collect()
    }

    fn mux(&mut self, flag: Bit, then: &[Bit], otherwise: &[Bit]) -> Vec<Bit> {
        let differing = then.iter().zip(otherwise).filter(|(first, second)| first.id != second.id).count();
        // A flag that goes to many bits has a long way.
        let flag = self.after(&[flag], self.delays.lut * bits_of(differing as u128).saturating_sub(3) / 4);
        let bit = |(&first, &second): (&Bit, &Bit)| match first.id == second.id {
            true => first,
            false => self.after(&[flag, first, second], self.delays.choice()),
        };
        then.iter().zip(otherwise).map(bit).collect()
    }
}

/// Those that are neither constant nor copies of a sign.
fn live_bits(bits: &[Bit]) -> u32 {
    bits.chunk_by(|first, second| first.id == second.id).filter(|run| run[0].known().is_none()).count() as u32
}
