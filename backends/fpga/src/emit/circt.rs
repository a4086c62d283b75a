//! MLIR in CIRCT's `hw`, `comb` and `seq` dialects.

use std::fmt::Write;

use clef_front::{Db, Name};
use clef_ir::{BinaryOp, Condition};
use cranelift_entity::SecondaryMap;

use super::Names;
use crate::UnitKey;
use crate::netlist::{FlipFlop, Gate, GateOp, Header, HeaderPort, Netlist, Wire, header, netlist};

#[salsa::tracked]
pub(super) fn circt<'db>(db: &'db dyn Db, unit: UnitKey<'db>) -> String {
    let _span = tracing::info_span!("circt").entered();
    let (netlist, own) = (netlist(db, unit), header(db, unit));
    let clock = own.clock.iter().map(|name| format!("in %{name} : !seq.clock"));
    let inputs = own.inputs.iter().map(|(_, port)| format!("in %{} : i{}", port.name, port.width));
    let outputs = own.outputs.iter().map(|port| format!("out {} : i{}", port.name, port.width));
    let text = format!("  hw.module @{}({}) {{\n", own.name, commas(clock.chain(inputs).chain(outputs)));
    let mut writer = Writer { netlist, names: Names::inside(own), values: SecondaryMap::new(), text };
    for (index, port) in &own.inputs {
        if let Some(wire) = netlist.inputs[*index] {
            writer.values[wire] = format!("%{}", port.name);
        }
    }
    for (wire, gate) in &netlist.gates {
        writer.values[wire] = match gate.op {
            GateOp::Input(_) => continue,
            GateOp::Output(index) => format!("{}#{index}", writer.values[gate.args[0]]),
            GateOp::Register(_) => writer.fresh(gate.name),
            GateOp::Instance(module) => {
                writer.instance(gate, header(db, UnitKey::new(db, unit.design(db), Some(module))))
            }
            _ => {
                let operation = writer.operation(gate);
                writer.define(gate.name, &operation)
            }
        };
    }
    for flip_flop in &netlist.flip_flops {
        writer.flip_flop(flip_flop, own.clock.as_deref().unwrap_or_default());
    }
    let outputs: Vec<Wire> = netlist.outputs.iter().map(|output| output.wire).collect();
    let results = if outputs.is_empty() { String::new() } else { format!(" {}", writer.typed(&outputs)) };
    format!("{}    hw.output{results}\n  }}\n", writer.text)
}

struct Writer<'a> {
    netlist: &'a Netlist,
    names: Names,
    values: SecondaryMap<Wire, String>,
    text: String,
}

impl Writer<'_> {
    fn fresh(&mut self, name: Option<Name>) -> String {
        format!("%{}", self.names.unique(name.map_or("t", Name::as_str)))
    }

    fn define(&mut self, name: Option<Name>, operation: &str) -> String {
        let value = self.fresh(name);
        let _ = writeln!(self.text, "    {value} = {operation}");
        value
    }

    fn listed(&self, wires: &[Wire]) -> String {
        commas(wires.iter().map(|&wire| self.values[wire].clone()))
    }

    fn typed(&self, wires: &[Wire]) -> String {
        format!(
            "{} : {}",
            self.listed(wires),
            commas(wires.iter().map(|&wire| format!("i{}", self.netlist.gates[wire].width)))
        )
    }

    fn operation(&mut self, gate: &Gate) -> String {
        let (width, operands) = (gate.width, self.listed(&gate.args));
        let first = gate.args.first().map_or(0, |&first| self.netlist.gates[first].width);
        match gate.op {
            GateOp::Constant(bits) => constant(bits, width),
            GateOp::Slice(low) => format!("comb.extract {operands} from {low} : (i{first}) -> i{width}"),
            GateOp::Concat => format!("comb.concat {}", self.typed(&gate.args)),
            GateOp::SignExtend => {
                let sign = self.define(None, &format!("comb.extract {operands} from {} : (i{first}) -> i1", first - 1));
                let signs = self.define(None, &format!("comb.replicate {sign} : (i1) -> i{}", width - first));
                format!("comb.concat {signs}, {operands} : i{}, i{first}", width - first)
            }
            GateOp::Not => {
                format!("comb.xor {operands}, {} : i{width}", self.define(None, &format!("hw.constant -1 : i{width}")))
            }
            GateOp::Binary(op) => format!("comb.{} {operands} : i{width}", mnemonic(op)),
            GateOp::SignedMultiply => format!("comb.mul {operands} : i{width}"),
            GateOp::Compare(condition) => format!("comb.icmp {} {operands} : i{first}", predicate(condition)),
            GateOp::Mux => format!("comb.mux {operands} : i{width}"),
            GateOp::Table(entries) => {
                let array = format!("!hw.array<{}xi{width}>", entries.len());
                // The highest index comes first.
                let entries = commas(entries.iter().rev().map(|entry| format!("{entry} : i{width}")));
                let table = self.define(None, &format!("hw.aggregate_constant [{entries}] : {array}"));
                format!("hw.array_get {table}[{operands}] : {array}, i{first}")
            }
            _ => unreachable!("it is no operation"),
        }
    }

    fn instance(&mut self, gate: &Gate, callee: &Header) -> String {
        let input = |((_, port), &arg): (&(usize, HeaderPort), &Wire)| {
            format!("{}: {}: i{}", port.name, self.values[arg], port.width)
        };
        let inputs = commas(callee.inputs.iter().zip(&gate.args).map(input));
        let outputs = commas(callee.outputs.iter().map(|port| format!("{}: i{}", port.name, port.width)));
        let (name, module, count) =
            (self.names.unique(&format!("u_{}", callee.name)), &callee.name, callee.outputs.len());
        let _ = writeln!(self.text, "    %{name}:{count} = hw.instance \"{name}\" @{module}({inputs}) -> ({outputs})");
        format!("%{name}")
    }

    fn flip_flop(&mut self, &FlipFlop { wire, next, initial, started }: &FlipFlop, clock: &str) {
        let width = self.netlist.gates[wire].width;
        let reset = started.map_or(String::new(), |started| {
            let one = self.define(None, &constant(1, 1));
            let is_reset = self.define(None, &format!("comb.xor {}, {one} : i1", self.values[started]));
            format!(" reset sync {is_reset}, {}", self.define(None, &constant(initial, width)))
        });
        let (value, next) = (&self.values[wire], &self.values[next]);
        let _ =
            writeln!(self.text, "    {value} = seq.firreg {next} clock %{clock}{reset} preset {initial} : i{width}");
    }
}

fn commas(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn constant(bits: u128, width: u32) -> String {
    format!("hw.constant {bits} : i{width}")
}

fn mnemonic(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "add",
        BinaryOp::Subtract => "sub",
        BinaryOp::Multiply => "mul",
        BinaryOp::And => "and",
        BinaryOp::Or => "or",
        BinaryOp::Xor => "xor",
        BinaryOp::ShiftLeft => "shl",
        BinaryOp::ShiftRight => "shrs",
        BinaryOp::ShiftRightUnsigned => "shru",
        _ => unreachable!("no gate does this"),
    }
}

fn predicate(condition: Condition) -> &'static str {
    match condition {
        Condition::Equal => "eq",
        Condition::NotEqual => "ne",
        Condition::Less => "slt",
        Condition::LessOrEqual => "sle",
        Condition::Greater => "sgt",
        Condition::GreaterOrEqual => "sge",
        Condition::Below => "ult",
        Condition::BelowOrEqual => "ule",
        Condition::Above => "ugt",
        Condition::AboveOrEqual => "uge",
    }
}
