//! What the code of a kernel must not do. All elements are computed at once, on a device that has no console, no
//! allocator and no start-up code.

use clef_front::diagnostic::Code;
use clef_front::gateway::{Reader, View};
use clef_front::{Db, DefId, Loc};
use clef_ir::{Callee, Constant, ExitKind, Function, Instance, Op, Symbol, Value};
use clef_middle::{Context, Finished};
use indexmap::IndexSet;

use super::code::{CallOrder, users_place};
use super::{Accelerator, Error, Outcome};
use crate::Program;

const PURE: &str = "compute the result from the arguments and from constants alone";

fn refusal(place: Loc, what: &str, hint: &str) -> Error {
    Error::new(Code::NotKernelCode, place, format!("a kernel cannot {what}"), hint)
}

pub(super) fn first_error(context: Context, code: &Finished) -> Option<Error> {
    let function = &code.function;
    let in_blocks = || {
        function.blocks.values().find_map(|block| {
            let exit = &block.exit;
            let in_exit = || match exit.kind {
                ExitKind::TailCall(callee) if let Some(error) = of_call(callee, exit.loc) => Some(error),
                _ => exit.uses().find_map(|value| of_operand(context, function, value, exit.loc)),
            };
            block.insts.iter().find_map(|&inst| of_instruction(context, function, inst)).or_else(in_exit)
        })
    };
    let earlier = code.diagnostics.first().cloned().map(|error| match error.code {
        Code::Escapes => error.labelled("this would allocate, which a kernel cannot"),
        _ => error,
    });
    earlier.or_else(in_blocks).or_else(|| write_to_table(context, code))
}

fn of_instruction(context: Context, function: &Function, inst: Value) -> Option<Error> {
    let place = function[inst].loc;
    match function[inst].op {
        Op::Describe(_) => None,
        Op::Call(callee) if let Some(error) = of_call(callee, place) => Some(error),
        _ if let Some(error) =
            function[inst].args.iter().find_map(|&value| of_operand(context, function, value, place)) =>
        {
            Some(error)
        }
        Op::VolatileLoad | Op::VolatileStore(_) | Op::Machine(_) | Op::AddressToInteger => {
            Some(refusal(place, "use registers, native pointers or a processor's instructions", PURE))
        }
        _ => None,
    }
}

fn of_call(callee: Callee, place: Loc) -> Option<Error> {
    Some(match callee {
        Callee::Direct(_) | Callee::Indirect(_) => return None,
        Callee::Hook(_) => {
            refusal(place, "print or exit", "give the value as the result, and print it in the host program")
        }
        Callee::Foreign(_) => refusal(place, "call C", "write the function in Clef"),
    })
}

fn of_operand(context: Context, function: &Function, value: Value, place: Loc) -> Option<Error> {
    match function.as_symbol(value)? {
        Symbol::Static(def, 0) if !def.file.is_library() => Some(match context.constants(def) {
            Ok(_) => refusal(place, &format!("use the variable `{}`", def.name), PURE)
                .related(Loc::head(def), "it is mutable"),
            Err(stop) => {
                let (cause, why) = stop.cause();
                let what = format!("use `{}`, which is not known at compile time", def.name);
                refusal(place, &what, PURE).related(users_place(cause).unwrap_or(Loc::head(def)), why)
            }
        }),
        Symbol::Static(_, 0) | Symbol::Reserved(_) | Symbol::Boundary(_) => {
            Some(refusal(place, "use state that can change", PURE))
        }
        Symbol::Foreign(_) => Some(refusal(place, "call C", "write the function in Clef")),
        Symbol::Static(..) | Symbol::Function(_) | Symbol::Text(_) | Symbol::Asset(_) | Symbol::Constant(_) => None,
    }
}

fn write_to_table(context: Context, code: &Finished) -> Option<Error> {
    let (table, place) = first_write(context, code, |_| true)?;
    Some(refusal(
        place,
        &format!("write to what `{}` holds", table.name),
        "make the array or the record inside the function; one that goes to or from a function value counts as written",
    ))
}

/// The owner of a static object that is written, and where.
fn first_write(context: Context, code: &Finished, is_wanted: impl Fn(Symbol) -> bool) -> Option<(DefId, Loc)> {
    let function = &code.function;
    let is_written =
        |&&(object, is_behind): &&(Symbol, bool)| is_wanted(object) && can_change(context, object, is_behind);
    let (object, _) = *code.written.iter().find(is_written)?;
    let names_it = |&inst: &Value| {
        let is_it = |&address: &Value| function.as_symbol(function.object_of(address)) == Some(object);
        matches!(function[inst].op, Op::Store(..) | Op::Call(_)) && function[inst].args.iter().any(is_it)
    };
    Some((object.owner()?, function.insts().find(names_it).map_or(function.loc, |inst| function[inst].loc)))
}

/// Whether the object, or else one that it leads to, has a field that code can write.
fn can_change(context: Context, start: Symbol, is_behind: bool) -> bool {
    let object = |symbol| if let Symbol::Static(def, index) = symbol { context.object(def, index) } else { None };
    let (mut reached, mut next) = (IndexSet::from([start]), 0);
    while let Some(&symbol) = reached.get_index(next).filter(|_| is_behind) {
        next += 1;
        let cells = object(symbol).into_iter().flat_map(|object| &object.cells);
        reached.extend(cells.filter_map(|&cell| if let Constant::Address(inner) = cell { Some(inner) } else { None }));
    }
    let is_mutable =
        |symbol: Symbol| object(symbol).map_or(symbol.is_static(), |object| object.shape.has_mutable_fields());
    reached.into_iter().skip(is_behind.into()).any(is_mutable)
}

/// The errors of each function, at places that a user wrote.
pub(super) fn check_reached(program: &Program, order: &CallOrder) -> Outcome<()> {
    let mut errors: Vec<Error> = Vec::new();
    for (&instance, &call) in order {
        let code = program.code(instance);
        for mut error in code.diagnostics.iter().cloned() {
            error.place = users_place(error.place).unwrap_or(call);
            if errors.iter().all(|earlier| earlier.place != error.place) {
                errors.push(error);
            }
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// A kernel sees a module-level array as the compiler made it. So code that would change one before `main` must not
/// pass in silence.
pub(super) fn check_start_up(db: &dyn Db, accelerator: Accelerator) -> Outcome<()> {
    let values = View::new(db, Reader::Driver).program().values.iter();
    let at_run_time = values.filter(|&&def| Context::new(db, def).constants(def).is_err());
    let roots = at_run_time.map(|&def| Symbol::Function(Instance::root(def, Vec::new())));
    let start_up = Program::reached_from(db, roots, accelerator.machine());
    let is_table = |object| match object {
        Symbol::Static(def, 1..) => !def.file.is_library(),
        _ => matches!(object, Symbol::Asset(_)),
    };
    let Some((table, place)) =
        start_up.functions().find_map(|(_, code)| first_write(Context::new(db, code.function.loc.def), code, is_table))
    else {
        return Ok(());
    };
    let message = format!("this may change `{}` at start-up, and a kernel has no start-up code", table.name);
    let hint = "fill it in its own definition, as with `Array.init`, or move this into a function of the host program";
    Err(vec![Error::new(Code::NotKernelCode, users_place(place).unwrap_or(Loc::head(table)), message, hint)])
}
