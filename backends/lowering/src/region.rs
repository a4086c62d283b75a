//! Allocation and counting, as calls to the library.

use clef_ir::{BinaryOp, Callee, Condition, Constant, Object, Op, Scalar, Shape, Symbol, Value};

use crate::expand::{Expander, library};

/// The most words of an element whose layout fits a block's header.
const LONGEST_INLINE_LAYOUT: u32 = 9;

impl Expander<'_> {
    pub(crate) fn boxed(&mut self, value: Value, shape: Shape) {
        let fields = self.function[value].args.clone();
        let size = self.size(shape, 1);
        self.allocate(value, shape, size);
        self.initialise(value, shape, &fields);
    }

    pub(crate) fn new_array(&mut self, value: Value, shape: Shape) {
        let size = self.array_size(shape, self.function[value].args[0]);
        self.allocate(value, shape, size);
    }

    pub(crate) fn count(&mut self, value: Value) {
        let (name, more) = match self.function[value].op {
            Op::Retain => ("retain", Vec::new()),
            Op::Zero(shape, count) => ("zero", vec![self.size(shape, count)]),
            Op::ReleaseContents(shape, count) => {
                let [bits, is_long] = self.pointers_in(shape);
                ("releaseContents", vec![self.size(shape, count), bits, is_long])
            }
            _ => ("release", Vec::new()),
        };
        self.function[value].args.extend(more);
        self.keep_as(value, Op::Call(Callee::Direct(library(self.lowering.runtime, name))));
    }

    fn size(&mut self, shape: Shape, count: u32) -> Value {
        self.function.word(self.lowering.layout.size(shape, count).into())
    }

    /// The product must not wrap to a size that could be allocated.
    fn array_size(&mut self, shape: Shape, count: Value) -> Value {
        if let Some(count) = self.function.as_integer(count) {
            return self.size(shape, count as u32);
        }
        let stride = self.lowering.layout.stride(shape);
        if stride > 2 {
            let limit = self.function.word(1 << (31 - stride.ilog2()));
            self.append(Op::Check(Condition::Below), &[count, limit]);
        }
        let (op, operand) = match stride {
            0 => return self.function.word(0),
            1 => return count,
            _ if stride.is_power_of_two() => (BinaryOp::ShiftLeft, stride.ilog2()),
            _ => (BinaryOp::Multiply, stride),
        };
        let operand = self.function.word(operand.into());
        self.append(Op::Binary(op), &[count, operand])
    }

    /// Running out of memory traps here, at the line that allocates.
    fn allocate(&mut self, value: Value, shape: Shape, size: Value) {
        let [bits, is_long] = self.pointers_in(shape);
        self.call_for(value, self.lowering.allocator(), &[size, bits, is_long]);
        let null = self.function.integer(0, Scalar::Pointer);
        self.append(Op::Check(Condition::NotEqual), &[value, null]);
    }

    /// At which words of an element a pointer starts, in the form that `ClefRegion` describes, and whether that is the
    /// long one. A word is four bytes in every layout. The form has a pointer's type, as the long one is an address.
    fn pointers_in(&mut self, shape: Shape) -> [Value; 2] {
        let layout = self.lowering.layout;
        let words = layout.stride(shape) / 4;
        let fields = layout.offsets(shape).zip(shape.fields());
        let pointers = fields.filter(|(_, field)| *field == Scalar::Pointer).map(|(offset, _)| offset / 4);
        let form = if !shape.has_pointers() {
            Constant::Integer(0)
        } else if words <= LONGEST_INLINE_LAYOUT {
            Constant::Integer(pointers.fold(1 << words, |bits, word| bits | 1 << word))
        } else {
            let mut flags = vec![0; words as usize];
            flags[words as usize - 1] = 2;
            pointers.for_each(|word| flags[word as usize] |= 1);
            let cells = flags.into_iter().map(Constant::Integer).collect();
            Constant::Address(Symbol::constant(Object { shape: Shape::bytes(), count: words, cells }))
        };
        let is_long = matches!(form, Constant::Address(_));
        [self.function.constant(form, Scalar::Pointer), self.function.word(is_long.into())]
    }
}
