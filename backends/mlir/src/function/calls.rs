//! Parameters, results and calls.

use clef_ir::{Callee, MachineOp, Op, Scalar, Shape, Symbol, Value};

use super::Writer;
use super::memory::Place;
use crate::Calls;
use crate::kernel::Accelerator;
use crate::signature::{Signature, in_memory, passed};

/// In this one a tail call can be a jump whatever the callee's parameters.
const TAIL_CONVENTION: &str = "CConv = #llvm.cconv<tailcc>";

/// Each function stays one piece with nothing outside it, as our linker takes them, and uses the FPU only for floats.
const FIRMWARE_ATTRIBUTES: &str =
    r#""noinline", "nounwind", "noimplicitfloat", "null_pointer_is_valid", ["no-jump-tables", "true"]"#;

/// LLVM optimises nothing across a call to a function of this linkage.
const LINKAGE: &str = "llvm.linkage = #llvm.linkage<weak_odr>";

/// The parameter with the address for results in memory.
const RESULTS: &str = "%results";

impl Writer<'_> {
    pub(super) fn head(&mut self, name: &str) -> String {
        let signature = Signature::of(self.program, self.function);
        let address = signature.returns_in_memory.then(|| format!("{RESULTS}: {}", self.program.pointer_type()));
        let mut params = Vec::from_iter(address);
        params.extend(self.function.params()[..signature.direct].iter().map(|&param| self.declare(param)));
        let visibility = if self.program.accelerator.is_some() { "private " } else { "" };
        format!("func.func {visibility}@{name}({}) -> ({}){}", params.join(", "), signature.results, self.attributes())
    }

    fn attributes(&self) -> String {
        if self.program.accelerator.is_some_and(Accelerator::is_gpu) {
            return " attributes {llvm.linkage = #llvm.linkage<internal>}".to_owned();
        } else if self.program.machine.calls == Calls::Plain {
            return String::new();
        }
        // The handlers of faults read the exception's frame, and may have no stack left.
        let has = |wanted: fn(Op) -> bool| self.function.insts().any(|inst| wanted(self.function[inst].op));
        let is_naked = has(|op| matches!(op, Op::Machine(MachineOp::StackPointer | MachineOp::SetStackPointer)))
            && !has(Op::is_allocation);
        let convention = if self.has_tail_calls() { format!("{TAIL_CONVENTION}, ") } else { String::new() };
        let naked = if is_naked { r#", "naked""# } else { "" };
        format!(" attributes {{{convention}{LINKAGE}, passthrough = [{FIRMWARE_ATTRIBUTES}{naked}]}}")
    }

    fn has_tail_calls(&self) -> bool {
        self.program.machine.calls.has_tail_calls()
    }

    pub(super) fn receive_arguments(&mut self, symbol: Symbol) {
        let signature = Signature::of(self.program, self.function);
        for (field, &param) in (0..).zip(&self.function.params()[signature.direct..]) {
            let buffer = self.buffer();
            let name = self.load(&buffer, signature.buffered, field);
            self.names.insert(param, name);
        }
        if self.program.handlers.contains(&symbol) {
            let words = in_memory(&vec![Scalar::I32; self.program.words_changed_by(symbol) as usize]);
            for field in 0..words.field_count() {
                let buffer = self.buffer();
                let word = self.load(&buffer, words, field);
                self.saved.push(word);
            }
        }
    }

    fn buffer(&mut self) -> Place {
        let memref = self.program.buffer.and_then(|symbol| self.out.global(symbol));
        Place::Within(memref.expect("a program with buffered arguments has the buffer"), None)
    }

    fn fill_buffer(&mut self, shape: Shape, values: &[String]) {
        if !values.is_empty() {
            let buffer = self.buffer();
            (0..).zip(values).for_each(|(field, value)| self.store(&buffer, shape, field, value));
        }
    }

    pub(super) fn give_results(&mut self, values: &[String]) {
        self.fill_buffer(in_memory(&vec![Scalar::I32; self.saved.len()]), &self.saved.clone());
        let signature = Signature::of(self.program, self.function);
        if signature.returns_in_memory {
            let (place, shape) = (Place::Computed(RESULTS.to_owned()), in_memory(&self.function.results));
            (0..).zip(values).for_each(|(field, value)| self.store(&place, shape, field, value));
        } else if !values.is_empty() {
            return self.out.effect(format!("func.return {} : {}", values.join(", "), signature.results));
        }
        self.out.effect("func.return");
    }

    /// Gives the names of the results.
    pub(super) fn call(&mut self, callee: Callee, operands: &[Value], results: &[Scalar]) -> Vec<String> {
        if let Callee::Foreign(signature) = callee {
            let (code, arguments) = (self.pointer(operands[0]), self.operands(&operands[1..]));
            return self.out.call_c(&code, &signature, &arguments);
        }
        let signature = Signature::new(self.program, self.function, passed(callee, operands), results);
        if !signature.returns_in_memory {
            let call = self.plain_call(callee, operands, &signature, None);
            return self.out.values(call, results.len());
        }
        let shape = in_memory(results);
        let buffer = self.frame_object(shape, 1);
        let address = self.out.address_of_memref(&buffer);
        let call = self.plain_call(callee, operands, &signature, Some(address));
        self.out.effect(call);
        let place = Place::Within(buffer, None);
        (0..shape.field_count()).map(|field| self.load(&place, shape, field)).collect()
    }

    /// Gives the operation, which is still to be written.
    fn plain_call(&mut self, callee: Callee, operands: &[Value], ty: &Signature, address: Option<String>) -> String {
        let arguments = self.arguments(passed(callee, operands), ty, address);
        let target = match callee {
            Callee::Direct(instance) => format!("func.call @{}", self.program.name(Symbol::Function(instance))),
            _ => {
                let code = self.code_of(callee, operands);
                let function = self.out.value(format!("builtin.unrealized_conversion_cast {code} : !llvm.ptr to {ty}"));
                format!("func.call_indirect {function}")
            }
        };
        let attributes = if self.has_tail_calls() { format!(" {{{TAIL_CONVENTION}}}") } else { String::new() };
        format!("{target}({arguments}){attributes} : {ty}")
    }

    pub(super) fn tail_call(&mut self, callee: Callee, operands: &[Value]) {
        let signature = Signature::new(self.program, self.function, passed(callee, operands), &self.function.results);
        let address = signature.returns_in_memory.then(|| RESULTS.to_owned());
        let count = if signature.returns_in_memory { 0 } else { self.function.results.len() };
        if !self.has_tail_calls() || !self.saved.is_empty() {
            let call = self.plain_call(callee, operands, &signature, address);
            let values = self.out.values(call, count);
            return self.give_results(&values);
        }
        let (arguments, code) =
            (self.arguments(passed(callee, operands), &signature, address), self.code_of(callee, operands));
        let call = format!("llvm.call tailcc musttail {code}({arguments}) : !llvm.ptr, ({})", signature.params);
        if count == 0 {
            self.out.effect(format!("{call} -> ()"));
            return self.out.effect("llvm.return");
        }
        // Several results are one structure once `func` is lowered.
        let ty = if count == 1 { signature.results } else { format!("!llvm.struct<({})>", signature.results) };
        let result = self.out.value(format!("{call} -> {ty}"));
        self.out.effect(format!("llvm.return {result} : {ty}"));
    }

    fn arguments(&mut self, passed: &[Value], signature: &Signature, address: Option<String>) -> String {
        let mut names = self.operands(passed);
        let buffered = names.split_off(signature.direct);
        self.fill_buffer(signature.buffered, &buffered);
        address.into_iter().chain(names).collect::<Vec<_>>().join(", ")
    }

    /// Gives an `!llvm.ptr`.
    fn code_of(&mut self, callee: Callee, operands: &[Value]) -> String {
        if let Callee::Direct(instance) = callee {
            return self.out.pointer_to(Symbol::Function(instance));
        }
        self.pointer(operands[0])
    }
}
