//! Calls across the C ABI, in both directions.

use clef_ir::foreign::{CSignatureData, CValue, Leaf, LeafKind};
use clef_ir::{Condition, Instance, Symbol};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};

use super::emitter::{Emitter, computed, signature};
use crate::abi::{Convention, Passing, type_of};

impl Emitter<'_> {
    pub fn call_c(&mut self, code: Value, signature: &CSignatureData, mut arguments: &[Value]) -> Vec<Value> {
        let convention = Convention::new(signature, self.processor);
        let mut passed: Vec<Value> =
            convention.signature.params.iter().map(|param| self.zero(param.value_type)).collect();
        let room = matches!(convention.result, Passing::Memory).then(|| self.frame_memory(signature.result.size));
        if let Some(room) = room {
            passed[0] = room;
        }
        for (value, (first, passing)) in signature.parameters.iter().zip(&convention.parameters) {
            let own;
            (own, arguments) = arguments.split_at(value.scalars().count());
            let packed = self.pack(value, passing, own, None);
            passed[*first..][..packed.len()].copy_from_slice(&packed);
        }
        let callee = self.builder.import_signature(convention.signature);
        let call = self.builder.ins().call_indirect(callee, code, &passed);
        let results = room.map_or_else(|| self.builder.inst_results(call).to_vec(), |room| vec![room]);
        self.unpack(&signature.result, &convention.result, &results)
    }

    /// The whole body of a function that C calls.
    pub fn call_from_c(&mut self, function: Instance, c_signature: &CSignatureData, convention: &Convention) {
        let entry = self.builder.create_block();
        self.builder.append_block_params_for_function_params(entry);
        self.builder.switch_to_block(entry);
        let received = self.builder.block_params(entry).to_vec();
        let mut arguments = Vec::new();
        for (value, (first, passing)) in c_signature.parameters.iter().zip(&convention.parameters) {
            arguments.extend(self.unpack(value, passing, &received[*first..]));
        }
        let own = signature(c_signature.parameters.iter().flat_map(CValue::scalars), c_signature.result.scalars());
        let callee = self.function(Symbol::Function(function), own);
        let call = self.builder.ins().call(callee, &arguments);
        let results = self.builder.inst_results(call).to_vec();
        let room = matches!(convention.result, Passing::Memory).then(|| received[0]);
        let packed = self.pack(&c_signature.result, &convention.result, &results, room);
        self.builder.ins().return_(if room.is_some() { &[] } else { &packed });
    }

    fn zero(&mut self, ty: Type) -> Value {
        let zero = self.integer(ty.as_int(), 0);
        self.bits_as(ty, zero)
    }

    /// From the values of the IR to those of the ABI. A struct goes through `room`, or else through the frame.
    fn pack(&mut self, value: &CValue, passing: &Passing, own: &[Value], room: Option<Value>) -> Vec<Value> {
        let mut own = own.iter().copied();
        let leaves: Vec<Value> = value.leaves.iter().filter_map(|&leaf| self.leaf_to_c(leaf, &mut own)).collect();
        if let Passing::Leaf(leaf) = passing {
            return vec![self.bits_as(type_of(*leaf), leaves[0])];
        }
        let address = room.unwrap_or_else(|| self.frame_memory(value.size));
        value.leaves.iter().zip(leaves).for_each(|(leaf, bits)| self.store(leaf.scalar, bits, address, leaf.offset));
        let Passing::Parts(parts) = passing else { return vec![address] };
        parts
            .iter()
            .map(|&(offset, ty)| self.builder.ins().load(ty, MemFlagsData::new(), address, offset as i32))
            .collect()
    }

    fn leaf_to_c(&mut self, leaf: Leaf, own: &mut impl Iterator<Item = Value>) -> Option<Value> {
        let first = own.next()?;
        if leaf.kind != LeafKind::Nullable {
            return Some(first);
        }
        let null = self.integer(I64, 0);
        Some(self.builder.ins().select(first, own.next()?, null))
    }

    /// The reverse of [`Self::pack`]. Further values may follow in `given`.
    fn unpack(&mut self, value: &CValue, passing: &Passing, given: &[Value]) -> Vec<Value> {
        let address = match passing {
            // C leaves the upper bits of a narrow value undefined.
            Passing::Leaf(leaf) => {
                let bits = self.bits_as(computed(leaf.scalar), given[0]);
                let narrowed = self.convert(leaf.scalar, bits);
                return self.leaf_from_c(*leaf, narrowed);
            }
            Passing::Memory => given[0],
            Passing::Parts(parts) => {
                let address = self.frame_memory(value.size);
                for (&(offset, _), &part) in parts.iter().zip(given) {
                    self.builder.ins().store(MemFlagsData::new(), part, address, offset as i32);
                }
                address
            }
        };
        let mut values = Vec::new();
        for &leaf in &value.leaves {
            let bits = self.load(leaf.scalar, address, leaf.offset);
            values.extend(self.leaf_from_c(leaf, bits));
        }
        values
    }

    fn leaf_from_c(&mut self, leaf: Leaf, bits: Value) -> Vec<Value> {
        if leaf.kind != LeafKind::Nullable {
            return vec![bits];
        }
        let null = self.integer(I64, 0);
        let is_some = self.compare(Condition::NotEqual, bits, null);
        vec![self.zero_extend(I32, is_some), bits]
    }
}
