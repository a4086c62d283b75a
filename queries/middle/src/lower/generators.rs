//! The body of a `seq { }`, as a state machine that takes its captures, its state, and whether to close.

use clef_front::typed::{Expr, LambdaId};
use clef_front::types::Ty;
use clef_ir::{
    Args, Block, Condition, Exit, ExitKind, Function, Instance, Op, Part, Scalar, Value, coroutine, optimise,
};

use super::{Destination, Lowerer};

impl Lowerer<'_> {
    pub(super) fn state_machine(mut self, id: LambdaId) -> Function {
        let lambda = &self.body.lambdas[id.0 as usize];
        self.at(lambda.site);
        self.function.loc = self.loc;
        self.function.results = self.scalars_of(&lambda.body);
        let captures = self.add_params(Block::ENTRY, &self.capture_scalars(lambda));
        let state = self.function.add_param(Block::ENTRY, Scalar::Pointer);
        self.closing = Some(self.function.add_param(Block::ENTRY, Scalar::Bool));
        self.bind_captures(lambda, &captures);
        let closed = self.function.add_block();
        let nothing = self.case(self.resolve(lambda.body.ty), 0, &[]);
        self.function[closed].exit = Exit::new(ExitKind::Return, &nothing, self.loc);
        self.abandon.push(closed);
        self.leave_if_closing();
        let end = self.value(&lambda.body);
        self.send(&end, Destination::Return);
        optimise::construct_ssa(&mut self.function);
        coroutine::make_state_machine(&mut self.function, state, &end);
        clef_ir::verify::debug_check(&self.function, "making a state machine");
        self.function
    }

    pub(super) fn yield_item(&mut self, item: &Expr) -> Args {
        let values = self.value(item);
        self.effect(Op::Yield, &values);
        self.leave_if_closing();
        Args::new()
    }

    fn leave_if_closing(&mut self) {
        if let (Some(closing), Some(&cleanup)) = (self.closing, self.abandon.last()) {
            let zero = self.function.word(0);
            self.continue_if(Condition::Equal, closing, zero, cleanup);
        }
    }

    /// A closure of type `ty` over a new state.
    pub(super) fn start_generator(&mut self, id: LambdaId, ty: Ty) -> Value {
        let machine = Instance::new(self.instance.def, self.instance.type_arguments.clone(), Part::Lambda(id));
        let shape = coroutine::state_shape(self.context.lowered(machine)).expect("a state machine reads its state");
        let zeros = self.zeros(&Vec::from_iter(shape.fields()));
        let mut captures = self.captures(&self.body.lambdas[id.0 as usize]);
        captures.push(self.emit(Op::New(shape), Scalar::Pointer, &zeros));
        self.partial(Some(machine), &captures, 1, ty)
    }
}
