//! Turns IR into logic, by running it with nodes in place of numbers.
//!
//! What is constant is computed, so loops unroll, and closures, lists and arrays dissolve. At a branch on a wire both
//! sides run, and [`paths`] joins them with multiplexers. A path that traps just ends: hardware cannot stop, and its
//! results are then arbitrary.

mod calls;
mod choice;
mod forms;
mod frame;
mod memory;
mod modules;
mod paths;

use std::rc::Rc;

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::types::Ty;
use clef_front::{Loc, Name};
use clef_ir::{Condition, Function, Inst, Instance, Op, Scalar, SourceVariable, Symbol};
use clef_middle::{Context, Structures};
use rustc_hash::FxHashMap;

use self::frame::Plan;
pub(crate) use self::memory::Datum;
use self::memory::{Base, Heap, ObjectInfo};
pub(crate) use self::modules::module_logic;
use crate::Outcome;
use crate::design::leaves::{Leaf, LeafKind, joined, leaves};
use crate::logic::{Builder, Kind, Node, Operands};

pub(crate) const MOST_NODES: usize = 500_000;
/// A larger function is part of the top module. This keeps down the time that is lost before a design is refused.
const MOST_NODES_OF_FUNCTION: usize = 125_000;
const MOST_STEPS: u32 = 5_000_000;

/// What the logic is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Function,
    Top,
    /// A top module that holds every function itself.
    FlatTop,
}

pub(crate) struct Elaborator<'db> {
    pub builder: Builder,
    role: Role,
    context: Context<'db>,
    objects: Vec<ObjectInfo>,
    /// That of the path that is running.
    heap: Heap,
    plans: FxHashMap<Instance, Rc<Plan<'db>>>,
    leaves: FxHashMap<Ty, Rc<[Leaf]>>,
    steps: u32,
    /// The calls that are being run, the innermost last.
    calls: Vec<Instance>,
    /// The flags of the branches that lead to those calls, in their order.
    conditions: Vec<Node>,
}

impl<'db> Elaborator<'db> {
    pub fn new(context: Context<'db>, loc: Loc, role: Role) -> Self {
        Self {
            builder: Builder::new(loc),
            role,
            context,
            objects: Vec::new(),
            heap: Heap::default(),
            plans: FxHashMap::default(),
            leaves: FxHashMap::default(),
            steps: 0,
            calls: Vec::new(),
            conditions: Vec::new(),
        }
    }

    /// The library's code takes the place of the call that led to it.
    fn at(&mut self, loc: Loc) {
        if !loc.def.file.is_library() {
            self.builder.loc = loc;
        }
    }

    fn refuse<T>(&self, message: &str, hint: &str) -> Outcome<T> {
        Err(Box::new(
            Diagnostic::new(Code::NotHardware, self.builder.loc, message, hint).labelled("cannot become logic"),
        ))
    }

    fn refuse_effect<T>(&self) -> Outcome<T> {
        self.refuse("logic cannot have this effect", "`Step` can only compute the next state and the outputs")
    }

    pub fn is_exhausted(&self) -> bool {
        let most_nodes = if self.role == Role::Function { MOST_NODES_OF_FUNCTION } else { MOST_NODES };
        self.steps > MOST_STEPS || self.builder.logic.nodes.len() > most_nodes
    }

    pub fn has_modules(&self) -> bool {
        self.builder.logic.nodes.values().any(|data| matches!(data.kind, Kind::Call(_)))
    }

    fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps = self.steps.saturating_add(steps as u32);
        if self.is_exhausted() {
            let hint = format!(
                "a cycle can hold {MOST_NODES} operations, from {MOST_STEPS} steps of unrolling: \
                 keep a counter in the state, and do one round in each cycle"
            );
            return self.refuse("this does not end, or unrolls to too much logic", &hint);
        }
        Ok(())
    }

    /// Any instruction but a call. None if it always traps.
    fn execute(&mut self, function: &Function, inst: &Inst, operands: &[Datum]) -> Outcome<Option<Datum>> {
        let wires = || operands.iter().filter_map(Datum::as_wire).collect::<Operands>();
        let node = match inst.op {
            Op::Binary(op) => self.builder.operation(Kind::Binary(op), inst.ty, &wires()),
            Op::Convert => self.builder.operation(Kind::Convert, inst.ty, &wires()),
            Op::ZeroExtend => self.builder.operation(Kind::ZeroExtend, inst.ty, &wires()),
            Op::Compare(condition) => self.compare(condition, &operands[0], &operands[1]),
            Op::Check(condition) | Op::Assume(condition) => {
                let holds = self.compare(condition, &operands[0], &operands[1]);
                return Ok(self.builder.values(holds).contains(1).then_some(Datum::Wire(holds)));
            }
            Op::Float(op) => {
                let numbers: Option<Vec<i64>> = wires().iter().map(|&node| self.builder.logic.constant(node)).collect();
                let Some(numbers) = numbers else {
                    return self.refuse("floating point has no logic", "scale the numbers, and compute with integers");
                };
                let (first, last) = (numbers[0], numbers[numbers.len() - 1]);
                self.builder.constant(op.apply(function[inst.args[0]].ty, inst.ty, first, last))
            }
            Op::RejectIf(code) => return self.reject(code, operands).map(Some),
            Op::Describe(variable) => {
                self.describe(variable, inst.loc, operands);
                self.builder.undefined()
            }
            _ => return self.access(inst.op, operands).map(Some),
        };
        Ok(Some(Datum::Wire(node)))
    }

    fn compare(&mut self, condition: Condition, left: &Datum, right: &Datum) -> Node {
        match (left, right) {
            (&Datum::Wire(left), &Datum::Wire(right)) => self.builder.compare(condition, left, right),
            _ => {
                let same = self.same_address(left, right);
                if condition == Condition::Equal { same } else { self.builder.not(same) }
            }
        }
    }

    fn reject(&mut self, code: Code, operands: &[Datum]) -> Outcome<Datum> {
        let flag = operands[0].as_wire().and_then(|flag| self.builder.logic.constant(flag));
        match (flag, operands[1].only_base()) {
            (Some(1), Some(Base::Symbol(Symbol::Text(text)))) => {
                let (message, hint) = text.as_str().split_once('\n').unwrap_or((text.as_str(), ""));
                Err(Box::new(Diagnostic::new(code, self.builder.loc, message, hint)))
            }
            _ => Ok(operands[0].clone()),
        }
    }

    fn describe(&mut self, variable: SourceVariable, loc: Loc, data: &[Datum]) {
        if !modules::is_shown(loc.def) {
            return;
        }
        for (path, node) in self.paths_of(variable.name.as_str(), variable.ty, data) {
            self.builder.name(node, || Name::new(&path));
        }
    }

    /// The wires of a value, each with the way to it from `prefix`.
    fn paths_of(&mut self, prefix: &str, ty: Ty, data: &[Datum]) -> Vec<(String, Node)> {
        let view = self.context.view;
        let leaves = self.leaves.entry(ty).or_insert_with(|| leaves(view, ty).into()).clone();
        let mut found = Vec::new();
        for leaf in leaves.iter() {
            let path = joined(prefix, &leaf.path);
            match (leaf.kind, &data[leaf.scalar]) {
                (LeafKind::Array { element, .. }, array) => {
                    let fields = Structures::new(view).scalars(element).len().max(1);
                    let Some(cells) = self.unnamed_cells(array) else { continue };
                    for (index, cells) in cells.chunks_exact(fields).enumerate() {
                        found.extend(self.paths_of(&format!("{path}[{index}]"), element, cells));
                    }
                }
                (_, &Datum::Wire(node)) => found.push((path, node)),
                _ => {}
            }
        }
        found
    }

    fn zero(&mut self, ty: Scalar) -> Datum {
        self.constant(clef_ir::Constant::Integer(0), ty)
    }
}
