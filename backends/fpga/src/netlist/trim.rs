//! Drops the gates and the high bits that no output needs. The low bits of a sum or a product need only low bits.

use clef_ir::BinaryOp;
use cranelift_entity::SecondaryMap;

use super::wiring::{Number, Wiring};
use super::{Gate, GateOp, Netlist, Wire};

/// An input keeps its width. Without `keeps_inputs`, one that nothing reads goes.
pub(super) fn trim(netlist: &Netlist, keeps_inputs: bool) -> Netlist {
    let Some(first) = netlist.gates.values().next() else { return Netlist::default() };
    let mut needed: SecondaryMap<Wire, u32> = SecondaryMap::new();
    let inputs = netlist.inputs.iter().flatten().copied().filter(|_| keeps_inputs);
    for wire in netlist.outputs.iter().map(|output| output.wire).chain(inputs) {
        needed[wire] = netlist.gates[wire].width;
    }
    for (wire, gate) in netlist.gates.iter().rev() {
        for (&arg, width) in gate.args.iter().zip(operand_widths(netlist, gate, needed[wire])) {
            needed[arg] = needed[arg].max(width);
        }
    }
    let mut wiring = Wiring::new(first.loc);
    let mut made: SecondaryMap<Wire, Option<Wire>> = SecondaryMap::new();
    for (wire, gate) in netlist.gates.iter().filter(|&(wire, _)| needed[wire] > 0) {
        wiring.loc = gate.loc;
        let operands =
            gate.args.iter().zip(operand_widths(netlist, gate, needed[wire])).filter(|operand| operand.1 > 0);
        let args: Vec<Wire> = operands.filter_map(|(&arg, width)| Some(wiring.slice(made[arg]?, 0, width))).collect();
        let trimmed = rebuild(&mut wiring, gate, &args, needed[wire]);
        wiring.name(trimmed, gate.name);
        made[wire] = Some(trimmed);
    }
    let outputs = netlist.outputs.iter().filter_map(|output| Some(Number { wire: made[output.wire]?, ..*output }));
    let inputs = netlist.inputs.iter().map(|input| made[(*input)?]);
    Netlist { inputs: inputs.collect(), outputs: outputs.collect(), ..wiring.netlist }
}

/// The low bits of each operand that the low `width` bits of a gate depend on.
fn operand_widths(netlist: &Netlist, gate: &Gate, width: u32) -> Vec<u32> {
    use BinaryOp::*;
    let whole = gate.args.iter().map(|&arg| netlist.gates[arg].width);
    match gate.op {
        _ if width == 0 => Vec::new(),
        GateOp::Slice(low) => vec![low + width],
        GateOp::Concat => {
            let mut start = gate.width;
            let part = |own: u32| {
                start -= own;
                width.saturating_sub(start).min(own)
            };
            whole.map(part).collect()
        }
        GateOp::Binary(Add | Subtract | Multiply | And | Or | Xor)
        | GateOp::SignedMultiply
        | GateOp::SignExtend
        | GateOp::Not
        | GateOp::Mux => whole.map(|own| own.min(width)).collect(),
        _ => whole.collect(),
    }
}

/// It has at least `width` bits.
fn rebuild(wiring: &mut Wiring, gate: &Gate, args: &[Wire], width: u32) -> Wire {
    match gate.op {
        GateOp::Constant(bits) => wiring.constant(bits, width),
        GateOp::Slice(low) => wiring.slice(args[0], low, width),
        GateOp::Concat => wiring.concat(args),
        GateOp::SignExtend => wiring.fit(Number { wire: args[0], is_signed: true }, width),
        GateOp::Not => wiring.not(args[0]),
        GateOp::Binary(op) => wiring.binary(op, args[0], args[1]),
        GateOp::Mux => wiring.mux(args[0], args[1], args[2]),
        GateOp::Table(entries) => wiring.table(args[0], entries.iter().copied(), width),
        GateOp::Compare(condition) => wiring.comparison(condition, args[0], args[1]),
        GateOp::SignedMultiply if args.iter().all(|&arg| wiring.as_constant(arg).is_none()) => {
            wiring.gate(gate.op, width, args)
        }
        GateOp::SignedMultiply => wiring.binary(BinaryOp::Multiply, args[0], args[1]),
        _ => wiring.gate(gate.op, gate.width, args),
    }
}
