//! One function. Its blocks are sorted, so every value has its name before a use asks for it.

mod arithmetic;
mod calls;
mod floats;
mod machine;
mod memory;

use std::fmt::Write;

use clef_front::Loc;
use clef_ir::{Block, Constant, Edge, Exit, ExitKind, Function, Op, Symbol, Value};
use rustc_hash::FxHashMap;

use crate::syntax::Operations;
use crate::{Module, Program};

pub(crate) fn write(program: &Program, symbol: Symbol, function: &Function, module: &mut Module) {
    let mut writer = Writer {
        program,
        function,
        module,
        out: Operations::new(program),
        frame: String::new(),
        names: FxHashMap::default(),
        constants: FxHashMap::default(),
        objects: FxHashMap::default(),
        saved: Vec::new(),
    };
    let head = writer.head(program.name(symbol));
    writer.locate(function.loc);
    writer.receive_arguments(symbol);
    function.blocks.keys().for_each(|block| writer.block(block));
    writer.locate(function.loc);
    let Writer { frame, out, module, .. } = writer;
    _ = writeln!(module.definitions, "  {head} {{\n{frame}{}  }}{}", out.text, out.location);
}

struct Writer<'a> {
    program: &'a Program,
    function: &'a Function,
    module: &'a mut Module,
    out: Operations<'a>,
    /// The operations that make the objects of the frame, which stand first.
    frame: String,
    /// For an address inside a known object, that of its offset.
    names: FxHashMap<Value, String>,
    /// Those that the current block has made.
    constants: FxHashMap<Value, String>,
    /// The `memref` of each array in the frame, and its size.
    objects: FxHashMap<Value, (String, u32)>,
    /// In an interrupt handler, the words that the buffer for arguments had.
    saved: Vec<String>,
}

impl Writer<'_> {
    fn locate(&mut self, loc: Loc) {
        self.out.location = format!(" loc(#loc{})", self.module.places.insert_full(loc).0);
    }

    fn declare(&mut self, param: Value) -> String {
        self.names.insert(param, format!("%{param}"));
        format!("%{param}: {}", self.type_of(param))
    }

    fn block(&mut self, block: Block) {
        let function = self.function;
        if block != Block::ENTRY {
            let params: Vec<String> = function[block].params.iter().map(|&param| self.declare(param)).collect();
            let params = if params.is_empty() { String::new() } else { format!("({})", params.join(", ")) };
            _ = writeln!(self.out.text, "  ^{block}{params}:");
        }
        self.constants.clear();
        let insts: Vec<Value> = function.code_in(block).collect();
        for (position, &value) in insts.iter().enumerate() {
            self.locate(function[value].loc);
            self.instruction(value, &insts[position + 1..]);
        }
        self.locate(function[block].exit.loc);
        self.exit(&function[block].exit);
    }

    fn instruction(&mut self, value: Value, following: &[Value]) {
        let function = self.function;
        let (inst, args) = (&function[value], &function[value].args[..]);
        let name = match inst.op {
            Op::Binary(op) => self.binary(op, args[0], args[1]),
            Op::Compare(condition) => {
                let flag = self.test(condition, args);
                self.out.cast("extui", &flag, "i1", "i32")
            }
            Op::Convert | Op::ZeroExtend | Op::AddressToInteger => self.convert(value, args[0]),
            Op::Float(op) => self.float(op, inst.ty, args),
            Op::Freeze => self.operand(args[0]),
            Op::Element(shape) => self.element(shape, args[0], args[1]),
            Op::Load(shape, field) => self.load_field(shape, field, args[0]),
            Op::Store(shape, field) => return self.store_field(shape, field, args[0], args[1]),
            Op::FrameArray(shape, count) => return self.frame_array(value, shape, count),
            Op::VolatileLoad => self.volatile_load(inst.ty, args[0]),
            Op::VolatileStore(scalar) => return self.volatile_store(scalar, args[0], args[1]),
            Op::Machine(op) => return self.machine(op, value, args),
            Op::Call(callee) => {
                let results = following.iter().take_while(|&&next| matches!(function[next].op, Op::Result(_))).count();
                let types: Vec<_> = following[..results].iter().map(|&result| function[result].ty).collect();
                let names = self.call(callee, args, &types);
                return self.names.extend(following.iter().copied().zip(names));
            }
            Op::Result(_) | Op::Assume(_) => return,
            op => unreachable!("{op:?} in an expanded function"),
        };
        self.names.insert(value, name);
    }

    fn exit(&mut self, exit: &Exit) {
        let edges: Vec<String> = exit.edges.iter().map(|edge| self.edge(edge)).collect();
        let operation = match &exit.kind {
            ExitKind::Jump => format!("cf.br {}", edges[0]),
            ExitKind::Branch(condition) => {
                format!("cf.cond_br {}, {}, {}", self.test(*condition, &exit.args), edges[0], edges[1])
            }
            ExitKind::Switch(cases) => {
                let arms: String = cases.iter().zip(&edges).map(|(case, edge)| format!(", {case}: {edge}")).collect();
                format!("cf.switch {} : i32, [default: {}{arms}]", self.operand(exit.args[0]), edges[cases.len()])
            }
            ExitKind::Return => {
                let results = self.operands(&exit.args);
                return self.give_results(&results);
            }
            ExitKind::TailCall(callee) => return self.tail_call(*callee, &exit.args),
            ExitKind::Trap => {
                self.trap();
                "llvm.unreachable".to_owned()
            }
            ExitKind::Unreachable => "llvm.unreachable".to_owned(),
        };
        self.out.effect(operation);
    }

    fn edge(&mut self, edge: &Edge) -> String {
        if edge.args.is_empty() {
            return format!("^{}", edge.block);
        }
        let types = self.program.types_of(edge.args.iter().map(|&argument| self.function[argument].ty));
        format!("^{}({} : {types})", edge.block, self.operands(&edge.args).join(", "))
    }

    fn type_of(&self, value: Value) -> &'static str {
        self.program.type_of(self.function[value].ty)
    }

    fn operands(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    fn operand(&mut self, value: Value) -> String {
        if let Some(name) = self.constants.get(&value) {
            return name.clone();
        }
        let name = match self.function[value].op {
            Op::Constant(Constant::Integer(number)) => self.out.constant(number, self.type_of(value)),
            Op::Undefined => self.out.constant(0, self.type_of(value)),
            Op::Constant(Constant::Address(symbol)) => self.out.address_of(symbol),
            _ if let Some(address) = self.address_in_object(value) => address,
            _ => return self.names[&value].clone(),
        };
        self.constants.insert(value, name.clone());
        name
    }
}
