//! What conditions tell of other nodes: each arm of a multiplexer is computed again under its own.

use clef_front::Loc;
use clef_ir::analysis::Interval;
use clef_ir::{BinaryOp, Condition};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::{Kind, Logic, Node, NodeData, NodeValues, Values};

/// How many nodes are computed again for one arm. Past that their unrefined values stand in.
const BUDGET: u32 = 96;

/// For each node, a bit for each input that it depends on. Inputs share bits, so this may name too many.
pub(crate) type Supports = PrimaryMap<Node, u64>;

pub(crate) struct Refiner<'a> {
    logic: &'a Logic,
    /// What holds under no condition.
    known: &'a NodeValues,
    /// Without them, any node may depend on any input.
    supports: Option<&'a Supports>,
    facts: Vec<(Node, Values)>,
    budget: u32,
}

impl<'a> Refiner<'a> {
    pub fn new(logic: &'a Logic, known: &'a NodeValues, supports: Option<&'a Supports>) -> Self {
        Self { logic, known, supports, facts: Vec::new(), budget: BUDGET }
    }

    /// From the values of its operands.
    pub fn compute(&mut self, node: Node) -> Values {
        let NodeData { kind, ty, args, .. } = &self.logic.nodes[node];
        if *kind == Kind::Mux {
            let is_outermost = self.facts.is_empty();
            let mut arm = |is_set: bool, arm: Node| {
                if is_outermost {
                    self.budget = BUDGET;
                }
                self.assuming(args[0], is_set, |refiner| refiner.value(arm)).unwrap_or(Values::NONE)
            };
            return arm(true, args[1]).union(&arm(false, args[2]));
        }
        let operands: SmallVec<[Values; 2]> = args.iter().map(|&arg| self.value(arg)).collect();
        Values::apply(*kind, *ty, &operands.iter().collect::<SmallVec<[_; 2]>>())
    }

    /// The values that `next` gives a register beside those that it holds, and the place of the largest.
    pub fn written(&mut self, register: Node, next: Node, loc: Loc) -> (Values, Loc) {
        self.budget = 8 * BUDGET;
        self.written_by(register, next, loc)
    }

    fn written_by(&mut self, register: Node, node: Node, around: Loc) -> (Values, Loc) {
        let NodeData { kind, args, loc, .. } = &self.logic.nodes[node];
        if node == register {
            return (Values::NONE, around);
        } else if *kind == Kind::Mux && self.spend() {
            let mut arm =
                |is_set, arm| self.assuming(args[0], is_set, |refiner| refiner.written_by(register, arm, *loc));
            let arms = [arm(true, args[1]), arm(false, args[2])].into_iter().flatten();
            let join = |first: (Values, Loc), second: (Values, Loc)| {
                (first.0.union(&second.0), if magnitude(&second.0) > magnitude(&first.0) { second.1 } else { first.1 })
            };
            return arms.fold((Values::NONE, *loc), join);
        }
        let values = self.value(node);
        let is_test = |&&(fact, _): &&(Node, Values)| {
            matches!(self.logic.nodes[fact].kind, Kind::Compare(_)) && self.support(fact) & self.support(node) != 0
        };
        let test = self.facts.iter().rfind(is_test).filter(|_| values != self.known[node]);
        let own = if args.is_empty() { around } else { *loc };
        (values, test.map_or(own, |&(test, _)| self.logic.nodes[test].loc))
    }

    fn support(&self, node: Node) -> u64 {
        self.supports.map_or(u64::MAX, |supports| supports[node])
    }

    fn spend(&mut self) -> bool {
        self.budget = self.budget.saturating_sub(1);
        self.budget > 0
    }

    fn value(&mut self, node: Node) -> Values {
        let mut values = self.known[node].clone();
        // The condition of `a && b` is made after both arms, and may still tell something inside them.
        let is_mux = self.logic.nodes[node].kind == Kind::Mux;
        let reaches =
            |&(fact, _): &(Node, Values)| (fact < node || is_mux) && self.support(fact) & !self.support(node) == 0;
        if values.count() > 1
            && !matches!(self.logic.nodes[node].kind, Kind::Input(_) | Kind::Output(_))
            && self.facts.iter().any(reaches)
            && self.spend()
        {
            values = values.intersection(&self.compute(node));
        }
        self.stated(node, values)
    }

    fn stated(&self, node: Node, values: Values) -> Values {
        self.facts.iter().filter(|fact| fact.0 == node).fold(values, |values, fact| values.intersection(&fact.1))
    }

    /// None if the flag cannot be so.
    fn assuming<T>(&mut self, flag: Node, is_set: bool, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let mark = self.facts.len();
        let is_possible = self.assume(flag, is_set) && self.revisit(mark);
        let result = is_possible.then(|| work(self));
        self.facts.truncate(mark);
        result
    }

    /// False on a contradiction.
    fn assume(&mut self, flag: Node, is_set: bool) -> bool {
        let before = self.stated(flag, self.known[flag].clone());
        if before.count() < 2 || !before.is_flag() {
            return before.contains(is_set.into());
        }
        self.facts.push((flag, Values::exactly(is_set.into())));
        let (logic, known) = (self.logic, self.known);
        let NodeData { kind, args, .. } = &logic.nodes[flag];
        let are_flags = args.iter().all(|&arg| known[arg].is_flag());
        match *kind {
            _ if !self.spend() => true,
            Kind::Binary(BinaryOp::Xor) if are_flags && logic.constant(args[1]) == Some(1) => {
                self.assume(args[0], !is_set)
            }
            Kind::Binary(BinaryOp::And) if are_flags && is_set => {
                self.assume(args[0], true) && self.assume(args[1], true)
            }
            Kind::Binary(BinaryOp::And) => self.deny(flag),
            Kind::Compare(condition) => {
                self.compare(if is_set { condition } else { condition.negated() }, args[0], args[1])
            }
            _ => true,
        }
    }

    /// An `and` that is false has a false operand if the other is true.
    fn deny(&mut self, and: Node) -> bool {
        let args = &self.logic.nodes[and].args;
        match [args[0], args[1]].map(|arg| self.flag(arg)) {
            _ if !args.iter().all(|&arg| self.known[arg].is_flag()) => true,
            [Some(true), _] => self.assume(args[1], false),
            [_, Some(true)] => self.assume(args[0], false),
            _ => true,
        }
    }

    fn flag(&self, node: Node) -> Option<bool> {
        let stated = |node| self.stated(node, self.known[node].clone()).only();
        let opposite = || match self.logic.with_constant(node, BinaryOp::Xor)? {
            (inner, 1) => Some(stated(inner)? ^ 1),
            _ => None,
        };
        stated(node).or_else(opposite).map(|number| number == 1)
    }

    /// The facts after `mark` may decide an earlier `and`, as in `if a && b then ... elif a then ...`.
    fn revisit(&mut self, mark: usize) -> bool {
        (0..mark).all(|index| {
            let (node, ref values) = self.facts[index];
            self.logic.nodes[node].kind != Kind::Binary(BinaryOp::And) || values.only() != Some(0) || self.deny(node)
        })
    }

    fn compare(&mut self, condition: Condition, left: Node, right: Node) -> bool {
        let (first, second) = (self.value(left), self.value(right));
        self.narrow(left, first.refined(condition, &second))
            && self.narrow(right, second.refined(condition.swapped(), &first))
    }

    /// What holds of a sum or a conversion that cannot wrap holds of its operand too.
    fn narrow(&mut self, node: Node, values: Values) -> bool {
        if values.is_empty() || values == self.known[node] {
            return !values.is_empty();
        }
        let NodeData { kind, ty, args, .. } = &self.logic.nodes[node];
        let (range, known) = (values.range, self.known);
        self.facts.push((node, values));
        let is_identity = *kind == Kind::Convert && known[args[0]].range.is_within(Interval::of(*ty));
        let inner = self.logic.as_offset(node, &|base| known[base].range).or(is_identity.then(|| (args[0], 0)));
        inner.is_none_or(|(base, offset)| {
            let range = Interval { low: range.low.saturating_sub(offset), high: range.high.saturating_sub(offset) };
            self.narrow(base, known[base].intersection(&range.into()))
        })
    }
}

/// The conditions of the path that was searched last, and what follows from them. The next mostly starts with the same.
#[derive(Default)]
pub(super) struct Assumptions {
    /// Each with the count of the facts so far.
    flags: Vec<(Node, usize)>,
    facts: Vec<(Node, Values)>,
}

impl Assumptions {
    /// False only if the flags cannot all be set at once.
    pub fn may_all_hold(&mut self, logic: &Logic, known: &NodeValues, flags: &[Node]) -> bool {
        const BUDGET_PER_FLAG: u32 = 8;
        let shared = self.flags.iter().zip(flags).take_while(|&(&(earlier, _), &flag)| earlier == flag).count();
        self.flags.truncate(shared);
        self.facts.truncate(self.flags.last().map_or(0, |&(_, count)| count));

        let mut refiner = Refiner { facts: std::mem::take(&mut self.facts), ..Refiner::new(logic, known, None) };
        for &flag in &flags[shared..] {
            refiner.budget = BUDGET_PER_FLAG;
            if !refiner.assume(flag, true) {
                break;
            }
            self.flags.push((flag, refiner.facts.len()));
        }
        self.facts = refiner.facts;
        self.flags.len() == flags.len()
    }
}

pub(crate) fn magnitude(values: &Values) -> Option<i64> {
    (!values.is_empty()).then(|| values.range.high.max(!values.range.low))
}
