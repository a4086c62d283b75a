//! For the legs that have no start-up code, and so need each module-level value in the compiler.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{DefId, Loc};
use clef_ir::evaluate::Stop;

pub fn not_constant(def: DefId, stop: Stop, hint: &str) -> Diagnostic<Loc> {
    let (place, why) = stop.cause();
    let error = Diagnostic::new(Code::NotConstant, Loc::head(def), "this cannot be computed at compile time", hint);
    if place.def.file.is_library() { error } else { error.related(place, why) }
}
