//! From our IR to Cranelift's, and from there to bytes.

mod body;
mod emitter;
mod foreign;
mod numbers;

use clef_ir::foreign::CSignatureData;
use clef_ir::{Function, Instance};

use self::emitter::{compile, signature};
use crate::Processor;
use crate::abi::Convention;
use crate::piece::Piece;

pub(crate) fn function(mut function: Function, processor: Processor, listing: Option<&mut String>) -> Piece {
    clef_lowering::expand_checks(&mut function);
    let parameters = function.params().iter().map(|&param| function[param].ty);
    let signature = signature(parameters, function.results.iter().copied());
    let mut piece = compile(signature, processor, listing, |emitter| body::translate(&function, emitter));
    piece.places.insert(0, (0, function.loc));
    piece
}

pub(crate) fn callback(function: Instance, signature: &CSignatureData, processor: Processor) -> Piece {
    let convention = Convention::new(signature, processor);
    compile(convention.signature.clone(), processor, None, |emitter| {
        emitter.call_from_c(function, signature, &convention)
    })
}
