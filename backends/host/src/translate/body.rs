//! The blocks of a Clef function.

use clef_ir::{
    BinaryOp, Block, Callee, Constant, Edge, Exit, ExitKind, Function, MachineOp, Op, Scalar, Symbol, Value,
};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, MemFlagsData, TrapCode};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use cranelift_frontend::Switch;

use super::emitter::{Emitter, computed, signature};
use super::float_values;
use super::numbers::float_like;
use super::sums::{Sum, Sums};
use crate::LAYOUT;

const TRAP: TrapCode = TrapCode::unwrap_user(1);

/// The blocks are sorted, so every value is translated before its uses.
pub(super) fn translate(function: &Function, emitter: &mut Emitter) {
    let blocks = function.blocks.keys().map(|_| emitter.builder.create_block()).collect();
    let mut body = Body {
        function,
        emitter,
        blocks,
        values: SecondaryMap::new(),
        is_float: float_values::find(function),
        results: Vec::new(),
    };
    for (block, data) in &function.blocks {
        for &param in &data.params {
            let ty = body.preferred_type(param);
            body.values[param] = Some(body.emitter.builder.append_block_param(body.blocks[block], ty));
        }
    }
    let sums = Sums::find(function);
    function.blocks.keys().for_each(|block| body.block(block, &sums));
}

struct Body<'a, 'b> {
    function: &'a Function,
    emitter: &'a mut Emitter<'b>,
    blocks: PrimaryMap<Block, clif::Block>,
    /// A float can be here as a float or as its bits.
    values: SecondaryMap<Value, Option<clif::Value>>,
    is_float: SecondaryMap<Value, bool>,
    /// Those of the latest call.
    results: Vec<clif::Value>,
}

impl Body<'_, '_> {
    fn block(&mut self, block: Block, sums: &Sums) {
        let (function, own) = (self.function, self.blocks[block]);
        self.emitter.builder.switch_to_block(own);
        if function[block].exit.kind == ExitKind::Trap && block != Block::ENTRY {
            self.emitter.builder.set_cold_block(own);
        }
        for (position, &inst) in function[block].insts.iter().enumerate() {
            if !matches!(function[inst].op, Op::Describe(_)) && !sums.absorbed.contains(&inst) {
                self.emitter.at(function[inst].loc);
                self.values[inst] = match sums.by_result.get(&inst) {
                    Some(sum) => self.sum(sum),
                    None => self.instruction(inst, &function[block].insts[position + 1..]),
                };
            }
        }
        self.emitter.at(function[block].exit.loc);
        self.exit(&function[block].exit);
    }

    fn value(&mut self, value: Value) -> clif::Value {
        let ty = computed(self.function[value].ty);
        match self.function[value].op {
            Op::Constant(Constant::Integer(number)) => self.emitter.integer(ty, number),
            Op::Constant(Constant::Address(symbol)) => self.emitter.address(symbol),
            Op::Undefined => self.emitter.integer(ty, 0),
            _ => self.values[value].expect("a value is defined before its uses"),
        }
    }

    fn preferred_type(&self, value: Value) -> clif::Type {
        let ty = computed(self.function[value].ty);
        if self.is_float[value] { float_like(ty) } else { ty }
    }

    fn value_as(&mut self, ty: clif::Type, value: Value) -> clif::Value {
        let value = self.value(value);
        self.emitter.bits_as(ty, value)
    }

    /// As integers.
    fn all(&mut self, values: &[Value]) -> Vec<clif::Value> {
        values.iter().map(|&value| self.value_as(computed(self.function[value].ty), value)).collect()
    }

    fn instruction(&mut self, value: Value, following: &[Value]) -> Option<clif::Value> {
        let (function, inst) = (self.function, &self.function[value]);
        if let Op::Result(index) = inst.op {
            return Some(self.results[index as usize]);
        }
        let args = match inst.op {
            Op::Float(_) | Op::Store(..) => inst.args.iter().map(|&operand| self.value(operand)).collect(),
            _ => self.all(&inst.args),
        };
        let ty = self.preferred_type(value);
        let emitter = &mut *self.emitter;
        Some(match inst.op {
            Op::Binary(op) => emitter.binary(op, args[0], args[1]),
            Op::Compare(condition) => {
                let holds = emitter.compare(condition, args[0], args[1]);
                emitter.zero_extend(I32, holds)
            }
            Op::Float(op) => emitter.float(op, inst.ty, &args),
            Op::Convert | Op::AddressToInteger => emitter.convert(inst.ty, args[0]),
            Op::ZeroExtend => emitter.zero_extend(I64, args[0]),
            Op::Freeze => args[0],
            // An index that is used has passed its check, and so is not negative.
            Op::Element(shape) => {
                let (index, stride) = (emitter.zero_extend(I64, args[1]), LAYOUT.stride(shape));
                let (op, operand) = match stride.is_power_of_two() {
                    true => (BinaryOp::ShiftLeft, stride.ilog2()),
                    false => (BinaryOp::Multiply, stride),
                };
                let operand = emitter.integer(I64, operand.into());
                let offset = if stride == 1 { index } else { emitter.binary(op, index, operand) };
                emitter.builder.ins().iadd(args[0], offset)
            }
            Op::Load(shape, field) if ty.is_float() => {
                emitter.builder.ins().load(ty, MemFlagsData::new(), args[0], LAYOUT.offset(shape, field) as i32)
            }
            Op::Load(shape, field) => emitter.load(inst.ty, args[0], LAYOUT.offset(shape, field)),
            Op::VolatileLoad => emitter.load(inst.ty, args[0], 0),
            Op::FrameArray(shape, count) => emitter.frame_memory(LAYOUT.size(shape, count)),
            Op::Machine(MachineOp::Semihost | MachineOp::MaskInterrupts | MachineOp::StackPointer) => {
                emitter.integer(I32, 0)
            }
            _ => {
                let results = following.iter().take_while(|&&next| matches!(function[next].op, Op::Result(_)));
                self.effect(value, &args, results.map(|&result| function[result].ty));
                return None;
            }
        })
    }

    fn sum(&mut self, sum: &Sum) -> Option<clif::Value> {
        let mut vectors = Vec::new();
        for factors in &sum.runs {
            let lanes: Vec<clif::Value> = factors.iter().map(|&load| self.lanes_from(load)).collect();
            vectors.push(self.emitter.multiply_pairs(lanes[0], lanes.get(1).copied()));
        }
        let words = vectors.into_iter().reduce(|left, right| self.emitter.binary(BinaryOp::Add, left, right))?;
        let total = self.emitter.add_lanes(words);
        let others = self.all(&sum.other_terms).into_iter();
        Some(others.fold(total, |total, term| self.emitter.binary(BinaryOp::Add, total, term)))
    }

    fn lanes_from(&mut self, load: Value) -> clif::Value {
        let address = self.value(self.function[load].args[0]);
        let Op::Load(shape, field) = self.function[load].op else { unreachable!("a factor is a load") };
        self.emitter.load_lanes(shape.field(field), address)
    }

    fn effect(&mut self, value: Value, args: &[clif::Value], results: impl Iterator<Item = Scalar>) {
        let inst = &self.function[value];
        match inst.op {
            Op::Store(shape, field) => {
                self.emitter.store(shape.field(field), args[1], args[0], LAYOUT.offset(shape, field))
            }
            Op::VolatileStore(scalar) => self.emitter.store(scalar, args[1], args[0], 0),
            Op::Call(Callee::Foreign(signature)) => self.results = self.emitter.call_c(args[0], &signature, &args[1..]),
            Op::Call(callee) => {
                let call = self.call(callee, (&inst.args, args), results, false);
                self.results = self.emitter.builder.inst_results(call).to_vec();
            }
            // A process has no interrupts to wait for or to mask.
            Op::Machine(_) => {}
            op => unreachable!("{op:?} in a finished function"),
        }
    }

    fn call(
        &mut self,
        callee: Callee,
        (arguments, translated): (&[Value], &[clif::Value]),
        results: impl Iterator<Item = Scalar>,
        is_tail: bool,
    ) -> clif::Inst {
        let skipped = usize::from(!matches!(callee, Callee::Direct(_)));
        let signature = signature(arguments[skipped..].iter().map(|&argument| self.function[argument].ty), results);
        let passed = &translated[skipped..];
        if let Callee::Direct(instance) = callee {
            let (callee, ins) =
                (self.emitter.function(Symbol::Function(instance), signature), self.emitter.builder.ins());
            return if is_tail { ins.return_call(callee, passed) } else { ins.call(callee, passed) };
        }
        let (signature, ins) = (self.emitter.builder.import_signature(signature), self.emitter.builder.ins());
        match is_tail {
            true => ins.return_call_indirect(signature, translated[0], passed),
            false => ins.call_indirect(signature, translated[0], passed),
        }
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, Vec<BlockArg>) {
        let passed = self.function[edge.block].params.iter().zip(&edge.args);
        let arguments =
            passed.map(|(&param, &argument)| BlockArg::Value(self.value_as(self.preferred_type(param), argument)));
        let arguments = arguments.collect();
        (self.blocks[edge.block], arguments)
    }

    fn jump(&mut self, edge: &Edge) -> clif::Inst {
        let (block, arguments) = self.edge(edge);
        self.emitter.builder.ins().jump(block, &arguments)
    }

    fn exit(&mut self, exit: &Exit) {
        let args = self.all(&exit.args);
        _ = match &exit.kind {
            ExitKind::Jump => self.jump(&exit.edges[0]),
            ExitKind::Branch(condition) => {
                let (then, otherwise) = (self.edge(&exit.edges[0]), self.edge(&exit.edges[1]));
                let holds = self.emitter.compare(*condition, args[0], args[1]);
                self.emitter.builder.ins().brif(holds, then.0, &then.1, otherwise.0, &otherwise.1)
            }
            ExitKind::Switch(cases) => return self.switch(args[0], cases, &exit.edges),
            ExitKind::Return => self.emitter.builder.ins().return_(&args),
            ExitKind::TailCall(callee) => {
                self.call(*callee, (&exit.args, &args), self.function.results.iter().copied(), true)
            }
            ExitKind::Trap | ExitKind::Unreachable => self.emitter.builder.ins().trap(TRAP),
        };
    }

    /// Cranelift's switch passes no arguments, so each edge gets a block.
    fn switch(&mut self, subject: clif::Value, cases: &[i64], edges: &[Edge]) {
        let blocks: Vec<clif::Block> = edges.iter().map(|_| self.emitter.builder.create_block()).collect();
        let mut switch = Switch::new();
        cases.iter().zip(&blocks).for_each(|(&case, &block)| switch.set_entry((case as u32).into(), block));
        switch.emit(&mut self.emitter.builder, subject, blocks[cases.len()]);
        for (edge, block) in edges.iter().zip(blocks) {
            self.emitter.builder.switch_to_block(block);
            self.jump(edge);
        }
    }
}
