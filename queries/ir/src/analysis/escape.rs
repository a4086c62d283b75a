//! Where pointers go: which objects can live in the frame, and which static ones are ever written.
//!
//! This is an inclusion-based points-to analysis (Andersen) of one function, blind to order and to fields. Each
//! allocation, parameter and static object is a place, and all that a parameter or static object leads to is one more.
//! A callee enters through its [`Summary`].

use std::collections::BTreeSet;

use clef_front::Loc;
use cranelift_entity::SecondaryMap;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::{Graph, Loops};
use crate::{Block, Callee, Constant, ExitKind, Function, Instance, Op, Scalar, ShapeClass, Symbol, Value};

/// A place as a caller sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Port {
    /// Memory that outlives every frame.
    Outside,
    Parameter(u32),
    /// Everything that a parameter's object leads to.
    Behind(u32),
}

/// What a function does with the pointers that it is given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// A pointer to the first is kept in the second.
    pub stored: BTreeSet<(Port, Port)>,
    pub returned: BTreeSet<Port>,
    pub written: BTreeSet<Port>,
    /// The parameters' places in which it replaces a pointer.
    pub relinked: BTreeSet<Port>,
}

/// Why an object cannot live in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    /// A module-level variable or an unknown function may keep it.
    Kept,
    /// The next round of its loop can reach it, and would create another in the same place.
    NextRound,
    /// It belongs to a task that has been started.
    Task,
    /// A tail call that may come back here takes it.
    TailCall,
    /// It goes to the caller, in a result or an argument's object. After inlining it may stay in the caller's frame.
    ToCaller,
}

#[derive(Default)]
pub struct Outcome {
    pub summary: Summary,
    pub escapes: Vec<(Value, Escape)>,
    /// The blocks whose tail call passes frame storage, and has to be an ordinary call.
    pub ordinary_calls: Vec<Block>,
    /// The static objects that may be written; with `true`, those that the object leads to.
    pub written: Vec<(Symbol, bool)>,
    /// Where a pointer is replaced in memory that outlives every frame.
    pub lasting_relinks: Vec<Loc>,
}

pub trait Callees {
    fn summary(&self, callee: Instance) -> Summary;
    /// Whether the callee can lead back to the function that is analysed.
    fn reenters(&self, callee: Instance) -> bool;
    /// Whether a function value may lead back to it, and an allocation is better than a growing stack.
    fn values_reenter(&self) -> bool;
    /// Whether the callee keeps what it is given as a task.
    fn starts_task(&self, callee: Instance) -> bool;
}

pub fn analyse(function: &Function, callees: &dyn Callees) -> Outcome {
    if function.values.values().all(|inst| inst.ty != Scalar::Pointer) {
        return Outcome::default();
    }
    solve(function, callees).outcome()
}

/// For each value, the allocations that it may lead to.
pub fn allocations_behind(function: &Function, callees: &dyn Callees) -> SecondaryMap<Value, Vec<Value>> {
    let flow = solve(function, callees);
    let mut behind = SecondaryMap::new();
    for (value, targets) in flow.targets.iter() {
        let allocation = |place| if let Place::Allocation(object) = flow.place(place) { Some(object) } else { None };
        behind[value] = flow.reachable(targets.clone()).into_iter().filter_map(allocation).collect();
    }
    behind
}

fn solve<'a>(function: &'a Function, callees: &'a dyn Callees) -> Flow<'a> {
    let mut flow = Flow {
        function,
        callees,
        places: IndexMap::from_iter([(Place::Port(Port::Outside), Set::from([OUTSIDE]))]),
        targets: SecondaryMap::new(),
        written: Set::new(),
        relinked: Set::new(),
        lasting_relinks: Vec::new(),
        loc: function.loc,
        rearranged: Set::new(),
        returned: Set::new(),
        tasks: Set::new(),
        has_changed: true,
    };
    flow.seed();
    while std::mem::take(&mut flow.has_changed) {
        function.blocks.keys().for_each(|block| flow.block(block));
    }
    flow
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Port(Port),
    Allocation(Value),
    /// With `true`, what the object leads to.
    Static(Symbol, bool),
}

/// Indexes of places.
type Set = BTreeSet<usize>;
const OUTSIDE: usize = 0;

struct Flow<'a> {
    function: &'a Function,
    callees: &'a dyn Callees,
    /// Each place, with those that it holds pointers to.
    places: IndexMap<Place, Set, FxBuildHasher>,
    targets: SecondaryMap<Value, Set>,
    written: Set,
    relinked: Set,
    lasting_relinks: Vec<Loc>,
    loc: Loc,
    /// The places that a pointer to the same place is stored in.
    rearranged: Set,
    returned: Set,
    tasks: Set,
    has_changed: bool,
}

impl Flow<'_> {
    fn seed(&mut self) {
        for (index, &param) in (0..).zip(self.function.params()) {
            self.add_foreign(param, Place::Port(Port::Parameter(index)), Place::Port(Port::Behind(index)));
        }
        for (value, inst) in &self.function.values {
            match inst.op {
                Op::Constant(Constant::Address(symbol)) if symbol.is_static() => {
                    self.add_foreign(value, Place::Static(symbol, false), Place::Static(symbol, true));
                }
                op if op.is_allocation() => {
                    self.targets[value] = Set::from([self.places.insert_full(Place::Allocation(value), Set::new()).0])
                }
                _ => {}
            }
        }
    }

    fn add_foreign(&mut self, value: Value, place: Place, behind: Place) {
        if self.function[value].ty == Scalar::Pointer {
            let index = self.places.len();
            self.places.extend([(place, Set::from([index + 1])), (behind, Set::from([index + 1]))]);
            self.targets[value] = Set::from([index]);
        }
    }

    fn block(&mut self, block: Block) {
        let function = self.function;
        let mut call_result = Set::new();
        for &value in &function[block].insts {
            let inst = &function[value];
            self.loc = inst.loc;
            match inst.op {
                Op::Element(_) | Op::Freeze => self.flow(self.targets[inst.args[0]].clone(), value),
                Op::Load(..) if inst.ty == Scalar::Pointer => {
                    self.flow(self.contents(&self.targets[inst.args[0]]), value)
                }
                Op::Store(shape, field) => {
                    if shape.field(field) == Scalar::Pointer {
                        self.relink(self.targets[inst.args[0]].clone());
                    }
                    self.written.extend(&self.targets[inst.args[0]]);
                    self.store(&self.targets[inst.args[1]].clone(), &self.targets[inst.args[0]].clone());
                }
                Op::AddressToInteger => self.written.extend(&self.targets[inst.args[0]]),
                Op::New(shape) | Op::Boxed(shape) => {
                    self.store(&self.all_targets(&inst.args), &self.targets[value].clone());
                    if shape.class() == ShapeClass::Closure {
                        self.closure(value);
                    }
                }
                Op::Renew(shape) => {
                    self.flow(self.targets[inst.args[0]].clone(), value);
                    self.written.extend(&self.targets[value]);
                    self.store(&self.all_targets(&inst.args[1..]), &self.targets[value].clone());
                    if shape.class() == ShapeClass::Closure {
                        self.closure(value);
                    }
                }
                Op::Call(callee) => call_result = self.call(callee, &inst.args),
                Op::Result(_) => self.flow(call_result.clone(), value),
                _ => {}
            }
        }
        let exit = &function[block].exit;
        self.loc = exit.loc;
        for edge in &exit.edges {
            edge.args
                .iter()
                .zip(&function[edge.block].params)
                .for_each(|(&argument, &param)| self.flow(self.targets[argument].clone(), param));
        }
        let returned = match exit.kind {
            ExitKind::Return => self.all_targets(&exit.args),
            ExitKind::TailCall(callee) => self.call(callee, &exit.args),
            _ => return,
        };
        if function.results.contains(&Scalar::Pointer) {
            self.returned.extend(returned);
        }
    }

    /// What a closure's code does to its captures is counted where the closure is made, as only there is it known.
    fn closure(&mut self, closure: Value) {
        for &field in &self.function[closure].args {
            if let Some(Symbol::Function(code)) = self.function.as_symbol(field) {
                self.apply(code, &[closure]);
            }
        }
    }

    /// Gives the places that the results may point to.
    fn call(&mut self, callee: Callee, arguments: &[Value]) -> Set {
        let given = self.all_targets(arguments);
        if matches!(callee, Callee::Direct(instance) if self.callees.starts_task(instance)) {
            self.tasks.extend(&given);
        }
        let mut result = match callee {
            _ if given.is_empty() => Set::new(),
            Callee::Hook(_) => Set::new(),
            Callee::Foreign(_) => {
                self.written.extend(&given);
                Set::new()
            }
            Callee::Direct(instance) => self.apply(instance, arguments),
            Callee::Indirect(_) => {
                self.store(&self.all_targets(&arguments[2..]), &Set::from([OUTSIDE]));
                let captured = self.behind(&self.targets[arguments[1]]);
                self.written.extend(&captured);
                captured
            }
        };
        result.insert(OUTSIDE);
        result
    }

    /// Parameters past the end of `arguments` come from outside.
    fn apply(&mut self, callee: Instance, arguments: &[Value]) -> Set {
        let summary = self.callees.summary(callee);
        let places = |flow: &Self, port| match port {
            Port::Parameter(index) if let Some(&argument) = arguments.get(index as usize) => {
                flow.targets[argument].clone()
            }
            Port::Behind(index) if let Some(&argument) = arguments.get(index as usize) => {
                flow.behind(&flow.targets[argument])
            }
            _ => Set::from([OUTSIDE]),
        };
        for &(pointee, holder) in &summary.stored {
            self.store(&places(self, pointee), &places(self, holder));
        }
        for &port in &summary.written {
            self.written.extend(places(self, port));
        }
        for &port in &summary.relinked {
            self.relink(places(self, port));
        }
        summary.returned.iter().flat_map(|&port| places(self, port)).collect()
    }

    fn relink(&mut self, holders: Set) {
        let is_lasting = |&holder: &usize| matches!(self.place(holder), Place::Port(Port::Outside) | Place::Static(..));
        if holders.iter().any(is_lasting) && self.lasting_relinks.last() != Some(&self.loc) {
            self.lasting_relinks.push(self.loc);
        }
        self.relinked.extend(holders);
    }

    fn flow(&mut self, places: Set, value: Value) {
        if self.function[value].ty == Scalar::Pointer {
            places.into_iter().for_each(|place| self.has_changed |= self.targets[value].insert(place));
        }
    }

    fn store(&mut self, pointees: &Set, holders: &Set) {
        self.rearranged.extend(pointees.intersection(holders));
        for &holder in holders {
            pointees.iter().for_each(|&pointee| self.has_changed |= self.places[holder].insert(pointee));
        }
    }

    fn all_targets(&self, values: &[Value]) -> Set {
        values.iter().flat_map(|&value| &self.targets[value]).copied().collect()
    }

    fn contents(&self, holders: &Set) -> Set {
        holders.iter().flat_map(|&holder| &self.places[holder]).copied().collect()
    }

    /// All that can be reached from `holders` in one step or more.
    fn behind(&self, holders: &Set) -> Set {
        self.reachable(self.contents(holders))
    }

    fn reachable(&self, mut found: Set) -> Set {
        let mut pending: Vec<usize> = found.iter().copied().collect();
        while let Some(place) = pending.pop() {
            pending.extend(self.places[place].iter().filter(|&&inner| found.insert(inner)));
        }
        found
    }

    fn place(&self, index: usize) -> Place {
        self.places.keys()[index]
    }

    fn indexes(&self, wanted: impl Fn(Place) -> bool) -> Set {
        (0..self.places.len()).filter(|&index| wanted(self.place(index))).collect()
    }

    fn outcome(&self) -> Outcome {
        let lasting = self.indexes(|place| matches!(place, Place::Port(Port::Outside) | Place::Static(..)));
        let parameters = self.indexes(|place| matches!(place, Place::Port(port) if port != Port::Outside));
        let kept = self.reachable(self.added_to(&lasting));
        let to_caller = self.reachable(self.added_to(&parameters).union(&self.returned).copied().collect());

        let mut outcome = Outcome { lasting_relinks: self.lasting_relinks.clone(), ..Outcome::default() };
        let mut reasons = IndexMap::<usize, Escape, FxBuildHasher>::default();
        let mut blame =
            |places: &Set, reason| places.iter().for_each(|&place| _ = reasons.entry(place).or_insert(reason));
        if self.places.keys().any(|place| matches!(place, Place::Allocation(_))) {
            blame(&self.carried_round_loops(), Escape::NextRound);
            blame(&self.owned_by_tasks(), Escape::Task);
            blame(&kept, Escape::Kept);
            blame(&self.tail_calls(&mut outcome.ordinary_calls), Escape::TailCall);
            blame(&to_caller, Escape::ToCaller);
        }
        let allocation = |(&index, &reason)| {
            if let Place::Allocation(value) = self.place(index) { Some((value, reason)) } else { None }
        };
        outcome.escapes = reasons.iter().filter_map(allocation).collect();

        let touched = self.written.iter().chain(&kept).chain(&to_caller);
        let statics = touched.filter_map(|&index| {
            if let Place::Static(symbol, behind) = self.place(index) { Some((symbol, behind)) } else { None }
        });
        outcome.written = statics.collect::<IndexSet<_, FxBuildHasher>>().into_iter().collect();

        let ports = |places: &Set| -> BTreeSet<Port> {
            let port = |&index: &usize| if let Place::Port(port) = self.place(index) { port } else { Port::Outside };
            places.iter().map(port).collect()
        };
        let summary = &mut outcome.summary;
        summary.written = ports(&self.written);
        summary.returned = ports(&self.returned);
        // The caller cannot see into a new object, so what one holds counts as kept.
        let is_allocation = |&index: &usize| matches!(self.place(index), Place::Allocation(_));
        summary.relinked = ports(&self.relinked.intersection(&parameters).copied().collect());
        let boxed = self.behind(&to_caller.iter().copied().filter(is_allocation).collect());
        summary.stored.extend(ports(&kept).into_iter().chain(ports(&boxed)).map(|port| (port, Port::Outside)));
        for &holder in &parameters {
            let Place::Port(port) = self.place(holder) else { continue };
            summary
                .stored
                .extend(ports(&self.added_to(&Set::from([holder]))).into_iter().map(|pointee| (pointee, port)));
        }
        outcome
    }

    /// The allocations that a task leads to by way of allocations alone.
    fn owned_by_tasks(&self) -> Set {
        let (mut found, mut pending) = (Set::new(), Vec::from_iter(self.tasks.iter().copied()));
        while let Some(place) = pending.pop() {
            if matches!(self.place(place), Place::Allocation(_)) && found.insert(place) {
                pending.extend(&self.places[place]);
            }
        }
        found
    }

    /// What this function stores in `holders`. A foreign object's pointers to what is behind it were there before.
    fn added_to(&self, holders: &Set) -> Set {
        let mut added = Set::new();
        for &holder in holders {
            let original = match self.place(holder) {
                Place::Port(Port::Parameter(_)) | Place::Static(_, false) => Some(holder + 1),
                _ => (!self.rearranged.contains(&holder)).then_some(holder),
            };
            added.extend(self.places[holder].iter().filter(|&&inner| Some(inner) != original));
        }
        added
    }

    /// The allocations that the next round of a loop around them can reach.
    fn carried_round_loops(&self) -> Set {
        let function = self.function;
        let homes = function.homes();
        let mut carried = Set::new();
        for around in &Loops::new(function, &Graph::new(function)).all {
            let inside = self.indexes(|place| matches!(place, Place::Allocation(value) if homes[value].is_some_and(|home| around.contains(home))));
            if inside.is_empty() {
                continue;
            }
            // Only what exists while the loop runs can carry a pointer round it.
            let is_older = |place| !matches!(place, Place::Allocation(value) if homes[value] >= Some(around.header));
            let mut roots = self.contents(&self.indexes(is_older));
            roots.extend(self.all_targets(&function[around.header].params));
            carried.extend(self.reachable(roots).intersection(&inside));
        }
        carried
    }

    /// The allocations that tail calls need to outlive the frame. The other calls that pass some are listed in `ordinary`.
    fn tail_calls(&self, ordinary: &mut Vec<Block>) -> Set {
        let mut escaping = Set::new();
        for (block, data) in &self.function.blocks {
            let ExitKind::TailCall(callee) = data.exit.kind else { continue };
            let mut passed = self.reachable(self.all_targets(&data.exit.args));
            passed.retain(|&index| matches!(self.place(index), Place::Allocation(_)));
            match callee {
                _ if passed.is_empty() => {}
                Callee::Direct(instance) if self.callees.reenters(instance) => escaping.extend(passed),
                Callee::Indirect(_) if self.callees.values_reenter() => escaping.extend(passed),
                _ => ordinary.push(block),
            }
        }
        escaping
    }
}
