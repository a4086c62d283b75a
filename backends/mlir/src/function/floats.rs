//! Floating-point operations. Between them a number is its bits, as in the IR.

use clef_ir::{FloatOp, Scalar, Value};

use super::Writer;

impl Writer<'_> {
    pub(super) fn float(&mut self, op: FloatOp, result: Scalar, operands: &[Value]) -> String {
        let (from, to) = (self.function[operands[0]].ty.computed().bits(), result.computed().bits());
        let [from_bits, from_float, to_bits, to_float] =
            [("i", from), ("f", from), ("i", to), ("f", to)].map(|(kind, bits)| format!("{kind}{bits}"));
        let mut inputs = self.operands(operands);
        if !matches!(op, FloatOp::FromSigned | FloatOp::FromUnsigned) {
            inputs = inputs.iter().map(|bits| self.out.cast("bitcast", bits, &from_bits, &from_float)).collect();
        }
        let (left, right) = (&inputs[0], &inputs[inputs.len() - 1]);
        let number = match op {
            FloatOp::Add => self.out.binary("addf", left, right, &to_float),
            FloatOp::Subtract => self.out.binary("subf", left, right, &to_float),
            FloatOp::Multiply => self.out.binary("mulf", left, right, &to_float),
            FloatOp::Divide => self.out.binary("divf", left, right, &to_float),
            // The conversions for GPUs refuse `llvm.intr.sqrt`, and would call the vendor's library for `math.sqrt`.
            FloatOp::SquareRoot if self.program.accelerator.is_some() => {
                self.out.value(format!("llvm.call_intrinsic \"llvm.sqrt\"({left}) : ({to_float}) -> {to_float}"))
            }
            FloatOp::SquareRoot => self.out.value(format!("llvm.intr.sqrt({left}) : ({to_float}) -> {to_float}")),
            FloatOp::Resize => self.out.cast(if to > from { "extf" } else { "truncf" }, left, &from_float, &to_float),
            FloatOp::FromSigned => self.out.cast("sitofp", left, &from_bits, &to_float),
            FloatOp::FromUnsigned => self.out.cast("uitofp", left, &from_bits, &to_float),
            FloatOp::Equal => return self.compare_floats("oeq", left, right, &from_float),
            FloatOp::Less => return self.compare_floats("olt", left, right, &from_float),
            FloatOp::LessOrEqual => return self.compare_floats("ole", left, right, &from_float),
            FloatOp::ToSigned => return self.saturated(left, &from_float, to, true),
            FloatOp::ToUnsigned => return self.saturated(left, &from_float, to, false),
        };
        self.out.cast("bitcast", &number, &to_float, &to_bits)
    }

    fn compare_floats(&mut self, predicate: &str, left: &str, right: &str, ty: &str) -> String {
        let flag = self.out.binary(&format!("cmpf {predicate},"), left, right, ty);
        self.out.cast("extui", &flag, "i1", "i32")
    }

    /// `arith` gives no result outside the integer's range, so those cases are chosen around it.
    fn saturated(&mut self, number: &str, ty: &str, bits: u32, is_signed: bool) -> String {
        let integer = format!("i{bits}");
        let (least, past) = if is_signed { (-1i128 << (bits - 1), 1i128 << (bits - 1)) } else { (0, 1i128 << bits) };
        let mut result = self.out.cast(if is_signed { "fptosi" } else { "fptoui" }, number, ty, &integer);
        for (predicate, bound, chosen) in [("olt", least, least), ("oge", past, past - 1), ("uno", 0, 0)] {
            let bound = self.out.constant(format!("{bound}.0"), ty);
            let holds = self.out.binary(&format!("cmpf {predicate},"), number, &bound, ty);
            let chosen = self.out.constant(chosen, &integer);
            result = self.out.value(format!("arith.select {holds}, {chosen}, {result} : {integer}"));
        }
        result
    }
}
