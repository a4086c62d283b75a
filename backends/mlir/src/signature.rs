//! The parameters and results that a function has in the module.
//!
//! A tail call can only be a jump in LLVM's `tailcc`, where the callee pops its stack arguments. On Arm, LLVM 19 gets that
//! wrong: caller and callee round the amount differently, an early return may not pop, and a reload may come before the
//! caller has restored the stack pointer. So no such call has stack arguments. What does not fit the registers goes
//! through one static buffer, which the callee reads at once and which interrupt handlers leave as they found it.

use clef_front::DefId;
use clef_ir::{Callee, Function, Scalar, Shape, ShapeClass, Symbol, Value};
use indexmap::IndexSet;

use crate::program::{Contents, mentioned_in};
use crate::{Calls, Program};

/// Four registers carry a call's first arguments, and its results.
const BYTES_IN_REGISTERS: u32 = 16;

pub(crate) struct Signature {
    /// Whether the first parameter is the address at which it stores its results.
    pub returns_in_memory: bool,
    /// How many of the arguments are parameters.
    pub direct: usize,
    /// The others, as they lie in the buffer.
    pub buffered: Shape,
    pub stack_bytes: u32,
    /// Lists of types.
    pub params: String,
    pub results: String,
}

impl Signature {
    pub fn of(program: &Program, function: &Function) -> Self {
        Self::new(program, function, function.params(), &function.results)
    }

    /// `arguments` are values of `function`.
    pub fn new(program: &Program, function: &Function, arguments: &[Value], results: &[Scalar]) -> Self {
        let size = |scalar: &Scalar| program.machine.lowering.layout.size_of(scalar.computed());
        let returns_in_memory =
            program.machine.calls != Calls::Plain && results.iter().map(size).sum::<u32>() > BYTES_IN_REGISTERS;
        let address = returns_in_memory.then_some(Scalar::Pointer);
        let all: Vec<Scalar> = address.into_iter().chain(arguments.iter().map(|&value| function[value].ty)).collect();
        let ends = all.iter().map(size).scan(0u32, |end, size| {
            *end = end.next_multiple_of(size) + size;
            Some(*end)
        });
        let limit = if program.machine.calls.has_tail_calls() { BYTES_IN_REGISTERS } else { u32::MAX };
        let ends: Vec<u32> = ends.take_while(|&end| end <= limit).collect();
        let (params, buffered) = all.split_at(ends.len());
        Self {
            returns_in_memory,
            direct: params.len() - usize::from(returns_in_memory),
            buffered: in_memory(buffered),
            stack_bytes: ends.last().map_or(0, |end| end.saturating_sub(BYTES_IN_REGISTERS).next_multiple_of(8)),
            params: program.types_of(params.iter().copied()),
            results: program.types_of(results.iter().copied().filter(|_| !returns_in_memory)),
        }
    }

    /// Takes each call of `function` to pass an address for its results, which at worst counts a word or two too many.
    pub fn of_calls_in(program: &Program, function: &Function) -> impl Iterator<Item = Self> {
        function
            .calls()
            .map(|(callee, operands)| Self::new(program, function, passed(callee, operands), &[Scalar::I64; 3]))
    }
}

/// As a function type.
impl std::fmt::Display for Signature {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "({}) -> ({})", self.params, self.results)
    }
}

/// The operands of a call without the code of an indirect one.
pub(crate) fn passed(callee: Callee, operands: &[Value]) -> &[Value] {
    if matches!(callee, Callee::Indirect(_)) { &operands[1..] } else { operands }
}

/// How arguments or results lie in memory.
pub(crate) fn in_memory(values: &[Scalar]) -> Shape {
    Shape::new(ShapeClass::Record, values.iter().map(|scalar| (scalar.computed(), true)))
}

impl Program {
    /// The buffer for arguments, with room for those of every function and call.
    pub(crate) fn buffer_symbol(&self) -> Symbol {
        let words = self.most_buffered_words();
        Symbol::reserved(DefId::library("ClefStartup", "arguments"), 0, in_memory(&[Scalar::I32]), words)
    }

    /// How many words of the buffer the code that `handler` leads to may change.
    pub(crate) fn words_changed_by(&self, handler: Symbol) -> u32 {
        let (mut reached, mut next, mut words) = (IndexSet::from([handler]), 0, 0);
        while let Some(symbol) = reached.get_index(next) {
            next += 1;
            let Contents::Code(code) = &self.symbols[symbol].contents else { continue };
            words = words.max(self.buffered_words(&code.function));
            reached.extend(mentioned_in(&code.function));
            if code.function.calls().any(|(callee, _)| matches!(callee, Callee::Indirect(_))) {
                return self.most_buffered_words();
            }
        }
        words
    }

    fn most_buffered_words(&self) -> u32 {
        self.functions().map(|(_, code)| self.buffered_words(&code.function)).max().unwrap_or(0)
    }

    fn buffered_words(&self, function: &Function) -> u32 {
        let signatures = Signature::of_calls_in(self, function).chain([Signature::of(self, function)]);
        signatures.map(|signature| self.machine.lowering.layout.stride(signature.buffered) / 4).max().unwrap_or(0)
    }
}
