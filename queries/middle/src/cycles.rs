//! Closures that could come to hold themselves. Only one in the region matters: a frame is freed whatever it holds.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::types::Ty;
use clef_front::{Loc, leads_through_slot};
use clef_ir::{Function, Op, Part, ShapeClass, Symbol, Value};

use crate::Context;

pub(crate) fn check_closure(context: Context, function: &Function, object: Value) -> Option<Diagnostic<Loc>> {
    let Op::New(shape) = function[object].op else { return None };
    let code = function[object].args.first().filter(|_| shape.class() == ShapeClass::Closure)?;
    let Symbol::Function(entry) = function.as_symbol(*code)? else { return None };
    let Part::Entry(thunk) = &entry.part else { return None };
    // The library's own closures are the readers of sequences, which hold those that they read and never themselves.
    let target = thunk.target.filter(|target| !target.def.file.is_library())?;
    let (body, lambda) = (context.view.body(target.def)?, context.lambda(target)?);

    let locals =
        lambda.captures.iter().map(|local| &body.locals[local.0 as usize]).map(|local| (local.ty, local.is_mutable));
    let given = lambda.parameters.len().saturating_sub(thunk.missing as usize);
    let arguments = lambda.parameters[..given].iter().map(|parameter| (parameter.ty, false));
    let resolve = |(ty, is_mutable): (Ty, bool)| (body.resolve(ty, &target.type_arguments), is_mutable);
    leads_through_slot(context.view, locals.chain(arguments).map(resolve).collect(), |ty| ty.erased() == thunk.ty).then(|| {
        let message = "this closure captures a mutable slot that could hold it, and a cycle is never freed";
        let hint = "pass the slot's owner as an argument, or use `let rec`; if you never close a cycle, mark its type `[<NoCycles>]`";
        Diagnostic::new(Code::MayCycle, function[object].loc, message, hint)
    })
}
