//! What the values of a type contain: whether they need a box, how large they are, and whether they can form a cycle.

use rustc_hash::FxHashSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::gateway::{Reader, View};
use crate::type_defs::declared_type;
use crate::types::{MAX_TYPE_SIZE, Ty, TyKind, TypeDef};
use crate::{Db, DefId, DefKey, Loc};

const MAX_PARTS: u32 = MAX_TYPE_SIZE * 10;
const LARGEST_FOLLOWED: u32 = 1000;

/// `def` as `reader` may ask for it without a cycle of queries. In its own file, `is_recursive` is not set yet.
pub(crate) fn declared<'db>(view: View<'db>, reader: DefId, def: DefId) -> &'db TypeDef {
    if def.file == reader.file { &declared_type(view.db, DefKey::of(view.db, def)).0 } else { view.type_def(def) }
}

/// Every argument of an inline type counts as contained, which at worst boxes a type that could do without.
pub(crate) fn contains_itself(db: &dyn Db, def: DefId) -> bool {
    let view = View::new(db, Reader::File(def.file));
    let own = declared(view, def, def);
    let mut pending: Vec<Ty> = own.all_fields().filter(|_| !own.is_reference()).map(|field| field.ty).collect();
    let mut seen = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        match ty.kind() {
            TyKind::Tuple(parts) => pending.extend(parts),
            TyKind::Named(inner, _) if *inner == def => return true,
            TyKind::Named(inner, arguments) if !is_pointer(declared(view, def, *inner)) => {
                pending.extend(arguments);
                if inner.file == def.file && seen.insert(*inner) {
                    pending.extend(declared(view, def, *inner).all_fields().map(|field| field.ty));
                }
            }
            _ => {}
        }
    }
    false
}

fn is_pointer(type_def: &TypeDef) -> bool {
    type_def.is_reference() || type_def.is_recursive
}

pub(crate) fn check(db: &dyn Db, def: DefId) -> Option<Diagnostic<Loc>> {
    let view = View::new(db, Reader::File(def.file));
    check_size(view, def).or_else(|| check_cycles(view, def))
}

fn check_size(view: View, def: DefId) -> Option<Diagnostic<Loc>> {
    let mut pending: Vec<Ty> = view.type_def(def).all_fields().map(|field| field.ty).collect();
    for _ in 0..MAX_PARTS {
        match pending.pop()?.kind() {
            TyKind::Tuple(parts) => pending.extend(parts),
            TyKind::Named(inner, arguments) if !is_pointer(view.type_def(*inner)) => {
                let fields = view.type_def(*inner).all_fields().map(|field| field.ty.substitute(arguments));
                pending.extend(fields.filter(|ty| ty.size() < MAX_TYPE_SIZE));
            }
            _ => {}
        }
    }
    let message = format!("a value of `{}` has more than {MAX_PARTS} parts", def.name);
    Some(Diagnostic::new(Code::Limit, Loc::head(def), message, "keep large data in arrays"))
}

/// These types and those that their values lead to, each with whether a mutable slot lies on the way.
///
/// Counts cannot free a cycle, and a cycle needs a slot that can be set after its container is made.
pub fn reached_types(view: View, mut pending: Vec<(Ty, bool)>) -> Vec<(Ty, bool)> {
    // Only a type that recurses at ever larger arguments gets past this, and it has shown its slots by then.
    const MAX_INSTANCES: usize = 10_000;
    let mut seen = indexmap::IndexSet::<_, rustc_hash::FxBuildHasher>::default();
    while let Some((ty, is_behind_slot)) = pending.pop().filter(|_| seen.len() < MAX_INSTANCES) {
        match ty.kind() {
            _ if !seen.insert((ty, is_behind_slot)) => {}
            TyKind::Tuple(parts) => pending.extend(parts.iter().map(|&part| (part, is_behind_slot))),
            TyKind::Array(element) => pending.push((*element, true)),
            TyKind::Named(inner, arguments) if ty.size() < LARGEST_FOLLOWED => {
                let inside =
                    |(field, is_mutable): (Ty, bool)| (field.substitute(arguments), is_behind_slot || is_mutable);
                pending.extend(slots(view, *inner).map(inside));
            }
            _ => {}
        }
    }
    seen.into_iter().collect()
}

fn check_cycles(view: View, def: DefId) -> Option<Diagnostic<Loc>> {
    let is_itself = |ty: Ty| matches!(ty.kind(), TyKind::Named(inner, _) if *inner == def);
    reached_types(view, slots(view, def).collect())
        .into_iter()
        .find(|&(ty, is_behind_slot)| is_behind_slot && is_itself(ty))?;
    let message =
        format!("a `{}` can reach itself through a mutable field or an array, and a cycle is never freed", def.name);
    let hint =
        "use a list or immutable fields, or link by index; if you never close a cycle, mark the type `[<NoCycles>]`";
    Some(Diagnostic::new(Code::MayCycle, Loc::head(def), message, hint))
}

/// The type of each field, and whether it is mutable. A type that a user vouches for shows none. One of the library
/// vouches only for its own slots, and not for what is put in them.
fn slots(view: View<'_>, def: DefId) -> impl Iterator<Item = (Ty, bool)> {
    let type_def = view.type_def(def);
    let shown = type_def.all_fields().filter(move |_| !type_def.is_vouched_for || def.file.is_library());
    shown.map(move |field| (view.field_type(def, field), field.is_mutable && !type_def.is_vouched_for))
}
