//! The facts that the compiler takes from a `Board.Descriptor`.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::{Db, DefId, DefKey, Loc};
use clef_image::formats::RP2040_BOOT_SIZE;
use clef_image::{Architecture, Region};
use clef_ir::Instance;
use clef_ir::evaluate::Stop;
use clef_middle::{Context, Hooks, Reflected};
use clef_thumb::isa::Isa;

use super::Emulator;
use crate::firmware::FIRST_INTERRUPT;

/// A call reaches this far.
const LARGEST_FLASH: u32 = 16 << 20;

const MOST_INTERRUPTS: usize = 496;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Board {
    pub description: String,
    /// The name of its case of `Board.Core`.
    pub core: String,
    pub architecture: Architecture,
    pub has_fpu: bool,
    pub flash: Region,
    pub ram: Region,
    pub may_allocate: bool,
    pub descriptor: DefId,
    /// The names of each of the chip's interrupts, with spaces between them.
    pub interrupts: Vec<String>,
    pub has_full_vectors: bool,
    pub second_stage: Option<Instance>,
    pub images: Vec<ImageKind>,
    pub emulator: Option<Emulator>,
    pub probe: Option<String>,
    pub hooks: Hooks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImageKind {
    Bin,
    Hex,
    Uf2(u32),
}

impl Board {
    pub fn isa(&self) -> Isa {
        if self.architecture == Architecture::V6M { Isa::Thumb1 } else { Isa::Thumb2 }
    }
}

#[salsa::tracked]
pub(crate) fn board<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Result<Board, Box<Diagnostic<Loc>>> {
    let _span = tracing::info_span!("board").entered();
    let def = key.def(db);
    let context = Context::new(db, def);
    let bad = |message: String| {
        Diagnostic::new(Code::BadBoard, Loc::head(def), message, "`docs/boards.md` describes each field")
    };
    let signature = context
        .view
        .signature(def)
        .filter(|signature| !signature.is_mutable)
        .ok_or_else(|| bad("a board cannot be mutable".to_owned()))?;
    let value = context.reflect(def, signature.ty).map_err(|stop| {
        let (why, place) = match stop {
            Stop::Effect(place) => ("this needs the hardware or mutable state", place),
            Stop::Trap(place) | Stop::Rejected(place, ..) => ("this traps", place),
            Stop::TooLong(place) => ("this runs too long", place),
        };
        bad("this board cannot be evaluated at compile time".to_owned()).related(place, why)
    })?;
    let board = read(def, &value).map_err(bad)?;
    let consoles = [board.hooks.write, board.hooks.write_error];
    if !def.file.is_library() && consoles.into_iter().any(|hook| context.keeps_arguments(hook)) {
        let message = "`Write` and `WriteError` must not keep their string, which may lie in the caller's frame";
        return Err(bad(message.to_owned()).into());
    }
    Ok(board)
}

fn read(descriptor: DefId, value: &Reflected) -> Result<Board, String> {
    let field = |name| value.field(name).unwrap_or(&Reflected::Opaque);
    let hook = |name| function(field(name), name);
    let board = Board {
        description: text(field("Description")),
        core: case(field("Core")).0.to_owned(),
        architecture: architecture(field("Core")),
        has_fpu: matches!(case(field("Core")).0, "CortexM4F" | "CortexM7F" | "CortexM33F"),
        flash: region(field("Flash"), "Flash")?,
        ram: region(field("Ram"), "Ram")?,
        may_allocate: case(field("Model")).0 != "Static",
        descriptor,
        interrupts: elements(field("Interrupts")).iter().map(text).collect(),
        has_full_vectors: integer(field("HasFullVectors")) != 0,
        second_stage: case(field("Boot")).1.first().map(|stage| function(stage, "Boot")).transpose()?,
        images: elements(field("Images")).iter().map(image_kind).collect(),
        emulator: case(field("Emulator")).1.first().map(emulator),
        probe: case(field("Probe")).1.first().map(text),
        hooks: Hooks { write: hook("Write")?, write_error: hook("WriteError")? },
    };
    check_memory_map(&board)?;
    Ok(board)
}

fn check_memory_map(board: &Board) -> Result<(), String> {
    let Board { flash, ram, .. } = board;
    if flash.size > LARGEST_FLASH {
        return Err("`Flash` is larger than the 16 MB that a call can reach".to_owned());
    }
    if flash.origin < ram.origin + ram.size && ram.origin < flash.origin + flash.size {
        return Err("`Flash` and `Ram` overlap".to_owned());
    }
    if board.interrupts.len() > MOST_INTERRUPTS {
        return Err(format!("`Interrupts` can have at most {MOST_INTERRUPTS} entries"));
    }
    // The core makes a vector's address from the table's upper bits and the vector's number.
    let table = u64::from(flash.origin) + board.second_stage.map_or(0, |_| RP2040_BOOT_SIZE as u64);
    let alignment = (4 * (FIRST_INTERRUPT + board.interrupts.len()) as u64).next_power_of_two();
    if !table.is_multiple_of(alignment) {
        return Err(format!(
            "a vector table of this size has to start at a multiple of {alignment}, not at {table:#x}"
        ));
    }
    Ok(())
}

fn architecture(core: &Reflected) -> Architecture {
    match case(core).0 {
        "CortexM0" | "CortexM0Plus" => Architecture::V6M,
        "CortexM3" => Architecture::V7M,
        "CortexM33" | "CortexM33F" => Architecture::V8MMainline,
        _ => Architecture::V7EM,
    }
}

fn emulator(value: &Reflected) -> Emulator {
    match case(value).1 {
        [platform, console] => Emulator::Renode { platform: text(platform), console: text(console) },
        fields => Emulator::Qemu { machine: fields.iter().map(text).collect() },
    }
}

fn image_kind(image: &Reflected) -> ImageKind {
    match case(image) {
        ("Uf2", [family]) => ImageKind::Uf2(integer(family) as u32),
        ("Hex", _) => ImageKind::Hex,
        _ => ImageKind::Bin,
    }
}

fn region(value: &Reflected, name: &str) -> Result<Region, String> {
    let [origin, size] = ["Origin", "Size"].map(|field| value.field(field).map_or(0, integer));
    if size <= 0 || origin + size >= 1 << 32 {
        return Err(format!("`{name}` needs a positive size, and has to end below 4 GB"));
    } else if origin % 128 != 0 || size % 8 != 0 {
        return Err(format!("`{name}` has to start at a multiple of 128, and its size has to be a multiple of 8"));
    }
    Ok(Region { origin: origin as u32, size: size as u32 })
}

fn function(value: &Reflected, field: &str) -> Result<Instance, String> {
    match value {
        Reflected::Function(instance) => Ok(*instance),
        _ => Err(format!(
            "`{field}` has to be a named function or a lambda, and cannot capture values or be partly applied"
        )),
    }
}

fn integer(value: &Reflected) -> i64 {
    if let Reflected::Integer(number) = value { *number } else { 0 }
}

fn text(value: &Reflected) -> String {
    if let Reflected::Text(text) = value { text.to_string() } else { String::new() }
}

fn elements(value: &Reflected) -> &[Reflected] {
    if let Reflected::Array(elements) = value { elements } else { &[] }
}

fn case(value: &Reflected) -> (&str, &[Reflected]) {
    if let Reflected::Case(name, fields) = value { (name.as_str(), fields) } else { ("", &[]) }
}
