//! The inlining that decides whether a program needs no allocator, and so is the same for every goal.
//!
//! A call is replaced if the source asks for it, if it passes a known lambda, or if the callee creates an object that
//! can only live in its caller's frame.

use clef_front::Db;
use clef_front::typed::ExprKind;
use clef_front::types::CoreType;
use clef_ir::optimise::{self, CallSite};
use clef_ir::{Callee, Constant, Function, Instance, Op, Part, Scalar, ShapeClass, Symbol, Value};
use indexmap::IndexSet;

use crate::{Context, InstanceKey, lower};

/// Each round inlines the calls that the one before made known.
const MAX_ROUNDS: u32 = 64;
/// Past this many values a function takes no more callees in.
const MAX_VALUES: usize = 200_000;
/// A larger function that is given a lambda calls it through its pointer.
const LARGEST_HIGHER_ORDER: u32 = 150;

/// Few are read again once their function is optimised, so a large program keeps only the latest.
#[salsa::tracked(lru = 2048)]
pub(crate) fn specialised<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Function {
    let _span = tracing::info_span!("specialised").entered();
    let instance = key.instance(db);
    let context = Context::new(db, instance.def);
    if context.is_task(instance) {
        return context.machine(instance).function.clone();
    }
    specialise(context, instance)
}

/// Without a later edit, only the callees of the functions at hand are read again.
pub fn keep_for_one_build(db: &mut dyn Db) {
    specialised::set_lru_capacity(db, 256);
}

pub(crate) fn specialise(context: Context, instance: Instance) -> Function {
    let statics = |def, index| context.object(def, index);

    let mut function = lower::lower(context, instance, lower::Purpose::Code);
    optimise::simplify(&mut function, &statics);
    for _ in 0..MAX_ROUNDS {
        let has_evaluated = crate::compile_time::evaluate_calls(context, &mut function);
        if !optimise::inline_calls(&mut function, |site| required_body(context, instance, &site)) && !has_evaluated {
            break;
        }
        optimise::simplify(&mut function, &statics);
    }
    crate::stack_memory::release_on_return(context, instance, &mut function);
    optimise::compact(&mut function);
    crate::limits::check_inline(context, instance, &function);
    clef_front::trimmed(&function)
}

fn required_body<'db>(context: Context<'db>, caller: Instance, site: &CallSite) -> Option<&'db Function> {
    let callee = site.callee;
    let traits = context.view.traits(callee.def);
    let is_requested = match callee.part {
        // A closure's code only passes its captures on. As lowered, it asks nothing of a target that may be recursive.
        Part::Entry(_) | Part::Step(_) => return Some(context.lowered(callee)),
        Part::Lambda(_) if callee.is_root() => traits.is_inline,
        // Its summary is more exact than what its code would show.
        Part::Lambda(_) if context.is_task(callee) => return None,
        Part::Lambda(_) => context
            .lambda(callee)
            .is_some_and(|lambda| lambda.is_inline || matches!(lambda.body.kind, ExprKind::NewRun(_))),
    };
    let takes_lambda = site.arguments.iter().any(|&argument| is_known_closure(context, site.caller, argument));
    let types = site.arguments.iter().map(|&argument| site.caller[argument].ty).chain(site.results.iter().copied());
    let may_need_frame = traits.allocates || types.into_iter().any(|ty| ty == Scalar::Pointer);
    if !(is_requested || may_need_frame)
        || site.caller.values.len() > MAX_VALUES
        || !can_inline(context, callee, caller)
        || crate::placement::runs_once(context, callee)
    {
        return None;
    }
    let is_required = is_requested
        || takes_lambda && optimise::cost(context.specialised(callee)) <= LARGEST_HIGHER_ORDER
        || gives_computation(context, callee) && optimise::cost(context.specialised(callee)) <= LARGEST_HIGHER_ORDER
        || context.placement(callee).needs_caller(context, context.specialised(callee));
    is_required.then(|| context.specialised(callee))
}

/// Whoever starts an `Async` provides its frame, and for that has to know which it is.
fn gives_computation(context: Context, callee: Instance) -> bool {
    let result =
        || Some(context.view.body(callee.def)?.resolve(context.lambda(callee)?.body.ty, &callee.type_arguments));
    result().is_some_and(|ty| ty.element_of(CoreType::Async).is_some())
}

pub(crate) fn can_inline(context: Context, callee: Instance, caller: Instance) -> bool {
    let traits = context.view.traits(callee.def);
    let is_kept = callee.is_root() && (traits.is_never_inlined || traits.is_compile_time);
    !is_kept && !is_recursive(context, callee) && !context.leads_back(callee, caller) && !lower::is_too_large(callee)
}

pub(crate) fn is_recursive(context: Context, instance: Instance) -> bool {
    let may_recurse = !instance.is_root()
        || context.view.traits(instance.def).group.is_some()
        || instance.def.file.is_library()
        || context.may_be_driver(instance)
        || !instance.type_arguments.is_empty();
    may_recurse && context.reach(instance).contains(&instance)
}

fn is_known_closure(context: Context, function: &Function, value: Value) -> bool {
    let shape = match function[value].op {
        Op::New(shape) => Some(shape),
        Op::Constant(Constant::Address(Symbol::Constant(object))) => Some(object.shape),
        Op::Constant(Constant::Address(Symbol::Static(def, index))) => {
            context.object(def, index).map(|object| object.shape)
        }
        _ => None,
    };
    shape.is_some_and(|shape| shape.class() == ShapeClass::Closure)
}

/// The instances of its group that an instance calls or makes closures of, directly or through each other.
#[salsa::tracked]
pub(crate) fn reach<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Vec<Instance> {
    let _span = tracing::info_span!("reach").entered();
    let start = key.instance(db);
    let context = Context::new(db, start.def);
    let mut found: IndexSet<Instance> = IndexSet::new();
    let (mut next, mut visited) = (Some(start), 0);
    while let Some(instance) = next {
        found.extend(mentioned(context, context.lowered(instance)).filter(|other| context.share_group(*other, start)));
        next = found.get_index(visited).copied();
        visited += 1;
    }
    found.into_iter().collect()
}

fn mentioned<'db>(context: Context<'db>, function: &'db Function) -> impl Iterator<Item = Instance> + 'db {
    let called = function
        .calls()
        .filter_map(|(callee, _)| if let Callee::Direct(instance) = callee { Some(instance) } else { None });
    let constants =
        function.values.keys().filter_map(|value| function.as_constant(value)).flat_map(
            move |constant| match constant {
                Constant::Address(Symbol::Constant(object)) if object.shape.class() == ShapeClass::Closure => {
                    object.cells.clone()
                }
                Constant::Address(Symbol::Static(def, index @ 1..)) => {
                    let closure =
                        context.object(def, index).filter(|object| object.shape.class() == ShapeClass::Closure);
                    closure.map(|closure| closure.cells.clone()).unwrap_or_default()
                }
                other => vec![other],
            },
        );
    called.chain(constants.filter_map(|constant| {
        if let Constant::Address(Symbol::Function(code)) = constant { Some(code) } else { None }
    }))
}
