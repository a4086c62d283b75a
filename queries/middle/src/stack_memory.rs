//! Gives back what `NativePtr.stackalloc` took, when the function that asked for it returns.

use std::sync::LazyLock;

use clef_front::DefId;
use clef_ir::{Block, Callee, ExitKind, Function, Instance, Scalar};

use crate::Context;

static ALLOCATE: LazyLock<Callee> = LazyLock::new(|| runtime("allocate"));

fn runtime(name: &str) -> Callee {
    Callee::Direct(Instance::root(DefId::library("ClefStack", name), Vec::new()))
}

/// What an `inline` function takes lasts as long as its caller.
pub(crate) fn release_on_return(context: Context, instance: Instance, function: &mut Function) {
    let is_inline = || match instance.is_root() {
        true => context.view.traits(instance.def).is_inline,
        false => context.lambda(instance).is_some_and(|lambda| lambda.is_inline),
    };
    if !function.calls().any(|(callee, _)| callee == *ALLOCATE) || is_inline() {
        return;
    }
    let body = std::mem::take(&mut function[Block::ENTRY].insts);
    let mark = function.append_call(Block::ENTRY, runtime("mark"), &[], &[Scalar::I64], function.loc);
    function[Block::ENTRY].insts.extend(body);
    let results = function.results.clone();
    for block in function.blocks.keys() {
        function.make_call_ordinary(block, &results);
        if function[block].exit.kind == ExitKind::Return {
            function.append_call(block, runtime("release"), &mark, &[], function[block].exit.loc);
        }
    }
}
