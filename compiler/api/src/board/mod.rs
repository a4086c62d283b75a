//! The built-in boards by name, and the board in a user's file.

mod descriptor;

use clef_front::gateway::{Reader, View};
use clef_front::types::TyKind;
use clef_front::{Db, DefId, DefKey, FileId, Name};

pub(crate) use self::descriptor::{Board, ImageKind, board};
use crate::database::Database;
use crate::{hosted, kernels, with_large_stack};

/// Each board's name, and the module and value of the library that describe it.
const BUILT_IN: [(&str, &str, &str); 9] = [
    ("qemu-m0", "Qemu", "m0"),
    ("qemu-m4", "Qemu", "m4"),
    ("qemu-m33", "Qemu", "m33"),
    ("pico", "Pico", "board"),
    ("stm32f030", "Stm32F030", "board"),
    ("stm32f4-discovery", "Stm32F4Discovery", "board"),
    ("ek-ra6m5", "EkRa6m5", "board"),
    ("arty-a7-100t", "ArtyA7", "board"),
    ("icebreaker", "Icebreaker", "board"),
];

pub struct BoardInfo {
    pub name: &'static str,
    pub description: String,
    pub flash_size: u32,
    pub ram_size: u32,
    pub emulator: Option<Emulator>,
    /// The chip's name in probe-rs. A board that is only emulated has none.
    pub probe: Option<String>,
    /// The device of an FPGA board, which has no flash or RAM to speak of.
    pub fpga: Option<String>,
    /// Whether it runs kernels, and no programs.
    pub is_accelerator: bool,
}

/// What runs a board's images without the board.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Emulator {
    /// None is needed: it is a program for an operating system.
    Host,
    Qemu {
        machine: String,
    },
    /// `platform` is in Renode's own language, and `console` names a UART in it.
    Renode {
        platform: String,
        console: String,
    },
}

impl Emulator {
    pub fn qemu_machine(&self) -> Option<&str> {
        match self {
            Self::Qemu { machine } => Some(machine),
            Self::Host | Self::Renode { .. } => None,
        }
    }
}

/// The built-in boards.
pub fn boards() -> Vec<BoardInfo> {
    let db = Database::new();
    let info = |name| {
        let key = DefKey::of(&db, built_in(name)?);
        if is_fpga(&db, key.def(&db)) {
            let clef_fpga::Board { description, device, .. } = clef_fpga::board(&db, key).ok()?.clone();
            let fpga = Some(device);
            return Some(BoardInfo {
                name,
                description,
                flash_size: 0,
                ram_size: 0,
                emulator: None,
                probe: None,
                fpga,
                is_accelerator: false,
            });
        }
        let Board { description, flash, ram, emulator, probe, .. } = board(&db, key).clone().ok()?;
        Some(BoardInfo {
            name,
            description,
            flash_size: flash.size,
            ram_size: ram.size,
            emulator,
            probe,
            fpga: None,
            is_accelerator: false,
        })
    };
    let without_memory = |name, description: &str, is_accelerator: bool| BoardInfo {
        name,
        description: description.to_owned(),
        flash_size: 0,
        ram_size: 0,
        emulator: (!is_accelerator).then_some(Emulator::Host),
        probe: None,
        fpga: None,
        is_accelerator,
    };
    let hosts = hosted::BOARDS.map(|(name, _, description)| without_memory(name, description, false));
    let accelerators = kernels::BOARDS.map(|(name, _, description)| without_memory(name, description, true));
    with_large_stack(|| names().filter_map(info).chain(hosts).chain(accelerators).collect())
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let others = hosted::BOARDS.map(|entry| entry.0).into_iter().chain(kernels::BOARDS.map(|entry| entry.0));
    BUILT_IN.into_iter().map(|entry| entry.0).chain(others)
}

pub(crate) fn built_in(name: &str) -> Option<DefId> {
    BUILT_IN.into_iter().find(|entry| entry.0 == name).map(|(_, module, value)| DefId::library(module, value))
}

pub(crate) fn is_in_qemu(db: &dyn Db, descriptor: DefId) -> bool {
    matches!(board(db, DefKey::of(db, descriptor)), Ok(Board { emulator: Some(Emulator::Qemu { .. }), .. }))
}

pub(crate) fn is_fpga(db: &dyn Db, descriptor: DefId) -> bool {
    View::new(db, Reader::Driver).signature(descriptor).is_some_and(|found| clef_fpga::is_descriptor(found.ty))
}

/// The last value of a user's file that is a `Board.Descriptor` or a `PlatformDescriptor`.
pub(crate) fn descriptor_in(db: &dyn Db, file: FileId) -> Option<DefId> {
    let view = View::new(db, Reader::Driver);
    let is_descriptor = |&def: &DefId| match view.signature(def).map(|signature| signature.ty.kind()) {
        Some(TyKind::Named(ty, _)) => {
            ty.file == FileId::Library(Name::new("Board")) && ty.name.as_str() == "Descriptor" || is_fpga(db, def)
        }
        _ => false,
    };
    view.program().values.iter().copied().take_while(|def| def.file == file).filter(is_descriptor).last()
}
