//! The text of a program.

use std::collections::BTreeSet;
use std::fmt::Write;

use clef_front::gateway::{Reader, View};
use clef_front::{Db, Loc};

use crate::program::Contents;
use crate::syntax::{Operations, Places, bytes_type, quoted};
use crate::{Program, data, function};

#[derive(PartialEq, Eq)]
pub struct Module {
    /// Its functions and globals. They can stand in any module, such as a `gpu.module`, if [`Self::locations`] follows it.
    pub definitions: String,
    pub(crate) places: Places,
    /// The types that are loaded or stored at a computed address.
    pub(crate) accessed: BTreeSet<&'static str>,
    pointer_bits: u32,
}

impl Module {
    #[tracing::instrument(skip_all, name = "mlir_text")]
    pub fn new(program: &Program) -> Self {
        let pointer_bits = 8 * program.machine.lowering.layout.pointer_size();
        let mut module =
            Self { definitions: String::new(), places: Places::default(), accessed: BTreeSet::new(), pointer_bits };
        let mut imports = BTreeSet::new();
        for (&symbol, item) in &program.symbols {
            match &item.contents {
                Contents::Code(code) => function::write(program, symbol, &code.function, &mut module),
                Contents::Data(contents) => data::write(program, symbol, contents, &mut module.definitions),
                Contents::Import(name) => _ = imports.insert(quoted(name.as_str().as_bytes())),
                Contents::Callback(function, signature) => {
                    module.definitions += &program.callback(&item.name, *function, signature)
                }
                Contents::Boundary => {
                    _ = writeln!(module.definitions, "  memref.global @{} : {}", item.name, bytes_type(0))
                }
            }
        }
        // Each is called by its address, at the type of the call.
        module.definitions.extend(imports.iter().map(|name| format!("  llvm.func @{name}(...) loc(unknown)\n")));
        module.definitions.extend(module.accessed.iter().map(|ty| accessor(program, ty)));
        module
    }

    /// A whole `.mlir` file.
    pub fn text(&self, db: &dyn Db) -> String {
        self.with_locations(&self.locations(db))
    }

    /// The aliases that give each operation its source line.
    pub fn locations(&self, db: &dyn Db) -> String {
        let view = View::new(db, Reader::Driver);
        self.aliases(|_, loc| (loc.def.file.path(), view.lines(loc.def).of(loc.site) as usize))
    }

    /// The file in which a line is one more than the index of its place, so that a line table leads back to places.
    pub(crate) fn numbered_text(&self) -> String {
        self.with_locations(&self.aliases(|index, _| ("places".to_owned(), index + 1)))
    }

    pub(crate) fn aliases(&self, source: impl Fn(usize, Loc) -> (String, usize)) -> String {
        let alias = |(index, &loc)| {
            let (file, line) = source(index, loc);
            format!("#loc{index} = loc({}:{line}:0)\n", quoted(file.as_bytes()))
        };
        self.places.iter().enumerate().map(alias).collect()
    }

    fn with_locations(&self, locations: &str) -> String {
        let layout = format!("dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<index, {} : i32>>", self.pointer_bits);
        format!("module attributes {{{layout}}} {{\n{}}} loc(unknown)\n{locations}", self.definitions)
    }
}

/// The one thing that the portable dialects lack for memory: the `memref` at an address.
fn accessor(program: &Program, ty: &str) -> String {
    let word = program.pointer_type();
    let descriptor = format!("!llvm.struct<(ptr, ptr, {word})>");
    let mut operations = Operations::new(program);
    operations.location = " loc(unknown)".to_owned();
    let pointer = operations.value(format!("llvm.inttoptr %address : {word} to !llvm.ptr"));
    let offset = operations.constant(0, word);
    let mut parts = operations.value(format!("llvm.mlir.undef : {descriptor}"));
    for (index, part) in [&pointer, &pointer, &offset].into_iter().enumerate() {
        parts = operations.value(format!("llvm.insertvalue {part}, {parts}[{index}] : {descriptor}"));
    }
    let memref = operations.value(format!("builtin.unrealized_conversion_cast {parts} : {descriptor} to memref<{ty}>"));
    operations.effect(format!("func.return {memref} : memref<{ty}>"));
    let attributes = "llvm.linkage = #llvm.linkage<internal>, passthrough = [\"alwaysinline\"]";
    let head = format!("func.func private @at.{ty}(%address: {word}) -> memref<{ty}> attributes {{{attributes}}}");
    format!("  {head} {{\n{}  }} loc(unknown)\n", operations.text)
}
