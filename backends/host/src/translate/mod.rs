//! From our IR to Cranelift's, and from there to bytes.

mod body;
mod emitter;
mod float_values;
mod foreign;
mod numbers;
mod settings;
mod sums;
mod vectors;

use clef_ir::foreign::CSignatureData;
use clef_ir::{Function, Instance, Op, Value};

use self::emitter::{compile, signature};
use self::settings::Settings;
use crate::Processor;
use crate::abi::Convention;
use crate::piece::Piece;

pub(crate) fn function(mut function: Function, processor: Processor, listing: Option<&mut String>) -> Piece {
    clef_lowering::expand_checks(&mut function);
    let parameters = function.params().iter().map(|&param| function[param].ty);
    let signature = signature(parameters, function.results.iter().copied());
    let divides_by_constant = |inst: Value| {
        matches!(function[inst].op, Op::Binary(op) if op.is_division())
            && function.as_integer(function[inst].args[1]).is_some()
    };
    let settings = Settings { processor, optimises: function.insts().any(divides_by_constant) };
    let mut piece = compile(signature, settings, listing, |emitter| body::translate(&function, emitter));
    piece.places.insert(0, (0, function.loc));
    piece
}

pub(crate) fn callback(function: Instance, signature: &CSignatureData, processor: Processor) -> Piece {
    let convention = Convention::new(signature, processor);
    compile(convention.signature.clone(), Settings { processor, optimises: false }, None, |emitter| {
        emitter.call_from_c(function, signature, &convention)
    })
}
