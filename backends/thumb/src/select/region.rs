//! Allocation and counting, as calls to the library's `ClefRegion`.

use clef_front::DefId;
use clef_image::objects::{offsets, stride};
use clef_ir::{BinaryOp, Condition, Constant, Instance, Object, Op, Scalar, Shape, Symbol, Value};
use smallvec::smallvec;

use super::Selector;
use super::calls::direct;
use crate::isa::{Comparison, Instruction, Operand, Reg};
use crate::mir::{Kind, Source, Word};

/// The most words of an element whose layout fits a block's header.
const LONGEST_INLINE_LAYOUT: u32 = 9;

pub(crate) fn runtime(name: &str) -> Symbol {
    Symbol::Function(Instance::root(DefId::library("ClefRegion", name), Vec::new()))
}

impl Selector<'_> {
    pub(super) fn region_operation(&mut self, value: Value) {
        let inst = &self.ir[value];
        let first = inst.args.first().copied();
        let number = |number| Source::Word(Word::Integer(number));
        match (inst.op, first) {
            (Op::Boxed(shape), _) => {
                self.allocate(value, shape, number(stride(shape)));
                self.initialise(value, shape);
            }
            (Op::NewArray(shape), Some(count)) => {
                let size = self.array_size(count, stride(shape));
                self.allocate(value, shape, size);
            }
            (op, Some(pointer)) => {
                let pointer = self.source(pointer, 0);
                match op {
                    Op::Retain => self.call_runtime("retain", &[pointer]),
                    Op::Zero(shape, count) => {
                        self.call_runtime("zero", &[pointer, number(stride(shape).saturating_mul(count))])
                    }
                    Op::ReleaseContents(shape, count) => {
                        let [bits, is_long] = layout(shape);
                        self.call_runtime(
                            "releaseContents",
                            &[pointer, number(stride(shape).saturating_mul(count)), bits, is_long],
                        );
                    }
                    _ => self.call_runtime("release", &[pointer]),
                }
            }
            _ => unreachable!("{:?} has no operand", inst.op),
        }
    }

    /// The product must not wrap to a size that could be allocated.
    fn array_size(&mut self, count: Value, stride: u32) -> Source {
        if let Some(count) = self.ir.as_integer(count) {
            return Source::Word(Word::Integer((count as u32).saturating_mul(stride)));
        }
        let count = self.register(count);
        if stride > 2 {
            let limit = Operand::Reg(self.number(1 << (31 - stride.ilog2())));
            self.push(
                smallvec![Instruction::Compare { op: Comparison::Cmp, left: count, right: limit }],
                Kind::Check(Condition::Below),
            );
        }
        let (op, operand) =
            if stride.is_power_of_two() { (BinaryOp::ShiftLeft, stride.ilog2()) } else { (BinaryOp::Multiply, stride) };
        Source::Reg(self.computed(op, count, operand))
    }

    /// Running out of region traps here, at the line that allocates.
    fn allocate(&mut self, value: Value, shape: Shape, size: Source) {
        let [bits, is_long] = layout(shape);
        self.call_runtime("allocate", &[size, bits, is_long]);
        let object = self.register(value);
        self.copy(vec![(object, Source::Reg(Reg(0)))]);
        self.push(
            smallvec![Instruction::Compare { op: Comparison::Cmp, left: object, right: Operand::Imm(0) }],
            Kind::Check(Condition::NotEqual),
        );
    }

    fn call_runtime(&mut self, name: &str, arguments: &[Source]) {
        self.copy((0..).map(Reg).zip(arguments.iter().copied()).collect());
        self.push_call(direct(runtime(name)), (1 << arguments.len()) - 1, 0);
    }
}

/// Which words of an element are pointers, in the form that `ClefRegion` describes, and whether that is the long one.
fn layout(shape: Shape) -> [Source; 2] {
    let words = stride(shape) / 4;
    let pointers =
        offsets(shape).zip(shape.fields()).filter(|(_, field)| *field == Scalar::Pointer).map(|(offset, _)| offset / 4);
    let form = if !shape.has_pointers() {
        [Word::Integer(0), Word::Integer(0)]
    } else if words <= LONGEST_INLINE_LAYOUT {
        [Word::Integer(pointers.fold(1 << words, |bits, word| bits | 1 << word)), Word::Integer(0)]
    } else {
        let mut flags = vec![0; words as usize];
        flags[words as usize - 1] = 2;
        pointers.for_each(|word| flags[word as usize] |= 1);
        let table =
            Object { shape: Shape::bytes(), count: words, cells: flags.into_iter().map(Constant::Integer).collect() };
        [Word::Address(Symbol::constant(table)), Word::Integer(1)]
    };
    form.map(Source::Word)
}
