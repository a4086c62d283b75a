//! Arguments, results and calls.

use clef_front::DefId;
use clef_image::CallTarget;
use clef_ir::{BinaryOp, Callee, Instance, Op, Scalar, Symbol, Value};
use smallvec::SmallVec;

use super::Selector;
use super::memory::Transfer;
use crate::abi::{Convention, Place};
use crate::isa::{Reg, Width};
use crate::mir::{FramePlace, Kind, Source, Target, Word};

/// The library module that has what the cores have no instruction for.
const HELPERS: &str = "ClefArithmetic";

/// Where a call goes, for the instruction and for the stack bound.
type Called = (Target, CallTarget);

/// The register that wants each word of a call's results, if any does.
type Receivers = Vec<Option<Reg>>;

impl Selector<'_> {
    pub(super) fn own_convention(&self) -> Convention {
        Convention::new(self.types(self.ir.params()), self.ir.results.iter().copied())
    }

    fn types(&self, values: &[Value]) -> Vec<Scalar> {
        values.iter().map(|&value| self.ir[value].ty).collect()
    }

    fn sources(&mut self, values: &[Value]) -> Vec<Source> {
        let halves: Vec<(Value, u32)> =
            values.iter().flat_map(|&value| self.halves(value).map(move |half| (value, half))).collect();
        halves.into_iter().map(|(value, half)| self.source(value, half)).collect()
    }

    fn receivers(&self, values: &[Value]) -> Receivers {
        values
            .iter()
            .flat_map(|&value| self.halves(value).map(move |half| Some(Reg(self.registers[value]?.0 + half))))
            .collect()
    }

    fn own_result_pointer(&mut self) -> Reg {
        let pointer = self.result_pointer.unwrap_or_else(|| self.temporary());
        *self.result_pointer.insert(pointer)
    }

    /// The register in which a word of one of the function's parameters arrives.
    pub(super) fn arrival(&self, value: Value, half: u32) -> Option<Reg> {
        let earlier = &self.ir.params()[..self.ir.params().iter().position(|&param| param == value)?];
        let convention = self.own_convention();
        let words: usize = earlier.iter().map(|&param| self.halves(param).len()).sum();
        match convention.arguments[usize::from(convention.returns_in_memory()) + words + half as usize] {
            Place::Register(reg) => Some(reg),
            Place::Stack(_) => None,
        }
    }

    pub(super) fn receive_arguments(&mut self) {
        let convention = self.own_convention();
        let pointer = convention.returns_in_memory().then_some(self.result_pointer);
        let receivers = pointer.into_iter().chain(self.receivers(self.ir.params()));
        let wanted: Vec<(Reg, Place)> =
            receivers.zip(convention.arguments).filter_map(|(dst, place)| Some((dst?, place))).collect();
        let in_register = |&(dst, place): &(Reg, Place)| {
            if let Place::Register(src) = place { Some((dst, Source::Reg(src))) } else { None }
        };
        self.copy(wanted.iter().filter_map(in_register).collect());
        for (dst, place) in wanted {
            if let Place::Stack(offset) = place {
                self.push(SmallVec::new(), Kind::LoadFrame(dst, FramePlace::Incoming(offset)));
            }
        }
    }

    pub(super) fn give_results(&mut self, values: &[Value]) {
        let words = self.sources(values);
        let mut registers = 0;
        if self.own_convention().returns_in_memory() {
            let pointer = self.own_result_pointer();
            for (offset, word) in (0..).step_by(4).zip(words).filter(|(_, word)| *word != Source::Undefined) {
                let data = self.in_register(word);
                self.transfer_from(Transfer { is_load: false, width: Width::Word, data }, pointer, offset);
            }
        } else {
            registers = (1 << words.len()) - 1;
            self.copy((0..).map(Reg).zip(words).collect());
        }
        self.push(SmallVec::new(), Kind::Return(registers));
    }

    /// The target, what is known of it, and the arguments without the code pointer of an indirect call.
    fn target<'v>(&mut self, callee: Callee, arguments: &'v [Value]) -> (Called, &'v [Value]) {
        let instance = match callee {
            Callee::Indirect(dispatch) => {
                return (
                    (Target::Register(self.register(arguments[0])), CallTarget::Closure(dispatch)),
                    &arguments[1..],
                );
            }
            Callee::Direct(instance) => instance,
            Callee::Foreign(_) => {
                let code = &self.ir[arguments[0]];
                let named = (code.op == Op::AddressToInteger).then(|| self.ir.as_symbol(code.args[0])).flatten();
                let target = named.map_or_else(|| Target::Register(self.register(arguments[0])), Target::Symbol);
                return ((target, CallTarget::Foreign), &arguments[1..]);
            }
            Callee::Hook(hook) => unreachable!("{hook:?} in an expanded function"),
        };
        (direct(Symbol::Function(instance)), arguments)
    }

    pub(super) fn call(&mut self, callee: Callee, arguments: &[Value], results: &[Value]) {
        let (target, arguments) = self.target(callee, arguments);
        self.call_target(target, arguments, self.receivers(results));
    }

    /// `arguments` is the mask of the registers that hold them.
    fn push_call(&mut self, (target, known): Called, arguments: u16, stack_bytes: u32) {
        self.calls.push((known, Some(stack_bytes)));
        self.push(
            SmallVec::new(),
            Kind::Call { is_foreign: known == CallTarget::Foreign, target, arguments, stack_bytes },
        );
    }

    pub(super) fn call_helper(&mut self, name: &str, arguments: &[Value], result: Value) {
        self.call_target(helper(name), arguments, self.receivers(&[result]));
    }

    /// The library's division gives the quotient, then the remainder. Where both are needed, the first takes both.
    pub(super) fn call_division(&mut self, op: BinaryOp, result: Value) {
        const REACH: usize = 8;
        let (ir, is_signed) = (self.ir, matches!(op, BinaryOp::Divide | BinaryOp::Remainder));
        let ops = match is_signed {
            true => [BinaryOp::Divide, BinaryOp::Remainder],
            false => [BinaryOp::DivideUnsigned, BinaryOp::RemainderUnsigned],
        };
        let is_twin = |&inst: &Value| {
            matches!(ir[inst].op, Op::Binary(other) if other != op && ops.contains(&other))
                && ir[inst].args == ir[result].args
        };
        let earlier = ir[self.block].insts[..self.position].iter().rev().take(REACH).copied().find(is_twin);
        let twin = self.divisions.remove(&result);
        if let Some(earlier) = earlier.filter(|earlier| twin.is_none() && !self.divisions.contains_key(earlier)) {
            self.register(earlier);
            self.divisions.insert(earlier, result);
            return;
        }
        let own = self.receivers(&[result]);
        let other = twin.map_or(vec![None; own.len()], |twin| self.receivers(&[twin]));
        let name = format!("divide{}{}", if is_signed { "" } else { "Unsigned" }, 32 * own.len());
        let receivers = if op == ops[0] { [own, other] } else { [other, own] };
        self.call_target(helper(&name), &ir[result].args, receivers.concat());
    }

    fn call_target(&mut self, target: Called, arguments: &[Value], receivers: Receivers) {
        let convention = Convention::new(self.types(arguments), receivers.iter().map(|_| Scalar::I32));
        let buffer = convention.returns_in_memory().then(|| self.frame.result_buffer(4 * convention.result_words));
        let pointer = buffer.map(|buffer| Source::Word(Word::Object(buffer)));
        let registers = self.pass(&convention, pointer, arguments, FramePlace::Outgoing);
        self.push_call(target, registers, convention.stack_bytes);
        let wanted = (0..).zip(receivers).filter_map(|(index, dst)| Some((index, dst?)));
        match buffer {
            Some(buffer) => wanted.for_each(|(index, dst)| {
                self.push(SmallVec::new(), Kind::LoadFrame(dst, FramePlace::Object(buffer, 4 * index)))
            }),
            None => self.copy(wanted.map(|(index, dst)| (dst, Source::Reg(Reg(index)))).collect()),
        }
    }

    /// The stack arguments overwrite this function's own, which it read on entry.
    pub(super) fn tail_call(&mut self, callee: Callee, arguments: &[Value]) {
        let ((mut target, known), arguments) = self.target(callee, arguments);
        self.calls.push((known, None));
        if let (Target::Symbol(symbol), false) = (target, self.has_thumb2()) {
            target = Target::Register(self.in_register(Source::Word(Word::Address(symbol))));
        }
        let convention = Convention::new(self.types(arguments), self.ir.results.iter().copied());
        let pointer = convention.returns_in_memory().then(|| Source::Reg(self.own_result_pointer()));
        let registers = self
            .pass(&convention, pointer, arguments, |offset| FramePlace::TailArgument(convention.stack_bytes - offset));
        self.push(
            SmallVec::new(),
            Kind::TailCall { target, arguments: registers, stack_bytes: convention.stack_bytes },
        );
    }

    /// Puts the arguments in their places, and gives the mask of the registers among those.
    fn pass(
        &mut self,
        convention: &Convention,
        pointer: Option<Source>,
        arguments: &[Value],
        on_stack: impl Fn(u32) -> FramePlace,
    ) -> u16 {
        let mut copies = Vec::new();
        for (source, &place) in pointer.into_iter().chain(self.sources(arguments)).zip(&convention.arguments) {
            match place {
                _ if source == Source::Undefined => {}
                Place::Register(reg) => copies.push((reg, source)),
                Place::Stack(offset) => {
                    let src = self.in_register(source);
                    self.push(SmallVec::new(), Kind::StoreFrame(src, on_stack(offset)));
                }
            }
        }
        let registers = copies.iter().fold(0, |mask, (reg, _)| mask | reg.bit());
        self.copy(copies);
        registers
    }
}

fn direct(symbol: Symbol) -> Called {
    (Target::Symbol(symbol), CallTarget::Symbol(symbol))
}

fn helper(name: &str) -> Called {
    direct(Symbol::Function(Instance::root(DefId::library(HELPERS, name), Vec::new())))
}
