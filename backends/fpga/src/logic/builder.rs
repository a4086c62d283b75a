//! Makes nodes. Equal ones are shared, and one that can have only one value is that constant.
//!
//! Flags are combined by `and` and `not` alone, so that a branch's condition and its opposite are found to be so.

use std::hash::BuildHasher;

use clef_front::{Loc, Name};
use clef_ir::analysis::Interval;
use clef_ir::{BinaryOp, Condition, Scalar};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use hashbrown::HashTable;
use internment::Intern;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::refine::Assumptions;
use super::{Kind, Logic, Node, NodeData, NodeValues, Operands, Values};

pub(crate) struct Builder {
    pub logic: Logic,
    /// The place that new nodes get.
    pub loc: Loc,
    /// What each node can be, whatever the inputs are.
    values: NodeValues,
    /// Each node with the hash of its operation. A table with the operations in it would outgrow the caches.
    known: HashTable<(u64, Node)>,
    assumptions: Assumptions,
}

impl Builder {
    pub fn new(loc: Loc) -> Self {
        Self {
            logic: Logic::default(),
            loc,
            values: PrimaryMap::new(),
            known: HashTable::new(),
            assumptions: Assumptions::default(),
        }
    }

    pub fn values(&self, node: Node) -> &Values {
        &self.values[node]
    }

    pub fn may_all_hold(&mut self, flags: &[Node]) -> bool {
        self.assumptions.may_all_hold(&self.logic, &self.values, flags)
    }

    /// The first name that a node gets stays.
    pub fn name(&mut self, node: Node, name: impl FnOnce() -> Name) {
        let data = &mut self.logic.nodes[node];
        if !matches!(data.kind, Kind::Constant(_) | Kind::Undefined) {
            data.name.get_or_insert_with(name);
        }
    }

    pub fn input(&mut self, ty: Scalar) -> Node {
        let node = self.share(Kind::Input(self.logic.inputs.len() as u32), ty, &[], Interval::of(ty).into());
        self.logic.inputs.push(node);
        node
    }

    pub fn constant(&mut self, number: i64) -> Node {
        self.share(Kind::Constant(number), Scalar::I64, &[], Values::exactly(number))
    }

    pub fn undefined(&mut self) -> Node {
        self.share(Kind::Undefined, Scalar::I64, &[], Values::NONE)
    }

    /// A node whose values do not follow from its operands'.
    pub fn share(&mut self, kind: Kind, ty: Scalar, args: &[Node], values: Values) -> Node {
        let hash = FxBuildHasher.hash_one((kind, ty, args));
        let is_same = |&(_, node): &(u64, Node)| {
            let data = &self.logic.nodes[node];
            data.kind == kind && data.ty == ty && data.args[..] == *args
        };
        if let Some(&(_, node)) = self.known.find(hash, is_same) {
            return node;
        }
        self.values.push(values);
        let node =
            self.logic.nodes.push(NodeData { kind, ty, args: Operands::from_slice(args), loc: self.loc, name: None });
        self.known.insert_unique(hash, (hash, node), |&(hash, _)| hash);
        node
    }

    /// Any operation but an input and a call.
    pub fn operation(&mut self, kind: Kind, ty: Scalar, args: &[Node]) -> Node {
        match kind {
            Kind::Binary(op) => self.binary(op, ty, args[0], args[1]),
            Kind::Compare(condition) => self.compare(condition, args[0], args[1]),
            Kind::Mux => self.mux(args[0], args[1], args[2]),
            Kind::Select => self.select(args[0], &args[1..]),
            Kind::Convert if self.values[args[0]].range.is_within(Interval::of(ty)) => args[0],
            Kind::ZeroExtend if !self.values[args[0]].is_signed() => args[0],
            _ => self.make(kind, ty, args),
        }
    }

    fn make(&mut self, kind: Kind, ty: Scalar, args: &[Node]) -> Node {
        let operands: SmallVec<[&Values; 3]> = args.iter().map(|&arg| &self.values[arg]).collect();
        let values = Values::apply(kind, ty, &operands);
        drop(operands);
        match values.only() {
            Some(number) => self.constant(number),
            None if values.is_empty() => self.undefined(),
            None => self.share(kind, ty, args, values),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, ty: Scalar, mut left: Node, mut right: Node) -> Node {
        use BinaryOp::*;
        let order = |node: Node| (self.logic.constant(node).is_some(), node);
        if op.is_commutative() && order(left) > order(right) {
            (left, right) = (right, left);
        }
        let ty = ty.computed();
        let are_flags = self.values[left].is_flag() && self.values[right].is_flag();
        match (op, self.logic.constant(right)) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightUnsigned, Some(0)) => left,
            (Multiply | Divide | DivideUnsigned, Some(1)) | (And, Some(-1)) => left,
            (Subtract, Some(number)) => {
                let negated = self.constant(ty.wrap(number.wrapping_neg()));
                self.binary(Add, ty, left, negated)
            }
            (Add | Xor, Some(number)) if let Some((inner, other)) = self.same_operation(left, op, ty) => {
                let both = self.constant(op.apply(ty, number, other).unwrap_or_default());
                self.binary(op, ty, inner, both)
            }
            (And, Some(1)) if are_flags => left,
            (And | Or, _) if left == right => left,
            (Subtract | Xor, _) if left == right => self.constant(0),
            (And, _) if self.negation(left) == Some(right) || self.negation(right) == Some(left) => self.constant(0),
            (And | Xor, _) if are_flags => self.make(Kind::Binary(op), Scalar::I32, &[left, right]),
            _ => self.make(Kind::Binary(op), ty, &[left, right]),
        }
    }

    fn same_operation(&self, node: Node, op: BinaryOp, ty: Scalar) -> Option<(Node, i64)> {
        self.logic.with_constant(node, op).filter(|_| self.logic.nodes[node].ty == ty)
    }

    /// The flag of which `node` is the opposite.
    fn negation(&self, node: Node) -> Option<Node> {
        let (inner, mask) = self.logic.with_constant(node, BinaryOp::Xor)?;
        (mask == 1 && self.values[inner].is_flag()).then_some(inner)
    }

    pub fn not(&mut self, flag: Node) -> Node {
        let one = self.constant(1);
        self.binary(BinaryOp::Xor, Scalar::I32, flag, one)
    }

    pub fn and(&mut self, first: Node, second: Node) -> Node {
        self.binary(BinaryOp::And, Scalar::I32, first, second)
    }

    pub fn or(&mut self, first: Node, second: Node) -> Node {
        let (first, second) = (self.not(first), self.not(second));
        let neither = self.and(first, second);
        self.not(neither)
    }

    pub fn compare(&mut self, condition: Condition, left: Node, right: Node) -> Node {
        use Condition::*;
        let is_flag = self.values[left].is_flag();
        match (condition, self.logic.constant(right)) {
            _ if left == right => self.constant(condition.holds(0, 0).into()),
            (NotEqual | GreaterOrEqual | AboveOrEqual | LessOrEqual | BelowOrEqual, _) => {
                let opposite = self.compare(condition.negated(), left, right);
                self.not(opposite)
            }
            (Greater | Above, _) => self.compare(condition.swapped(), right, left),
            (Equal, None) if self.logic.constant(left).is_some() => self.compare(Equal, right, left),
            (Equal, Some(1)) if is_flag => left,
            (Equal, Some(0)) if is_flag => self.not(left),
            _ => self.make(Kind::Compare(condition), Scalar::Bool, &[left, right]),
        }
    }

    pub fn equals(&mut self, node: Node, number: i64) -> Node {
        let number = self.constant(number);
        self.compare(Condition::Equal, node, number)
    }

    pub fn mux(&mut self, flag: Node, then: Node, otherwise: Node) -> Node {
        if let Some(opposite) = self.negation(flag) {
            return self.mux(opposite, otherwise, then);
        }
        let known = [self.constant(1), self.constant(0)];
        let arm = |node: Node, index: usize| match &self.logic.nodes[node] {
            _ if node == flag => known[index - 1],
            NodeData { kind: Kind::Mux, args, .. } if args[0] == flag => args[index],
            _ => node,
        };
        let (then, otherwise) = (arm(then, 1), arm(otherwise, 2));
        let are_flags = self.values[then].is_flag() && self.values[otherwise].is_flag();
        match (self.logic.constant(flag), self.logic.constant(then), self.logic.constant(otherwise)) {
            (Some(0), ..) => otherwise,
            (Some(_), ..) => then,
            _ if then == otherwise => then,
            (_, Some(1), _) if are_flags => self.or(flag, otherwise),
            (_, _, Some(0)) if are_flags => self.and(flag, then),
            (_, Some(0), _) | (_, _, Some(1)) if are_flags => {
                let opposite = self.not(flag);
                match self.logic.constant(then) {
                    Some(0) => self.and(opposite, otherwise),
                    _ => self.or(opposite, then),
                }
            }
            _ => self.make(Kind::Mux, Scalar::I64, &[flag, then, otherwise]),
        }
    }

    pub fn select(&mut self, index: Node, elements: &[Node]) -> Node {
        if let Some(index) = self.logic.constant(index) {
            let element = usize::try_from(index).ok().and_then(|index| elements.get(index));
            return element.copied().unwrap_or_else(|| self.undefined());
        }
        match elements.iter().map(|&element| self.logic.constant(element)).collect() {
            Some(entries) => self.make(Kind::Table(Intern::new(entries)), Scalar::I64, &[index]),
            None => self.make(Kind::Select, Scalar::I64, &[&[index], elements].concat()),
        }
    }

    /// Keeps the inputs, and what the outputs need.
    pub fn finish(&self, outputs: &[Node]) -> Logic {
        let Logic { nodes, inputs, .. } = &self.logic;
        let mut is_live = vec![false; nodes.len()];
        inputs.iter().chain(outputs).for_each(|node| is_live[node.index()] = true);
        for (node, data) in nodes.iter().rev() {
            data.args.iter().for_each(|arg| is_live[arg.index()] |= is_live[node.index()]);
        }
        let mut kept = PrimaryMap::new();
        let mut renamed = SecondaryMap::with_default(Node::new(0));
        for (node, data) in nodes.iter().filter(|(node, _)| is_live[node.index()]) {
            let args = data.args.iter().map(|&arg| renamed[arg]).collect();
            renamed[node] = kept.push(NodeData { args, ..*data });
        }
        let [inputs, outputs] = [&inputs[..], outputs].map(|ends| ends.iter().map(|&node| renamed[node]).collect());
        Logic { nodes: kept, inputs, outputs }
    }
}
