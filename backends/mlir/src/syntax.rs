//! Types, strings and lines of operations in MLIR's text.

use std::fmt::Write;

use clef_front::Loc;
use clef_ir::{Scalar, Symbol};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::Program;
use crate::data::is_memref;
use crate::program::Contents;
use crate::signature::Signature;

/// The place of each `#loc` alias, by its number.
pub(crate) type Places = IndexSet<Loc, FxBuildHasher>;

/// A string literal of any bytes.
pub(crate) fn quoted(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

pub(crate) fn bytes_type(size: u32) -> String {
    format!("memref<{size}xi8>")
}

impl Program {
    /// The type that values of `scalar` are computed in.
    pub(crate) fn type_of(&self, scalar: Scalar) -> &'static str {
        self.stored_type(scalar.computed())
    }

    pub(crate) fn stored_type(&self, scalar: Scalar) -> &'static str {
        match self.machine.lowering.layout.size_of(scalar) {
            1 => "i8",
            2 => "i16",
            4 => "i32",
            _ => "i64",
        }
    }

    pub(crate) fn pointer_type(&self) -> &'static str {
        self.type_of(Scalar::Pointer)
    }

    pub(crate) fn types_of(&self, scalars: impl IntoIterator<Item = Scalar>) -> String {
        scalars.into_iter().map(|scalar| self.type_of(scalar)).collect::<Vec<_>>().join(", ")
    }
}

/// The operations of one region.
pub(crate) struct Operations<'a> {
    pub program: &'a Program,
    pub text: String,
    /// What ends each line.
    pub location: String,
    count: u32,
    /// How many regions are open inside it.
    depth: usize,
}

impl<'a> Operations<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, text: String::new(), location: String::new(), count: 0, depth: 0 }
    }

    pub fn fresh_name(&mut self) -> String {
        self.count += 1;
        format!("%{}", self.count - 1)
    }

    pub fn effect(&mut self, operation: impl AsRef<str>) {
        _ = writeln!(self.text, "    {:2$}{}{3}", "", operation.as_ref(), 2 * self.depth, self.location);
    }

    /// Starts an operation with a region, which [`Self::close`] ends.
    pub fn open(&mut self, operation: impl AsRef<str>) {
        self.effect(format!("{} {{", operation.as_ref()));
        self.depth += 1;
    }

    pub fn next_region(&mut self, keyword: &str) {
        self.depth -= 1;
        self.open(format!("}} {keyword}"));
    }

    pub fn close(&mut self) {
        self.close_with("");
    }

    pub fn close_with(&mut self, attributes: &str) {
        self.depth -= 1;
        self.effect(format!("}} {attributes}").trim_end());
    }

    /// Gives the name of the operation's result.
    pub fn value(&mut self, operation: impl AsRef<str>) -> String {
        let name = self.fresh_name();
        self.effect(format!("{name} = {}", operation.as_ref()));
        name
    }

    pub fn values(&mut self, operation: String, count: usize) -> Vec<String> {
        let names: Vec<String> = (0..count).map(|_| self.fresh_name()).collect();
        self.effect(if count == 0 { operation } else { format!("{} = {operation}", names.join(", ")) });
        names
    }

    pub fn constant(&mut self, number: impl std::fmt::Display, ty: &str) -> String {
        self.value(format!("arith.constant {number} : {ty}"))
    }

    pub fn binary(&mut self, operation: &str, left: &str, right: &str, ty: &str) -> String {
        self.value(format!("arith.{operation} {left}, {right} : {ty}"))
    }

    /// Between equal types it writes nothing.
    pub fn cast(&mut self, operation: &str, value: &str, from: &str, to: &str) -> String {
        if from == to { value.to_owned() } else { self.value(format!("arith.{operation} {value} : {from} to {to}")) }
    }

    /// From the type that `scalar` has in memory to the one that it is computed in.
    pub fn widened(&mut self, stored: &str, scalar: Scalar) -> String {
        let extension = if scalar.limits().0 < 0 { "extsi" } else { "extui" };
        self.cast(extension, stored, self.program.stored_type(scalar), self.program.type_of(scalar))
    }

    pub fn narrowed(&mut self, computed: &str, scalar: Scalar) -> String {
        self.cast("trunci", computed, self.program.type_of(scalar), self.program.stored_type(scalar))
    }

    /// The `memref` of a symbol and its size, if it is one.
    pub fn global(&mut self, symbol: Symbol) -> Option<(String, u32)> {
        let item = &self.program.symbols[&symbol];
        let size = match &item.contents {
            Contents::Data(data) if is_memref(data) => data.size,
            Contents::Boundary => 0,
            _ => return None,
        };
        Some((self.value(format!("memref.get_global @{} : {}", item.name, bytes_type(size))), size))
    }

    pub fn address_of_memref(&mut self, (memref, size): &(String, u32)) -> String {
        let ty = bytes_type(*size);
        let index = self.value(format!("memref.extract_aligned_pointer_as_index {memref} : {ty} -> index"));
        self.cast("index_castui", &index, "index", self.program.pointer_type())
    }

    /// The symbol as an `!llvm.ptr`. It must not be a `memref`.
    pub fn pointer_to(&mut self, symbol: Symbol) -> String {
        let item = &self.program.symbols[&symbol];
        let ty = match &item.contents {
            Contents::Code(code) => Signature::of(self.program, &code.function).to_string(),
            Contents::Callback(_, signature) => self.program.c_function_type(signature),
            Contents::Import(name) => {
                return self.value(format!("llvm.mlir.addressof @{} : !llvm.ptr", quoted(name.as_str().as_bytes())));
            }
            _ => return self.value(format!("llvm.mlir.addressof @{} : !llvm.ptr", item.name)),
        };
        let function = self.value(format!("func.constant @{} : {ty}", item.name));
        self.value(format!("builtin.unrealized_conversion_cast {function} : {ty} to !llvm.ptr"))
    }

    pub fn address_of(&mut self, symbol: Symbol) -> String {
        if let Some(memref) = self.global(symbol) {
            return self.address_of_memref(&memref);
        }
        let pointer = self.pointer_to(symbol);
        self.value(format!("llvm.ptrtoint {pointer} : !llvm.ptr to {}", self.program.pointer_type()))
    }
}
