//! Integers.

use clef_ir::{BinaryOp, Condition, Op, Scalar, Value};

use super::Writer;

impl Writer<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> String {
        let (ty, bits) = (self.type_of(left), self.function[left].ty.computed().bits());
        let (first, second) =
            (self.operand(left), if op.is_shift() { self.amount(right, bits) } else { self.operand(right) });
        let name = match op {
            BinaryOp::Add => "addi",
            BinaryOp::Subtract => "subi",
            BinaryOp::Multiply => "muli",
            BinaryOp::Divide => "divsi",
            BinaryOp::DivideUnsigned => "divui",
            BinaryOp::Remainder => "remsi",
            BinaryOp::RemainderUnsigned => "remui",
            BinaryOp::And => "andi",
            BinaryOp::Or => "ori",
            BinaryOp::Xor => "xori",
            BinaryOp::ShiftLeft => "shli",
            BinaryOp::ShiftRight => "shrsi",
            BinaryOp::ShiftRightUnsigned => "shrui",
            BinaryOp::RotateRight => return self.rotate(&first, &second, bits),
        };
        self.out.binary(name, &first, &second, ty)
    }

    /// The optimiser may compute a shift on a path where its amount is too large and its result is masked away. In
    /// MLIR that would poison what it is combined with.
    fn amount(&mut self, amount: Value, bits: u32) -> String {
        let (ty, mask) = (format!("i{bits}"), i64::from(bits - 1));
        if let Some(number) = self.function.as_integer(amount) {
            return self.out.constant(number & mask, &ty);
        }
        let (word, mask) = (self.operand(amount), self.out.constant(mask, "i32"));
        let masked = self.out.binary("andi", &word, &mask, "i32");
        self.out.cast("extui", &masked, "i32", &ty)
    }

    fn rotate(&mut self, value: &str, amount: &str, bits: u32) -> String {
        let ty = format!("i{bits}");
        let (width, mask) = (self.out.constant(bits, &ty), self.out.constant(bits - 1, &ty));
        let rest = self.out.binary("subi", &width, amount, &ty);
        let rest = self.out.binary("andi", &rest, &mask, &ty);
        let (low, high) = (self.out.binary("shrui", value, amount, &ty), self.out.binary("shli", value, &rest, &ty));
        self.out.binary("ori", &low, &high, &ty)
    }

    /// Gives an `i1`.
    pub(super) fn test(&mut self, condition: Condition, operands: &[Value]) -> String {
        let predicate = match condition {
            Condition::Equal => "eq",
            Condition::NotEqual => "ne",
            Condition::Less => "slt",
            Condition::GreaterOrEqual => "sge",
            Condition::Greater => "sgt",
            Condition::LessOrEqual => "sle",
            Condition::Below => "ult",
            Condition::AboveOrEqual => "uge",
            Condition::Above => "ugt",
            Condition::BelowOrEqual => "ule",
        };
        let (names, ty) = (self.operands(operands), self.type_of(operands[0]));
        self.out.binary(&format!("cmpi {predicate},"), &names[0], &names[1], ty)
    }

    pub(super) fn convert(&mut self, value: Value, operand: Value) -> String {
        let (inst, name, from) = (&self.function[value], self.operand(operand), self.type_of(operand));
        match (inst.op, inst.ty) {
            (Op::ZeroExtend, _) => self.out.cast("extui", &name, from, "i64"),
            (_, Scalar::I64) => self.out.cast("extsi", &name, from, "i64"),
            (_, scalar) => {
                let low_bits = self.out.cast("trunci", &name, from, self.program.stored_type(scalar));
                self.out.widened(&low_bits, scalar)
            }
        }
    }
}
