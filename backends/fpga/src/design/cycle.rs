//! One clock cycle of a design, written once for the logic and for the simulator.

use clef_front::{DefId, Loc, Name};
use clef_ir::{BinaryOp, Condition, Constant, Instance, Scalar, Shape};
use clef_middle::Context;

use super::bundle::Bundle;
use super::{Interface, LIBRARY, Register, Routine, Signal};
use crate::Outcome;
use crate::board::Serial;
use crate::form::{Form, Part};
use crate::logic::Kind;

/// Computes with nodes, or with numbers.
pub(crate) trait Fabric {
    type Number: Copy;
    fn operation(&mut self, kind: Kind, ty: Scalar, operands: &[Self::Number]) -> Self::Number;
    /// Whether the report's flag can be set in any cycle.
    fn is_ever_set(&self, flag: Self::Number) -> bool;
    fn run(&mut self, routine: &Routine, wires: &[Self::Number]) -> Outcome<Vec<Self::Number>>;

    fn literal(&mut self, number: i64) -> Self::Number {
        self.operation(Kind::Constant(number), Scalar::I64, &[])
    }

    fn with_literal(&mut self, kind: Kind, ty: Scalar, left: Self::Number, number: i64) -> Self::Number {
        let right = self.literal(number);
        self.operation(kind, ty, &[left, right])
    }

    /// The payload of a case that a union is not in reads as zero.
    fn observe(&mut self, wires: &[Self::Number], wire: u32, within: &[(u32, i64)]) -> Self::Number {
        within.iter().rfold(wires[wire as usize], |value, &(tag, case)| {
            let is_case = self.with_literal(Kind::Compare(Condition::Equal), Scalar::Bool, wires[tag as usize], case);
            let zero = self.literal(0);
            self.operation(Kind::Mux, Scalar::I64, &[is_case, value, zero])
        })
    }
}

pub(crate) struct Stepped<Number> {
    /// Without the transmitter's if no report is ever offered.
    pub registers: Vec<Number>,
    pub outputs: Vec<Number>,
}

impl Interface {
    pub fn cycle<F: Fabric>(
        &self,
        fabric: &mut F,
        registers: &[F::Number],
        inputs: &[F::Number],
    ) -> Outcome<Stepped<F::Number>> {
        let (state, sending) = registers.split_at(self.step.arguments.wires.len() - inputs.len());
        let mut next = fabric.run(&self.step, &[state, inputs].concat())?;
        let results = next.split_off(state.len());
        let shown = if self.shows_state { state } else { &results };
        let mut outputs: Vec<_> =
            self.outputs.iter().map(|signal| fabric.observe(shown, signal.wire, &signal.within)).collect();
        if let Some(transmitter) = &self.transmitter
            && fabric.is_ever_set(results[transmitter.report[0].wire as usize])
        {
            next.extend(transmitter.cycle(fabric, sending, &results)?);
            outputs.push(sending[0]);
        }
        Ok(Stepped { registers: next, outputs })
    }
}

/// The library's `transmit`, which sends the report over the board's UART.
#[derive(PartialEq, Eq)]
pub(crate) struct Transmitter {
    /// The option's tag, then the numbers of its payload.
    report: Vec<Signal>,
    routine: Routine,
    /// The first is the line.
    state: Vec<Signal>,
    /// Its pin, or why there is no line.
    pub pin: Result<Name, String>,
}

impl Transmitter {
    pub(super) fn new(context: Context, report: Vec<Signal>, hertz: u64, serial: &Option<Serial>) -> Outcome<Self> {
        /// A receiver samples the last bit of ten in its middle, and has an error of its own.
        const MOST_PERCENT_OFF: u64 = 3;
        let baud = serial.as_ref().map_or(1, |serial| serial.baud.max(1));
        let ticks = ((hertz + baud / 2) / baud).clamp(1, i32::MAX as u64);
        let pin = match serial {
            Some(serial) if (ticks * baud).abs_diff(hertz) * 100 <= MOST_PERCENT_OFF * hertz => Ok(serial.tx),
            Some(_) => Err(format!("a clock of {hertz} Hz cannot make the {baud} baud of the board's UART")),
            None => Err("the board has no UART".to_owned()),
        };
        let count: u32 = report[1..].iter().map(|signal| signal.width.div_ceil(8)).sum();
        let Bundle { form: results, signals: state, .. } = Self::state(context, count)?;
        let mut arguments =
            Form { roots: vec![Part::Constant(Constant::Integer(ticks as i64), Scalar::I32)], ..Form::default() };
        arguments.append(&results);
        let is_offered = arguments.add_wire(Scalar::Bool);
        let bytes = (0..count).map(|_| arguments.add_wire(Scalar::U8)).collect();
        let bytes = arguments.add_array(Shape::bytes(), count, bytes);
        arguments.roots.extend([is_offered].into_iter().chain(bytes));
        let code = Instance::root(DefId::library(LIBRARY, "transmit"), Vec::new());
        Ok(Self { report, routine: Routine { code, arguments, results }, state, pin })
    }

    /// The library's `idle`, with room for `count` bytes.
    fn state(context: Context, count: u32) -> Outcome<Bundle> {
        let idle = DefId::library(LIBRARY, "idle");
        let ty = context.view.signature(idle).expect("the library has it").ty;
        let mut cells = context.constants(idle).expect("it is a constant");
        cells.splice(cells.len() - 1.., [Constant::Integer(count.into())]);
        Bundle::new(context, Loc::head(idle), "state", ty, Some(&cells))
    }

    pub(super) fn registers(&self) -> impl Iterator<Item = Register> {
        self.state.iter().map(|signal| Register {
            signal: Signal { name: format!("Uart.{}", signal.name), ..signal.clone() },
            initial: (signal.wire == 0).into(),
        })
    }

    pub(super) fn line(&self, pin: Name) -> Signal {
        Signal { name: super::REPORT.to_owned(), pins: vec![pin], ..self.state[0].clone() }
    }

    fn cycle<F: Fabric>(&self, fabric: &mut F, state: &[F::Number], results: &[F::Number]) -> Outcome<Vec<F::Number>> {
        let mut wires = [state, &[results[self.report[0].wire as usize]]].concat();
        for signal in &self.report[1..] {
            let value = fabric.observe(results, signal.wire, &signal.within[1..]);
            for shift in (0..signal.width).step_by(8) {
                let shifted = fabric.with_literal(Kind::Binary(BinaryOp::ShiftRight), Scalar::I64, value, shift.into());
                wires.push(fabric.operation(Kind::Convert, Scalar::U8, &[shifted]));
            }
        }
        fabric.run(&self.routine, &wires)
    }
}
