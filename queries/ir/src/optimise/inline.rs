//! The mechanics of inlining, and the measure of size that its callers decide by.

use clef_front::{InlinedCall, Loc};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::duplicate::copy_blocks;
use super::replace::Replacements;
use crate::analysis::{Graph, Loops};
use crate::{Args, Block, Callee, Edge, Exit, ExitKind, Function, Instance, MachineOp, Op, Part, Scalar, Value};

pub struct CallSite<'a> {
    pub caller: &'a Function,
    pub callee: Instance,
    pub arguments: &'a [Value],
    pub results: &'a [Scalar],
    pub is_in_loop: bool,
}

/// About how many instructions a function takes, without its entry and exit.
pub fn cost(function: &Function) -> u32 {
    let of_inst = |inst: Value| match function[inst].op {
        Op::Assume(_)
        | Op::Result(_)
        | Op::Freeze
        | Op::AddressToInteger
        | Op::RejectIf(_)
        | Op::Describe(_)
        | Op::Machine(MachineOp::Fence) => 0,
        Op::Call(_) | Op::New(_) => 2 + function[inst].args.len(),
        Op::Boxed(_) | Op::NewArray(_) => 7 + function[inst].args.len(),
        Op::Check(_) | Op::Compare(_) | Op::Float(_) => 3,
        _ => 1 + function[inst].args.iter().filter(|&&operand| needs_literal(function, operand)).count(),
    };
    let of_exit = |exit: &Exit| match exit.kind {
        ExitKind::Branch(_) | ExitKind::Switch(_) => exit.edges.len(),
        ExitKind::TailCall(_) => 2 + exit.args.len(),
        ExitKind::Jump | ExitKind::Trap => 1,
        ExitKind::Return | ExitKind::Unreachable => 0,
    };
    let blocks = function
        .blocks
        .values()
        .map(|data| data.insts.iter().copied().map(of_inst).sum::<usize>() + of_exit(&data.exit));
    blocks.sum::<usize>() as u32
}

fn needs_literal(function: &Function, value: Value) -> bool {
    function.as_symbol(value).is_some() || function.as_integer(value).is_some_and(|number| number.unsigned_abs() > 0xFF)
}

/// Replaces each direct call for which `choose` gives a body. The calls in those bodies stay. Tells whether there was
/// any.
pub fn inline_calls<'a>(function: &mut Function, mut choose: impl FnMut(CallSite) -> Option<&'a Function>) -> bool {
    if !function.calls().any(|(callee, _)| matches!(callee, Callee::Direct(_))) {
        return false;
    }
    let loops = Loops::new(function, &Graph::new(function));
    let mut replacements = Replacements::default();
    let mut changed = false;
    for original in function.blocks.keys() {
        let is_in_loop = loops.depth(original) > 0;
        let insts = std::mem::take(&mut function[original].insts);
        let mut block = original;
        for (position, &inst) in insts.iter().enumerate() {
            if let Op::Call(Callee::Direct(callee)) = function[inst].op {
                let results = results_after(function, &insts[position + 1..]);
                let types: Vec<Scalar> = results.iter().map(|&result| function[result].ty).collect();
                if let Some(body) = choose(CallSite {
                    caller: function,
                    callee,
                    arguments: &function[inst].args,
                    results: &types,
                    is_in_loop,
                }) {
                    let after = function.add_block();
                    results
                        .iter()
                        .zip(types)
                        .for_each(|(&result, ty)| replacements.add(result, function.add_param(after, ty)));
                    let entry =
                        splice(function, (callee, body), function[inst].args.clone(), Some(after), function[inst].loc);
                    function[after].exit = std::mem::replace(&mut function[block].exit, entry);
                    (block, changed) = (after, true);
                    continue;
                }
            }
            function[block].insts.push(inst);
        }
        let exit = &function[block].exit;
        if let ExitKind::TailCall(Callee::Direct(callee)) = exit.kind
            && let Some(body) = choose(CallSite {
                caller: function,
                callee,
                arguments: &exit.args,
                results: &function.results,
                is_in_loop,
            })
        {
            function[block].exit = splice(function, (callee, body), exit.args.clone(), None, exit.loc);
            changed = true;
        }
    }
    replacements.apply(function);
    changed
}

/// Puts one more call at the outer end of the chains of inlined calls in a body.
struct Chains {
    call: InlinedCall,
    extended: FxHashMap<InlinedCall, InlinedCall>,
}

impl Chains {
    fn extend(&mut self, loc: Loc) -> Loc {
        let Some(inner) = loc.inlined_by else { return Loc { inlined_by: Some(self.call), ..loc } };
        let call = self.extended.get(&inner).copied().unwrap_or_else(|| {
            let call = InlinedCall::new(inner.callee(), self.extend(inner.at()));
            *self.extended.entry(inner).or_insert(call)
        });
        Loc { inlined_by: Some(call), ..loc }
    }
}

/// Copies `body` in, and gives the jump that enters it. It returns to `after`, or else for the caller.
fn splice(
    function: &mut Function,
    (callee, body): (Instance, &Function),
    args: Args,
    after: Option<Block>,
    loc: Loc,
) -> Exit {
    let entry = match callee.part {
        Part::Lambda(lambda) if !callee.def.file.is_library() => {
            let mut chains =
                Chains { call: InlinedCall::new((callee.def, lambda), loc), extended: FxHashMap::default() };
            copy_blocks(body, function, |inner| chains.extend(inner))
        }
        Part::Lambda(_) if loc.def.file.is_library() => copy_blocks(body, function, |inner| inner),
        // Users debug their own code, so the library's and a closure's take the place of their call.
        _ => copy_blocks(body, function, |_| loc),
    };
    for (block, after) in function.blocks.keys().skip(entry.as_u32() as usize).filter_map(|block| Some((block, after?)))
    {
        function.make_call_ordinary(block, &body.results);
        let exit = &mut function[block].exit;
        if exit.kind == ExitKind::Return {
            *exit = Exit::jump(Edge { block: after, args: std::mem::take(&mut exit.args) }, exit.loc);
        }
    }
    Exit::jump(Edge { block: entry, args }, loc)
}

/// Replaces the results of each call for which `results_of` gives values. The call goes, unless that has made another
/// instruction of it. Tells whether there was any.
pub fn replace_calls(
    function: &mut Function,
    mut results_of: impl FnMut(&mut Function, Value, &[Scalar]) -> Option<Args>,
) -> bool {
    let mut replacements = Replacements::default();
    let mut changed = false;
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function[block].insts);
        for (position, &inst) in insts.iter().enumerate() {
            if let Op::Call(_) = function[inst].op {
                let results = results_after(function, &insts[position + 1..]);
                let types: SmallVec<[Scalar; 4]> = results.iter().map(|&result| function[result].ty).collect();
                if let Some(values) = results_of(function, inst, &types) {
                    results.iter().zip(values).for_each(|(&result, value)| replacements.add(result, value));
                    changed = true;
                    if let Op::Call(_) = function[inst].op {
                        continue;
                    }
                }
            }
            function[block].insts.push(inst);
        }
    }
    replacements.apply(function);
    changed
}

/// The results of a call, from the instructions that follow it.
fn results_after(function: &Function, following: &[Value]) -> Args {
    following.iter().copied().take_while(|&next| matches!(function[next].op, Op::Result(_))).collect()
}
