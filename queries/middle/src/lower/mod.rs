//! Lowers one instance of a typed definition to IR.

mod assertions;
mod calls;
mod cleanup;
mod closures;
mod describe;
mod dispatch;
mod expressions;
mod floats;
mod foreign;
mod generators;
mod intrinsics;
mod locals;
mod loops;
mod native_memory;
mod patterns;
mod placeholders;
mod places;
mod structural;
mod system;
mod tasks;
mod text;
mod unions;

use clef_front::typed::{Body, Expr, LambdaId};
use clef_front::types::{MAX_TYPE_SIZE, Ty};
use clef_front::{Db, Loc, Site};
use clef_ir::{
    Args, BinaryOp, Block, Condition, Edge, Exit, ExitKind, Function, Instance, Op, Part, Scalar, Shape, Value,
    optimise,
};

use self::locals::Binding;
pub(crate) use self::structural::STRUCTURAL;
use crate::representation::Representations;
use crate::{Context, InstanceKey};

/// The IR before any optimisation, which the evaluator runs.
#[salsa::tracked]
pub(crate) fn unoptimised<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Function {
    let _span = tracing::info_span!("unoptimised").entered();
    let instance = key.instance(db);
    let mut function = lower(Context::new(db, instance.def), instance, Purpose::Reading);
    optimise::tidy(&mut function);
    optimise::compact(&mut function);
    function
}

#[salsa::tracked]
pub(crate) fn named<'db>(db: &'db dyn Db, key: InstanceKey<'db>) -> Function {
    let _span = tracing::info_span!("named").entered();
    let instance = key.instance(db);
    let mut function = lower(Context::new(db, instance.def), instance, Purpose::Logic);
    optimise::tidy(&mut function);
    function
}

pub(crate) fn is_too_large(instance: Instance) -> bool {
    instance.type_arguments.iter().any(|argument| argument.size() > MAX_TYPE_SIZE)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// For the evaluator and for finding recursion. It depends on no analysis.
    Reading,
    Code,
    /// Like `Reading`, and every variable is described.
    Logic,
}

pub(crate) fn lower(context: Context, instance: Instance, purpose: Purpose) -> Function {
    crate::limits::count_instance(context.view.db, instance);
    let loc = Loc::head(instance.def);
    let mut function = Function::new(Vec::new(), loc);
    function[Block::ENTRY].exit = Exit::new(ExitKind::Trap, &[], loc);
    let Some(body) = context.view.body(instance.def).filter(|_| !is_too_large(instance)) else { return function };
    let mut lowerer = Lowerer {
        context,
        types: Representations::new(context.view),
        instance,
        body,
        function,
        block: Block::ENTRY,
        loc,
        locals: body.locals.iter().map(|_| Binding::Values(Args::new())).collect(),
        restart: None,
        abandon: Vec::new(),
        closing: None,
        describes_locals: purpose == Purpose::Logic || purpose == Purpose::Code && !instance.def.file.is_library(),
        is_binding_parameters: false,
        purpose,
        scopes: Vec::new(),
        depth: 0,
        keeps_place: false,
    };
    match &instance.part {
        Part::Lambda(id) if context.lambda(instance).is_some_and(|lambda| lambda.is_generator) => {
            lowerer.describes_locals = false;
            return lowerer.state_machine(*id);
        }
        Part::Lambda(_) if instance.def == *foreign::CALL_THROUGH_POINTER => lowerer.call_through_pointer(),
        Part::Lambda(id) if context.is_task(instance) => lowerer.task_body(*id),
        Part::Lambda(id) if (id.0 as usize) < body.lambdas.len() => lowerer.lambda(*id),
        Part::Lambda(_) => {}
        Part::Entry(thunk) => lowerer.entry(thunk),
        Part::Step(thunk) => lowerer.step(thunk),
    }
    let mut function = lowerer.function;
    optimise::construct_ssa(&mut function);
    clef_ir::verify::debug_check(&function, "lowering");
    function
}

struct Lowerer<'db> {
    context: Context<'db>,
    types: Representations<'db>,
    instance: Instance,
    body: &'db Body,
    function: Function,
    block: Block,
    /// The place that new instructions get.
    loc: Loc,
    locals: Vec<Binding>,
    /// Where a call of the instance itself in tail position jumps to.
    restart: Option<Block>,
    /// In a state machine, the blocks that clean up after each scope around this place, and leave. The innermost is last.
    abandon: Vec<Block>,
    /// In a generator, whether its reader wants no more items.
    closing: Option<Value>,
    describes_locals: bool,
    is_binding_parameters: bool,
    purpose: Purpose,
    /// In a task, the `let!` steps around this place.
    scopes: Vec<tasks::Scope>,
    /// How many other lambdas a task has been lowering inside each other.
    depth: usize,
    /// Whether new instructions keep `loc`, whatever their source.
    keeps_place: bool,
}

/// Where the value of an expression goes.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Return,
    /// To the parameters of a block.
    Join(Block),
    /// Nowhere, and control goes on at the block.
    Discard(Block),
    /// A condition: to the first block if true, else to the second.
    Branch(Block, Block),
    /// It is the result of a task's scope.
    Finish(usize),
    /// It is a computation, whose result is that of the scope.
    Run {
        scope: usize,
        is_return: bool,
    },
}

impl Lowerer<'_> {
    /// Takes the captures, then the parameters.
    fn lambda(&mut self, id: LambdaId) {
        let lambda = &self.body.lambdas[id.0 as usize];
        self.at(lambda.site);
        self.function.loc = self.loc;
        self.function.results = self.scalars_of(&lambda.body);
        let types = lambda.parameters.iter().map(|pattern| self.resolve(pattern.ty));
        let scalars = [self.capture_scalars(lambda), self.types.flatten(types)].concat();
        let incoming = self.add_params(Block::ENTRY, &scalars);
        let start = self.function.add_block();
        self.jump(start, &incoming);
        (self.block, self.restart) = (start, Some(start));
        let params = self.add_params(start, &scalars);
        self.bind_parameters(lambda, &params);
        self.deliver(&lambda.body, Destination::Return);
    }

    fn bind_parameters(&mut self, lambda: &clef_front::typed::Lambda, values: &[Value]) {
        let types: Vec<Ty> = lambda.parameters.iter().map(|pattern| self.resolve(pattern.ty)).collect();
        let (captures, arguments) = values.split_at(self.capture_scalars(lambda).len());
        self.bind_captures(lambda, captures);
        self.is_binding_parameters = true;
        for (pattern, part) in lambda.parameters.iter().zip(self.types.components(types)) {
            self.destructure(pattern, &arguments[part.scalars]);
        }
        self.is_binding_parameters = false;
    }

    fn resolve(&self, ty: Ty) -> Ty {
        self.body.resolve(ty, &self.instance.type_arguments).erased()
    }

    fn scalars_of(&self, expr: &Expr) -> Vec<Scalar> {
        self.types.flatten([self.resolve(expr.ty)])
    }

    fn at(&mut self, site: Site) {
        if !self.keeps_place {
            self.loc.site = site;
        }
    }

    fn emit(&mut self, op: Op, ty: Scalar, args: &[Value]) -> Value {
        self.function.append(self.block, op, ty, args, self.loc)
    }

    fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, Scalar::I32, args);
    }

    fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.function[left].ty.computed(), &[left, right])
    }

    fn binary_with(&mut self, op: BinaryOp, left: Value, number: i64) -> Value {
        let right = if op.is_shift() { self.function.word(number) } else { self.number_like(left, number) };
        self.binary(op, left, right)
    }

    /// A constant of the width of `model`.
    fn number_like(&mut self, model: Value, number: i64) -> Value {
        self.function.integer(number, self.function[model].ty)
    }

    /// Every field of the object at `address`.
    fn load_all(&mut self, shape: Shape, address: Value) -> Args {
        self.load(shape, 0..shape.field_count() as usize, address)
    }

    fn load(&mut self, shape: Shape, fields: std::ops::Range<usize>, address: Value) -> Args {
        fields.map(|field| self.emit(Op::Load(shape, field as u32), shape.field(field as u32), &[address])).collect()
    }

    fn store(&mut self, shape: Shape, first_field: usize, address: Value, values: &[Value]) {
        for (field, &value) in (first_field as u32..).zip(values) {
            self.effect(Op::Store(shape, field), &[address, value]);
        }
    }

    fn zeros(&mut self, scalars: &[Scalar]) -> Args {
        scalars.iter().map(|&scalar| self.function.integer(0, scalar)).collect()
    }

    fn undefined(&mut self, scalars: &[Scalar]) -> Args {
        scalars.iter().map(|&ty| self.function.floating(Op::Undefined, ty)).collect()
    }

    fn add_params(&mut self, block: Block, scalars: &[Scalar]) -> Args {
        scalars.iter().map(|&ty| self.function.add_param(block, ty)).collect()
    }

    /// Ends the current block. The caller chooses the next.
    fn end(&mut self, exit: Exit) {
        self.function[self.block].exit = exit;
    }

    fn jump(&mut self, block: Block, args: &[Value]) {
        self.end(Exit::jump(Edge { block, args: args.into() }, self.loc));
    }

    fn branch(&mut self, condition: Condition, left: Value, right: Value, then: Block, otherwise: Block) {
        let edges = [then.into(), otherwise.into()].into();
        self.end(Exit { edges, ..Exit::new(ExitKind::Branch(condition), &[left, right], self.loc) });
    }

    /// Goes on if the condition holds, and else leaves for `otherwise`.
    fn continue_if(&mut self, condition: Condition, left: Value, right: Value, otherwise: Block) {
        let next = self.function.add_block();
        self.branch(condition, left, right, next, otherwise);
        self.block = next;
    }

    /// Ends the block for good, and goes on in one that nothing reaches.
    fn stop(&mut self, kind: ExitKind) {
        self.end(Exit::new(kind, &[], self.loc));
        self.block = self.function.add_block();
    }

    /// Lets `produce` jump to a new block with values of these types, and goes on there.
    fn joined(&mut self, scalars: &[Scalar], produce: impl FnOnce(&mut Self, Block)) -> Args {
        let join = self.function.add_block();
        let values = self.add_params(join, scalars);
        produce(self, join);
        self.block = join;
        values
    }

    fn send(&mut self, values: &[Value], destination: Destination) {
        match destination {
            Destination::Return => self.end(Exit::new(ExitKind::Return, values, self.loc)),
            Destination::Join(block) => self.jump(block, values),
            Destination::Discard(block) => self.jump(block, &[]),
            Destination::Finish(scope) => self.finish_scope(scope, values),
            Destination::Run { .. } => unreachable!("`deliver` runs a computation"),
            Destination::Branch(then, otherwise) => match self.function.as_integer(values[0]) {
                Some(flag) => self.jump(if flag != 0 { then } else { otherwise }, &[]),
                None => {
                    let zero = self.function.word(0);
                    self.branch(Condition::NotEqual, values[0], zero, then, otherwise);
                }
            },
        }
    }
}
