//! Calls to C and from it, where every value is a number or a pointer. LLVM leaves the ABI of structs to its front ends.

use clef_front::Loc;
use clef_ir::foreign::{CSignatureData, CValue, Leaf, LeafKind};
use clef_ir::{Callee, Instance, Op, Symbol};

use crate::Program;
use crate::signature::Signature;
use crate::syntax::Operations;

impl Program {
    /// A place where a struct passes to or from C by value, which a module cannot say.
    pub fn struct_by_value(&self) -> Option<Loc> {
        let has_struct = |signature: &CSignatureData| {
            let is_plain = |value: &CValue| value.leaves.len() < 2;
            !signature.parameters.iter().chain([&signature.result]).all(is_plain)
        };
        let called_back = self.callbacks().find(|(_, signature)| has_struct(signature));
        let mut insts = self.functions().flat_map(|(_, code)| code.function.insts().map(|inst| &code.function[inst]));
        let call = insts.find(|inst| matches!(inst.op, Op::Call(Callee::Foreign(signature)) if has_struct(&signature)));
        call.map(|inst| inst.loc).or(called_back.map(|(function, _)| Loc::head(function.def)))
    }

    fn c_type(&self, leaf: &Leaf) -> String {
        let bits = self.type_of(leaf.scalar);
        if leaf.kind == LeafKind::Float { bits.replace('i', "f") } else { bits.to_owned() }
    }

    fn c_types<'a>(&self, values: impl IntoIterator<Item = &'a CValue>) -> String {
        values.into_iter().flat_map(|value| &value.leaves).map(|leaf| self.c_type(leaf)).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn c_function_type(&self, signature: &CSignatureData) -> String {
        format!("({}) -> ({})", self.c_types(&signature.parameters), self.c_types([&signature.result]))
    }

    /// The definition of the function through which C calls `function`.
    pub(crate) fn callback(&self, name: &str, function: Instance, signature: &CSignatureData) -> String {
        let mut out = Operations::new(self);
        out.location = " loc(unknown)".to_owned();
        let leaves: Vec<Leaf> = signature.parameters.iter().flat_map(|value| value.leaves.clone()).collect();
        let names: Vec<String> = leaves.iter().map(|_| out.fresh_name()).collect();
        let params: Vec<String> =
            names.iter().zip(&leaves).map(|(name, leaf)| format!("{name}: {}", self.c_type(leaf))).collect();
        let arguments = out.taken_from_c(&leaves, &names).join(", ");
        let (callee, code) = (Symbol::Function(function), self.code(function));
        let call = format!("func.call @{}({arguments}) : {}", self.name(callee), Signature::of(self, &code.function));
        let results = out.values(call, code.function.results.len());
        let (result, ty) =
            (out.given_to_c(&signature.result.leaves, &results).join(", "), self.c_types([&signature.result]));
        out.effect(if ty.is_empty() { "func.return".to_owned() } else { format!("func.return {result} : {ty}") });
        format!("  func.func @{name}({}) -> ({ty}) {{\n{}  }} loc(unknown)\n", params.join(", "), out.text)
    }
}

impl Operations<'_> {
    /// `code` is an `!llvm.ptr`.
    pub(crate) fn call_c(&mut self, code: &str, signature: &CSignatureData, arguments: &[String]) -> Vec<String> {
        let leaves: Vec<Leaf> = signature.parameters.iter().flat_map(|value| value.leaves.clone()).collect();
        let (arguments, ty) = (self.given_to_c(&leaves, arguments).join(", "), self.program.c_function_type(signature));
        let results =
            self.values(format!("llvm.call {code}({arguments}) : !llvm.ptr, {ty}"), signature.result.leaves.len());
        self.taken_from_c(&signature.result.leaves, &results)
    }

    fn given_to_c(&mut self, leaves: &[Leaf], mut own: &[String]) -> Vec<String> {
        let convert = |leaf: &Leaf| {
            let values;
            (values, own) = own.split_at(if leaf.kind == LeafKind::Nullable { 2 } else { 1 });
            let ty = self.program.type_of(leaf.scalar);
            let [is_some, address] = values else {
                return self.cast("bitcast", &values[0], ty, &self.program.c_type(leaf));
            };
            let (flag, null) = (self.cast("trunci", is_some, "i32", "i1"), self.constant(0, ty));
            self.value(format!("arith.select {flag}, {address}, {null} : {ty}"))
        };
        leaves.iter().map(convert).collect()
    }

    /// C leaves the upper bits of a narrow value undefined.
    fn taken_from_c(&mut self, leaves: &[Leaf], given: &[String]) -> Vec<String> {
        let mut values = Vec::new();
        for (leaf, value) in leaves.iter().zip(given) {
            let ty = self.program.type_of(leaf.scalar);
            if leaf.kind == LeafKind::Nullable {
                let null = self.constant(0, ty);
                let is_some = self.binary("cmpi ne,", value, &null, ty);
                values.push(self.cast("extui", &is_some, "i1", "i32"));
            }
            let bits = self.cast("bitcast", value, &self.program.c_type(leaf), ty);
            let low = self.narrowed(&bits, leaf.scalar);
            values.push(self.widened(&low, leaf.scalar));
        }
        values
    }
}
