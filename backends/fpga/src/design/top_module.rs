//! The logic of the top module: from the ports and the registers to the registers' next values and the ports.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::{Reader, View};
use clef_front::{Db, Loc, Name};
use clef_ir::{BinaryOp, Scalar};
use clef_middle::Context;

use super::{Fabric, Interface, Register, Signal, clock, interface, not_constant};
use crate::elaborate::{Elaborator, Role};
use crate::emit::Names;
use crate::logic::{Kind, Logic, Node};
use crate::{DesignKey, Outcome, found};

#[derive(PartialEq, Eq)]
pub(crate) struct Top {
    /// Its inputs are the input ports, then the registers. Its outputs are the output ports, then the next registers.
    pub logic: Logic,
    pub clock_port: String,
    pub input_ports: Vec<Port>,
    pub output_ports: Vec<Port>,
    /// With the UART's line, if a report is ever offered.
    pub outputs: Vec<Signal>,
    pub registers: Vec<Register>,
}

/// One pin, or a whole signal that has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub name: String,
    pub width: u32,
    /// An index into the input or the output signals.
    pub signal: usize,
    /// The pin, and the bit of the signal that it carries.
    pub pin: Option<(Name, u32)>,
}

#[salsa::tracked]
pub(crate) fn top<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Outcome<Top> {
    let _span = tracing::info_span!("top").entered();
    let interface = found(interface(db, design))?;
    let def = design.def(db);
    let context = Context::new(db, def);
    for &value in &View::new(db, Reader::Code(def)).program().values {
        context.constants(value).map_err(|stop| not_constant(value, stop))?;
    }
    let clock = &found(clock(db, design))?.name;
    let loc = Loc::head(def);
    let mut elaborator = Elaborator::new(context, loc, Role::Top);
    let outcome = elaborate(&mut elaborator, loc, interface, clock);
    let was_flat_and_too_large = elaborator.is_exhausted() && !elaborator.has_modules();
    if outcome.is_ok() || was_flat_and_too_large {
        return outcome;
    }
    // A bound may be a constant only when seen through a call, and an array may be changed after it has passed one.
    elaborator = Elaborator::new(context, loc, Role::FlatTop);
    elaborate(&mut elaborator, loc, interface, clock)
}

fn elaborate(elaborator: &mut Elaborator, loc: Loc, interface: &Interface, clock: &str) -> Outcome<Top> {
    let mut names = Names::default();
    let clock_port = names.unique(clock);
    let input_ports = ports(&interface.inputs, &mut names);
    let inputs: Vec<Node> = interface.inputs.iter().map(|signal| read_ports(elaborator, signal)).collect();
    let register = |register: &Register| {
        let node = elaborator.builder.input(register.signal.scalar);
        elaborator.builder.name(node, || Name::new(&register.signal.name));
        node
    };
    let registers: Vec<Node> = interface.registers.iter().map(register).collect();
    let next = interface.cycle(elaborator, &registers, &inputs)?;

    let mut outputs = interface.outputs.clone();
    if let Some(transmitter) = interface.transmitter.as_ref().filter(|_| next.outputs.len() > outputs.len()) {
        let pin = transmitter.pin.clone().map_err(|why| {
            let hint = "leave `UartReport` at `ValueNone`, or give the board's `Uarts` one that the clock can drive";
            Diagnostic::new(Code::BadPin, loc, format!("the report cannot be sent: {why}"), hint)
        })?;
        outputs.push(transmitter.line(pin));
    }
    let output_ports = ports(&outputs, &mut names);
    let write_port = |port: &Port| match port.pin {
        Some((_, bit)) => {
            let value = next.outputs[port.signal];
            let shifted = elaborator.with_literal(Kind::Binary(BinaryOp::ShiftRight), Scalar::I64, value, bit.into());
            elaborator.with_literal(Kind::Binary(BinaryOp::And), Scalar::I64, shifted, 1)
        }
        None => next.outputs[port.signal],
    };
    let ends: Vec<Node> = output_ports.iter().map(write_port).chain(next.registers.iter().copied()).collect();
    let registers = interface.registers[..next.registers.len()].to_vec();
    elaborator.builder.logic.inputs.truncate(input_ports.len() + registers.len());
    Ok(Top { logic: elaborator.builder.finish(&ends), clock_port, input_ports, output_ports, outputs, registers })
}

fn ports(signals: &[Signal], names: &mut Names) -> Vec<Port> {
    let mut ports = Vec::new();
    for (signal, Signal { name, width, pins, .. }) in signals.iter().enumerate() {
        if pins.is_empty() {
            ports.push(Port { name: names.unique(name), width: *width, signal, pin: None });
        }
        let port = |(&pin, bit): (&Name, u32)| Port {
            name: names.unique(pin.as_str()),
            width: 1,
            signal,
            pin: Some((pin, bit)),
        };
        ports.extend(pins.iter().zip(0..).map(port));
    }
    ports
}

fn read_ports(elaborator: &mut Elaborator, signal: &Signal) -> Node {
    if signal.pins.is_empty() {
        return elaborator.builder.input(signal.scalar);
    }
    let mut value = elaborator.literal(0);
    for bit in 0..signal.width {
        let pin = elaborator.builder.input(Scalar::Bool);
        let placed = elaborator.with_literal(Kind::Binary(BinaryOp::ShiftLeft), Scalar::I64, pin, bit.into());
        value = elaborator.builder.binary(BinaryOp::Or, Scalar::I64, value, placed);
    }
    let value = elaborator.operation(Kind::Convert, signal.scalar, &[value]);
    elaborator.builder.name(value, || Name::new(&signal.name));
    value
}
