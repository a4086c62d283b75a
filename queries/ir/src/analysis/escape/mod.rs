//! Where pointers go: which objects can live in the frame, and which static ones are ever written.
//!
//! This is an inclusion-based points-to analysis (Andersen) of one function, blind to order and to fields. Each
//! allocation, parameter and static object is a place, and all that a parameter or static object leads to is one more.
//! A callee enters through its [`Summary`].

mod outcome;

use std::collections::BTreeSet;

use clef_front::Loc;
use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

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
        let allocation = |place| flow.place(place).allocation();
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

impl Place {
    fn allocation(self) -> Option<Value> {
        if let Self::Allocation(object) = self { Some(object) } else { None }
    }

    /// Whether it outlives every frame.
    fn is_lasting(self) -> bool {
        matches!(self, Self::Port(Port::Outside) | Self::Static(..))
    }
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
        let is_lasting = |&holder: &usize| self.place(holder).is_lasting();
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
}
