//! The vector instructions for [`super::sums`].

use clef_ir::Scalar;
use cranelift_codegen::ir::types::{I8X16, I16, I16X8, I32X4, I64, I64X2};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value};

use super::emitter::Emitter;

impl Emitter<'_> {
    /// [`crate::LANES`] elements, each as 16 bits.
    pub fn load_lanes(&mut self, element: Scalar, address: Value) -> Value {
        let flags = MemFlagsData::new();
        if element == Scalar::I16 {
            return self.builder.ins().load(I16X8, flags, address, 0);
        }
        let bytes = self.builder.ins().load(I64, flags, address, 0);
        let bytes = self.builder.ins().scalar_to_vector(I64X2, bytes);
        let bytes = self.as_lanes(I8X16, bytes);
        if element == Scalar::I8 { self.builder.ins().swiden_low(bytes) } else { self.builder.ins().uwiden_low(bytes) }
    }

    /// Four words, each the sum of two neighbouring products. This is one instruction on x86-64.
    pub fn multiply_pairs(&mut self, left: Value, right: Option<Value>) -> Value {
        let right = right.unwrap_or_else(|| {
            let one = self.integer(I16, 1);
            self.builder.ins().splat(I16X8, one)
        });
        let low = [left, right].map(|lanes| self.builder.ins().swiden_low(lanes));
        let high = [left, right].map(|lanes| self.builder.ins().swiden_high(lanes));
        let [low, high] = [low, high].map(|[left, right]| self.builder.ins().imul(left, right));
        self.builder.ins().iadd_pairwise(low, high)
    }

    pub fn add_lanes(&mut self, mut words: Value) -> Value {
        for distance in [8, 4] {
            let exchanged: Vec<u8> = (0..16).map(|byte| byte ^ distance).collect();
            let exchanged = self.builder.func.dfg.immediates.push(exchanged.into());
            let bytes = self.as_lanes(I8X16, words);
            let others = self.builder.ins().shuffle(bytes, bytes, exchanged);
            let others = self.as_lanes(I32X4, others);
            words = self.builder.ins().iadd(words, others);
        }
        self.builder.ins().extractlane(words, 0)
    }

    fn as_lanes(&mut self, ty: Type, vector: Value) -> Value {
        self.builder.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), vector)
    }
}
