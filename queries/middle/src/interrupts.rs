//! What interrupt handlers do, and what that means for all other code.
//!
//! The walk reads specialised IR, which depends neither on the goal nor on the walk's own result.

use std::collections::VecDeque;

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::{Reader, View};
use clef_front::{Db, Loc};
use clef_ir::analysis::escape;
use clef_ir::sharing::{self, Access, Shared};
use clef_ir::{Callee, Constant, Dispatch, Function, Instance, Op, Part, Symbol};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::placement::Known;
use crate::{Context, InstanceKey, Settings, startup};

#[derive(Default)]
pub struct HandlerFacts {
    pub shared: Shared,
    /// These are errors in a program that has a region.
    pub faults: Vec<HandlerFault>,
}

pub struct HandlerFault {
    pub diagnostic: Diagnostic<Loc>,
    /// The calls that lead there, from the handler on.
    pub way: Vec<Instance>,
}

#[derive(PartialEq, Eq)]
struct Effects {
    calls: Vec<Callee>,
    mentions: Vec<Symbol>,
    accesses: Vec<Access>,
    faults: Vec<Diagnostic<Loc>>,
}

#[salsa::tracked]
fn effects<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Effects {
    let _span = tracing::info_span!("effects").entered();
    let instance = key.instance(db);
    let context = Context::new(db, instance.def);
    let mut function = context.specialised(instance).clone();
    context.placement(instance).apply(context, &mut function);
    let allocations = function.insts().filter(|&inst| matches!(function[inst].op, Op::Boxed(_) | Op::NewArray(_)));
    let relinks =
        escape::analyse(&function, &Known { context, caller: instance, assumed: &IndexMap::new() }).lasting_relinks;
    let operands = function.blocks.keys().flat_map(|block| function.uses_in(block));
    Effects {
        calls: distinct(function.calls().map(|(callee, _)| callee)),
        mentions: distinct(operands.filter_map(|operand| function.as_symbol(operand))),
        accesses: distinct(function.insts().filter_map(|inst| Access::of(&function, inst))),
        faults: allocations.map(|inst| allocation(function[inst].loc)).chain(relinks.into_iter().map(relink)).collect(),
    }
}

fn distinct<T: std::hash::Hash + Eq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<IndexSet<T, FxBuildHasher>>().into_iter().collect()
}

fn allocation(loc: Loc) -> Diagnostic<Loc> {
    let hint = "pass plain values to `main` through an `Interrupt.Queue`, and build this there";
    Diagnostic::new(Code::BadHandler, loc, "an interrupt handler cannot allocate", hint)
        .labelled("a handler comes here")
}

/// A handler may only borrow a counted value, so that every count is the same after it as before.
fn relink(loc: Loc) -> Diagnostic<Loc> {
    let message = "an interrupt handler cannot store a string, list, array, closure or mutable record";
    let hint = "in a program that allocates, that may free the old value; store a number or a plain union instead";
    Diagnostic::new(Code::BadHandler, loc, message, hint).labelled("a handler comes here")
}

#[tracing::instrument(skip_all)]
pub fn analyse_handlers(db: &dyn Db, handlers: &[Instance]) -> HandlerFacts {
    let context = Context { view: View::new(db, Reader::Driver) };
    let mut facts = HandlerFacts::default();
    let mut closures = None;
    let mut callers: IndexMap<Instance, Option<Instance>, FxBuildHasher> =
        handlers.iter().map(|&handler| (handler, None)).collect();
    let mut visited = 0;
    while let Some((&instance, _)) = callers.get_index(visited) {
        visited += 1;
        let effects = effects(db, context.key(instance));
        effects.accesses.iter().for_each(|&access| facts.shared.add(access));
        // What a closure has captured may come from anywhere.
        let is_closure = !matches!(instance.part, Part::Lambda(_)) && !context.summary(instance).relinked.is_empty();
        let through_captures = is_closure.then(|| relink(Loc::head(instance.def)));
        for diagnostic in effects.faults.iter().chain(&through_captures) {
            if facts.faults.iter().all(|earlier| earlier.diagnostic.place.as_written() != diagnostic.place.as_written())
            {
                let mut way: Vec<Instance> = std::iter::successors(Some(instance), |callee| callers[callee]).collect();
                way.reverse();
                facts.faults.push(HandlerFault { diagnostic: diagnostic.clone(), way });
            }
        }
        for &callee in &effects.calls {
            let targets = match callee {
                Callee::Indirect(dispatch) => {
                    let closures = closures.get_or_insert_with(|| all_closures(context, handlers));
                    closures.get(&dispatch).cloned().unwrap_or_default()
                }
                _ => Vec::from_iter(known_target(context, callee)),
            };
            targets.into_iter().for_each(|target| _ = callers.entry(target).or_insert(Some(instance)));
        }
    }
    facts
}

fn known_target(context: Context, callee: Callee) -> Option<Instance> {
    match callee {
        Callee::Direct(instance) => Some(instance),
        Callee::Hook(hook) => context.hook(hook),
        Callee::Indirect(_) | Callee::Foreign(_) => None,
    }
}

/// The code of every closure in the program. Only a handler that calls a function value pays for this walk.
fn all_closures(context: Context, handlers: &[Instance]) -> FxHashMap<Dispatch, Vec<Instance>> {
    let mut closures: FxHashMap<Dispatch, Vec<Instance>> = FxHashMap::default();
    let mut pending: VecDeque<Symbol> =
        handlers.iter().copied().chain([startup("reset")]).map(Symbol::Function).collect();
    let mut seen: IndexSet<Symbol, FxBuildHasher> = IndexSet::default();
    while let Some(symbol) = pending.pop_front() {
        let object = match symbol {
            _ if !seen.insert(symbol) => None,
            Symbol::Function(code) => {
                let effects = effects(context.db(), context.key(code));
                let callees = effects.calls.iter().filter_map(|&callee| known_target(context, callee));
                pending.extend(callees.map(Symbol::Function).chain(effects.mentions.iter().copied()));
                Dispatch::reaching(code)
                    .into_iter()
                    .for_each(|dispatch| closures.entry(dispatch).or_default().push(code));
                None
            }
            Symbol::Constant(object) => Some(object.as_ref()),
            Symbol::Static(def, index) => context.object(def, index),
            _ => None,
        };
        pending.extend(object.iter().flat_map(|object| &object.cells).filter_map(|cell| match cell {
            Constant::Address(target) => Some(*target),
            Constant::Integer(_) => None,
        }));
    }
    closures
}

/// Fences the accesses of a placed function to what handlers touch.
pub(crate) fn guard_shared_state(context: Context, function: &mut Function) {
    if function.insts().any(|inst| Access::of(function, inst).is_some()) {
        sharing::guard(function, Settings::get(context.db()).shared(context.db()));
    }
}
