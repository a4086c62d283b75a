//! Inlining for the goal, and the optimiser's pipelines.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{Db, Loc};
use clef_ir::analysis::escape;
use clef_ir::optimise::{self, CallSite, Goal};
use clef_ir::{Callee, Capture, Function, Instance, Op, Part, Scalar, Shape, ShapeClass, Symbol};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::placement::Known;
use crate::specialise::{can_inline, is_recursive};
use crate::{Context, InstanceKey, Settings, lower};

#[derive(PartialEq, Eq)]
pub(crate) struct Optimised {
    instance: Instance,
    pub function: Function,
    /// What every call site asks, which would else walk the function.
    cost: u32,
    frame_cells: u32,
    pub diagnostics: Vec<Diagnostic<Loc>>,
    captures: Vec<Capture>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Finished {
    pub function: Function,
    /// The static objects that it may write; with `true`, those that the object leads to.
    pub written: Vec<(Symbol, bool)>,
    pub diagnostics: Vec<Diagnostic<Loc>>,
    pub captures: Vec<Capture>,
}

#[salsa::tracked]
pub(crate) fn optimised<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Optimised {
    let _span = tracing::info_span!("optimised").entered();
    let instance = key.instance(db);
    let context = Context::new(db, instance.def);
    let statics = |def, index| context.object(def, index);
    let mut function = context.specialised(instance).clone();
    let mut captures = context.placement(instance).captures(context, &function);
    let mut diagnostics = context.placement(instance).apply(context, &mut function);
    diagnostics.extend(crate::compile_time::take_errors(context, &mut function));
    crate::interrupts::guard_shared_state(context, &mut function);
    if lower::is_too_large(instance) {
        let message = format!("`{}` is used at a type that is too large", instance.def.name);
        diagnostics.push(Diagnostic::new(
            Code::Limit,
            function.loc,
            message,
            "name the type's parts with records, or use arrays",
        ));
    }
    let mut inliner = Inliner::new(context, instance, &function);
    if optimise::inline_calls(&mut function, |site| inliner.choose(&site)) {
        optimise::simplify(&mut function, &statics);
    }
    optimise::improve(&mut function, &statics);
    optimise::compact(&mut function);
    captures.extend(inliner.captures);
    let (cost, frame_cells) = (optimise::cost(&function), frame_cells(&function));
    Optimised { instance, function: clef_front::trimmed(&function), cost, frame_cells, diagnostics, captures }
}

impl Optimised {
    /// For code that no other function takes in.
    pub fn outermost(instance: Instance, function: Function, diagnostics: Vec<Diagnostic<Loc>>) -> Self {
        Self { instance, function, cost: 0, frame_cells: 0, diagnostics, captures: Vec::new() }
    }
}

pub(crate) fn finish(context: Context, optimised: &Optimised, target: optimise::Target) -> Finished {
    let mut function = optimised.function.clone();
    let outcome = escape::analyse(&function, &Known { context, caller: optimised.instance, assumed: &IndexMap::new() });
    let goal = Settings::get(context.db()).goal(context.db());
    let has_wide_addresses = (target.stride)(Shape::uniform(ShapeClass::Record, &[Scalar::Pointer])) > 4;
    optimise::finish(&mut function, goal, target, has_wide_addresses, &|def, index| context.object(def, index));
    clef_ir::coroutine::expand_renewals(&mut function);
    if Settings::get(context.db()).counts(context.db()) {
        let takes_ownership = |callee| match callee {
            Callee::Direct(instance) => owns_arguments(context, instance),
            Callee::Hook(hook) => context.hook(hook).is_some_and(|instance| owns_arguments(context, instance)),
            Callee::Indirect(_) => true,
            Callee::Foreign(_) => false,
        };
        clef_ir::counts::insert_counts(&mut function, owns_arguments(context, optimised.instance), &takes_ownership);
    }
    let (diagnostics, captures) = (optimised.diagnostics.clone(), optimised.captures.clone());
    Finished { function, written: outcome.written, diagnostics, captures }
}

/// A function that a tail call has to be able to jump to owns its arguments, as its caller is gone by then. The others
/// borrow theirs, which takes no counting.
fn owns_arguments(context: Context, instance: Instance) -> bool {
    !matches!(instance.part, Part::Lambda(_))
        || context.view.traits(instance.def).applies_value
        || is_recursive(context, instance)
}

/// Costs are in the units of [`optimise::cost`].
struct Inliner<'db> {
    context: Context<'db>,
    caller: Instance,
    goal: Goal,
    cost: u32,
    call_counts: FxHashMap<Instance, u32>,
    /// Those of the callees that it has taken in.
    captures: Vec<Capture>,
}

/// A caller grows no further for speed.
const LARGEST_CALLER: u32 = 2000;
/// Merging a function into its one caller saves a few bytes, and makes every edit to either slower. So without a better
/// reason, it stops at this size.
const LARGEST_MERGED: u32 = 100;
/// Frames of inlined functions add up, where those of calls would have shared the stack.
const LARGEST_INLINED_FRAME: u32 = 16;
const ARGUMENT_REGISTERS: u32 = 4;

impl<'db> Inliner<'db> {
    fn new(context: Context<'db>, caller: Instance, function: &Function) -> Self {
        let mut call_counts = FxHashMap::default();
        for (callee, _) in function.calls() {
            if let Callee::Direct(callee) = callee {
                *call_counts.entry(callee).or_default() += 1;
            }
        }
        let goal = Settings::get(context.db()).goal(context.db());
        Self { context, caller, goal, cost: optimise::cost(function), call_counts, captures: Vec::new() }
    }

    fn choose(&mut self, site: &CallSite) -> Option<&'db Function> {
        let callee = site.callee;
        let is_near = callee.def.file == self.caller.def.file;
        let is_visible = is_near || callee.def.file.is_library() || self.context.view.traits(callee.def).is_tiny;
        if !is_visible || !can_inline(self.context, callee, self.caller) {
            return None;
        }
        let body = self.context.optimised(callee);
        if !body.diagnostics.is_empty() || body.frame_cells > LARGEST_INLINED_FRAME {
            return None;
        }
        let cost = body.cost;
        let passed = (site.arguments.len() + site.results.len()) as u32;
        // A lambda of the library is here because the function that made it was inlined.
        let is_worthwhile = cost <= 2 + passed || (is_near || !callee.is_root()) && self.pays(site, cost, 2 + passed);
        if is_worthwhile {
            self.cost += cost;
            self.captures.extend(&body.captures);
        }
        is_worthwhile.then_some(&body.function)
    }

    fn pays(&self, site: &CallSite, cost: u32, call_cost: u32) -> bool {
        let constants =
            site.arguments.iter().filter(|&&argument| site.caller.as_constant(argument).is_some()).count() as u32;
        let in_memory =
            [site.arguments.len(), site.results.len()].map(|count| (count as u32).saturating_sub(ARGUMENT_REGISTERS));
        let gain = 2 * constants + 2 * (in_memory[0] + in_memory[1]);
        let grown = self.cost + cost;
        if self.has_one_call(site.callee) {
            // A lambda is compiled again with the function around it anyway.
            let has_reason = gain > 0 || site.results.len() > 1 || site.is_in_loop || !site.callee.is_root();
            if grown <= if has_reason { LARGEST_CALLER } else { LARGEST_MERGED } {
                return true;
            }
        }
        match self.goal {
            Goal::Speed if grown <= LARGEST_CALLER => {
                cost <= call_cost + 4 * gain + if site.is_in_loop { 100 } else { 24 }
            }
            _ => cost <= call_cost + gain,
        }
    }

    fn has_one_call(&self, callee: Instance) -> bool {
        let has_one_mention = match callee.is_root() {
            true => self.context.view.traits(callee.def).has_one_use,
            false => self.context.lambda(callee).is_some_and(|lambda| lambda.mentions == 1),
        };
        has_one_mention && self.call_counts.get(&callee) == Some(&1)
    }
}

fn frame_cells(function: &Function) -> u32 {
    let cells = |inst: clef_ir::Value| match function[inst].op {
        Op::New(shape) => shape.field_count(),
        Op::FrameArray(shape, count) => shape.field_count().saturating_mul(count),
        _ => 0,
    };
    function.insts().map(cells).fold(0, u32::saturating_add)
}
