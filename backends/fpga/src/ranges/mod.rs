//! Width inference: the values that each register and each node can have in any cycle.
//!
//! The analysis sees the whole design at once, so that a test in one function bounds a value in another. Each module
//! then gets the union of what its instances can meet.

mod fixpoint;
mod flatten;

use clef_front::{Db, Loc};
use clef_ir::analysis::Interval;
use indexmap::IndexMap;

pub(crate) use self::flatten::flat;
use crate::design::{interface, top};
use crate::form::Module;
use crate::logic::{NodeValues, Values};
use crate::{DesignKey, UnitKey, checked};

#[derive(PartialEq, Eq)]
pub(crate) struct Ranges {
    pub registers: Vec<RegisterRange>,
    pub flat: NodeValues,
    /// In the order of their first calls. The top module has no key.
    pub modules: IndexMap<Option<Module>, NodeValues>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterRange {
    pub name: String,
    pub width: u32,
    pub low: i128,
    pub high: i128,
    /// False if it can have every value of its type.
    pub is_bounded: bool,
    /// The test or the operation that gives it its largest value.
    pub fixed_by: Loc,
}

#[salsa::tracked]
pub(crate) fn ranges<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Ranges {
    let _span = tracing::info_span!("ranges").entered();
    let (top, flat, inputs) =
        (checked(top(db, design)), checked(flat(db, design)), &checked(interface(db, design)).inputs);
    let port_values = top.input_ports.iter().map(|port| match port.pin {
        Some(_) => Interval { low: 0, high: 1 }.into(),
        None => inputs[port.signal].limits().into(),
    });
    let solution = fixpoint::solve(&flat.logic, port_values.collect(), &top.registers, Loc::head(design.def(db)));

    let mut modules: IndexMap<Option<Module>, NodeValues> = IndexMap::new();
    for (module, nodes) in &flat.instances {
        let known = modules.entry(*module).or_insert_with(|| nodes.iter().map(|_| Values::NONE).collect());
        known.values_mut().zip(nodes).for_each(|(known, &node)| *known = known.union(&solution.values[node]));
    }
    let nodes = &flat.logic.inputs[top.input_ports.len()..];
    let registers = top.registers.iter().zip(nodes).zip(solution.origins).map(|((register, &node), fixed_by)| {
        let (signal, values) = (&register.signal, &solution.values[node]);
        // An unsigned word is held sign-extended.
        let (low, high) = match values.is_signed() && !signal.is_signed {
            true => (0, i128::from(signal.scalar.unsigned(-1))),
            false => (values.range.low.into(), values.range.high.into()),
        };
        let is_bounded = values.range != Interval::of(signal.scalar) || signal.scalar == clef_ir::Scalar::Bool;
        RegisterRange { name: signal.name.clone(), width: values.width(), low, high, is_bounded, fixed_by }
    });
    Ranges { registers: registers.collect(), flat: solution.values, modules }
}

/// Stops an edit from reaching the modules whose values it leaves alone.
#[salsa::tracked]
pub(crate) fn module_ranges<'db>(db: &'db dyn Db, unit: UnitKey<'db>) -> NodeValues {
    let _span = tracing::info_span!("module_ranges").entered();
    ranges(db, unit.design(db)).modules.get(&unit.module(db)).cloned().unwrap_or_default()
}
