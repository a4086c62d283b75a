//! What lets the library check its callers: functions that run in the compiler, and errors that it can raise.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{Loc, Name};
use clef_ir::evaluate::Stop;
use clef_ir::{Callee, Constant, Function, Instance, Op, Scalar, Symbol, Value, optimise};

use crate::Context;

/// Replaces each call of a `[<CompileTime>]` function whose arguments are constants. Tells whether there was any.
pub(crate) fn evaluate_calls(context: Context, function: &mut Function) -> bool {
    optimise::replace_calls(function, |function, call, results| {
        let callee = compile_time_callee(context, function, call)?;
        let arguments = function[call].args.iter().map(|&argument| constant_or_unused(function, argument));
        match context.evaluate(callee, &arguments.collect::<Option<Vec<_>>>()?, false) {
            Ok(value) if value.objects.is_empty() => {
                let constants = value.results.into_iter().zip(results);
                Some(constants.map(|(constant, &ty)| function.constant(constant, ty)).collect())
            }
            Err(Stop::Rejected(_, code, text)) => {
                function[call].op = Op::RejectIf(code);
                function[call].args = [function.word(1), function.address(Symbol::Text(text))].into_iter().collect();
                Some(results.iter().map(|&ty| function.integer(0, ty)).collect())
            }
            _ => None,
        }
    })
}

fn constant_or_unused(function: &Function, value: Value) -> Option<Constant> {
    function.as_constant(value).or((function[value].op == Op::Undefined).then_some(Constant::Integer(0)))
}

fn compile_time_callee(context: Context, function: &Function, inst: Value) -> Option<Instance> {
    let Op::Call(Callee::Direct(callee)) = function[inst].op else { return None };
    let is_candidate = callee.is_root() && callee.def.file.is_library();
    (is_candidate && context.view.traits(callee.def).is_compile_time).then_some(callee)
}

/// Removes every `RejectIf` from a specialised function, and gives the errors that remain in it.
pub(crate) fn take_errors(context: Context, function: &mut Function) -> Vec<Diagnostic<Loc>> {
    let errors = function.insts().filter_map(|inst| error(context, function, inst)).collect();
    if function.insts().any(|inst| matches!(function[inst].op, Op::RejectIf(_))) {
        for block in function.blocks.values_mut() {
            block.insts.retain(|&inst| !matches!(function.values[inst].op, Op::RejectIf(_)));
        }
        optimise::tidy(function);
    }
    errors
}

fn error(context: Context, function: &Function, inst: Value) -> Option<Diagnostic<Loc>> {
    let (args, loc) = (&function[inst].args, in_own_file(function[inst].loc));
    match function[inst].op {
        Op::RejectIf(code) if function.as_integer(args[0])? != 0 => {
            let Symbol::Text(text) = function.as_symbol(args[1])? else { return None };
            let (message, hint) = text.as_str().split_once('\n').unwrap_or((text.as_str(), ""));
            Some(Diagnostic::new(code, loc, message, hint))
        }
        _ => compile_time_callee(context, function, inst).map(|_| {
            let hint = "write it as a literal, or mark the functions that pass it on `inline`";
            Diagnostic::new(Code::NotConstant, loc, "a name or a layout here has to be known at compile time", hint)
        }),
    }
}

/// A wrong argument to a package's inline function is the caller's mistake.
fn in_own_file(loc: Loc) -> Loc {
    let file = loc.outwards().last().unwrap_or(loc).def.file;
    loc.outwards().find(|place| place.def.file == file).unwrap_or(loc)
}

/// The operands of a `RejectIf` that always applies.
pub(crate) fn rejection(function: &mut Function, message: &str, hint: &str) -> [Value; 2] {
    [function.integer(1, Scalar::Bool), function.address(Symbol::Text(Name::new(&format!("{message}\n{hint}"))))]
}
