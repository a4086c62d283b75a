//! Floating-point operations, as calls to the library's `ClefFloat`.

use clef_ir::{FloatOp, Scalar, Value};

use super::Selector;

impl Selector<'_> {
    pub(super) fn float(&mut self, op: FloatOp, value: Value) {
        let inst = &self.ir[value];
        let bits = |ty: Scalar| ty.computed().bits();
        let (from, to) = (bits(self.ir[inst.args[0]].ty), bits(inst.ty));
        let name = match op {
            FloatOp::Add => format!("add{from}"),
            FloatOp::Subtract => format!("subtract{from}"),
            FloatOp::Multiply => format!("multiply{from}"),
            FloatOp::Divide => format!("divide{from}"),
            FloatOp::SquareRoot => format!("squareRoot{from}"),
            FloatOp::Equal => format!("equal{from}"),
            FloatOp::Less => format!("less{from}"),
            FloatOp::LessOrEqual => format!("lessOrEqual{from}"),
            FloatOp::Resize => format!("float{from}To{to}"),
            FloatOp::FromSigned => format!("signed{from}ToFloat{to}"),
            FloatOp::FromUnsigned => format!("unsigned{from}ToFloat{to}"),
            FloatOp::ToSigned => format!("float{from}ToSigned{to}"),
            FloatOp::ToUnsigned => format!("float{from}ToUnsigned{to}"),
        };
        self.call_library("ClefFloat", &name, &inst.args, value);
    }
}
