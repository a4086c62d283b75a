//! The operations that the library declares and the compiler supplies.

use clef_front::format::Spec;
use clef_front::intrinsic::Intrinsic;
use clef_front::typed::Expr;
use clef_front::types::{Primitive, Ty};
use clef_ir::{Args, BinaryOp, Callee, Condition, ExitKind, Hook, Op, Scalar, Shape, Value};
use smallvec::smallvec;

use super::Lowerer;
use super::assertions::comparison;
use super::floats::is_float;
use super::structural::Relation;
use super::text::Piece;
use crate::representation::scalar_of;

impl Lowerer<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Expr], whole: &Expr) -> Args {
        use Intrinsic::*;
        let result = self.resolve(whole.ty);
        match intrinsic {
            Add if result.primitive() == Some(Primitive::String) && operands.len() == 2 => {
                return self.build_text(whole);
            }
            AddChecked if result.primitive().is_some_and(Primitive::is_integer) => {
                let (values, results) = (self.values(operands), self.scalars_of(whole));
                return self.call_library("ClefArithmetic", "addChecked", vec![result], &values, &results);
            }
            AddChecked => return self.intrinsic(Add, operands, whole),
            FromBoard => return self.board_field(operands, whole),
            ToText => return self.build_text(whole),
            Write | WriteLine | WriteError | WriteErrorLine => {
                let hook = if matches!(intrinsic, Write | WriteLine) { Hook::Write } else { Hook::WriteError };
                self.print(hook, &operands[0], matches!(intrinsic, WriteLine | WriteErrorLine));
                return Args::new();
            }
            Trap if self.tells_why_it_traps() => {
                self.print(Hook::WriteError, &operands[0], true);
                return self.never(ExitKind::Trap, whole);
            }
            // In firmware a trap has a line and no message, so its text is never built.
            Trap => {
                self.pieces(&operands[0]);
                return self.never(ExitKind::Trap, whole);
            }
            Extern | Import | Callback | Invoke => return self.foreign(intrinsic, operands, whole),
            Suspend => {
                self.suspend();
                return Args::new();
            }
            PipeRight => return self.apply(&operands[1], &operands[..1], whole),
            PipeLeft => return self.apply(&operands[0], &operands[1..], whole),
            _ => {}
        }
        let subject = self.resolve(operands[0].ty);
        let values = self.values(operands);
        if let Some(values) = self.own_operator(intrinsic, result, &values) {
            return values;
        }
        let (left, right) = values.split_at(values.len() / 2);
        let value = match intrinsic {
            Add if result.primitive() == Some(Primitive::String) => {
                return self.join(&[left, right].map(|text| Piece::Value(result, text.into(), Spec::default())));
            }
            Add | Subtract | Multiply | Divide | Remainder | Negate | SquareRoot if is_float(result) => {
                self.float_arithmetic(intrinsic, result, &values)
            }
            One if let Some(float) = result.primitive().filter(|primitive| primitive.is_float()) => {
                self.function.integer(float.float_bits(1.0), scalar_of(float))
            }
            HashParts => self.hash_parts(subject, &values),
            IsFloat => self.function.word(is_float(subject).into()),
            BitCast => return self.bit_cast(&values, subject, result),
            DescribeParts => return self.describe_parts(subject, self.resolve(operands[1].ty), &values, result),
            Add | Subtract | Multiply | Divide | Remainder | And | Or | Xor | ShiftLeft | ShiftRight | Negate
            | Complement => self.arithmetic(intrinsic, self.types.primitive(result).unwrap_or(Primitive::I32), &values),
            Not => {
                let zero = self.function.word(0);
                self.emit(Op::Compare(Condition::Equal), Scalar::Bool, &[values[0], zero])
            }
            _ if let Some(condition) = comparison(intrinsic) => self.test(condition, subject, left, right),
            Compare => self.relate(Relation::Order, subject, left, right),
            EqualParts => self.relate_parts(Relation::Equality, subject, left, right),
            CompareParts => self.relate_parts(Relation::of_mode(subject), self.resolve(operands[1].ty), left, right),
            CompareIn => self.relate(Relation::of_mode(subject), self.resolve(operands[1].ty), left, right),
            Placeholder => {
                return self.placeholder(result, &mut Vec::new()).unwrap_or_else(|| self.never(ExitKind::Trap, whole));
            }
            Convert if subject.primitive() == Some(Primitive::String) => self.parse(&values, result),
            Convert => self.convert(values[0], subject, result),
            Zero | One | Default => {
                return self
                    .scalars_of(whole)
                    .into_iter()
                    .map(|ty| self.function.integer(i64::from(intrinsic == One), ty))
                    .collect();
            }
            Allocate | View | Freeze | UncheckedGet | UncheckedSet => {
                return self.storage(intrinsic, subject, result, &values);
            }
            Exit => {
                self.function.append_call(self.block, Callee::Hook(Hook::Exit), &values, &[], self.loc);
                return self.never(ExitKind::Unreachable, whole);
            }
            _ => return self.system(intrinsic, operands, &values, whole),
        };
        smallvec![value]
    }

    /// The evaluator has no console.
    fn tells_why_it_traps(&self) -> bool {
        self.purpose == super::Purpose::Code && (self.context.is_host() || self.context.tests().is_some())
    }

    fn arithmetic(&mut self, intrinsic: Intrinsic, primitive: Primitive, values: &[Value]) -> Value {
        let by_sign = |signed, unsigned| if primitive.is_signed() { signed } else { unsigned };
        let (mut left, mut right) = (values[0], values[values.len() - 1]);
        let op = match intrinsic {
            Intrinsic::Add => BinaryOp::Add,
            Intrinsic::Subtract | Intrinsic::Negate => BinaryOp::Subtract,
            Intrinsic::Multiply => BinaryOp::Multiply,
            Intrinsic::Divide => by_sign(BinaryOp::Divide, BinaryOp::DivideUnsigned),
            Intrinsic::Remainder => by_sign(BinaryOp::Remainder, BinaryOp::RemainderUnsigned),
            Intrinsic::And => BinaryOp::And,
            Intrinsic::Or => BinaryOp::Or,
            Intrinsic::ShiftLeft => BinaryOp::ShiftLeft,
            Intrinsic::ShiftRight => by_sign(BinaryOp::ShiftRight, BinaryOp::ShiftRightUnsigned),
            _ => BinaryOp::Xor,
        };
        match intrinsic {
            Intrinsic::Negate => left = self.number_like(right, 0),
            Intrinsic::Complement => right = self.number_like(left, primitive.wrap(-1)),
            _ if op.is_shift() => right = self.binary_with(BinaryOp::And, right, i64::from(primitive.bits()) - 1),
            _ if op.is_division() => self.check_division(primitive, left, right),
            _ => {}
        }
        let wide = self.binary(op, left, right);
        if primitive.bits() < 32 { self.emit(Op::Convert, scalar_of(primitive), &[wide]) } else { wide }
    }

    /// F# throws for a zero divisor, and for the least number divided by -1 in 32 or 64 bits.
    fn check_division(&mut self, primitive: Primitive, dividend: Value, divisor: Value) {
        let zero = self.number_like(divisor, 0);
        self.effect(Op::Check(Condition::NotEqual), &[divisor, zero]);
        if primitive.is_signed()
            && primitive.bits() >= 32
            && self.function.as_integer(divisor).is_none_or(|number| number == -1)
        {
            self.joined(&[], |lowerer, safe| {
                let (minus_one, least) =
                    (lowerer.number_like(divisor, -1), lowerer.number_like(divisor, 1 << (primitive.bits() - 1)));
                lowerer.continue_if(Condition::Equal, divisor, minus_one, safe);
                lowerer.effect(Op::Check(Condition::NotEqual), &[dividend, least]);
                lowerer.jump(safe, &[]);
            });
        }
    }

    /// The source's sign decides how a number widens.
    pub(super) fn convert(&mut self, value: Value, from: Ty, to: Ty) -> Value {
        let (Some(from), Some(to)) = (self.types.primitive(from), self.types.primitive(to)) else { return value };
        if from.is_float() || to.is_float() {
            return self.convert_float(value, from, to);
        }
        let is_zero_extension = from.bits() < 64 && to.bits() == 64 && !from.is_signed();
        self.emit(if is_zero_extension { Op::ZeroExtend } else { Op::Convert }, scalar_of(to), &[value])
    }

    fn parse(&mut self, text: &[Value], result: Ty) -> Value {
        let primitive = self.types.primitive(result).unwrap_or(Primitive::I32);
        let scalar = scalar_of(primitive);
        let (module, name) = match primitive {
            Primitive::F32 => ("ClefFloatText", "parse32"),
            Primitive::F64 => ("ClefFloatText", "parse64"),
            Primitive::Char => (super::STRUCTURAL, "onlyCharacter"),
            _ => {
                let greatest = (u64::MAX >> (64 - primitive.bits() + u32::from(primitive.is_signed()))) as i64;
                let least = if primitive.is_signed() { !greatest } else { 0 };
                let bounds = [least, greatest].map(|bound| self.function.integer(bound, Scalar::I64));
                let wide = self.call_library(
                    "ClefIntegerText",
                    "parse",
                    Vec::new(),
                    &[text, &bounds].concat(),
                    &[Scalar::I64],
                );
                return self.emit(Op::Convert, scalar, &wide);
            }
        };
        self.call_library(module, name, Vec::new(), text, &[scalar])[0]
    }

    fn storage(&mut self, intrinsic: Intrinsic, subject: Ty, result: Ty, values: &[Value]) -> Args {
        match intrinsic {
            Intrinsic::Allocate => {
                let zero = self.function.word(0);
                self.effect(Op::Check(Condition::GreaterOrEqual), &[values[0], zero]);
                smallvec![self.emit(Op::NewArray(self.types.element(result).1), Scalar::Pointer, values), values[0]]
            }
            Intrinsic::View => {
                smallvec![self.emit(Op::Element(Shape::bytes()), Scalar::Pointer, &[values[0], values[2]]), values[3]]
            }
            Intrinsic::Freeze => smallvec![self.emit(Op::Freeze, Scalar::Pointer, values), values[1]],
            _ => {
                let (shape, address) = self.element(subject, values[0], values[2]);
                if intrinsic == Intrinsic::UncheckedGet {
                    return self.load_all(shape, address);
                }
                self.store(shape, 0, address, &values[3..]);
                Args::new()
            }
        }
    }
}
