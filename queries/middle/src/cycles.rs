//! Closures that could come to hold themselves.
//!
//! A function type reaches what the program's closures of that type capture. Each function tells which closures it puts
//! in the region, as a frame is freed whatever it holds, and the driver joins those of the functions that it links.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::types::{Ty, TyKind};
use clef_front::{Loc, reached_types};
use clef_ir::{Capture, Function, Op, Part, ShapeClass, Symbol, Thunk, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;

/// The function types that `object` leads to, if it is a closure.
pub(crate) fn captures_of(context: Context, function: &Function, object: Value) -> Vec<Capture> {
    let Some(thunk) = thunk_of(function, object) else { return Vec::new() };
    let is_library = thunk.target.is_none_or(|target| target.def.file.is_library());
    let capture = |(held, is_behind_slot): (Ty, bool)| {
        let (holder, held, loc) = (thunk.ty, held.erased(), function[object].loc);
        matches!(held.kind(), TyKind::Function(..)).then_some(Capture { holder, held, is_behind_slot, is_library, loc })
    };
    let captured = captured_types(context, thunk).unwrap_or_default();
    reached_types(context.view, captured).into_iter().filter_map(capture).collect()
}

fn thunk_of(function: &Function, object: Value) -> Option<&'static Thunk> {
    let (shape, first_field) = match function[object].op {
        Op::New(shape) => (shape, 0),
        Op::Renew(shape) => (shape, 1),
        _ => return None,
    };
    let code = function[object].args.get(first_field).filter(|_| shape.class() == ShapeClass::Closure)?;
    let Symbol::Function(entry) = function.as_symbol(*code)? else { return None };
    if let Part::Entry(thunk) = entry.part() { Some(thunk) } else { None }
}

/// Each with whether it is a variable that can be set later.
fn captured_types(context: Context, thunk: &Thunk) -> Option<Vec<(Ty, bool)>> {
    if let Some(applied) = thunk.applied {
        return Some(vec![(applied, false), (applied.uncurry(1).0[0], false)]);
    }
    let target = thunk.target?;
    let (body, lambda) = (context.view.body(target.def)?, context.lambda(target)?);
    // The variables of the library's closures are the state of sequences and tasks, which holds only older ones.
    let has_slots = !target.def.file.is_library();
    let locals = lambda.captures.iter().map(|local| &body.locals[local.0 as usize]);
    let locals = locals.map(|local| (local.ty, local.is_mutable && has_slots));
    let given = lambda.parameters.len().saturating_sub(thunk.missing as usize);
    let arguments = lambda.parameters[..given].iter().map(|parameter| (parameter.ty, false));
    Some(locals.chain(arguments).map(|(ty, is_slot)| (body.resolve(ty, &target.type_arguments), is_slot)).collect())
}

/// An error for a ring of closures with a mutable slot in it, at one of the user's own if it has any.
pub fn find_cycle(captures: &[Capture]) -> Option<Diagnostic<Loc>> {
    let mut held_by: FxHashMap<Ty, Vec<&Capture>> = FxHashMap::default();
    captures.iter().for_each(|capture| held_by.entry(capture.holder).or_default().push(capture));
    let mut tried = FxHashSet::default();
    let mut slots = captures.iter().filter(|slot| slot.is_behind_slot && tried.insert((slot.holder, slot.held)));
    let mut ring = slots.find_map(|slot| ring_through(slot, &held_by))?;
    ring.sort_by_key(|capture| (capture.loc.def.file.is_library(), capture.is_library));

    let hint = "pass the slot's owner as an argument, or use `let rec`; if you never close a cycle, mark its type `[<NoCycles>]`";
    let message = match ring.len() {
        1 => "this closure captures a mutable slot that could hold it, and a cycle is never freed",
        _ => {
            "this closure could come to hold itself through a mutable slot and other closures, and a cycle is never freed"
        }
    };
    let diagnostic = Diagnostic::new(Code::MayCycle, ring[0].loc, message, hint);
    Some(match ring.iter().find(|other| other.loc != ring[0].loc && !other.loc.def.file.is_library()) {
        Some(other) => diagnostic.related(other.loc, "this one is part of the ring"),
        None => diagnostic,
    })
}

/// A shortest ring that `slot` is part of.
fn ring_through<'a>(slot: &'a Capture, held_by: &FxHashMap<Ty, Vec<&'a Capture>>) -> Option<Vec<&'a Capture>> {
    let mut ways = indexmap::IndexMap::from([(slot.held, slot)]);
    let mut visited = 0;
    while !ways.contains_key(&slot.holder) {
        let (&ty, _) = ways.get_index(visited)?;
        held_by.get(&ty).into_iter().flatten().for_each(|&capture| _ = ways.entry(capture.held).or_insert(capture));
        visited += 1;
    }
    let earlier = |capture: &&Capture| (*capture != slot).then(|| ways[&capture.holder]);
    let mut ring: Vec<&Capture> = std::iter::successors(Some(ways[&slot.holder]), earlier).collect();
    ring.reverse();
    Some(ring)
}
