//! Turns each node into gates that are as wide as its values.

use clef_ir::{BinaryOp, Condition, Scalar};
use cranelift_entity::SecondaryMap;

use super::arithmetic::Magnitude;
use super::chains::Chains;
use super::tabulate::{Plan, Tabulated};
use super::wiring::{Number, Wiring};
use super::{GateOp, Header, Netlist, Wire};
use crate::form::Module;
use crate::logic::{Kind, Logic, Node, NodeData, NodeValues, Values, bits_of};

/// The first outputs get `widths`, and the rest their own.
pub(super) fn narrow<'a>(
    logic: &'a Logic,
    values: &NodeValues,
    widths: &[u32],
    headers: &'a dyn Fn(Module) -> &'a Header,
) -> Netlist {
    let Some(first) = logic.nodes.values().next() else { return Netlist::default() };
    let plan = Plan::new(logic, values.clone());
    let mut narrower = Narrower {
        logic,
        plan: &plan,
        chains: Chains::new(logic, &plan),
        headers,
        wiring: Wiring::new(first.loc),
        made: SecondaryMap::new(),
    };
    for (node, data) in
        logic.nodes.iter().filter(|&(node, data)| plan.is_used(node) || matches!(data.kind, Kind::Input(_)))
    {
        narrower.wiring.loc = data.loc;
        let number = narrower.node(node, data);
        narrower.wiring.name(number.wire, data.name);
        narrower.made[node] = Some(number);
    }
    for (index, &node) in logic.outputs.iter().enumerate() {
        let output = widths.get(index).map_or(narrower.number(node), |&width| narrower.bits(node, width).into());
        narrower.wiring.netlist.outputs.push(output);
    }
    narrower.wiring.netlist
}

struct Narrower<'a, 'p> {
    logic: &'a Logic,
    plan: &'p Plan<'a>,
    chains: Chains<'a>,
    headers: &'a dyn Fn(Module) -> &'a Header,
    wiring: Wiring,
    made: SecondaryMap<Node, Option<Number>>,
}

impl Narrower<'_, '_> {
    fn number(&self, node: Node) -> Number {
        self.made[node].expect("operands come first")
    }

    fn bits(&mut self, node: Node, width: u32) -> Wire {
        self.wiring.fit(self.number(node), width)
    }

    fn literal(&mut self, number: i64) -> Number {
        Number { wire: self.wiring.constant(number as u128, Values::exactly(number).width()), is_signed: number < 0 }
    }

    fn node(&mut self, node: Node, data: &NodeData) -> Number {
        let values = &self.plan.values[node];
        let (width, args) = (values.width(), &data.args);
        let wire = match data.kind {
            Kind::Input(index) => {
                let wire = self.wiring.gate(GateOp::Input(index), width, &[]);
                self.wiring.name(wire, data.name);
                self.wiring.netlist.inputs.push(Some(wire));
                values.only().map_or(wire, |only| self.literal(only).wire)
            }
            Kind::Call(module) => self.instance(module, args),
            _ if values.count() <= 1 => self.literal(values.only().unwrap_or(0)).wire,
            _ if let Some(table) = self.plan.table(node) => return self.tabulated(table, values, 0),
            Kind::Output(index) => {
                let Kind::Call(module) = self.logic.nodes[args[0]].kind else {
                    unreachable!("only a call has outputs")
                };
                let port = &(self.headers)(module).outputs[index as usize];
                let wire = self.wiring.gate(GateOp::Output(index), port.width, &[self.number(args[0]).wire]);
                self.wiring.name(wire, data.name.filter(|_| port.width <= width));
                self.wiring.fit(Number { wire, is_signed: port.is_signed }, width)
            }
            Kind::Binary(op) if let Some(terms) = self.chains.terms(node) => {
                let terms: Vec<_> =
                    terms.iter().map(|&term| (self.number(term), self.plan.values[term].clone())).collect();
                let (whole, _) = self.wiring.tree(op, data.ty, &terms, width);
                self.wiring.fit(whole, width)
            }
            Kind::Binary(op) => self.binary(op, data.ty, args[0], args[1], width),
            Kind::Compare(condition) => match [args[0], args[1]].map(|arg| self.plan.values[arg].only()) {
                [_, Some(right)] => self.compare_with(condition, args[0], right),
                [Some(left), _] => self.compare_with(condition.swapped(), args[1], left),
                _ => self.compare(condition, args[0], args[1]),
            },
            Kind::Mux => {
                let [flag, then, otherwise] =
                    [(0, 1), (1, width), (2, width)].map(|(arg, width)| self.bits(args[arg], width));
                match [args[1], args[2]].map(|arm| self.plan.values[arm].is_empty()) {
                    [true, _] => otherwise,
                    [_, true] => then,
                    _ => self.wiring.mux(flag, then, otherwise),
                }
            }
            Kind::Select => {
                let last = self.plan.values[args[0]].indexes(args.len() - 1).last().unwrap_or(0);
                let chosen = self.select(args[0], &args[1..], 0, bits_of(last as u128), width);
                chosen.unwrap_or_else(|| self.wiring.constant(0, width))
            }
            Kind::Table(entries) => {
                let index_bits = self.plan.values[args[0]].width().min(bits_of(entries.len() as u128 - 1).max(1));
                let index = self.bits(args[0], index_bits);
                // Repeating the lower half needs no logic.
                let entry = |index: usize| {
                    entries.get(index).unwrap_or_else(|| &entries[(index - (1 << (index_bits - 1))) % entries.len()])
                };
                self.wiring.table(index, (0..1 << index_bits).map(|index| *entry(index) as u64), width)
            }
            Kind::Convert | Kind::ZeroExtend => self.bits(args[0], width),
            Kind::Constant(_) | Kind::Undefined => unreachable!("it has at most one value"),
        };
        Number { wire, is_signed: values.is_signed() }
    }

    fn instance(&mut self, module: Module, args: &[Node]) -> Wire {
        let ports = (self.headers)(module).inputs.iter();
        let inputs: Vec<Wire> = ports.map(|(index, port)| self.bits(args[*index], port.width)).collect();
        self.wiring.gate(GateOp::Instance(module), 1, &inputs)
    }

    /// The table with `offset` added to each entry. `values` are those of the result.
    fn tabulated(&mut self, table: &Tabulated, values: &Values, offset: i64) -> Number {
        let mut index = Vec::new();
        for (leaf, code) in &table.leaves {
            for &bit in &code.bits {
                let low = self.bits(*leaf, bit + 1);
                index.push(self.wiring.slice(low, bit, 1));
            }
        }
        index.reverse();
        let index = self.wiring.concat(&index);
        let entries = table.entries.iter().map(|entry| entry.wrapping_add(offset) as u64);
        Number { wire: self.wiring.table(index, entries, values.width()), is_signed: values.is_signed() }
    }

    /// A tree on the low `bits` of the index, among the elements from `first` on. None if it cannot be any of them.
    fn select(&mut self, index: Node, elements: &[Node], first: usize, bits: u32, width: u32) -> Option<Wire> {
        let Some(bit) = bits.checked_sub(1) else {
            let element = elements.get(first).filter(|_| self.plan.values[index].contains(first as i64));
            return element.map(|&element| self.bits(element, width));
        };
        let halves = [first + (1 << bit), first].map(|first| self.select(index, elements, first, bit, width));
        let [Some(upper), Some(lower)] = halves else { return halves[0].or(halves[1]) };
        let low = self.bits(index, bits);
        let flag = self.wiring.slice(low, bit, 1);
        Some(self.wiring.mux(flag, upper, lower))
    }

    /// `node` as another plus a constant, where comparing the other means the same.
    fn as_offset(&self, node: Node, condition: Condition) -> Option<(Node, i64)> {
        let values = &self.plan.values;
        let (base, offset) = self.logic.as_offset(node, &|base| values[base].range)?;
        (self.made[base].is_some() && !condition.is_unsigned()).then_some((base, offset))
    }

    /// A counter is compared before it is stepped, so that the two run side by side.
    fn compare(&mut self, condition: Condition, left: Node, right: Node) -> Wire {
        if let (Some((base, offset)), Some(table)) = (self.as_offset(left, condition), self.plan.table(right))
            && let Some(limits) =
                table.entries.iter().map(|entry| entry.checked_sub(offset)).collect::<Option<Values>>()
        {
            let limit = self.tabulated(table, &limits, offset.wrapping_neg());
            return self.wiring.compare(condition, self.number(base), limit);
        }
        self.wiring.compare(condition, self.number(left), self.number(right))
    }

    fn compare_with(&mut self, condition: Condition, node: Node, limit: i64) -> Wire {
        let values = &self.plan.values[node];
        let condition = if values.is_signed() || limit < 0 { condition } else { condition.with_sign(true) };
        if let Some((base, offset)) = self.as_offset(node, condition)
            && let Some(limit) = limit.checked_sub(offset)
        {
            return self.compare_with(condition, base, limit);
        }
        let [holding, failing] =
            [condition, condition.negated()].map(|test| values.refined(test, &Values::exactly(limit)));
        let (condition, limit) = match (holding.only(), failing.only()) {
            _ if holding.is_empty() || failing.is_empty() => return self.wiring.constant(failing.is_empty().into(), 1),
            (Some(only), _) => (Condition::Equal, only),
            (_, Some(only)) => (Condition::NotEqual, only),
            _ => (condition, limit),
        };
        // `x < 256` only asks whether the bits from the ninth on are zero.
        let edge = match condition {
            Condition::Less | Condition::GreaterOrEqual => limit,
            Condition::Greater | Condition::LessOrEqual => limit.saturating_add(1),
            _ => 0,
        };
        if edge > 0 && edge.count_ones() == 1 && !self.number(node).is_signed {
            let (high, zero) = (self.wiring.shifted_down(self.number(node), edge.trailing_zeros()), self.literal(0));
            let is_below = matches!(condition, Condition::Less | Condition::LessOrEqual);
            return self.wiring.compare(if is_below { Condition::Equal } else { Condition::NotEqual }, high, zero);
        }
        let limit = self.literal(limit);
        self.wiring.compare(condition, self.number(node), limit)
    }

    fn binary(&mut self, op: BinaryOp, ty: Scalar, left: Node, right: Node, width: u32) -> Wire {
        let constants = [left, right].map(|node| self.plan.values[node].only());
        let (first, second) = (self.number(left), self.number(right));
        match (op, constants) {
            (BinaryOp::Multiply, [_, Some(factor)]) if factor != 0 => self.wiring.scale(first, factor.into(), width),
            (BinaryOp::Multiply, [Some(factor), _]) if factor != 0 => self.wiring.scale(second, factor.into(), width),
            (BinaryOp::Multiply, _) => self.wiring.multiply(first, second, width),
            _ if op.is_shift() => self.shift(op, ty, left, right, width),
            _ if op.is_division() => self.divide(op, ty, left, right, width),
            _ => self.wiring.arithmetic(op, first, second, width),
        }
    }

    /// The bits of a word as a number without a sign.
    fn unsigned(&mut self, node: Node, ty: Scalar) -> Magnitude {
        let values = &self.plan.values[node];
        let (least, most) = match (values.range.low, values.range.high) {
            (low, high) if low >= 0 || high < 0 => (ty.unsigned(low), ty.unsigned(high)),
            _ => (0, ty.unsigned(-1)),
        };
        let wire = if values.is_signed() { self.bits(node, ty.bits()) } else { self.number(node).wire };
        Magnitude { wire, least: least.into(), most: most.into() }
    }

    fn shift(&mut self, op: BinaryOp, ty: Scalar, left: Node, right: Node, width: u32) -> Wire {
        let number =
            if op == BinaryOp::ShiftRightUnsigned { self.unsigned(left, ty).wire.into() } else { self.number(left) };
        let amounts = &self.plan.values[right];
        let shifted = match (op, amounts.only().map(|amount| amount as u32 & (ty.bits() - 1))) {
            (BinaryOp::ShiftLeft, Some(amount)) => self.wiring.shifted_up(number, amount),
            (_, Some(amount)) => self.wiring.shifted_down(number, amount),
            _ => {
                let own = if op == BinaryOp::ShiftLeft { width } else { self.wiring.width(number.wire) };
                let op =
                    if op == BinaryOp::ShiftRight && !number.is_signed { BinaryOp::ShiftRightUnsigned } else { op };
                Number {
                    wire: self.wiring.arithmetic(op, number, self.number(right), own.max(amounts.width())),
                    ..number
                }
            }
        };
        self.wiring.fit(shifted, width)
    }

    fn divide(&mut self, op: BinaryOp, ty: Scalar, left: Node, right: Node, width: u32) -> Wire {
        let [dividend, divisor] = [left, right].map(|node| self.plan.values[node].range);
        let is_remainder = matches!(op, BinaryOp::Remainder | BinaryOp::RemainderUnsigned);
        // A counter that only just reaches its modulus.
        if is_remainder
            && dividend.low >= 0
            && divisor.low == dividend.high
            && divisor.high == dividend.high
            && divisor.low.count_ones() > 1
        {
            let wraps = self.compare_with(Condition::Equal, left, divisor.low);
            let (zero, counted) = (self.wiring.constant(0, width), self.bits(left, width));
            return self.wiring.mux(wraps, zero, counted);
        }
        let results = match op {
            BinaryOp::Divide | BinaryOp::Remainder if dividend.low < 0 || divisor.low < 0 => {
                self.wiring.divide_signed((self.number(left), dividend), (self.number(right), divisor), width)
            }
            _ => {
                let (dividend, divisor) = (self.unsigned(left, ty), self.unsigned(right, ty));
                self.wiring.divide(dividend, divisor)
            }
        };
        self.wiring.fit(results[usize::from(is_remainder)], width)
    }
}
