//! Global data.

use std::fmt::Write;

use clef_ir::Symbol;
use clef_lowering::Data;

use crate::Program;
use crate::syntax::{Operations, bytes_type, quoted};

/// LLVM builds a structure again for each field that is set, so a long one is made of parts of this many.
const FIELDS_IN_A_PART: usize = 64;

/// The contents of a `memref` can only be numbers.
pub(crate) fn is_memref(data: &Data) -> bool {
    data.addresses.is_empty()
}

pub(crate) fn write(program: &Program, symbol: Symbol, data: &Data, text: &mut String) {
    let (name, alignment) = (program.name(symbol), data.alignment);
    let is_constant = !data.is_mutable && (!symbol.is_static() || !data.bytes.is_empty());
    let kind = match program.accelerator {
        Some(_) => "\"private\" constant ",
        None if is_constant => "constant ",
        None => "",
    };
    if is_memref(data) {
        let digits: String = data.bytes.iter().map(|byte| format!("{byte:02X}")).collect();
        let contents = match data.size {
            0 => "uninitialized".to_owned(),
            _ if digits.is_empty() => "dense<0>".to_owned(),
            _ => format!("dense<\"0x{digits}\">"),
        };
        let ty = bytes_type(data.size);
        _ = writeln!(text, "  memref.global {kind}@{name} : {ty} = {contents} {{alignment = {alignment}}}");
        return;
    }
    let mut operations = Operations::new(program);
    let mut fields = fields(&mut operations, data);
    while fields.len() > FIELDS_IN_A_PART {
        fields = fields.chunks(FIELDS_IN_A_PART).map(|part| structure(&mut operations, part)).collect();
    }
    let (value, ty) = structure(&mut operations, &fields);
    operations.effect(format!("llvm.return {value} : {ty}"));
    _ = writeln!(text, "  llvm.mlir.global external {kind}@{name}() {{alignment = {alignment}}} : {ty} {{");
    _ = writeln!(text, "{}  }}", operations.text);
}

/// The addresses and the bytes between them, each with its type.
fn fields(operations: &mut Operations, data: &Data) -> Vec<(String, String)> {
    let pointer_size = operations.program.machine.lowering.layout.pointer_size() as usize;
    let (mut fields, mut end) = (Vec::new(), 0);
    let addresses = data.addresses.iter().map(|&(offset, target)| (offset as usize, Some(target)));
    for (offset, target) in addresses.chain([(data.bytes.len(), None)]) {
        if end < offset {
            let (bytes, ty) = (quoted(&data.bytes[end..offset]), format!("!llvm.array<{} x i8>", offset - end));
            fields.push((operations.value(format!("llvm.mlir.constant({bytes}) : {ty}")), ty));
        }
        fields.extend(target.map(|target| (operations.address_of(target), operations.program.pointer_type().into())));
        end = offset + pointer_size;
    }
    fields
}

fn structure(operations: &mut Operations, fields: &[(String, String)]) -> (String, String) {
    let types: Vec<&str> = fields.iter().map(|field| field.1.as_str()).collect();
    let ty = format!("!llvm.struct<packed ({})>", types.join(", "));
    let mut whole = operations.value(format!("llvm.mlir.undef : {ty}"));
    for (index, (field, _)) in fields.iter().enumerate() {
        whole = operations.value(format!("llvm.insertvalue {field}, {whole}[{index}] : {ty}"));
    }
    (whole, ty)
}
