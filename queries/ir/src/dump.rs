//! The text form of the IR, for `--emit ir` and for tests.

use std::fmt;

use crate::{Callee, ExitKind, Function, Op, Shape, Value};

impl fmt::Display for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (block, data) in &self.blocks {
            let params: Vec<String> =
                data.params.iter().map(|&param| format!("{param}: {:?}", self[param].ty)).collect();
            writeln!(formatter, "{block}({}):", params.join(", "))?;
            for value in self.code_in(block) {
                let inst = &self[value];
                formatter.write_str("    ")?;
                if matches!(inst.op, Op::Call(_)) {
                    write!(formatter, "{value} = ")?;
                } else if inst.op.gives_value() {
                    write!(formatter, "{value}: {:?} = ", inst.ty)?;
                }
                writeln!(formatter, "{}", format!("{} {}", operation(inst.op), self.operands(&inst.args)).trim_end())?;
            }
            let mut line = match &data.exit.kind {
                ExitKind::TailCall(callee) => format!("TailCall {}", target(*callee)),
                kind => format!("{kind:?}"),
            };
            line = format!("{line} {}", self.operands(&data.exit.args)).trim_end().to_owned();
            for edge in &data.exit.edges {
                line += &format!(" -> {}({})", edge.block, self.operands(&edge.args));
            }
            writeln!(formatter, "    {line}")?;
        }
        Ok(())
    }
}

impl Function {
    fn operands(&self, values: &[Value]) -> String {
        let operand = |&value: &Value| match self[value].op {
            Op::Constant(constant) => constant.to_string(),
            Op::Undefined => "undefined".to_owned(),
            _ => value.to_string(),
        };
        values.iter().map(operand).collect::<Vec<_>>().join(", ")
    }
}

fn operation(op: Op) -> String {
    let fields = |shape: Shape| format!("{:?}{:?}", shape.class(), shape.fields().collect::<Vec<_>>());
    match op {
        Op::Binary(op) => format!("{op:?}"),
        Op::Element(shape) => format!("Address {}", fields(shape)),
        Op::Load(shape, field) => format!("Load {}.{field}", fields(shape)),
        Op::Store(shape, field) => format!("Store {}.{field}", fields(shape)),
        Op::New(shape) => format!("New {}", fields(shape)),
        Op::Boxed(shape) => format!("Boxed {}", fields(shape)),
        Op::Zero(shape, count) => format!("Zero {} x {count}", fields(shape)),
        Op::ReleaseContents(shape, count) => format!("ReleaseContents {} x {count}", fields(shape)),
        Op::NewArray(shape) => format!("NewArray {}", fields(shape)),
        Op::FrameArray(shape, count) => format!("FrameArray {} x {count}", fields(shape)),
        Op::Call(callee) => format!("Call {}", target(callee)),
        other => format!("{other:?}"),
    }
}

fn target(callee: Callee) -> String {
    match callee {
        Callee::Direct(instance) => instance.to_string(),
        Callee::Indirect(_) => "Indirect".to_owned(),
        Callee::Foreign(_) => "Foreign".to_owned(),
        other => format!("{other:?}"),
    }
}
