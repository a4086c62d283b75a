//! The intrinsics that reach the hardware, the linker or the board.

use clef_front::diagnostic::Code;
use clef_front::gateway::FAULT_VECTOR;
use clef_front::intrinsic::Intrinsic;
use clef_front::typed::{Expr, ExprKind};
use clef_front::{DefId, Loc, Name};
use clef_ir::evaluate::Stop;
use clef_ir::{Args, Boundary, Callee, ExitKind, Instance, MachineOp, Op, Scalar, Symbol, Value};
use smallvec::smallvec;

use super::Lowerer;

impl Lowerer<'_> {
    pub(super) fn system(&mut self, intrinsic: Intrinsic, operands: &[Expr], values: &[Value], whole: &Expr) -> Args {
        use Intrinsic::*;
        let results = self.scalars_of(whole);
        let value = match intrinsic {
            VolatileRead if self.context.is_host() => {
                return self.simulate_access("load", results[0], values, &results);
            }
            VolatileWrite if self.context.is_host() => {
                return self.simulate_access("store", self.scalars_of(&operands[1])[0], values, &[]);
            }
            VolatileRead => self.emit(Op::VolatileLoad, results[0], values),
            VolatileWrite => self.emit(Op::VolatileStore(self.scalars_of(&operands[1])[0]), Scalar::I32, values),
            AddressOf => self.emit(Op::AddressToInteger, results[0], &values[..1]),
            IsHost => self.function.word(self.context.is_host().into()),
            HasObjects => {
                self.function.word(crate::Settings::get(self.context.db()).has_objects(self.context.db()).into())
            }
            IsForSpeed => {
                let goal = crate::Settings::get(self.context.db()).goal(self.context.db());
                self.function.word((goal == clef_ir::optimise::Goal::Speed).into())
            }
            IsTesting => self.function.word(self.context.tests().is_some().into()),
            RunTest => return self.run_test(values[0]),
            NativeRead | NativeWrite | NativeSize | NativeArray => {
                return self.native_memory(intrinsic, self.resolve(operands[0].ty), values);
            }
            RejectAccessIf => self.emit(Op::RejectIf(Code::BadAccess), Scalar::I32, &values[..2]),
            RejectOnBoardIf => self.emit(Op::RejectIf(Code::NotOnBoard), Scalar::I32, &values[..2]),
            Enter => {
                self.effect(Op::Machine(MachineOp::Enter), values);
                return self.never(ExitKind::Unreachable, whole);
            }
            _ if let Some(op) = machine_op(intrinsic) => self.emit(Op::Machine(op), Scalar::I32, values),
            _ if let Some(boundary) = boundary(intrinsic) => {
                let address = self.function.address(Symbol::Boundary(boundary));
                self.emit(Op::AddressToInteger, Scalar::I32, &[address])
            }
            Asset => return self.asset(&operands[0]),
            RunInitialisers => return self.run_initialisers(),
            RunMain => return self.run_main(values),
            HasFaultHandler => self.function.word(self.fault_handler().is_some().into()),
            RunFaultHandler => return self.run_fault_handler(values),
            Ignore => return Args::new(),
            // Inference has expanded every use of a format.
            _ => return self.never(ExitKind::Trap, whole),
        };
        results.iter().map(|_| value).collect()
    }

    /// Calls the function in a field of the board's descriptor, or gives the field's value.
    pub(super) fn board_field(&mut self, operands: &[Expr], whole: &Expr) -> Args {
        let path = self.context.view.traits(self.instance.def).board_path.unwrap_or(Name::new(""));
        let results = self.scalars_of(whole);
        let Some(field) = self.context.board_field(path) else {
            let driver = path.as_str().rsplit('.').nth(1).unwrap_or(path.as_str());
            let message = format!("this board has no `{driver}` driver");
            self.reject(Code::NotOnBoard, &message, "choose another board, or add the driver to the board's file");
            return self.zeros(&results);
        };
        let cells = field.cells.iter().zip(self.types.flatten([field.ty]));
        let value: Args = cells.map(|(&cell, ty)| self.function.constant(cell, ty)).collect();
        if field.ty.uncurry(1).0.is_empty() {
            return value;
        }
        let arguments: Vec<Args> = operands.iter().map(|operand| self.value(operand)).collect();
        let call = self.apply_closure(value[0], field.ty, &arguments);
        self.complete(call, &results)
    }

    fn asset(&mut self, path: &Expr) -> Args {
        let ExprKind::Text(path) = path.kind else {
            let hint = "write `Asset.bytes \"logo.bin\"`";
            self.reject(Code::NotConstant, "an asset's path has to be a literal", hint);
            return smallvec![self.function.integer(0, Scalar::Pointer), self.function.word(0)];
        };
        let length = self.context.view.asset_length(self.instance.def.file, path);
        smallvec![
            self.function.address(Symbol::Asset((self.instance.def, path).into())),
            self.function.word(length as i64)
        ]
    }

    fn run_initialisers(&mut self) -> Args {
        for &def in &self.context.view.program().values {
            let initial = self.context.initial(def);
            if let Some(Stop::Rejected(loc, code, text)) = initial.stop {
                // A tail call leaves no trace of its place.
                let is_inlined = loc.def.file != def.file && self.context.view.traits(loc.def).is_inline;
                let loc = if loc.def.file.is_library() || is_inlined { Loc::head(def) } else { loc };
                let operands = [self.function.word(1), self.function.address(Symbol::Text(text))];
                self.function.append(self.block, Op::RejectIf(code), Scalar::I32, &operands, loc);
            } else if initial.stop.is_some() {
                let shape = initial.objects[0].shape;
                let values = self.call_definition(def, &[], &shape.fields().collect::<Vec<_>>());
                let address = self.function.address(Symbol::Static(def, 0));
                self.store(shape, 0, address, &values);
            }
        }
        Args::new()
    }

    /// The host has no registers, so `Bus` stands in for them.
    fn simulate_access(&mut self, name: &str, scalar: Scalar, values: &[Value], results: &[Scalar]) -> Args {
        let arguments = [values, &[self.function.word(scalar.bits().into())]].concat();
        let words = self.call_library("Bus", name, Vec::new(), &arguments, &vec![Scalar::I32; results.len()]);
        words.iter().map(|&word| self.emit(Op::Convert, scalar, &[word])).collect()
    }

    fn run_test(&mut self, index: Value) -> Args {
        let Some(tests @ [_, ..]) = self.context.tests() else { return Args::new() };
        self.joined(&[], |lowerer, after| {
            let blocks = lowerer.switch(index, (0..tests.len() as i64).collect(), Some(after));
            for (block, &test) in blocks.into_iter().zip(tests) {
                lowerer.block = block;
                lowerer.call_definition(test, &[], &[]);
                lowerer.jump(after, &[]);
            }
        })
    }

    /// Firmware gives no arguments. A program without an entry point is its initialisers alone.
    fn run_main(&mut self, given: &[Value]) -> Args {
        let zero = self.function.word(0);
        let Some(&main) = self.context.view.program().entry_points.last() else { return smallvec![zero] };
        let none = [self.function.floating(Op::Undefined, Scalar::Pointer), zero];
        self.call_definition(main, if given.is_empty() { &none } else { given }, &[Scalar::I32])
    }

    fn fault_handler(&self) -> Option<DefId> {
        let handlers = &self.context.view.program().handlers;
        handlers.iter().find(|(vector, _)| vector.as_str() == FAULT_VECTOR).map(|&(_, def)| def)
    }

    /// The handler takes the address, or `()`.
    fn run_fault_handler(&mut self, address: &[Value]) -> Args {
        let Some(handler) = self.fault_handler() else { return Args::new() };
        let parameters = self.context.view.signature(handler).map(|signature| signature.ty.uncurry(1).0);
        let count = self.types.flatten(parameters.unwrap_or_default()).len();
        self.call_definition(handler, &address[..count], &[])
    }

    fn call_definition(&mut self, def: DefId, arguments: &[Value], results: &[Scalar]) -> Args {
        let callee = Callee::Direct(Instance::root(def, Vec::new()));
        self.function.append_call(self.block, callee, arguments, results, self.loc)
    }
}

fn machine_op(intrinsic: Intrinsic) -> Option<MachineOp> {
    Some(match intrinsic {
        Intrinsic::Semihost => MachineOp::Semihost,
        Intrinsic::WaitForInterrupt => MachineOp::WaitForInterrupt,
        Intrinsic::Nop => MachineOp::Nop,
        Intrinsic::MaskInterrupts => MachineOp::MaskInterrupts,
        Intrinsic::RestoreInterrupts => MachineOp::RestoreInterrupts,
        Intrinsic::DataBarrier => MachineOp::DataBarrier,
        Intrinsic::MemoryBarrier => MachineOp::MemoryBarrier,
        Intrinsic::InstructionBarrier => MachineOp::InstructionBarrier,
        Intrinsic::StackPointer => MachineOp::StackPointer,
        Intrinsic::SetStackPointer => MachineOp::SetStackPointer,
        _ => return None,
    })
}

fn boundary(intrinsic: Intrinsic) -> Option<Boundary> {
    Some(match intrinsic {
        Intrinsic::DataLoad => Boundary::DataLoad,
        Intrinsic::DataStart => Boundary::DataStart,
        Intrinsic::DataEnd => Boundary::DataEnd,
        Intrinsic::ZeroedEnd => Boundary::ZeroedEnd,
        Intrinsic::RegionStart => Boundary::RegionStart,
        Intrinsic::RegionEnd => Boundary::RegionEnd,
        Intrinsic::StackLimit => Boundary::StackLimit,
        Intrinsic::StackTop => Boundary::StackTop,
        _ => return None,
    })
}
