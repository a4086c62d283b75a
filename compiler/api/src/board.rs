//! Boards: the built-in ones by name, and the facts that the compiler takes from a `Board.Descriptor`.

use clef_front::diagnostic::{Code, Diagnostic};
use clef_front::gateway::{Reader, View};
use clef_front::types::TyKind;
use clef_front::{Db, DefId, DefKey, FileId, Loc, Name};
use clef_image::{Architecture, Region};
use clef_ir::Instance;
use clef_ir::evaluate::Stop;
use clef_middle::{Context, Hooks, Reflected};
use clef_thumb::isa::Isa;

use crate::database::Database;
use crate::with_large_stack;

/// Each board's name, and the module and value of the library that describe it.
const BUILT_IN: [(&str, &str, &str); 4] =
    [("qemu-m0", "Qemu", "m0"), ("qemu-m4", "Qemu", "m4"), ("qemu-m33", "Qemu", "m33"), ("pico", "Pico", "board")];

/// A call reaches this far.
const LARGEST_FLASH: i64 = 16 << 20;

pub struct BoardInfo {
    pub name: &'static str,
    pub description: String,
    pub flash_size: u32,
    pub ram_size: u32,
    /// The QEMU machine that runs it.
    pub emulator: Option<String>,
}

/// The built-in boards.
pub fn boards() -> Vec<BoardInfo> {
    let db = Database::new();
    let info = |name| {
        let Board { description, flash, ram, emulator, .. } =
            board(&db, DefKey::new(&db, built_in(name)?)).clone().ok()?;
        Some(BoardInfo { name, description, flash_size: flash.size, ram_size: ram.size, emulator })
    };
    with_large_stack(|| names().filter_map(info).collect())
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.into_iter().map(|entry| entry.0)
}

pub(crate) fn built_in(name: &str) -> Option<DefId> {
    BUILT_IN.into_iter().find(|entry| entry.0 == name).map(|(_, module, value)| DefId::library(module, value))
}

/// The last value of a user's file that is a `Board.Descriptor`.
pub(crate) fn descriptor_in(db: &dyn Db, file: FileId) -> Option<DefId> {
    let view = View::new(db, Reader::Driver);
    let is_descriptor = |&def: &DefId| match view.signature(def).map(|signature| signature.ty.kind()) {
        Some(TyKind::Named(ty, _)) => {
            ty.file == FileId::Library(Name::new("Board")) && ty.name.as_str() == "Descriptor"
        }
        _ => false,
    };
    view.program().values.iter().copied().take_while(|def| def.file == file).filter(is_descriptor).last()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Board {
    pub description: String,
    pub architecture: Architecture,
    pub flash: Region,
    pub ram: Region,
    pub may_allocate: bool,
    pub vectors: u32,
    pub second_stage: Option<Instance>,
    pub images: Vec<ImageKind>,
    pub emulator: Option<String>,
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
pub(crate) fn board<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Result<Board, Diagnostic<Loc>> {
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
            Stop::Trap(place) => ("this traps", place),
            Stop::TooLong(place) => ("this runs too long", place),
        };
        bad("this board cannot be evaluated at compile time".to_owned()).related(place, why)
    })?;
    let board = read(&value).map_err(bad)?;
    if !def.file.is_library()
        && [board.hooks.write, board.hooks.write_error].into_iter().any(|hook| context.keeps_arguments(hook))
    {
        return Err(bad(
            "`Write` and `WriteError` must not keep their string, which may lie in the caller's frame".to_owned()
        ));
    }
    Ok(board)
}

fn read(value: &Reflected) -> Result<Board, String> {
    let field = |name| value.field(name).unwrap_or(&Reflected::Opaque);
    let hook = |name| function(field(name), name);
    let (flash, ram) = (region(field("Flash"), "Flash")?, region(field("Ram"), "Ram")?);
    let end = |region: Region| u64::from(region.origin) + u64::from(region.size);
    if i64::from(flash.size) > LARGEST_FLASH {
        return Err("`Flash` is larger than the 16 MB that a call can reach".to_owned());
    } else if u64::from(flash.origin) < end(ram) && u64::from(ram.origin) < end(flash) {
        return Err("`Flash` and `Ram` overlap".to_owned());
    }
    let image = |image: &Reflected| match case(image) {
        ("Uf2", [family]) => ImageKind::Uf2(integer(family) as u32),
        ("Hex", _) => ImageKind::Hex,
        _ => ImageKind::Bin,
    };
    Ok(Board {
        description: text(field("Description")),
        architecture: match case(field("Core")).0 {
            "CortexM0" | "CortexM0Plus" => Architecture::V6M,
            "CortexM3" => Architecture::V7M,
            "CortexM33" => Architecture::V8MMainline,
            _ => Architecture::V7EM,
        },
        flash,
        ram,
        may_allocate: case(field("Model")).0 != "Static",
        vectors: u32::try_from(integer(field("Vectors")))
            .ok()
            .filter(|count| (4..=512).contains(count))
            .ok_or("`Vectors` has to be from 4 to 512")?,
        second_stage: case(field("Boot")).1.first().map(|stage| function(stage, "Boot")).transpose()?,
        images: if let Reflected::Array(images) = field("Images") {
            images.iter().map(image).collect()
        } else {
            Vec::new()
        },
        emulator: case(field("Emulator")).1.first().map(text),
        hooks: Hooks {
            start: hook("Start")?,
            write: hook("Write")?,
            write_error: hook("WriteError")?,
            exit: hook("Exit")?,
        },
    })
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

fn case(value: &Reflected) -> (&str, &[Reflected]) {
    if let Reflected::Case(name, fields) = value { (name.as_str(), fields) } else { ("", &[]) }
}
