//! Code for an accelerator. Callees that pointers cross are taken in, which makes function values direct calls and
//! lets every access name its object.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{DefId, Loc};
use clef_ir::analysis::escape::{self, Port};
use clef_ir::optimise::{self, CallSite, Target};
use clef_ir::{Block, Callee, Constant, Exit, ExitKind, Function, Instance, Op, Scalar, Symbol};
use indexmap::IndexMap;

use crate::optimise::{Optimised, finish};
use crate::placement::Known;
use crate::specialise::can_inline;
use crate::{Context, Finished};

/// Each round takes in the calls that the one before brought.
const MAX_ROUNDS: u32 = 64;
/// Past this many values a function takes no more callees in.
const MAX_VALUES: usize = 50_000;

impl Context<'_> {
    /// The IR of a function that a kernel reaches. The arrays that the kernel itself gets are not its to write.
    pub fn kernel_function(self, instance: Instance, is_kernel: bool, target: Target) -> Finished {
        let optimised = self.optimised(instance);
        let mut flat = self.flattened(instance, optimised.function.clone(), optimised.diagnostics.clone());
        flat.diagnostics.extend(is_kernel.then(|| self.write_to_input(instance, &flat.function)).flatten());
        finish(self, &flat, target)
    }

    /// The IR of a kernel that applies a closure, which the value `owner` holds, to all its arguments.
    pub fn kernel_closure(
        self,
        owner: DefId,
        closure: Symbol,
        parameters: &[Scalar],
        result: Scalar,
        target: Target,
    ) -> Finished {
        let (instance, loc) = (Instance::root(owner, Vec::new()), Loc::head(owner));
        let object = match closure {
            Symbol::Static(def, index) => self.object(def, index),
            Symbol::Constant(object) => Some(object.as_ref()),
            _ => None,
        };
        let Some(Constant::Address(Symbol::Function(entry))) = object.map(|object| object.cell(0, 0)) else {
            unreachable!("a closure starts with its code");
        };
        let mut function = Function::new(vec![result], loc);
        let mut arguments = vec![function.address(closure)];
        arguments.extend(parameters.iter().map(|&scalar| function.add_param(Block::ENTRY, scalar)));
        let results = function.append_call(Block::ENTRY, Callee::Direct(entry), &arguments, &[result], loc);
        function[Block::ENTRY].exit = Exit::new(ExitKind::Return, &results, loc);
        // As lowered, an entry has not yet taken in its target, whose places it would lose.
        optimise::inline_calls(&mut function, |_| Some(self.lowered(entry)));
        optimise::simplify(&mut function, &|def, index| self.object(def, index));
        let mut flat = self.flattened(instance, function, Vec::new());
        flat.diagnostics.extend(self.write_to_input(instance, &flat.function));
        finish(self, &flat, target)
    }

    fn flattened(self, instance: Instance, mut function: Function, mut errors: Vec<Diagnostic<Loc>>) -> Optimised {
        let statics = |def, index| self.object(def, index);
        for _ in 0..MAX_ROUNDS {
            let choose = |site: CallSite| {
                let arguments = site.arguments.iter().map(|&argument| site.caller[argument].ty);
                let has_pointer = arguments.chain(site.results.iter().copied()).any(|ty| ty == Scalar::Pointer);
                let has_room = site.caller.values.len() <= MAX_VALUES;
                (has_pointer && has_room && can_inline(self, site.callee, instance)).then(|| {
                    let callee = self.optimised(site.callee);
                    errors.extend(callee.diagnostics.iter().cloned());
                    &callee.function
                })
            };
            if !optimise::inline_calls(&mut function, choose) {
                break;
            }
            optimise::simplify(&mut function, &statics);
            optimise::improve(&mut function, &statics);
            optimise::compact(&mut function);
        }
        Optimised::outermost(instance, function, errors)
    }

    fn write_to_input(self, instance: Instance, function: &Function) -> Option<Diagnostic<Loc>> {
        let outcome = escape::analyse(function, &Known { context: self, caller: instance, assumed: &IndexMap::new() });
        // What a function value gets is kept, for all that is known of it here.
        let kept = outcome.summary.stored.iter().map(|&(pointee, _)| pointee);
        outcome.summary.written.iter().copied().chain(kept).find(|&port| port != Port::Outside)?;
        let is_to_input = |&inst: &clef_ir::Value| match function[inst].op {
            Op::Store(..) => function.params().contains(&function.object_of(function[inst].args[0])),
            _ => false,
        };
        let place = function.insts().find(is_to_input).map_or(function.loc, |inst| function[inst].loc);
        let hint = "every element is computed at once from the same inputs: give the new value as the result";
        Some(Diagnostic::new(
            Code::NotKernelCode,
            place,
            "a kernel cannot write to its input, or pass it to an unknown function",
            hint,
        ))
    }
}
