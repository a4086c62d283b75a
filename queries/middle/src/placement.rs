//! Where each object that a function creates lives: in its frame, in static memory, or in the region.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{Db, Loc};
use clef_ir::analysis::escape::{self, Callees, Escape, Summary};
use clef_ir::analysis::{Graph, ranges};
use clef_ir::{Block, Capture, Function, Instance, Op, Scalar, Shape, ShapeClass, Symbol, Value};
use indexmap::IndexMap;

use crate::{Context, InstanceKey};

/// The most elements of an array whose size is known only by its range. A wider range means that nothing bounds it.
const LARGEST_INFERRED_COUNT: i64 = 4096;
/// Where there is a region, such an array takes a frame only if it wastes little there.
const LARGEST_GUESSED_CELLS: i64 = 256;
const LARGEST_COUNT: i64 = 1 << 24;

#[derive(Default, PartialEq, Eq)]
pub(crate) struct Placement {
    objects: Vec<(Value, Home)>,
    ordinary_calls: Vec<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    /// With its number of elements.
    Frame(u32),
    /// An initialiser and `main` run once, so what they create can have a fixed address.
    Static(u32),
    Escapes(Escape),
    Unbounded,
}

#[salsa::tracked]
pub(crate) fn placement<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Placement {
    let _span = tracing::info_span!("placement").entered();
    let instance = key.instance(db);
    let context = Context::new(db, instance.def);
    let function = context.specialised(instance);
    let allocations: Vec<Value> = function.insts().filter(|&inst| function[inst].op.is_allocation()).collect();
    if allocations.is_empty() {
        return Placement::default();
    }
    let outcome = escape::analyse(function, &Known { context, caller: instance, assumed: &IndexMap::new() });
    let escapes: IndexMap<Value, Escape> = outcome.escapes.into_iter().collect();
    let counts = element_counts(context, function);
    let signature = context.view.signature(instance.def).filter(|_| runs_once(context, instance));
    // An object of `main` that may be dropped again is better off in the region, which then frees what it holds.
    let stays = |escape| match signature {
        Some(signature) if signature.is_stored() => matches!(escape, Escape::Task | Escape::Kept | Escape::ToCaller),
        Some(_) => escape == Escape::Task || escape == Escape::Kept && !may_allocate(context),
        None => false,
    };
    let home = |value: Value| match (counts.get(&value).copied().unwrap_or(Some(1)), escapes.get(&value)) {
        (Some(count), None) => Home::Frame(count),
        (Some(count), Some(&escape)) if stays(escape) => Home::Static(count),
        (None, None | Some(Escape::ToCaller)) => Home::Unbounded,
        (_, Some(&escape)) => Home::Escapes(escape),
    };
    Placement {
        objects: allocations.into_iter().map(|value| (value, home(value))).collect(),
        ordinary_calls: outcome.ordinary_calls,
    }
}

/// An initialiser, or the entry point.
pub(crate) fn runs_once(context: Context, instance: Instance) -> bool {
    let is_once = |signature: &clef_front::types::Signature| {
        signature.is_stored() || signature.is_entry_point && context.view.traits(instance.def).group.is_none()
    };
    instance.is_root() && context.view.signature(instance.def).is_some_and(is_once)
}

/// For each new array, the most elements that it can have.
pub(crate) fn element_counts(context: Context, function: &Function) -> IndexMap<Value, Option<u32>> {
    let may_allocate = may_allocate(context);
    let count = |finding| {
        let ranges::Finding::CountAtMost(array, count) = finding else { return None };
        let limit = match function[array].op {
            _ if function.as_integer(function[array].args[0]).is_some() => LARGEST_COUNT,
            Op::NewArray(shape) if may_allocate => LARGEST_GUESSED_CELLS / i64::from(shape.field_count().max(1)),
            _ => LARGEST_INFERRED_COUNT,
        };
        Some((array, (count <= limit).then_some(count.max(0) as u32)))
    };
    ranges::analyse(function, &Graph::new(function)).into_iter().filter_map(count).collect()
}

impl Placement {
    /// Whether inlining may give an object a home: the caller's frame, or a size from constant arguments.
    pub fn needs_caller(&self, context: Context, function: &Function) -> bool {
        // With a region nothing is at stake but speed, so only a function that may come to allocate nothing is copied.
        const LARGEST_COPIED: u32 = 200;
        let may_gain = |home: Home| matches!(home, Home::Unbounded | Home::Escapes(Escape::ToCaller | Escape::Task));
        let is_hopeless = |&(value, home): &(Value, Home)| match (function[value].op, home) {
            (_, Home::Frame(_) | Home::Static(_)) => false,
            (Op::New(shape), _) if shape.class() == ShapeClass::Record && !shape.has_mutable_fields() => true,
            _ => !may_gain(home),
        };
        self.objects.iter().any(|&(_, home)| may_gain(home))
            && !(may_allocate(context)
                && (self.objects.iter().any(is_hopeless) || clef_ir::optimise::cost(function) > LARGEST_COPIED))
    }

    /// What the closures that go to the region lead to.
    pub fn captures(&self, context: Context, function: &Function) -> Vec<Capture> {
        let escaping =
            self.objects.iter().filter(|(_, home)| matches!(home, Home::Escapes(_)) && may_allocate(context));
        // The frame of a task may be in the region too.
        let in_frame = function.insts().filter(|&inst| matches!(function[inst].op, Op::Renew(_)));
        let closures = escaping.map(|&(object, _)| object).chain(in_frame);
        closures.flat_map(|object| crate::cycles::captures_of(context, function, object)).collect()
    }

    /// Rewrites the function that this placement is of, and gives an error for each object without a home.
    pub fn apply(&self, context: Context, function: &mut Function) -> Vec<Diagnostic<Loc>> {
        let results = function.results.clone();
        self.ordinary_calls.iter().for_each(|&block| function.make_call_ordinary(block, &results));
        let homes = function.homes();
        let mut computation = None;
        let mut diagnostics: Vec<Diagnostic<Loc>> = Vec::new();
        for (index, &(value, home)) in (0..).zip(&self.objects) {
            let (Op::New(shape) | Op::NewArray(shape)) = function[value].op else { continue };
            let mut count = 0;
            match (home, homes[value]) {
                (Home::Static(count), Some(block)) => {
                    make_static(function, block, value, shape, Symbol::reserved(function.loc.def, index, shape, count));
                }
                (Home::Frame(elements), _) => count = elements,
                _ if may_allocate(context) => {
                    if let Op::New(_) = function[value].op {
                        function[value].op = Op::Boxed(shape);
                    }
                    continue;
                }
                _ if diagnostics
                    .iter()
                    .any(|earlier| earlier.place.as_written() == function[value].loc.as_written()) => {}

                _ if home != Home::Escapes(Escape::Task) && is_async_block(context, function[value].loc) => {
                    computation = Some(homeless_computation(function[value].loc));
                }
                _ => diagnostics.push(homeless(home, shape, function[value].loc)),
            }
            if let Op::NewArray(_) = function[value].op {
                function[value].op = Op::FrameArray(shape, count);
                function[value].args.clear();
            }
        }
        // A frame's state is made last, and the rest of it has no home for the same reason.
        computation.map_or(diagnostics, |only| vec![only])
    }
}

fn may_allocate(context: Context) -> bool {
    crate::Settings::get(context.db()).may_allocate(context.db())
}

fn make_static(function: &mut Function, block: Block, object: Value, shape: Shape, symbol: Symbol) {
    let fields = if let Op::New(_) = function[object].op { function[object].args.to_vec() } else { Vec::new() };
    let fields: Vec<(u32, Value)> =
        (0..).zip(fields).filter(|&(_, value)| function[value].op != Op::Undefined).collect();
    let (address, zero, loc) = (function.address(symbol), function.word(0), function[object].loc);
    function[object].op = Op::Element(shape);
    function[object].args = [address, zero].into_iter().collect();
    let store = |(field, value)| function.create(Op::Store(shape, field), Scalar::I32, &[address, value], loc);
    let stores: Vec<Value> = fields.into_iter().map(store).collect();
    let position = function[block].insts.iter().position(|&inst| inst == object).unwrap_or(0);
    function[block].insts.splice(position..position, stores);
}

fn is_async_block(context: Context, loc: Loc) -> bool {
    let body = context.view.body(loc.def);
    body.is_some_and(|body| body.lambdas.iter().any(|lambda| lambda.is_async && lambda.site == loc.site))
}

fn homeless_computation(loc: Loc) -> Diagnostic<Loc> {
    let message = "this computation is chosen at run time or awaits itself, so its frame has no fixed place";
    let hint = "write the call that makes it directly after `let!`, `do!` or `return!`, and recurse only with a last `return!`";
    Diagnostic::new(Code::Escapes, loc, message, hint).labelled(FORBIDDEN)
}

const FORBIDDEN: &str = "this would allocate, which the memory model `static` forbids";

fn homeless(home: Home, shape: Shape, loc: Loc) -> Diagnostic<Loc> {
    let what = match shape.class() {
        ShapeClass::Closure => "closure",
        ShapeClass::Element if shape == Shape::bytes() => "string or array",
        ShapeClass::Element => "array",
        _ if shape.has_mutable_fields() => "mutable record",
        _ => "value of a recursive type",
    };
    let (why, hint) = match home {
        Home::Escapes(Escape::Kept) => {
            ("may be kept after its function returns", "create it at module level, and pass that in")
        }
        Home::Escapes(Escape::Task) => (
            "belongs to a task that may be started more than once",
            "start it from `main` or at module level, outside any loop",
        ),
        Home::Escapes(Escape::NextRound) => {
            ("outlives its round of the loop", "create it once before the loop, and update it in place")
        }
        Home::Escapes(Escape::TailCall) => {
            ("is passed to a recursive tail call", "create it before the recursion starts")
        }
        Home::Escapes(Escape::ToCaller) => {
            ("is returned by a recursive function or a function value", "let the caller create it and pass it in")
        }
        _ => (
            "has no size that is known at compile time",
            "give it a constant size; print text directly in place of building it",
        ),
    };
    Diagnostic::new(Code::Escapes, loc, format!("this {what} {why}"), hint).labelled(FORBIDDEN)
}

/// What an instance does with the pointers that it is given. A recursive group is solved here as a whole.
#[salsa::tracked]
pub(crate) fn summary<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Summary {
    let _span = tracing::info_span!("summary").entered();
    let instance = key.instance(db);
    let context = Context::new(db, instance.def);
    let recursive = context.reach(instance).iter().filter(|&&other| context.leads_back(other, instance));
    let mut assumed: IndexMap<Instance, Summary> = recursive.map(|&member| (member, Summary::default())).collect();
    let analyse = |member, assumed: &_| {
        let function =
            if context.is_task(member) { &context.machine(member).body } else { context.specialised(member) };
        escape::analyse(function, &Known { context, caller: member, assumed }).summary
    };
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for index in 0..assumed.len() {
            let found = analyse(assumed.keys()[index], &assumed);
            has_changed |= std::mem::replace(&mut assumed[index], found) != assumed[index];
        }
    }
    assumed.get(&instance).cloned().unwrap_or_else(|| analyse(instance, &assumed))
}

pub(crate) struct Known<'a, 'db> {
    pub context: Context<'db>,
    pub caller: Instance,
    pub assumed: &'a IndexMap<Instance, Summary>,
}

impl Callees for Known<'_, '_> {
    fn summary(&self, callee: Instance) -> Summary {
        self.assumed.get(&callee).unwrap_or_else(|| self.context.summary(callee)).clone()
    }

    fn reenters(&self, callee: Instance) -> bool {
        self.context.leads_back(callee, self.caller)
    }

    fn starts_task(&self, callee: Instance) -> bool {
        static ENLIST: std::sync::LazyLock<clef_front::DefId> =
            std::sync::LazyLock::new(|| clef_front::DefId::library("ClefExecutor", "enlist"));
        callee.def == *ENLIST && callee.is_root()
    }

    fn values_reenter(&self) -> bool {
        may_allocate(self.context) && crate::specialise::is_recursive(self.context, self.caller)
    }
}
