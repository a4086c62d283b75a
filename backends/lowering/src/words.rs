//! The C ABI of a 32-bit core without registers for floats. A struct is its words, and a result of more than one of those
//! comes back through an address that the caller passes first.

use clef_front::Loc;
use clef_ir::foreign::{CSignatureData, CValue, LeafKind};
use clef_ir::{
    Args, BinaryOp, Block, Callee, Condition, Exit, ExitKind, Function, Instance, Op, Scalar, Shape, ShapeClass, Value,
};
use rustc_hash::FxHashMap;

/// Leaves each call to C with the arguments and results that go in registers and on the stack.
pub(crate) fn expand_calls(function: &mut Function) {
    let mut results: FxHashMap<Value, Args> = FxHashMap::default();
    let mut replaced: FxHashMap<Value, Value> = FxHashMap::default();
    for block in function.blocks.keys() {
        for inst in std::mem::take(&mut function[block].insts) {
            let (op, args, loc) = (function[inst].op, function[inst].args.clone(), function[inst].loc);
            match op {
                Op::Call(callee @ Callee::Foreign(signature)) => {
                    results.insert(inst, Builder { function, block, loc }.call(callee, &signature, &args));
                }
                Op::Result(index) if let Some(values) = results.get(&args[0]) => {
                    _ = replaced.insert(inst, values[index as usize])
                }
                _ => function[block].insts.push(inst),
            }
        }
    }
    let operands = function.values.values_mut().flat_map(|inst| &mut inst.args);
    let all = operands.chain(function.blocks.values_mut().flat_map(|block| block.exit.uses_mut()));
    all.for_each(|operand| *operand = replaced.get(operand).copied().unwrap_or(*operand));
}

/// The function through which C calls `target`.
pub fn callback(target: Instance, signature: &CSignatureData) -> Function {
    let (loc, block) = (Loc::head(target.def), Block::ENTRY);
    let mut function =
        Function::new(if is_in_memory(&signature.result) { Vec::new() } else { units(&signature.result) }, loc);
    let room = is_in_memory(&signature.result).then(|| function.add_param(block, Scalar::Pointer));
    let mut receive = |value| units(value).into_iter().map(|unit| function.add_param(block, unit)).collect();
    let received: Vec<Args> = signature.parameters.iter().map(&mut receive).collect();
    let mut builder = Builder { function: &mut function, block, loc };
    let arguments: Args =
        signature.parameters.iter().zip(received).flat_map(|(value, units)| builder.unpack(value, &units)).collect();
    let types: Vec<Scalar> = signature.result.scalars().collect();
    let results = builder.function.append_call(block, Callee::Direct(target), &arguments, &types, loc);
    let mut packed = builder.pack(&signature.result, &results);
    if let Some(room) = room {
        builder.store_result(&signature.result, room, &std::mem::take(&mut packed));
    }
    function[block].exit = Exit::new(ExitKind::Return, &packed, loc);
    function
}

fn is_in_memory(result: &CValue) -> bool {
    result.is_struct && result.size > 4
}

/// A struct that has a 64-bit number is aligned like one, and so goes in units of that size.
fn units(value: &CValue) -> Vec<Scalar> {
    match value.leaves[..] {
        // C does not extend a small number that is alone in a struct.
        [leaf] => vec![if leaf.scalar.bits() < 32 { Scalar::I32 } else { leaf.scalar }],
        _ if value.leaves.iter().any(|leaf| leaf.scalar == Scalar::I64) => vec![Scalar::I64; value.size as usize / 8],
        _ => vec![Scalar::I32; value.size.div_ceil(4) as usize],
    }
}

struct Builder<'a> {
    function: &'a mut Function,
    block: Block,
    loc: Loc,
}

impl Builder<'_> {
    fn emit(&mut self, op: Op, ty: Scalar, args: &[Value]) -> Value {
        self.function.append(self.block, op, ty, args, self.loc)
    }

    fn shifted(&mut self, op: BinaryOp, value: Value, bytes: u32) -> Value {
        let amount = self.function.word((8 * bytes).into());
        if bytes == 0 { value } else { self.emit(Op::Binary(op), self.function[value].ty.computed(), &[value, amount]) }
    }

    fn call(&mut self, callee: Callee, signature: &CSignatureData, operands: &[Value]) -> Args {
        let (result, shape) = (&signature.result, Shape::uniform(ShapeClass::Record, &units(&signature.result)));
        let room = is_in_memory(result).then(|| self.emit(Op::FrameArray(shape, 1), Scalar::Pointer, &[]));
        let (mut passed, mut rest): (Args, _) = (operands[..1].iter().copied().chain(room).collect(), &operands[1..]);
        for value in &signature.parameters {
            let own;
            (own, rest) = rest.split_at(value.scalars().count());
            passed.extend(self.pack(value, own));
        }
        let returned = if room.is_some() { Vec::new() } else { units(result) };
        let mut words = self.function.append_call(self.block, callee, &passed, &returned, self.loc);
        if let Some(room) = room {
            words = (0..shape.field_count())
                .map(|field| self.emit(Op::Load(shape, field), shape.field(field), &[room]))
                .collect();
        }
        self.unpack(result, &words)
    }

    /// Byte by byte where the struct is no whole number of words, as C's room for it may be neither aligned nor longer.
    fn store_result(&mut self, value: &CValue, room: Value, packed: &[Value]) {
        if value.leaves.iter().any(|leaf| leaf.scalar.bits() >= 32) {
            let shape = Shape::uniform(ShapeClass::Record, &units(value));
            for (field, &unit) in (0..).zip(packed) {
                self.emit(Op::Store(shape, field), Scalar::I32, &[room, unit]);
            }
            return;
        }
        let shape = Shape::uniform(ShapeClass::Record, &vec![Scalar::U8; value.size as usize]);
        for offset in 0..value.size {
            let byte = self.shifted(BinaryOp::ShiftRightUnsigned, packed[offset as usize / 4], offset % 4);
            self.emit(Op::Store(shape, offset), Scalar::I32, &[room, byte]);
        }
    }

    fn pack(&mut self, value: &CValue, mut own: &[Value]) -> Args {
        let units = units(value);
        let mut packed: Vec<Option<Value>> = vec![None; units.len()];
        for leaf in &value.leaves {
            let values;
            (values, own) = own.split_at(if leaf.kind == LeafKind::Nullable { 2 } else { 1 });
            let mut bits = if let [is_some, address] = *values {
                self.emit(Op::Binary(BinaryOp::Multiply), Scalar::I32, &[address, is_some])
            } else {
                values[0]
            };
            if value.leaves.len() == 1 {
                return Args::from_elem(bits, 1);
            } else if let Scalar::I8 | Scalar::I16 = leaf.scalar {
                let unsigned = if leaf.scalar == Scalar::I8 { Scalar::U8 } else { Scalar::U16 };
                bits = self.emit(Op::Convert, unsigned, &[bits]);
            }
            if units[0] == Scalar::I64 && leaf.scalar != Scalar::I64 {
                bits = self.emit(Op::ZeroExtend, Scalar::I64, &[bits]);
            }
            let size = units[0].bits() / 8;
            let placed = self.shifted(BinaryOp::ShiftLeft, bits, leaf.offset % size);
            let unit = &mut packed[(leaf.offset / size) as usize];
            *unit = Some(match *unit {
                Some(earlier) => self.emit(Op::Binary(BinaryOp::Or), units[0], &[earlier, placed]),
                None => placed,
            });
        }
        packed.into_iter().zip(units).map(|(unit, ty)| unit.unwrap_or_else(|| self.function.integer(0, ty))).collect()
    }

    fn unpack(&mut self, value: &CValue, given: &[Value]) -> Args {
        let mut values = Args::new();
        for leaf in &value.leaves {
            let (mut bits, size) = (given[0], self.function[given[0]].ty.computed().bits() / 8);
            if value.leaves.len() > 1 {
                let unit = given[(leaf.offset / size) as usize];
                bits = self.shifted(BinaryOp::ShiftRightUnsigned, unit, leaf.offset % size);
            }
            if leaf.scalar.bits() < 8 * size {
                bits = self.emit(Op::Convert, leaf.scalar, &[bits]);
            }
            if leaf.kind == LeafKind::Nullable {
                let null = self.function.word(0);
                values.push(self.emit(Op::Compare(Condition::NotEqual), Scalar::Bool, &[bits, null]));
            }
            values.push(bits);
        }
        values
    }
}
