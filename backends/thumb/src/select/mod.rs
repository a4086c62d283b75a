//! Instruction selection.
//!
//! It walks the function backwards. An instruction asks for the registers of only those operands that it cannot fold
//! into itself, and a pure instruction that nothing has asked for by the time the walk reaches it is dead.

mod arithmetic;
mod bases;
mod calls;
mod conditions;
mod constants;
mod exits;
mod floats;
mod machine;
mod memory;
mod notes;
mod pairs;
mod wide;

use clef_front::Loc;
use clef_image::CallTarget;
use clef_ir::analysis::{Graph, Loops, sort_blocks_for_layout};
use clef_ir::optimise::Goal;
use clef_ir::{Block, ExitKind, Function, Homes, Op, Scalar, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::constants::SharedConstants;
use crate::Options;
use crate::isa::{Instruction, Isa, Reg};
use crate::mir::{self, Inst, Kind, Source};

pub(crate) fn select(mut function: Function, options: Options) -> mir::Function {
    if options.isa == Isa::Thumb2 && options.goal == Goal::Speed {
        pairs::bring_pairs_together(&mut function);
    }
    split_critical_edges(&mut function);
    sort_blocks_for_layout(&mut function);
    let graph = Graph::new(&function);
    let loops = Loops::new(&function, &graph);
    let mut selector = Selector {
        options,
        ir: &function,
        graph: &graph,
        loops: &loops,
        uses: function.use_counts(),
        homes: function.homes(),
        registers: SecondaryMap::with_capacity(function.values.len()),
        register_count: Reg::FIRST_VIRTUAL,
        constants: SharedConstants::default(),
        bases: bases::RegisterBases::new(&function, options.isa),
        frame: memory::FrameObjects::new(&function),
        result_pointer: None,
        calls: Vec::new(),
        divisions: FxHashMap::default(),
        output: Vec::new(),
        block: Block::ENTRY,
        position: 0,
        loc: function.loc,
    };
    let mut bodies: Vec<Vec<Inst>> = function.blocks.keys().rev().map(|block| selector.select_block(block)).collect();
    bodies.reverse();
    bodies.iter_mut().for_each(|body| selector.share_near_constants(body));
    selector.define_shared_constants(&mut bodies);

    let mut insts = Vec::with_capacity(bodies.iter().map(Vec::len).sum());
    let mut notes = notes::Notes::default();
    let mut blocks = Vec::with_capacity(bodies.len());
    for ((block, data), body) in function.blocks.iter().zip(bodies) {
        let successors = data.exit.edges.iter().map(|edge| edge.block.index()).collect();
        let start = insts.len();
        for inst in body {
            match inst.kind {
                Kind::Note(description) => notes.add(&selector, insts.len(), description),
                _ => insts.push(inst),
            }
        }
        blocks.push(mir::Block { insts: start..insts.len(), successors, loop_depth: loops.depth(block) });
    }
    mir::Function {
        isa: options.isa,
        insts,
        blocks,
        register_count: selector.register_count,
        incoming_bytes: selector.own_convention().stack_bytes,
        objects: selector.frame.sizes,
        variables: notes.variables.into_values().collect(),
        notes: notes.all,
        calls: selector.calls,
        sets_priorities: machine::sets_priorities(&function),
        loc: function.loc,
    }
}

/// Gives the copies and the allocator's moves on every edge a block to go in. Those that stay empty leave no code.
fn split_critical_edges(function: &mut Function) {
    let mut entries = vec![0u32; function.blocks.len()];
    function.blocks.values().flat_map(|data| &data.exit.edges).for_each(|edge| entries[edge.block.index()] += 1);
    for block in function.blocks.keys() {
        for index in 0..function[block].exit.edges.len() {
            let exit = &function[block].exit;
            if exit.kind != ExitKind::Jump
                && (entries[exit.edges[index].block.index()] > 1 || !exit.edges[index].args.is_empty())
            {
                function.split_edge(block, index);
            }
        }
    }
}

struct Selector<'a> {
    options: Options,
    ir: &'a Function,
    graph: &'a Graph,
    loops: &'a Loops,
    uses: SecondaryMap<Value, u32>,
    homes: Homes,
    /// Set for the values that something has asked for. The high word of a 64-bit value is in the next register.
    registers: SecondaryMap<Value, Option<Reg>>,
    register_count: u32,
    constants: SharedConstants,
    bases: bases::RegisterBases,
    frame: memory::FrameObjects,
    result_pointer: Option<Reg>,
    calls: Vec<(CallTarget, Option<u32>)>,
    /// For a division, the later one whose result its call gives too.
    divisions: FxHashMap<Value, Value>,
    output: Vec<Inst>,
    block: Block,
    position: usize,
    loc: Loc,
}

impl Selector<'_> {
    fn select_block(&mut self, block: Block) -> Vec<Inst> {
        let data = &self.ir[block];
        (self.block, self.loc) = (block, data.exit.loc);
        self.backwards(|selector| selector.exit(&data.exit));
        for (position, &value) in data.insts.iter().enumerate().rev() {
            let op = self.ir[value].op;
            if op.has_effect() || self.registers[value].is_some() {
                (self.loc, self.position) = (self.ir[value].loc, position);
                self.backwards(|selector| selector.instruction(value, &data.insts[position + 1..]));
            }
        }
        if block == Block::ENTRY {
            self.loc = self.ir.loc;
            self.backwards(Self::receive_arguments);
        }
        self.output.reverse();
        std::mem::take(&mut self.output)
    }

    /// Lets `select` emit in the order of execution, into a block that is being built from its end.
    fn backwards(&mut self, select: impl FnOnce(&mut Self)) {
        let start = self.output.len();
        select(self);
        self.output[start..].reverse();
    }

    fn instruction(&mut self, value: Value, following: &[Value]) {
        let inst = &self.ir[value];
        let args = &inst.args[..];
        match inst.op {
            Op::Binary(op) if inst.ty == Scalar::I64 => self.wide_binary(op, value, args[0], args[1]),
            Op::Binary(op) => self.binary(op, value, args[0], args[1]),
            Op::Element(_) => self.binary(clef_ir::BinaryOp::Add, value, args[0], args[1]),
            Op::Convert | Op::ZeroExtend | Op::AddressToInteger | Op::Freeze => self.convert(value, args[0]),
            Op::Saturate { signed, bits } => {
                let (dst, src) = (self.register(value), self.register(args[0]));
                self.emit(Instruction::Saturate { signed, dst, src, bits });
            }
            Op::Float(_) => self.float(value),
            Op::Compare(condition) => {
                let (body, condition) = self.test(condition, args[0], args[1]);
                let dst = self.register(value);
                self.push(body, Kind::SetIf(dst, condition));
            }
            Op::Check(condition) => {
                let (body, condition) = self.test(condition, args[0], args[1]);
                self.push(body, Kind::Check(condition));
            }
            Op::Load(..) | Op::Store(..) | Op::VolatileLoad | Op::VolatileStore(_) => self.access(value),
            Op::Call(callee) => {
                let results = following.iter().take_while(|&&next| matches!(self.ir[next].op, Op::Result(_))).count();
                self.call(callee, args, &following[..results]);
            }
            Op::Describe(_) => self.push(SmallVec::new(), Kind::Note(value)),
            Op::Machine(op) => self.machine(op, value, args),
            Op::Result(_) | Op::Assume(_) | Op::FrameArray(..) => {}
            op => unreachable!("{op:?} in an expanded function"),
        }
    }

    fn push(&mut self, body: SmallVec<[Instruction; 1]>, kind: Kind) {
        self.output.push(Inst { body, kind, loc: self.loc });
    }

    fn emit(&mut self, instruction: Instruction) {
        self.push(smallvec![instruction], Kind::Plain);
    }

    /// Emits the instruction if the core has it.
    fn try_emit(&mut self, instruction: Instruction) -> bool {
        let exists = instruction.exists(self.options.isa);
        if exists {
            self.emit(instruction);
        }
        exists
    }

    fn copy(&mut self, copies: Vec<(Reg, Source)>) {
        if !copies.is_empty() {
            self.push(SmallVec::new(), Kind::Copies(copies));
        }
    }

    fn has_thumb2(&self) -> bool {
        self.options.isa == Isa::Thumb2
    }

    fn temporary(&mut self) -> Reg {
        self.register_count += 1;
        Reg(self.register_count - 1)
    }

    /// The words of a value: 0, and 1 for the high word of a 64-bit one.
    fn halves(&self, value: Value) -> std::ops::Range<u32> {
        0..if self.ir[value].ty == Scalar::I64 { 2 } else { 1 }
    }

    fn register(&mut self, value: Value) -> Reg {
        self.half(value, 0)
    }

    fn half(&mut self, value: Value, half: u32) -> Reg {
        let source = self.source(value, half);
        self.in_register(source)
    }

    fn source(&mut self, value: Value, half: u32) -> Source {
        if let Some(source) = self.constant_source(value, half) {
            return source;
        }
        let first = *self.registers[value].get_or_insert(Reg(self.register_count));
        self.register_count = self.register_count.max(first.0 + self.halves(value).end);
        Source::Reg(Reg(first.0 + half))
    }

    /// Whether `value` has no other use and is computed in this block, so that folding it into its user is a gain.
    fn is_foldable(&self, value: Value) -> bool {
        self.uses[value] == 1 && self.homes[value] == Some(self.block)
    }
}
