//! The body of an `async { }`, as a function that yields where it waits.
//!
//! A computation that it awaits is lowered in its place where that pays, or where it has to be. Any other becomes a
//! state machine of its own, which the library's `drive` polls. A last `return!` of a known function is a jump, so
//! that a recursive task is one machine of constant size. All such jumps among the functions of a recursive group pass
//! through one header, which keeps the graph reducible.

use clef_front::typed::{Expr, ExprKind, Lambda, LambdaId};
use clef_front::types::{CoreType, Ty, TyKind};
use clef_front::{DefId, InlinedCall, Loc};
use clef_ir::{Args, Block, Condition, Edge, Exit, ExitKind, Instance, MachineOp, Op, Part, Scalar, Value, coroutine};
use indexmap::IndexSet;

use super::locals::Binding;
use super::{Destination, Lowerer, Purpose};

const LIBRARY: &str = "ClefAsync";
/// Past either of these, a function takes no more computations in by choice.
const MAX_VALUES: usize = 20_000;
const MAX_DEPTH: usize = 64;

/// One `let!`, or the whole machine: the steps that share a result.
pub(super) struct Scope {
    result: Ty,
    join: Block,
    /// For the whole machine, where it may leave a successor.
    handover: Option<Args>,
    /// The loops that a last step may jump to, the innermost last.
    loops: Vec<TailLoop>,
}

struct TailLoop {
    members: IndexSet<Instance>,
    /// Each block that ends in a jump, with the index of a member and its arguments.
    jumps: Vec<(Block, usize, Args)>,
}

impl<'db> Lowerer<'db> {
    /// Takes the captures, the state, and the argument of `Poll`.
    pub(super) fn task_body(&mut self, id: LambdaId) {
        let lambda = &self.body.lambdas[id.0 as usize];
        self.at(lambda.site);
        self.function.loc = self.loc;
        let result = self.resolve(lambda.body.ty);
        let (handover, outcome) = self.poll_type(result).uncurry(1);
        self.function.results = self.types.flatten([outcome]);
        let captures = self.add_params(Block::ENTRY, &self.capture_scalars(lambda));
        self.function.add_param(Block::ENTRY, Scalar::Pointer);
        let handover = Some(self.add_params(Block::ENTRY, &self.types.flatten(handover)));

        let cancelled = self.function.add_block();
        let pending = self.pending();
        self.function[cancelled].exit = Exit::new(ExitKind::Return, &pending, self.loc);
        self.abandon.push(cancelled);
        let values = self.in_scope(result, handover, |lowerer, scope| lowerer.enter(lowerer.instance, captures, scope));
        let finished = self.case(outcome, 1, &values);
        self.send(&finished, Destination::Return);
    }

    fn poll_type(&self, result: Ty) -> Ty {
        self.types.part_types(Ty::core(CoreType::Run, result))[0]
    }

    /// The machine's `ValueNone`.
    fn pending(&mut self) -> Args {
        let mut values = self.undefined(&self.function.results.clone());
        values[0] = self.function.word(0);
        values
    }

    /// An `async { }` as a value.
    pub(super) fn computation(&mut self, start: LambdaId, ty: Ty) -> Value {
        let captures = self.captures(&self.body.lambdas[start.0 as usize]);
        self.partial(Some(self.own_part(start)), &captures, 1, self.types.part_types(ty)[0])
    }

    fn own_part(&self, id: LambdaId) -> Instance {
        Instance::new(self.instance.def, self.instance.type_arguments.clone(), Part::Lambda(id))
    }

    /// A closure over a new state of the machine, and over the objects that the machine keeps while it waits.
    pub(super) fn new_run(&mut self, id: LambdaId, ty: Ty) -> Value {
        let machine = self.own_part(id);
        let state = if self.purpose == Purpose::Code {
            coroutine::new_state(&mut self.function, self.block, &self.context.machine(machine).frame, self.loc)
        } else {
            // The frame is known only after the analyses that read this version. The evaluator stops here.
            self.effect(Op::Machine(MachineOp::Nop), &[]);
            self.function.integer(0, Scalar::Pointer)
        };
        let mut captures = self.captures(&self.body.lambdas[id.0 as usize]);
        captures.push(state);
        self.partial(Some(machine), &captures, 1, self.types.part_types(ty)[0])
    }

    pub(super) fn suspend(&mut self) {
        if let [_, .., cleanup] = self.abandon[..] {
            let is_cancelling = self.call_library("ClefExecutor", "isCancelling", Vec::new(), &[], &[Scalar::Bool])[0];
            let zero = self.function.word(0);
            self.continue_if(Condition::Equal, is_cancelling, zero, cleanup);
        }
        let pending = self.pending();
        self.effect(Op::Yield, &pending);
    }

    /// A `let!` that has steps after it.
    pub(super) fn awaited(&mut self, computation: &Expr, result: Ty) -> Args {
        self.in_scope(result, None, |lowerer, scope| {
            lowerer.deliver(computation, Destination::Run { scope, is_return: false })
        })
    }

    fn in_scope(&mut self, result: Ty, handover: Option<Args>, lower: impl FnOnce(&mut Self, usize)) -> Args {
        self.joined(&self.types.flatten([result]), |lowerer, join| {
            lowerer.scopes.push(Scope { result, join, handover, loops: Vec::new() });
            lower(lowerer, lowerer.scopes.len() - 1);
            lowerer.scopes.pop();
        })
    }

    pub(super) fn finish_scope(&mut self, scope: usize, values: &[Value]) {
        self.jump(self.scopes[scope].join, values);
    }

    /// Runs the computation that `expr` gives, where that is no choice between several.
    pub(super) fn run(&mut self, expr: &Expr, scope: usize, is_return: bool) {
        match &expr.kind {
            ExprKind::Async(start) if let ExprKind::NewRun(id) = self.body.lambdas[start.0 as usize].body.kind => {
                let captures = self.captures(&self.body.lambdas[id.0 as usize]);
                return self.enter(self.own_part(id), captures, scope);
            }
            ExprKind::Apply(function, arguments)
                if let Some(known) = self.known(function)
                    && known.arity == arguments.len()
                    && self.takes_in(known.instance, scope, is_return) =>
            {
                let values = known.captures.into_iter().chain(self.values(arguments)).collect();
                return self.call(known.instance, values, scope, is_return);
            }
            _ => {}
        }
        let computation = self.value(expr);
        let Scope { result, ref handover, .. } = self.scopes[scope];
        let may_allocate = crate::Settings::get(self.context.db()).may_allocate(self.context.db());
        let (name, mut arguments) = match handover.clone().filter(|_| is_return && may_allocate) {
            Some(handover) => ("handOver", handover),
            None => ("drive", Args::new()),
        };
        arguments.extend(computation);
        self.call(Instance::root(DefId::library(LIBRARY, name), vec![result]), arguments, scope, false);
    }

    /// Whether to lower a function that gives a computation in the place of its call.
    fn takes_in(&self, callee: Instance, scope: usize, is_return: bool) -> bool {
        let traits = self.context.view.traits(callee.def);
        let Some((body, lambda)) = self.context.view.body(callee.def).zip(self.context.lambda(callee)) else {
            return false;
        };
        if self.loop_for(callee, scope).is_some() {
            return true;
        }
        let is_open = self.scopes.iter().flat_map(|scope| &scope.loops).any(|open| self.recurses_with(open, callee));
        let is_full = self.function.values.len() > MAX_VALUES || self.depth > MAX_DEPTH;
        if is_open && (lambda.is_recursive || callee.is_root())
            || is_full
            || traits.is_never_inlined
            || super::is_too_large(callee)
        {
            return false;
        }
        // Only here is it known what such a parameter holds, and so how large a frame it needs.
        let takes_code =
            lambda.parameters.iter().any(|parameter| holds_code(body.resolve(parameter.ty, &callee.type_arguments)));
        let has_one_use = if callee.is_root() { traits.has_one_use || traits.is_tiny } else { lambda.mentions == 1 };
        is_return || takes_code || has_one_use || lambda.is_inline || !ends_in_block(lambda)
    }

    /// The index of the open loop that `callee` belongs to.
    fn loop_for(&self, callee: Instance, scope: usize) -> Option<usize> {
        self.scopes[scope]
            .loops
            .iter()
            .rposition(|open| open.members.contains(&callee) || self.recurses_with(open, callee))
    }

    fn recurses_with(&self, open: &TailLoop, callee: Instance) -> bool {
        let (view, first) = (self.context.view, open.members[0].def);
        let has_recursive_lambda =
            || view.body(first).is_some_and(|body| body.lambdas.iter().any(|lambda| lambda.is_recursive));
        self.context.share_source_group(first, callee.def)
            && (view.traits(first).group.is_some() || has_recursive_lambda())
    }

    fn call(&mut self, callee: Instance, arguments: Args, scope: usize, is_return: bool) {
        // Such a function cannot come back to itself but through its block, which is a member of a loop.
        if self.context.lambda(callee).is_some_and(ends_in_block) {
            self.inside(callee, &arguments, Destination::Run { scope, is_return });
        } else {
            self.enter(callee, arguments, scope);
        }
    }

    /// Jumps to a block or a function, in a new loop unless one is open for it.
    fn enter(&mut self, callee: Instance, arguments: Args, scope: usize) {
        if let Some(index) = self.loop_for(callee, scope) {
            let open = &mut self.scopes[scope].loops[index];
            let (member, _) = open.members.insert_full(callee);
            return open.jumps.push((self.block, member, arguments));
        }
        let index = self.scopes[scope].loops.len();
        self.scopes[scope]
            .loops
            .push(TailLoop { members: IndexSet::from([callee]), jumps: vec![(self.block, 0, arguments)] });
        let mut starts = Vec::new();
        while let Some(&member) = self.scopes[scope].loops[index].members.get_index(starts.len()) {
            let jump = self.scopes[scope].loops[index].jumps.iter().find(|jump| jump.1 == starts.len());
            let scalars: Vec<Scalar> =
                jump.iter().flat_map(|jump| &jump.2).map(|&value| self.function[value].ty.computed()).collect();
            self.block = self.function.add_block();
            starts.push(self.block);
            let params = self.add_params(self.block, &scalars);
            let is_block = self.context.is_task(member);
            self.inside(
                member,
                &params,
                if is_block { Destination::Finish(scope) } else { Destination::Run { scope, is_return: true } },
            );
        }
        let jumps = self.scopes[scope].loops.remove(index).jumps;
        self.add_header(&starts, jumps);
    }

    /// The header takes the index of a member, and slots that the members' parameters share.
    fn add_header(&mut self, starts: &[Block], jumps: Vec<(Block, usize, Args)>) {
        let mut scalars = vec![Scalar::I32];
        let wanted = |start: &Block| {
            self.function[*start].params.iter().map(|&param| self.function[param].ty).collect::<Vec<_>>()
        };
        let slots: Vec<Vec<usize>> =
            starts.iter().map(|start| crate::representation::share_slots(&mut scalars, 1, wanted(start))).collect();
        self.block = self.function.add_block();
        let params = self.add_params(self.block, &scalars);
        for (source, member, arguments) in jumps {
            let mut args = self.undefined(&scalars);
            args[0] = self.function.word(member as i64);
            slots[member].iter().zip(arguments).for_each(|(&slot, argument)| args[slot] = argument);
            self.function[source].exit = Exit::jump(Edge { block: self.block, args }, self.loc);
        }
        for ((block, &start), slots) in
            self.switch(params[0], (0..starts.len() as i64).collect(), None).into_iter().zip(starts).zip(slots)
        {
            self.block = block;
            self.jump(start, &slots.into_iter().map(|slot| params[slot]).collect::<Args>());
        }
    }

    /// Lowers the body of another lambda here, with its captures and parameters bound to `arguments`.
    fn inside(&mut self, callee: Instance, arguments: &[Value], destination: Destination) {
        self.context.view.depend_on_code(callee.def);
        let Some((body, lambda)) = self.context.view.body(callee.def).zip(self.context.lambda(callee)) else {
            return self.end(Exit::new(ExitKind::Trap, &[], self.loc));
        };
        let outer = (self.instance, self.body, self.loc, self.keeps_place, self.describes_locals);
        let locals =
            std::mem::replace(&mut self.locals, body.locals.iter().map(|_| Binding::Values(Args::new())).collect());
        // Users debug their own code, so the library's takes the line of its call.
        self.keeps_place = callee.def.file.is_library() && self.loc.def != callee.def;
        self.describes_locals = self.purpose == Purpose::Code && !callee.def.file.is_library();
        if let (Part::Lambda(id), false) = (&callee.part, callee.def.file.is_library() || self.depth == 0) {
            self.loc = Loc {
                def: callee.def,
                site: lambda.site,
                inlined_by: Some(InlinedCall::new((callee.def, *id), self.loc)),
            };
        }
        (self.instance, self.body) = (callee, body);
        self.depth += 1;
        self.bind_parameters(lambda, arguments);
        self.deliver(&lambda.body, destination);
        self.depth -= 1;
        self.locals = locals;
        (self.instance, self.body, self.loc, self.keeps_place, self.describes_locals) = outer;
    }
}

fn ends_in_block(lambda: &Lambda) -> bool {
    let mut last = &lambda.body;
    while let ExprKind::Block(_, result) = &last.kind {
        last = result;
    }
    matches!(last.kind, ExprKind::Async(_))
}

fn holds_code(ty: Ty) -> bool {
    matches!(ty.kind(), TyKind::Function(..))
        || ty.element_of(CoreType::Async).is_some()
        || ty.kind().parts().any(holds_code)
}
