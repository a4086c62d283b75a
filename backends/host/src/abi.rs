//! Where the C ABI puts each argument: System V on x86-64, and the AAPCS64. Cranelift places scalars, and knows no structs.

use clef_ir::Scalar;
use clef_ir::foreign::{CSignatureData, CValue, Leaf, LeafKind};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{AbiParam, ArgumentPurpose, Signature, Type};
use cranelift_codegen::isa::CallConv;

use crate::Processor;

const LARGEST_IN_REGISTERS: u32 = 16;
const FLOAT_REGISTERS: usize = 8;
/// The most members of a struct of like floats that AArch64 passes in a register each.
const LONGEST_FLOAT_AGGREGATE: usize = 4;

pub(crate) enum Passing {
    Leaf(Leaf),
    /// The struct's bytes at these offsets, each as one value.
    Parts(Vec<(u32, Type)>),
    /// The address of a copy of the struct.
    Memory,
}

pub(crate) struct Convention {
    pub signature: Signature,
    /// Each with its first index in the signature. Other parameters there only use registers up.
    pub parameters: Vec<(usize, Passing)>,
    /// For `Memory`, the address is the first parameter.
    pub result: Passing,
}

/// Cranelift gives parameters the registers of their kind in turn, and then the stack. So those for registers are listed
/// first, then fillers for the registers that are left, and then those for the stack.
struct Placer {
    processor: Processor,
    in_registers: Vec<AbiParam>,
    on_stack: Vec<AbiParam>,
    /// How many registers of each kind are free.
    integers: usize,
    floats: usize,
}

enum Slot {
    Register(usize),
    Stack(usize),
}

impl Convention {
    pub fn new(signature: &CSignatureData, processor: Processor) -> Self {
        let integers = if processor == Processor::X86_64 { 6 } else { 8 };
        let mut placer =
            Placer { processor, in_registers: Vec::new(), on_stack: Vec::new(), integers, floats: FLOAT_REGISTERS };
        let result = classify(&signature.result, processor);
        if let Passing::Memory = result {
            placer.add_result_address();
        }
        let placed: Vec<(Slot, Passing)> = signature.parameters.iter().map(|value| placer.place(value)).collect();
        if !placer.on_stack.is_empty() {
            [I64, F64].into_iter().for_each(|ty| placer.use_up(ty));
        }
        let index = |slot| match slot {
            Slot::Register(index) => index,
            Slot::Stack(index) => placer.in_registers.len() + index,
        };
        let parameters = placed.into_iter().map(|(slot, passing)| (index(slot), passing)).collect();
        let params = [placer.in_registers, placer.on_stack].concat();
        let returns = types(&result).into_iter().map(AbiParam::new).collect();
        Self { signature: Signature { params, returns, call_conv: CallConv::SystemV }, parameters, result }
    }
}

impl Placer {
    fn place(&mut self, value: &CValue) -> (Slot, Passing) {
        let (passing, first) = (classify(value, self.processor), Slot::Register(self.in_registers.len()));
        let wanted = match (&passing, self.processor) {
            (Passing::Leaf(Leaf { kind: LeafKind::ResultStorage, .. }), _) => {
                self.add_result_address();
                return (first, passing);
            }
            (Passing::Memory, Processor::X86_64) => return self.spill(Passing::Parts(words(value, |_| I64))),
            (Passing::Memory, Processor::AArch64) => vec![I64],
            _ => types(&passing),
        };
        let floats = wanted.iter().filter(|ty| ty.is_float()).count();
        if floats <= self.floats && wanted.len() - floats <= self.integers {
            wanted.into_iter().for_each(|ty| self.add(ty));
            return (first, passing);
        }
        // A struct is never split between registers and the stack. On AArch64, nothing after it gets those left over.
        if self.processor == Processor::AArch64 {
            self.use_up(wanted[0]);
        }
        self.spill(if let Passing::Parts(_) = passing { Passing::Parts(words(value, |_| I64)) } else { passing })
    }

    fn spill(&mut self, passing: Passing) -> (Slot, Passing) {
        let first = Slot::Stack(self.on_stack.len());
        let spilled = if let Passing::Memory = passing { vec![I64] } else { types(&passing) };
        self.on_stack.extend(spilled.into_iter().map(AbiParam::new));
        (first, passing)
    }

    fn free(&mut self, ty: Type) -> &mut usize {
        if ty.is_float() { &mut self.floats } else { &mut self.integers }
    }

    fn add(&mut self, ty: Type) {
        *self.free(ty) -= 1;
        self.in_registers.push(AbiParam::new(ty));
    }

    fn use_up(&mut self, ty: Type) {
        (0..*self.free(ty)).for_each(|_| self.add(ty));
    }

    /// AArch64 keeps a register for it.
    fn add_result_address(&mut self) {
        self.integers -= usize::from(self.processor == Processor::X86_64);
        self.in_registers.push(AbiParam::special(I64, ArgumentPurpose::StructReturn));
    }
}

fn classify(value: &CValue, processor: Processor) -> Passing {
    let is_float = |leaf: &Leaf| leaf.kind == LeafKind::Float;
    let are_like_floats = |leaves: &[Leaf]| leaves.iter().all(|leaf| is_float(leaf) && leaf.scalar == leaves[0].scalar);
    match (&value.leaves[..], processor) {
        (&[leaf], _) => Passing::Leaf(leaf),
        (leaves, Processor::AArch64) if leaves.len() <= LONGEST_FLOAT_AGGREGATE && are_like_floats(leaves) => {
            Passing::Parts(leaves.iter().map(|leaf| (leaf.offset, type_of(*leaf))).collect())
        }
        _ if value.size > LARGEST_IN_REGISTERS => Passing::Memory,
        (_, Processor::AArch64) => Passing::Parts(words(value, |_| I64)),
        (leaves, Processor::X86_64) => {
            let has_only_floats = |word| leaves.iter().filter(|leaf| leaf.offset / 8 == word / 8).all(is_float);
            Passing::Parts(words(value, |word| if has_only_floats(word) { F64 } else { I64 }))
        }
    }
}

fn words(value: &CValue, type_at: impl Fn(u32) -> Type) -> Vec<(u32, Type)> {
    (0..value.size).step_by(8).map(|offset| (offset, type_at(offset))).collect()
}

fn types(passing: &Passing) -> Vec<Type> {
    match passing {
        Passing::Leaf(leaf) => vec![type_of(*leaf)],
        Passing::Parts(parts) => parts.iter().map(|part| part.1).collect(),
        Passing::Memory => Vec::new(),
    }
}

pub(crate) fn type_of(leaf: Leaf) -> Type {
    match (leaf.kind, leaf.scalar.computed()) {
        (LeafKind::Float, Scalar::I32) => F32,
        (LeafKind::Float, _) => F64,
        (_, Scalar::I32) => I32,
        _ => I64,
    }
}
