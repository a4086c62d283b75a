//! The state machine of an `async { }`.
//!
//! The body is specialised while it is still an ordinary function. An object that could live in that function's frame,
//! but has to outlast a wait, becomes part of the machine's [`Frame`], which whoever starts the machine provides. That
//! includes the frames of the machines that it awaits, so a whole task needs no allocator.

use clef_front::Db;
use clef_ir::analysis::escape::{self, Callees, Port, Summary};
use clef_ir::coroutine::{self, Frame};
use clef_ir::{Function, Instance, Op, Scalar, Value, optimise};
use rustc_hash::FxHashSet;

use crate::{Context, InstanceKey, placement, specialise};

#[derive(PartialEq, Eq)]
pub(crate) struct Machine {
    pub function: Function,
    pub frame: Frame,
    /// What it was made from. That shows what it does with its captures, where the machine mixes them with its frame.
    pub body: Function,
}

/// The scalars of the argument of `Poll`, which come after the state.
const POLL_ARGUMENTS: usize = 2;

#[salsa::tracked]
pub(crate) fn machine<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Machine {
    let _span = tracing::info_span!("machine").entered();
    let instance = key.instance(db);
    let context = Context::new(db, instance.def);
    let mut function = specialise::specialise(context, instance);
    while function.params().len() <= POLL_ARGUMENTS {
        // Lowering gave up on a type that is too large, which is an error.
        function.add_param(clef_ir::Block::ENTRY, Scalar::Pointer);
    }
    let state = function.params()[function.params().len() - 1 - POLL_ARGUMENTS];
    coroutine::recompute_addresses(&mut function);
    let kept = objects_to_keep(context, instance, &mut function, state);
    let body = function.clone();
    let frame = coroutine::make_task(&mut function, state, &kept);
    clef_ir::verify::debug_check(&function, "making a task");
    optimise::simplify(&mut function, &|def, index| context.object(def, index));
    optimise::compact(&mut function);
    Machine { function, frame, body }
}

/// Those that escape only because the function waits. It also fixes the sizes of arrays, while their ranges are known.
fn objects_to_keep(context: Context, instance: Instance, function: &mut Function, state: Value) -> Vec<Vec<Value>> {
    let escaping = |function: &Function| -> FxHashSet<Value> {
        escape::analyse(function, &Outsiders { context, machine: instance })
            .escapes
            .into_iter()
            .map(|escape| escape.0)
            .collect()
    };
    let mut homeless = escaping(function);
    for (array, count) in placement::element_counts(context, function) {
        match count.filter(|_| !homeless.contains(&array)) {
            Some(count) => function[array].args[0] = function.word(count.into()),
            None => _ = homeless.insert(array),
        }
    }
    let mut trial = function.clone();
    coroutine::make_task(&mut trial, state, &[]);
    let lasting = escaping(&trial);
    // Hardware may use such an array for as long as the task runs.
    let addresses = function.insts().filter(|&inst| function[inst].op == Op::AddressToInteger);
    let exposed: FxHashSet<Value> = addresses.map(|inst| function.object_of(function[inst].args[0])).collect();
    let objects = function.insts().filter(|inst| function[*inst].op.is_allocation() && !homeless.contains(inst));
    let kept = objects.filter(|object| lasting.contains(object) || exposed.contains(object));
    let (alone, shared): (Vec<Value>, Vec<Value>) = kept.partition(|object| exposed.contains(object));
    let behind = escape::allocations_behind(function, &Outsiders { context, machine: instance });
    let mut groups = coroutine::share_storage(function, &shared, &behind);
    groups.extend(alone.into_iter().map(|object| vec![object]));
    groups
}

/// Assumes the worst of a callee that leads back to the machine, as what that does is not known yet.
struct Outsiders<'db> {
    context: Context<'db>,
    machine: Instance,
}

impl Callees for Outsiders<'_> {
    fn summary(&self, callee: Instance) -> Summary {
        if !self.context.leads_back(callee, self.machine) {
            return self.context.summary(callee).clone();
        }
        let parameters = 0..self.context.lowered(callee).params().len() as u32;
        let ports = parameters.flat_map(|index| [Port::Parameter(index), Port::Behind(index)]);
        Summary { stored: ports.map(|port| (port, Port::Outside)).collect(), ..Summary::default() }
    }

    fn reenters(&self, _: Instance) -> bool {
        false
    }

    fn values_reenter(&self) -> bool {
        false
    }

    fn starts_task(&self, _: Instance) -> bool {
        false
    }
}
