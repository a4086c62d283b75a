//! What it means for a function to be well formed. Builds with debug assertions check it after every pass.

use crate::analysis::Graph;
use crate::{Block, ExitKind, Function, Op, Scalar, Value};

/// Panics, with the function's text, if `pass` has left it ill formed.
pub fn debug_check(function: &Function, pass: &str) {
    if cfg!(debug_assertions)
        && let Err(fault) = verify(function)
    {
        panic!("after {pass}, in {}: {fault}\n{function}", function.loc.def);
    }
}

/// Checks that every value is defined once and before its uses, and that operands, edges and results have their types.
pub fn verify(function: &Function) -> Result<(), String> {
    let mut function = function.clone();
    crate::analysis::sort_blocks(&mut function);
    let graph = Graph::new(&function);
    require(graph.predecessors(Block::ENTRY).is_empty(), || "the entry block has a predecessor".to_owned())?;
    let homes = function.homes();
    let mut defined = vec![false; function.values.len()];
    for (block, data) in &function.blocks {
        let available = |value: Value, defined: &[bool]| {
            let is_defined =
                defined[value.as_u32() as usize] && homes[value].is_some_and(|home| graph.dominates(home, block));
            require(is_defined || function.is_floating(value), || format!("{value} is used where it is not defined"))
        };
        let mut previous = None;
        for &value in data.params.iter().chain(&data.insts) {
            if let Op::Describe(_) = function[value].op {
                continue;
            }
            function[value].args.iter().try_for_each(|&operand| available(operand, &defined))?;
            require(!std::mem::replace(&mut defined[value.as_u32() as usize], true), || {
                format!("{value} is defined twice")
            })?;
            require(data.params.contains(&value) == (function[value].op == Op::Parameter), || {
                format!("{value} is misplaced")
            })?;
            require(is_well_typed(&function, value, previous), || format!("{value} has wrong operands"))?;
            previous = Some(value);
        }
        data.exit.uses().try_for_each(|operand| available(operand, &defined))?;
        require(exit_is_well_typed(&function, block), || "an exit has wrong operands or edges".to_owned())?;
    }
    Ok(())
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

fn types(function: &Function, values: &[Value]) -> Vec<Scalar> {
    values.iter().map(|&value| function[value].ty.computed()).collect()
}

fn is_well_typed(function: &Function, value: Value, previous: Option<Value>) -> bool {
    use Scalar::{I32, I64, Pointer};
    let inst = &function[value];
    let (operands, ty) = (types(function, &inst.args), inst.ty.computed());
    match inst.op {
        Op::Constant(_) | Op::Undefined => false,
        Op::Parameter | Op::FrameArray(..) | Op::Get(_) => operands.is_empty(),
        Op::Binary(op) => ty != Pointer && operands == [ty, if op.is_shift() { I32 } else { ty }],
        Op::Compare(_) | Op::Check(_) | Op::Assume(_) => matches!(operands[..], [left, right] if left == right),
        Op::Convert => matches!(operands[..], [I32 | I64]) && ty != Pointer,
        Op::Float(_) => matches!(operands[..], [I32 | I64] | [I32, I32] | [I64, I64]) && ty != Pointer,
        Op::Saturate { .. } => operands == [I32] && ty == I32,
        Op::ZeroExtend => operands == [I32] && ty == I64,
        Op::AddressToInteger => operands == [Pointer] && ty != Pointer,
        Op::RejectIf(_) => operands == [I32, Pointer],
        Op::Freeze | Op::Element(_) => operands == [Pointer, I32] && ty == Pointer,
        Op::Load(shape, field) => operands == [Pointer] && inst.ty == shape.field(field),
        Op::Store(shape, field) => operands == [Pointer, shape.field(field).computed()],
        Op::Retain | Op::Release | Op::Zero(..) | Op::ReleaseContents(..) => operands == [Pointer],
        Op::New(shape) | Op::Boxed(shape) => shape.fields().map(Scalar::computed).eq(operands),
        Op::Renew(shape) => [Pointer].into_iter().chain(shape.fields().map(Scalar::computed)).eq(operands),
        Op::NewArray(_) => operands.first() == Some(&I32),
        Op::VolatileLoad => matches!(operands[..], [I32 | I64]),
        Op::VolatileStore(_) => matches!(operands[..], [I32, I32] | [I64, _]),
        Op::Call(_) | Op::Machine(_) | Op::Yield | Op::Describe(_) => true,
        Op::Result(_) => previous.is_some_and(|previous| {
            let call = if let Op::Result(_) = function[previous].op { function[previous].args[0] } else { previous };
            matches!(function[call].op, Op::Call(_)) && inst.args[..] == [call]
        }),
        Op::Set(variable) => operands == [function.variables[variable].computed()],
    }
}

fn exit_is_well_typed(function: &Function, block: Block) -> bool {
    let exit = &function[block].exit;
    let operands = types(function, &exit.args);
    let edges_agree =
        exit.edges.iter().all(|edge| types(function, &edge.args) == types(function, &function[edge.block].params));
    edges_agree
        && match &exit.kind {
            ExitKind::Jump => exit.edges.len() == 1,
            ExitKind::Branch(_) => exit.edges.len() == 2 && matches!(operands[..], [left, right] if left == right),
            ExitKind::Switch(cases) => {
                exit.edges.len() == cases.len() + 1 && operands == [Scalar::I32] && cases.is_sorted_by(|a, b| a < b)
            }
            ExitKind::Return => exit.edges.is_empty() && function.results.iter().map(|ty| ty.computed()).eq(operands),
            ExitKind::TailCall(_) | ExitKind::Trap | ExitKind::Unreachable => exit.edges.is_empty(),
        }
}
