//! Floating-point operations that the machine lacks, as calls to the library's `ClefFloat`.

use clef_ir::{FloatOp, Op, Value};

use crate::expand::{Expander, library};

/// Which floating-point numbers the machine has instructions for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floats {
    None,
    /// `float32`, and its conversions from and to words.
    Single,
    All,
}

impl Expander<'_> {
    pub(crate) fn float(&mut self, value: Value, op: FloatOp) {
        let inst = &self.function[value];
        let (from, to) = (self.function[inst.args[0]].ty.computed().bits(), inst.ty.computed().bits());
        let has_instruction = match self.lowering.floats {
            Floats::None => false,
            Floats::Single => from == 32 && to == 32,
            Floats::All => true,
        };
        if has_instruction {
            return self.keep_as(value, Op::Float(op));
        }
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
        let operands = inst.args.clone();
        self.call_for(value, library("ClefFloat", &name), &operands);
    }
}
