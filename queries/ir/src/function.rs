//! A function: blocks with parameters in place of phi nodes, and one value for each instruction.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use clef_front::Loc;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::{Callee, Condition, Constant, Op, Scalar, SourceVariable, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "var");

impl Block {
    /// Its parameters are the function's, and nothing jumps to it.
    pub const ENTRY: Self = Self(0);
}

/// The block in which each value is defined. Constants have none.
pub type Homes = SecondaryMap<Value, Option<Block>>;

pub type Args = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub results: Vec<Scalar>,
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub variables: PrimaryMap<Variable, Scalar>,
    /// The variables that hold each `let mutable` of the source, until SSA form is built.
    pub described: Vec<(SourceVariable, Vec<Variable>)>,
    pub loc: Loc,
    constants: Constants,
}

/// The floating values, found by their operation and type. It holds no keys, as every stored function has one.
#[derive(Clone, Debug, Default)]
struct Constants(HashTable<Value>);

/// It follows from the function's values.
impl PartialEq for Constants {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Constants {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    /// Meaningless for an operation that gives no value.
    pub ty: Scalar,
    pub args: Args,
    pub loc: Loc,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub exit: Exit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    pub kind: ExitKind,
    pub args: Args,
    pub edges: SmallVec<[Edge; 2]>,
    pub loc: Loc,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExitKind {
    Jump,
    /// Takes the first edge if the condition holds of the two operands.
    Branch(Condition),
    /// An edge for each of these words, in ascending order, and a last one for all others.
    Switch(Arc<[i64]>),
    Return,
    /// A call that must not grow the stack.
    TailCall(Callee),
    Trap,
    Unreachable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub block: Block,
    pub args: Args,
}

impl From<Block> for Edge {
    fn from(block: Block) -> Self {
        Self { block, args: Args::new() }
    }
}

impl Exit {
    pub fn new(kind: ExitKind, args: &[Value], loc: Loc) -> Self {
        Self { kind, args: args.into(), edges: SmallVec::new(), loc }
    }

    pub fn jump(edge: Edge, loc: Loc) -> Self {
        Self { edges: SmallVec::from_iter([edge]), ..Self::new(ExitKind::Jump, &[], loc) }
    }

    pub fn branch(condition: Condition, operands: [Value; 2], edges: [Edge; 2], loc: Loc) -> Self {
        Self { edges: edges.into(), ..Self::new(ExitKind::Branch(condition), &operands, loc) }
    }

    /// Whether the program ends here, or never gets here.
    pub fn stops(&self) -> bool {
        matches!(self.kind, ExitKind::Trap | ExitKind::Unreachable)
    }

    /// Makes it a jump along one of its edges.
    pub fn decide(&mut self, edge: usize) {
        *self = Self::jump(self.edges.swap_remove(edge), self.loc);
    }

    /// Its own operands, then the arguments of its edges.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.args.iter().chain(self.edges.iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.args.iter_mut().chain(self.edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    /// The edge that it takes when its operands are these numbers.
    pub fn edge_taken(&self, operands: &[i64]) -> Option<usize> {
        match (&self.kind, operands) {
            (ExitKind::Jump, _) => Some(0),
            (ExitKind::Branch(condition), &[left, right]) => Some(usize::from(!condition.holds(left, right))),
            (ExitKind::Switch(cases), [value]) => Some(cases.binary_search(value).unwrap_or(cases.len())),
            _ => None,
        }
    }
}

impl Function {
    pub fn new(results: Vec<Scalar>, loc: Loc) -> Self {
        let (values, blocks, variables) = (PrimaryMap::new(), PrimaryMap::new(), PrimaryMap::new());
        let mut function =
            Self { results, values, blocks, variables, described: Vec::new(), loc, constants: Constants::default() };
        function.add_block();
        function
    }

    pub fn params(&self) -> &[Value] {
        &self[Block::ENTRY].params
    }

    pub fn add_block(&mut self) -> Block {
        let exit = Exit::new(ExitKind::Unreachable, &[], self.loc);
        self.blocks.push(BlockData { params: Vec::new(), insts: Vec::new(), exit })
    }

    pub fn add_param(&mut self, block: Block, ty: Scalar) -> Value {
        let param = self.create(Op::Parameter, ty, &[], self.loc);
        self[block].params.push(param);
        param
    }

    /// An instruction that stands in no block yet.
    pub fn create(&mut self, op: Op, ty: Scalar, args: &[Value], loc: Loc) -> Value {
        self.values.push(Inst { op, ty, args: args.into(), loc })
    }

    pub fn append(&mut self, block: Block, op: Op, ty: Scalar, args: &[Value], loc: Loc) -> Value {
        let value = self.create(op, ty, args, loc);
        self[block].insts.push(value);
        value
    }

    /// Equal constants are one value, so that values compare by identity.
    pub fn floating(&mut self, op: Op, ty: Scalar) -> Value {
        let inst = Inst { op, ty: ty.computed(), args: Args::new(), loc: self.loc };
        let (wanted, key) = ((op, inst.ty), |&value: &Value| (self.values[value].op, self.values[value].ty));
        let rehash = |value: &Value| FxBuildHasher.hash_one(key(value));
        let entry = self.constants.0.entry(FxBuildHasher.hash_one(wanted), |value| key(value) == wanted, rehash);
        *entry.or_insert_with(|| self.values.push(inst)).get()
    }

    pub fn constant(&mut self, constant: Constant, ty: Scalar) -> Value {
        match constant {
            Constant::Integer(value) => self.integer(value, ty),
            Constant::Address(symbol) => self.address(symbol),
        }
    }

    pub fn integer(&mut self, value: i64, ty: Scalar) -> Value {
        self.floating(Op::Constant(Constant::Integer(ty.computed().wrap(value))), ty)
    }

    pub fn word(&mut self, value: i64) -> Value {
        self.integer(value, Scalar::I32)
    }

    pub fn address(&mut self, symbol: Symbol) -> Value {
        self.floating(Op::Constant(Constant::Address(symbol)), Scalar::Pointer)
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        if let Op::Constant(constant) = self[value].op { Some(constant) } else { None }
    }

    pub fn as_integer(&self, value: Value) -> Option<i64> {
        if let Op::Constant(Constant::Integer(number)) = self[value].op { Some(number) } else { None }
    }

    pub fn as_symbol(&self, value: Value) -> Option<Symbol> {
        if let Op::Constant(Constant::Address(symbol)) = self[value].op { Some(symbol) } else { None }
    }

    /// The operands of `value`, if it is this operation.
    pub fn as_binary(&self, value: Value, op: crate::BinaryOp) -> Option<(Value, Value)> {
        (self[value].op == Op::Binary(op)).then(|| (self[value].args[0], self[value].args[1]))
    }

    /// The operands of `value`, if it is this operation with a number on the right.
    pub fn as_binary_with_integer(&self, value: Value, op: crate::BinaryOp) -> Option<(Value, i64)> {
        let (left, right) = self.as_binary(value, op)?;
        Some((left, self.as_integer(right)?))
    }

    /// The object that an address lies in.
    pub fn object_of(&self, mut address: Value) -> Value {
        while let Op::Element(_) = self[address].op {
            address = self[address].args[0];
        }
        address
    }

    pub fn is_floating(&self, value: Value) -> bool {
        matches!(self[value].op, Op::Constant(_) | Op::Undefined)
    }

    /// The instructions of all blocks.
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    /// The instructions of a block, without those that are only for debuggers.
    pub fn code_in(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        self[block].insts.iter().copied().filter(|&inst| !matches!(self[inst].op, Op::Describe(_)))
    }

    pub fn is_empty(&self, block: Block) -> bool {
        self.code_in(block).next().is_none()
    }

    /// Every operand in `block`.
    pub fn uses_in(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        let operands = self.code_in(block).flat_map(|inst| self[inst].args.iter().copied());
        operands.chain(self[block].exit.uses())
    }

    pub fn use_counts(&self) -> SecondaryMap<Value, u32> {
        let mut counts = SecondaryMap::with_capacity(self.values.len());
        self.blocks.keys().flat_map(|block| self.uses_in(block)).for_each(|value| counts[value] += 1);
        counts
    }

    pub fn homes(&self) -> Homes {
        let mut homes = SecondaryMap::with_capacity(self.values.len());
        for (block, data) in &self.blocks {
            data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
        }
        homes
    }

    /// Every call, tail calls too, with its arguments.
    pub fn calls(&self) -> impl Iterator<Item = (Callee, &[Value])> {
        let plain = self.insts().filter_map(|inst| match self[inst].op {
            Op::Call(callee) => Some((callee, &self[inst].args[..])),
            _ => None,
        });
        plain.chain(self.blocks.values().filter_map(|block| match block.exit.kind {
            ExitKind::TailCall(callee) => Some((callee, &block.exit.args[..])),
            _ => None,
        }))
    }

    pub fn append_call(&mut self, block: Block, callee: Callee, args: &[Value], results: &[Scalar], loc: Loc) -> Args {
        let call = self.append(block, Op::Call(callee), Scalar::I32, args, loc);
        (0..).zip(results).map(|(index, &ty)| self.append(block, Op::Result(index), ty, &[call], loc)).collect()
    }

    /// Tells debuggers that a variable of the source now has the values of `variables`.
    pub fn describe(&mut self, block: Block, source: SourceVariable, variables: &[Variable], loc: Loc) {
        let read = |&variable| self.append(block, Op::Get(variable), self.variables[variable], &[], loc);
        let values: Args = variables.iter().map(read).collect();
        self.append(block, Op::Describe(source), Scalar::I32, &values, loc);
    }

    /// If `block` ends in a tail call, makes that a call and a return.
    pub fn make_call_ordinary(&mut self, block: Block, results: &[Scalar]) {
        if let Exit { kind: ExitKind::TailCall(callee), ref args, loc, .. } = self[block].exit {
            let results = self.append_call(block, callee, &args.clone(), results, loc);
            self[block].exit = Exit::new(ExitKind::Return, &results, loc);
        }
    }

    /// Puts a new block on an edge, and gives it.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        let middle = self.add_block();
        let edge = std::mem::replace(&mut self[from].exit.edges[index], middle.into());
        self[middle].exit = Exit::jump(edge, self[from].exit.loc);
        middle
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
