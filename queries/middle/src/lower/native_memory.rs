//! Reads and writes through a `nativeptr`.

use clef_front::intrinsic::Intrinsic;
use clef_front::types::Ty;
use clef_ir::foreign::{CValue, LeafKind};
use clef_ir::{Args, BinaryOp, Condition, Op, Scalar, Value};
use smallvec::smallvec;

use super::Lowerer;

impl Lowerer<'_> {
    pub(super) fn native_memory(&mut self, intrinsic: Intrinsic, pointer: Ty, values: &[Value]) -> Args {
        if intrinsic == Intrinsic::NativeArray {
            return smallvec![self.emit(Op::VolatileLoad, Scalar::Pointer, &values[..1]), values[1]];
        }
        let pointee = pointer.kind().parts().next().unwrap_or(Ty::unit());
        let layout = match self.types.c_value(pointee) {
            Ok(layout) => layout,
            Err(part) => {
                self.reject_type(part);
                let results = match intrinsic {
                    Intrinsic::NativeRead => self.types.flatten([pointee]),
                    Intrinsic::NativeSize => vec![Scalar::I32],
                    _ => Vec::new(),
                };
                return self.zeros(&results);
            }
        };
        match intrinsic {
            Intrinsic::NativeRead => self.read_c(&layout, values[0]),
            Intrinsic::NativeSize => smallvec![self.function.word(layout.size.into())],
            _ => {
                self.write_c(&layout, values[0], &values[1..]);
                Args::new()
            }
        }
    }

    pub(super) fn read_c(&mut self, layout: &CValue, address: Value) -> Args {
        let mut values = Args::new();
        for leaf in &layout.leaves {
            let value = self.read_number(leaf.scalar, address, leaf.offset);
            if leaf.kind == LeafKind::Nullable {
                let null = self.number_like(value, 0);
                values.push(self.emit(Op::Compare(Condition::NotEqual), Scalar::Bool, &[value, null]));
            }
            values.push(value);
        }
        values
    }

    pub(super) fn write_c(&mut self, layout: &CValue, address: Value, mut values: &[Value]) {
        for leaf in &layout.leaves {
            let own;
            (own, values) = values.split_at(if leaf.kind == LeafKind::Nullable { 2 } else { 1 });
            let value = if let [is_some, pointer] = *own { self.or_null(is_some, pointer) } else { own[0] };
            self.write_number(leaf.scalar, address, leaf.offset, value);
        }
    }

    fn or_null(&mut self, is_some: Value, pointer: Value) -> Value {
        let (zero, null) = (self.function.word(0), self.number_like(pointer, 0));
        self.joined(&[self.types.address()], |lowerer, join| {
            let none = lowerer.function.add_block();
            lowerer.continue_if(Condition::NotEqual, is_some, zero, none);
            lowerer.jump(join, &[pointer]);
            lowerer.block = none;
            lowerer.jump(join, &[null]);
        })[0]
    }

    fn read_number(&mut self, scalar: Scalar, base: Value, offset: u32) -> Value {
        if !self.takes_two_words(scalar) {
            let address = self.binary_with(BinaryOp::Add, base, offset.into());
            return self.emit(Op::VolatileLoad, scalar, &[address]);
        }
        let words = [offset, offset + 4].map(|offset| self.read_number(Scalar::I32, base, offset));
        let [low, high] = words.map(|word| self.emit(Op::ZeroExtend, Scalar::I64, &[word]));
        let high = self.binary_with(BinaryOp::ShiftLeft, high, 32);
        self.binary(BinaryOp::Or, low, high)
    }

    fn write_number(&mut self, scalar: Scalar, base: Value, offset: u32, value: Value) {
        if !self.takes_two_words(scalar) {
            let address = self.binary_with(BinaryOp::Add, base, offset.into());
            return self.effect(Op::VolatileStore(scalar), &[address, value]);
        }
        let high = self.binary_with(BinaryOp::ShiftRightUnsigned, value, 32);
        for (offset, half) in [(offset, value), (offset + 4, high)] {
            let word = self.emit(Op::Convert, Scalar::I32, &[half]);
            self.write_number(Scalar::I32, base, offset, word);
        }
    }

    fn takes_two_words(&self, scalar: Scalar) -> bool {
        scalar == Scalar::I64 && self.types.address() != Scalar::I64
    }
}
