//! A few lines can ask for code that doubles with each of them. These end the build before that takes long.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::{Reader, View};
use clef_front::types::TyKind;
use clef_front::{Db, Loc};
use clef_ir::{Function, Instance};
use rustc_hash::FxHashSet;
use salsa::plumbing::AsId;

use crate::{Context, InstanceKey};

/// The parts in an instance's type arguments. Programs have many instances below this, and few above.
const SMALLEST_LARGE_TYPES: u64 = 16;
const MOST_LARGE_INSTANCES: u64 = 5000;
/// An instance counts once for each so many parts.
const PARTS_PER_INSTANCE: u64 = 200;
const LARGEST_INLINE: usize = 50_000;

pub(crate) fn count_instance(db: &dyn Db, instance: Instance) {
    let parts: u64 = instance.type_arguments.iter().map(|argument| u64::from(argument.size())).sum();
    if parts >= SMALLEST_LARGE_TYPES
        && db.charge(InstanceKey::new(db, instance).as_id(), parts.div_ceil(PARTS_PER_INSTANCE)) > MOST_LARGE_INSTANCES
    {
        let message = format!("generic code such as `{}` is used at too many large types", instance.def.name);
        let hint = "look for a function or a type that wraps its type parameter in every step, and name large types with records";
        db.give_up(Diagnostic::new(Code::Limit, place_for_user(db, instance), message, hint));
    }
}

pub(crate) fn check_inline(context: Context, instance: Instance, function: &Function) {
    if function.values.len() > LARGEST_INLINE && context.view.traits(instance.def).is_inline {
        let name = instance.def.name;
        let message =
            format!("`{name}` is `inline`, and has over {LARGEST_INLINE} operations with those that it inlines");
        let db = context.db();
        let place = if instance.def.file.is_library() { place_for_user(db, instance) } else { function.loc };
        db.give_up(Diagnostic::new(Code::Limit, place, message, "remove `inline` from it or from what it calls"));
    }
}

/// For an instance of the library: a type of the user's among its arguments, or else the start of the program.
fn place_for_user(db: &dyn Db, instance: Instance) -> Loc {
    let program = View::new(db, Reader::Driver).program();
    let mut candidates = vec![instance.def];
    let (mut pending, mut seen) = (instance.type_arguments.clone(), FxHashSet::default());
    while let Some(ty) = pending.pop() {
        if let TyKind::Named(def, _) = ty.kind() {
            candidates.push(*def);
        }
        pending.extend(ty.kind().parts().filter(|&part| seen.insert(part)));
    }
    candidates.extend(program.entry_points.first().or(program.values.last()));
    Loc::head(candidates.into_iter().find(|def| !def.file.is_library()).unwrap_or(instance.def))
}
