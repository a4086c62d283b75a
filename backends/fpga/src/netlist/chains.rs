//! A loop or a fold leaves a chain of sums or of bit operations. As a tree it has the same gates, and a fraction of
//! the depth.

use clef_ir::{BinaryOp, Scalar};
use cranelift_entity::SecondaryMap;

use super::tabulate::Plan;
use super::wiring::{Number, Wiring};
use crate::logic::{Kind, Logic, Node, Values};

/// A shorter chain stays as it was written, with its names.
const FEWEST_TERMS: usize = 5;

pub(super) struct Chains<'a> {
    logic: &'a Logic,
    /// Whether a node's only user continues its chain.
    is_link: SecondaryMap<Node, bool>,
}

impl<'a> Chains<'a> {
    pub fn new(logic: &'a Logic, plan: &Plan) -> Self {
        let operation = |node: Node| {
            let data = &logic.nodes[node];
            let is_associative =
                matches!(data.kind, Kind::Binary(BinaryOp::Add | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor));
            let is_built = plan.is_used(node) && plan.values[node].count() > 1 && plan.table(node).is_none();
            (is_associative && is_built).then_some((data.kind, data.ty))
        };
        let mut is_link = SecondaryMap::new();
        for (node, data) in logic.nodes.iter().filter(|&(node, _)| operation(node).is_some()) {
            for &arg in &data.args {
                is_link[arg] = plan.has_one_use(arg) && operation(arg) == operation(node);
            }
        }
        Self { logic, is_link }
    }

    /// The operands of the long chain that ends at `node`.
    pub fn terms(&self, node: Node) -> Option<Vec<Node>> {
        if self.is_link[node] {
            return None;
        }
        let mut pending = self.logic.nodes[node].args.to_vec();
        let mut terms = Vec::new();
        while let Some(next) = pending.pop() {
            if self.is_link[next] { pending.extend(&self.logic.nodes[next].args) } else { terms.push(next) }
        }
        (terms.len() >= FEWEST_TERMS).then_some(terms)
    }
}

impl Wiring {
    /// No part is wider than the whole, which has `width` bits.
    pub fn tree(&mut self, op: BinaryOp, ty: Scalar, terms: &[(Number, Values)], width: u32) -> (Number, Values) {
        if let [only] = terms {
            return only.clone();
        }
        let (first, second) = terms.split_at(terms.len() / 2);
        let (first, second) = (self.tree(op, ty, first, width), self.tree(op, ty, second, width));
        let values = Values::apply(Kind::Binary(op), ty, &[&first.1, &second.1]);
        let wire = self.arithmetic(op, first.0, second.0, values.width().min(width));
        (Number { wire, is_signed: values.is_signed() }, values)
    }
}
