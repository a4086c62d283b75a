//! Loads and stores. One inside a known object is a view of that object, and any other goes by its address.

use std::fmt::Write;

use clef_ir::{Scalar, Shape, Symbol, Value};

use super::Writer;
use crate::data::is_memref;
use crate::kernel::Accelerator;
use crate::program::Contents;
use crate::syntax::bytes_type;

/// The library clears objects a word at a time.
const WORD: u32 = 4;

/// An address, in the making.
pub(super) enum Place {
    /// A `memref` with its size, and any offset in it.
    Within((String, u32), Option<String>),
    Computed(String),
}

/// How a load or a store names a field.
enum Cell {
    /// The operand and its type.
    Memref(String),
    /// With the field's type. In a kernel, other tools decide what a `memref` is made of, so none is made by hand.
    Pointer(String, &'static str),
}

impl Writer<'_> {
    pub(super) fn frame_array(&mut self, value: Value, shape: Shape, count: u32) {
        let memref = self.frame_object(shape, count);
        self.objects.insert(value, memref);
    }

    pub(super) fn frame_object(&mut self, shape: Shape, count: u32) -> (String, u32) {
        let layout = self.program.machine.lowering.layout;
        let size = layout.size(shape, count).saturating_add(WORD - 1) / WORD * WORD;
        let (name, alignment) = (self.out.fresh_name(), layout.alignment(shape).max(WORD));
        let mut operation = format!("memref.alloca() {{alignment = {alignment}}} : {}", bytes_type(size));
        if self.program.accelerator == Some(Accelerator::Amd) {
            // There a frame has an address space of its own.
            let (private, ty) = (self.out.fresh_name(), format!("memref<{size}xi8, 5>"));
            _ = writeln!(
                self.frame,
                "    {private} = memref.alloca() {{alignment = {alignment}}} : {ty}{}",
                self.out.location
            );
            operation = format!("memref.memory_space_cast {private} : {ty} to {}", bytes_type(size));
        }
        _ = writeln!(self.frame, "    {name} = {operation}{}", self.out.location);
        (name, size)
    }

    fn is_in_known_object(&self, address: Value) -> bool {
        let is_global =
            |symbol: Symbol| matches!(&self.program.symbols[&symbol].contents, Contents::Data(data) if is_memref(data));
        let object = self.function.object_of(address);
        self.objects.contains_key(&object) || self.function.as_symbol(object).is_some_and(is_global)
    }

    fn place(&mut self, address: Value) -> Place {
        let object = self.function.object_of(address);
        let memref = match self.function.as_symbol(object) {
            Some(symbol) if self.is_in_known_object(address) => self.out.global(symbol),
            _ => self.objects.get(&object).cloned(),
        };
        match memref {
            Some(memref) => Place::Within(memref, self.names.get(&address).cloned()),
            None => Place::Computed(self.operand(address)),
        }
    }

    /// The address as a number, if its name is only an offset.
    pub(super) fn address_in_object(&mut self, address: Value) -> Option<String> {
        let Place::Within(memref, offset) = self.is_in_known_object(address).then(|| self.place(address))? else {
            return None;
        };
        let start = self.out.address_of_memref(&memref);
        Some(self.sum(offset, &start))
    }

    fn sum(&mut self, first: Option<String>, second: &str) -> String {
        first.map_or_else(
            || second.to_owned(),
            |first| self.out.binary("addi", &first, second, self.program.pointer_type()),
        )
    }

    pub(super) fn element(&mut self, shape: Shape, array: Value, index: Value) -> String {
        let (word, index) = (self.program.pointer_type(), self.operand(index));
        let mut distance = self.out.cast("extsi", &index, "i32", word);
        if shape != Shape::bytes() {
            let stride = self.out.constant(self.program.machine.lowering.layout.stride(shape), word);
            distance = self.out.binary("muli", &distance, &stride, word);
        }
        let start =
            if self.is_in_known_object(array) { self.names.get(&array).cloned() } else { Some(self.operand(array)) };
        self.sum(start, &distance)
    }

    pub(super) fn load_field(&mut self, shape: Shape, field: u32, address: Value) -> String {
        let place = self.place(address);
        self.load(&place, shape, field)
    }

    pub(super) fn store_field(&mut self, shape: Shape, field: u32, address: Value, value: Value) {
        let (place, value) = (self.place(address), self.operand(value));
        self.store(&place, shape, field, &value);
    }

    pub(super) fn load(&mut self, place: &Place, shape: Shape, field: u32) -> String {
        let operation = match self.cell(place, shape, field) {
            Cell::Memref(cell) => format!("memref.load {cell}"),
            Cell::Pointer(pointer, ty) => format!("llvm.load {pointer} : !llvm.ptr -> {ty}"),
        };
        let stored = self.out.value(operation);
        let stored = self.rebased("addi", stored, shape.field(field));
        self.out.widened(&stored, shape.field(field))
    }

    pub(super) fn store(&mut self, place: &Place, shape: Shape, field: u32, value: &str) {
        let (stored, cell) = (self.out.narrowed(value, shape.field(field)), self.cell(place, shape, field));
        let stored = self.rebased("subi", stored, shape.field(field));
        self.out.effect(match cell {
            Cell::Memref(cell) => format!("memref.store {stored}, {cell}"),
            Cell::Pointer(pointer, ty) => format!("llvm.store {stored}, {pointer} : {ty}, !llvm.ptr"),
        });
    }

    /// Between an address and its distance from the program's pool. Null stays null.
    fn rebased(&mut self, operation: &str, value: String, scalar: Scalar) -> String {
        let Some(pool) = self.program.pool.filter(|_| scalar == Scalar::Pointer) else { return value };
        let (word, start) = (self.program.pointer_type(), self.out.address_of(pool));
        let (moved, null) = (self.out.binary(operation, &value, &start, word), self.out.constant(0, word));
        let is_null = self.out.binary("cmpi eq,", &value, &null, word);
        self.out.value(format!("arith.select {is_null}, {null}, {moved} : {word}"))
    }

    fn cell(&mut self, place: &Place, shape: Shape, field: u32) -> Cell {
        let (ty, word) = (self.program.stored_type(shape.field(field)), self.program.type_of(Scalar::Pointer));
        let offset = self.program.machine.lowering.layout.offset(shape, field);
        let mut moved = |start: &str| match offset {
            0 => start.to_owned(),
            _ => {
                let offset = self.out.constant(offset, word);
                self.out.binary("addi", start, &offset, word)
            }
        };
        let memref = match place {
            Place::Within((object, size), start) => {
                let index = match start.as_deref().map(moved) {
                    Some(total) => self.out.cast("index_cast", &total, word, "index"),
                    None => self.out.constant(offset, "index"),
                };
                self.out.value(format!("memref.view {object}[{index}][] : {} to memref<{ty}>", bytes_type(*size)))
            }
            Place::Computed(address) => {
                let address = moved(address);
                if self.program.accelerator.is_some() {
                    return Cell::Pointer(self.out.value(format!("llvm.inttoptr {address} : {word} to !llvm.ptr")), ty);
                }
                self.module.accessed.insert(ty);
                self.out.value(format!("func.call @at.{ty}({address}) : ({word}) -> memref<{ty}>"))
            }
        };
        Cell::Memref(format!("{memref}[] : memref<{ty}>"))
    }
}
