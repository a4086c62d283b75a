//! The MLIR-AIE device around a kernel's function. `docs/kernels.md` names the sources that its syntax was checked against.
//!
//! Each column has a shim tile, which moves data, and one core. A core takes one stretch of the elements, a grain in each
//! round. So a buffer needs one plain transfer for each core, whose length has no limit, as strides and counts would.

mod fit;
mod script;

use clef_front::{Db, DefKey, Loc};

pub(super) use self::script::script;
use super::code::{KernelCode, kernel_code};
use super::interface::{Interface, Number, kernel_interface};
use super::shape::{Shape, kernel_shape};
use super::{KernelKey, Outcome, found};
use crate::Program;
use crate::syntax::Operations;

const COLUMNS: u32 = 8;
const SHIM_ROW: u32 = 0;
const CORE_ROW: u32 = 2;
/// DMA fills one buffer while the core works on the other.
const DEPTH: u32 = 2;

pub(super) fn module(contents: &str) -> String {
    format!("module {{\naie.device(npu2) {{\n{contents}}}\n}}\n")
}

#[salsa::tracked]
pub(super) fn tile_array<'db>(db: &'db dyn Db, key: KernelKey<'db>) -> Outcome<String> {
    let _span = tracing::info_span!("tile_array").entered();
    let (def, program) = (DefKey::new(db, key.def(db)), Program::empty(key.accelerator(db).machine()));
    let (interface, shape) = (found(kernel_interface(db, def))?, *found(kernel_shape(db, def))?);
    let mut array = Array { interface, shape, code: found(kernel_code(db, key))?, out: Operations::new(&program) };
    array.check_fit(Loc::head(key.def(db))).map_err(|error| vec![*error])?;
    let columns = columns(shape);
    columns.iter().for_each(|&column| array.tiles(column));
    columns.iter().for_each(|&column| array.core(column));
    array.sequence(&columns);
    Ok(array.out.text)
}

#[derive(Clone, Copy)]
struct Column {
    index: u32,
    /// The index of its first element.
    first: u32,
    rounds: u32,
}

/// The first columns take the grains that are left over.
fn columns(Shape { elements, grain, .. }: Shape) -> Vec<Column> {
    let (each, more) = (elements / grain / COLUMNS, elements / grain % COLUMNS);
    let column = |index: u32| Column {
        index,
        first: (index * each + index.min(more)) * grain,
        rounds: each + u32::from(index < more),
    };
    (0..COLUMNS).map(column).filter(|column| column.rounds > 0).collect()
}

/// A buffer of the host, with a FIFO in each column.
#[derive(Clone, Copy)]
struct Stream {
    name: &'static str,
    element: Number,
    /// The elements of one buffer in a tile.
    grain: u32,
    is_input: bool,
}

/// A core's report: the number of a trap or 0, and the index of the element.
const TRAPS: Stream = Stream { name: "traps", element: Number::INT, grain: 2, is_input: false };

impl Stream {
    fn fifo(self, column: Column) -> String {
        format!("@{}_{}", self.name, column.index)
    }

    fn memref(self, count: u32) -> String {
        format!("memref<{count}x{}>", self.element)
    }

    fn cell(self, index: &str) -> String {
        format!("%{}[{index}] : {}", self.name, self.memref(self.grain))
    }

    fn operands(self, column: Column) -> String {
        format!("{}({}, 1)", self.fifo(column), if self.is_input { "Consume" } else { "Produce" })
    }
}

struct Array<'a> {
    interface: &'a Interface,
    shape: Shape,
    code: &'a KernelCode,
    out: Operations<'a>,
}

impl Array<'_> {
    fn data(&self) -> [Stream; 3] {
        let stream = |name, element, is_input| Stream { name, element, grain: self.shape.grain, is_input };
        let inputs = &self.interface.inputs;
        [
            stream("in1", inputs[0].element, true),
            stream("in2", inputs[1].element, true),
            stream("out", self.interface.output, false),
        ]
    }

    fn traps(&self) -> Option<Stream> {
        (!self.code.traps.is_empty()).then_some(TRAPS)
    }

    fn tiles(&mut self, column: Column) {
        let (index, streams) = (column.index, self.data().into_iter().chain(self.traps()));
        let (shim, core) = (format!("%shim_{index}"), format!("%tile_{index}"));
        self.out.effect(format!("{shim} = aie.tile({index}, {SHIM_ROW})"));
        self.out.effect(format!("{core} = aie.tile({index}, {CORE_ROW})"));
        for stream in streams {
            let (producer, consumer) = if stream.is_input { (&shim, &core) } else { (&core, &shim) };
            let (fifo, buffer) = (stream.fifo(column), stream.memref(stream.grain));
            self.out.effect(format!(
                "aie.objectfifo {fifo}({producer}, {{{consumer}}}, {DEPTH} : i32) : !aie.objectfifo<{buffer}>"
            ));
        }
    }

    /// One pass of the endless loop is one dispatch.
    fn core(&mut self, column: Column) {
        self.out.open(format!("%core_{0} = aie.core(%tile_{0})", column.index));
        for (name, number) in [("c0", 0), ("c1", 1), ("grain", self.shape.grain), ("rounds", column.rounds)] {
            self.out.effect(format!("%{name} = arith.constant {number} : index"));
        }
        self.out.effect("%always = arith.constant true");
        self.out.open("scf.while : () -> ()");
        self.out.effect("scf.condition(%always)");
        self.out.next_region("do");
        if let Some(traps) = self.traps() {
            self.acquire(traps, column);
            let none = self.out.constant(0, "i32");
            for index in ["%c0", "%c1"] {
                self.out.effect(format!("memref.store {none}, {}", traps.cell(index)));
            }
        }
        self.out.open("scf.for %round = %c0 to %rounds step %c1");
        self.data().into_iter().for_each(|stream| self.acquire(stream, column));
        self.out.open("scf.for %index = %c0 to %grain step %c1");
        self.element(column);
        self.out.close();
        self.data().into_iter().for_each(|stream| self.release(stream, column));
        self.out.close();
        if let Some(traps) = self.traps() {
            self.release(traps, column);
        }
        self.out.effect("scf.yield");
        self.out.close();
        self.out.effect("aie.end");
        self.out.close_with(&format!("{{stack_size = {} : i32}}", self.stack_size()));
    }

    fn acquire(&mut self, stream: Stream, column: Column) {
        let (name, buffer) = (stream.name, stream.memref(stream.grain));
        self.out.effect(format!("%{name} = aie.objectfifo.acquire {} : {buffer}", stream.operands(column)));
    }

    fn release(&mut self, stream: Stream, column: Column) {
        self.out.effect(format!("aie.objectfifo.release {}", stream.operands(column)));
    }

    fn element(&mut self, column: Column) {
        let [first, second, output] = self.data();
        let arguments = [first, second].map(|input| {
            let element = self.out.value(format!("memref.load {}", input.cell("%index")));
            self.out.bits_of(&element, input.element)
        });
        let (result, trap) = self.code.apply(&mut self.out, self.interface, &arguments);
        let result = self.out.with_bits(&result, output.element);
        self.out.effect(format!("memref.store {result}, {}", output.cell("%index")));
        if let Some(trap) = trap {
            self.report(&trap, column);
        }
    }

    /// Every element up to the first that traps writes the report, and none after that.
    fn report(&mut self, trap: &str, column: Column) {
        let out = &mut self.out;
        let (earlier, none) = (out.value(format!("memref.load {}", TRAPS.cell("%c0"))), out.constant(0, "i32"));
        let is_first = out.binary("cmpi eq,", &earlier, &none, "i32");
        out.open(format!("scf.if {is_first}"));
        let (first, before) = (out.constant(column.first, "index"), out.binary("muli", "%round", "%grain", "index"));
        let start = out.binary("addi", &first, &before, "index");
        let position = out.binary("addi", &start, "%index", "index");
        let element = out.cast("index_cast", &position, "index", "i32");
        out.effect(format!("memref.store {trap}, {}", TRAPS.cell("%c0")));
        out.effect(format!("memref.store {element}, {}", TRAPS.cell("%c1")));
        out.close();
    }

    fn sequence(&mut self, columns: &[Column]) {
        let (Shape { elements, grain, .. }, data, traps) = (self.shape, self.data(), self.traps());
        let totals =
            data.map(|stream| (stream, elements)).into_iter().chain(traps.map(|traps| (traps, COLUMNS * traps.grain)));
        let buffers: Vec<(Stream, String)> = totals.map(|(stream, count)| (stream, stream.memref(count))).collect();
        let parameters: Vec<String> = buffers.iter().map(|(stream, ty)| format!("%{} : {ty}", stream.name)).collect();
        self.out.open(format!("aie.runtime_sequence({})", parameters.join(", ")));
        for &column in columns {
            let slices = [(column.first, column.rounds * grain); 3]
                .into_iter()
                .chain([(column.index * TRAPS.grain, TRAPS.grain)]);
            for (id, ((stream, ty), (offset, length))) in buffers.iter().zip(slices).enumerate() {
                let token = if stream.is_input { "" } else { ", issue_token = true" };
                let slice = format!("%{}[0, 0, 0, {offset}][1, 1, 1, {length}][0, 0, 0, 1]", stream.name);
                let attributes = format!("id = {id} : i64, metadata = {}{token}", stream.fifo(column));
                self.out.effect(format!("aiex.npu.dma_memcpy_nd({slice}) {{{attributes}}} : {ty}"));
            }
        }
        for &column in columns {
            for (stream, _) in buffers.iter().filter(|(stream, _)| !stream.is_input) {
                self.out.effect(format!("aiex.npu.dma_wait {{symbol = {}}}", stream.fifo(column)));
            }
        }
        self.out.close();
    }
}
