//! Runs an MLIR-AIE module on this processor, knowing only its text.
//!
//! Each FIFO becomes the slice of a host buffer that the runtime sequence gives it, and each core a function that goes on
//! while its first input lasts. An operation of the AIE dialects in any other form than those here stays, and fails in MLIR.

use std::fmt::Write;

use crate::folder::Folder;

struct Fifo {
    name: String,
    /// That of one buffer.
    memref: String,
    core: String,
    is_input: bool,
    /// Which of the sequence's buffers it moves, and which bytes of that.
    argument: usize,
    bytes: std::ops::Range<usize>,
}

/// The texts that stand for each `{}` of `pattern`, if `line` has that form.
fn holes<'a>(line: &'a str, pattern: &str) -> Option<Vec<&'a str>> {
    let mut parts = pattern.split("{}");
    let (mut rest, mut found) = (line.trim().strip_prefix(parts.next()?)?, Vec::new());
    for part in parts {
        let (hole, after) = if part.is_empty() { (rest, "") } else { rest.split_once(part)? };
        found.push(hole);
        rest = after;
    }
    rest.is_empty().then_some(found)
}

fn number(text: &str) -> usize {
    text.parse().expect("a number")
}

/// The count of elements, and the bytes of each.
fn measures(memref: &str) -> (usize, usize) {
    let parts = holes(memref, "memref<{}x{}>").expect("a memref");
    (number(parts[0]), number(&parts[1][1..]) / 8)
}

pub struct Array {
    text: String,
    fifos: Vec<Fifo>,
    /// The bytes of each buffer of the runtime sequence.
    sizes: Vec<usize>,
}

impl Array {
    pub fn read(text: &str) -> Self {
        let all = |pattern: &str| text.lines().filter_map(|line| holes(line, pattern)).collect::<Vec<_>>();
        let tiles = all("{} = aie.tile({}, {})");
        let place =
            |tile: &str| tiles.iter().find(|found| found[0] == tile).map(|found| (number(found[1]), number(found[2])));
        let head = all("aie.runtime_sequence({}) {")[0][0];
        let arguments: Vec<(&str, &str)> = head.split(", ").filter_map(|one| one.split_once(" : ")).collect();
        let transfers = all(
            "aiex.npu.dma_memcpy_nd({}[0, 0, 0, {}][1, 1, 1, {}][0, 0, 0, 1]) {id = {} : i64, metadata = @{}} : {}",
        );
        let (waits, mut descriptors, mut fifos) = (all("aiex.npu.dma_wait {symbol = @{}}"), Vec::new(), Vec::new());
        for fifo in all("aie.objectfifo @{}({}, {{}}, 2 : i32) : !aie.objectfifo<memref<{}>>") {
            let [name, producer, consumer, shape] = fifo[..] else { unreachable!() };
            let is_input = place(producer).is_some_and(|(_, row)| row == 0);
            let (shim, core) = if is_input { (producer, consumer) } else { (consumer, producer) };
            let column = place(shim).expect("the tile exists").0;
            assert!(column < 8 && place(shim) == Some((column, 0)) && place(core) == Some((column, 2)), "{name}");

            let wanted = if is_input { name.to_owned() } else { format!("{name}, issue_token = true") };
            let transfer = transfers.iter().find(|transfer| transfer[4] == wanted).expect("each FIFO has a transfer");
            let argument =
                arguments.iter().position(|&one| one == (transfer[0], transfer[5])).expect("it is an argument");
            let (memref, (total, size)) = (format!("memref<{shape}>"), measures(transfer[5]));
            let (start, length) = (number(transfer[1]), number(transfer[2]));
            assert!(
                start + length <= total
                    && [start, measures(&memref).0].iter().all(|count| (count * size).is_multiple_of(4)),
                "{name}"
            );
            assert!(!descriptors.contains(&(column, transfer[3])) && waits.contains(&vec![name]) != is_input, "{name}");
            descriptors.push((column, transfer[3]));
            let bytes = start * size..(start + length) * size;
            fifos.push(Fifo { name: name.to_owned(), memref, core: core.to_owned(), is_input, argument, bytes });
        }
        assert_eq!(transfers.len(), fifos.len());
        let sizes = arguments.iter().map(|(_, memref)| measures(memref)).map(|(count, size)| count * size).collect();
        Self { text: text.to_owned(), fifos, sizes }
    }

    pub fn cores(&self) -> usize {
        self.fifos.iter().filter(|fifo| fifo.argument == 0).count()
    }

    pub fn element_bytes(&self) -> usize {
        measures(&self.fifos[0].memref).1
    }

    /// Gives each buffer after the inputs, with None for a byte that nothing has written. None may be written twice.
    pub fn run(&self, folder: &Folder, inputs: [&[u8]; 2]) -> Vec<Vec<Option<u8>>> {
        assert_eq!(inputs.map(<[u8]>::len), self.sizes[..2]);
        folder.write("cpu.mlir", self.for_cpu(inputs));
        let steps = "mlir-opt-19 cpu.mlir --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts \
            | mlir-cpu-runner-19 -e main --entry-point-result=void >streams";
        folder.tool("sh", &["-c", steps]).quietly();
        let mut written = folder.read("streams").into_iter();
        let mut buffers: Vec<Vec<Option<u8>>> = self.sizes.iter().map(|&size| vec![None; size]).collect();
        for fifo in self.fifos.iter().filter(|fifo| !fifo.is_input) {
            for cell in &mut buffers[fifo.argument][fifo.bytes.clone()] {
                assert_eq!(cell.replace(written.next().expect("the stream is whole")), None, "{} overlaps", fifo.name);
            }
        }
        buffers.split_off(2)
    }

    fn for_cpu(&self, inputs: [&[u8]; 2]) -> String {
        let (device, rest) = self.text.split_once("    aie.runtime_sequence").expect("there is a sequence");
        let mut text = "func.func private @write(i32, index, index)\n".to_owned();
        self.fifos.iter().for_each(|fifo| text += &fifo.functions(inputs));
        let (mut core, mut main) = ("", String::new());
        for line in device.strip_prefix("module {\naie.device(npu2) {\n").expect("it is for npu2").lines() {
            let own = |name: &str, port: &str| {
                let is_it =
                    |fifo: &&Fifo| fifo.name == name && fifo.core == core && fifo.is_input == (port == "Consume");
                &self.fifos.iter().find(is_it).expect("a core uses its own FIFOs, at their ports").name
            };
            text += &match line {
                _ if let Some(found) = holes(line, "{} = aie.core({}) {") => {
                    core = found[1];
                    _ = writeln!(main, "func.call @{}() : () -> ()", &core[1..]);
                    format!("func.func @{}() {{", &core[1..])
                }
                _ if let Some(found) = holes(line, "{} = aie.objectfifo.acquire @{}({}, 1) : {}") => {
                    format!("{} = func.call @acquire_{}() : () -> {}", found[0], own(found[1], found[2]), found[3])
                }
                _ if let Some(found) = holes(line, "aie.objectfifo.release @{}({}, 1)") => {
                    format!("func.call @release_{}() : () -> ()", own(found[0], found[1]))
                }
                _ if let Some(found) = holes(line, "scf.condition({})") => {
                    let input = self.fifos.iter().find(|fifo| fifo.core == core).expect("a core has an input");
                    let lasts = format!("%lasts = func.call @lasts_{}() : () -> i1", input.name);
                    format!("{lasts}\n%goes_on = arith.andi %lasts, {} : i1\nscf.condition(%goes_on)", found[0])
                }
                _ if holes(line, "aie.end").is_some() => "func.return".to_owned(),
                _ if holes(line, "} {stack_size = {} : i32}").is_some() => "}".to_owned(),
                _ if line.contains(" = aie.tile(") || line.contains("aie.objectfifo @") => continue,
                _ => line.to_owned(),
            };
            text.push('\n');
        }
        self.fifos.iter().for_each(|fifo| _ = writeln!(main, "func.call @finish_{}() : () -> ()", fifo.name));
        let locations = rest.rsplit_once("}\n}\n").expect("the module ends").1;
        format!("{text}func.func @main() {{\n{main}func.return\n}}\n{locations}")
    }
}

impl Fifo {
    /// A core that takes more or less than the slice has would hang on the device. Here it aborts.
    fn functions(&self, inputs: [&[u8]; 2]) -> String {
        let (Self { name, memref, .. }, length) = (self, self.bytes.len());
        let (count, size) = measures(memref);
        let stream = format!("memref<{length}xi8>");
        let (contents, handing_over) = if self.is_input {
            let digits: String =
                inputs[self.argument][self.bytes.clone()].iter().map(|byte| format!("{byte:02X}")).collect();
            (format!("\"0x{digits}\""), String::new())
        } else {
            let address = format!("%address = memref.extract_aligned_pointer_as_index %stream : {stream} -> index");
            let write = "func.call @write(%file, %address, %length) : (i32, index, index) -> ()";
            ("90".to_owned(), format!("%file = arith.constant 1 : i32\n{address}\n{write}"))
        };
        let state = format!(
            "%stream = memref.get_global @stream_{name} : {stream}
            %cursor = memref.get_global @cursor_{name} : memref<index>
            %at = memref.load %cursor[] : memref<index>
            %length = arith.constant {length} : index
            %step = arith.constant {} : index
            %next = arith.addi %at, %step : index",
            count * size
        );
        format!(
            "memref.global @stream_{name} : {stream} = dense<{contents}> {{alignment = 4}}
            memref.global @cursor_{name} : memref<index> = dense<0>
            func.func @lasts_{name}() -> i1 {{ {state}
                %lasts = arith.cmpi ult, %at, %length : index
                func.return %lasts : i1
            }}
            func.func @acquire_{name}() -> {memref} {{ {state}
                %fits = arith.cmpi ule, %next, %length : index
                cf.assert %fits, \"{name} has run dry\"
                %buffer = memref.view %stream[%at][] : {stream} to {memref}
                func.return %buffer : {memref}
            }}
            func.func @release_{name}() {{ {state}
                memref.store %next, %cursor[] : memref<index>
                func.return
            }}
            func.func @finish_{name}() {{ {state}
                %is_whole = arith.cmpi eq, %at, %length : index
                cf.assert %is_whole, \"{name} is not used up\"
                {handing_over}
                func.return
            }}\n"
        )
    }
}
