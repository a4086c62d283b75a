//! Puts the program's interrupt handlers in their slots of the vector table.

use std::collections::BTreeMap;

use clef_front::diagnostic::{Code, Diagnostic, listed, nearest};
use clef_front::gateway::{FAULT_VECTOR, Reader, View};
use clef_front::{Db, DefId, Loc, Name};
use clef_image::Roots;
use clef_ir::foreign::{Foreign, Import};
use clef_ir::{Instance, Symbol};

use super::foreign::{Export, ForeignCode};
use crate::board::Board;

pub(crate) const FIRST_INTERRUPT: usize = 16;
const RESET_SLOT: usize = 1;
const NON_MASKABLE_SLOT: usize = 2;
const FAULT_SLOT: usize = 3;

/// The core's own vectors. Its other faults are off, and so arrive as the one in [`FAULT_SLOT`].
const SYSTEM: [(&str, usize); 5] =
    [("NMI", NON_MASKABLE_SLOT), (FAULT_VECTOR, FAULT_SLOT), ("SVCall", 11), ("PendSV", 14), ("SysTick", 15)];

/// What decides between the versions of the library's start-up code. A program pays only for what it needs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Startup {
    pub uses_fpu: bool,
    pub may_overflow: bool,
}

impl Startup {
    fn reset(self) -> Instance {
        clef_middle::startup(if self.uses_fpu { "resetWithFpu" } else { "reset" })
    }

    fn fault(self) -> Instance {
        clef_middle::startup(if self.may_overflow { "faultOrOverflow" } else { "fault" })
    }
}

pub(crate) struct Vectors {
    handlers: BTreeMap<usize, DefId>,
    /// The names that CMSIS gives those.
    c_names: Vec<(String, DefId)>,
    /// The handlers that C objects have, as imports.
    foreign: BTreeMap<usize, Symbol>,
    slots: usize,
}

impl Vectors {
    pub fn new(db: &dyn Db, board: &Board, objects: &ForeignCode) -> Result<Self, Vec<Diagnostic<Loc>>> {
        let chip = (FIRST_INTERRUPT..).zip(&board.interrupts);
        let named = || {
            SYSTEM
                .into_iter()
                .chain(chip.clone().flat_map(|(slot, names)| names.split_whitespace().map(move |name| (name, slot))))
        };
        let mut handlers = BTreeMap::new();
        let (mut errors, mut c_names) = (Vec::new(), Vec::new());
        for &(vector, def) in &View::new(db, Reader::Driver).program().handlers {
            let slots: Vec<usize> = named().filter(|entry| entry.0 == vector.as_str()).map(|entry| entry.1).collect();
            if slots.is_empty() {
                errors.push(unknown(vector.as_str(), def, named().map(|(name, _)| name).collect()));
            }
            c_names.extend(
                slots.first().filter(|&&slot| slot != FAULT_SLOT).map(|&slot| (c_name(vector.as_str(), slot), def)),
            );
            let displaced: Vec<DefId> = slots.into_iter().filter_map(|slot| handlers.insert(slot, def)).collect();
            errors.extend(displaced.first().map(|&first| repeated(vector.as_str(), def, first)));
        }
        let mut foreign = BTreeMap::new();
        for (name, slot) in named().filter(|entry| objects.has_objects() && entry.1 != FAULT_SLOT) {
            let symbol = Name::new(&c_name(name, slot));
            match (objects.handler(symbol.as_str()), handlers.get(&slot)) {
                (Some(object), Some(&def)) => errors.push(repeated_in_c(symbol, def, object)),
                (Some(_), None) => {
                    let declared_at = Loc::head(board.descriptor);
                    foreign.insert(
                        slot,
                        Symbol::Foreign(Foreign::Import(Import { symbol, library: None, declared_at }).into()),
                    );
                }
                (None, _) => {}
            }
        }
        let used = handlers.keys().chain(foreign.keys()).fold(FAULT_SLOT, |last, &slot| last.max(slot)) + 1;
        let slots = if board.has_full_vectors { FIRST_INTERRUPT + board.interrupts.len() } else { used };
        if errors.is_empty() { Ok(Self { handlers, c_names, foreign, slots }) } else { Err(errors) }
    }

    pub fn roots(&self, startup: Startup) -> Roots<Instance> {
        let code = |def: &DefId| Instance::root(*def, Vec::new());
        Roots {
            reset: startup.reset(),
            fault: startup.fault(),
            non_maskable: self.handlers.get(&NON_MASKABLE_SLOT).map(code),
            handlers: self.handlers.range(FAULT_SLOT + 1..).map(|(_, def)| code(def)).collect(),
            uses_fpu: startup.uses_fpu,
        }
    }

    /// The functions that an interrupt may run. A handler in C may call any of `exports`.
    pub fn handlers(&self, exports: &[Export]) -> Vec<Instance> {
        let exported = exports.iter().filter(|_| !self.foreign.is_empty()).map(|export| &export.def);
        self.handlers.values().chain(exported).map(|&def| Instance::root(def, Vec::new())).collect()
    }

    pub fn named_as_in_c(&self) -> impl Iterator<Item = (String, Symbol)> {
        self.c_names.iter().map(|(name, def)| (name.clone(), Symbol::Function(Instance::root(*def, Vec::new()))))
    }

    /// The library's handler of faults takes the unused slots, and its own: it calls the program's itself.
    pub fn table(&self, startup: Startup) -> Symbol {
        let (reset, fault) = (startup.reset(), startup.fault());
        let handler = |slot| match self.handlers.get(&slot) {
            _ if slot == RESET_SLOT => reset,
            Some(&def) if slot != FAULT_SLOT => Instance::root(def, Vec::new()),
            _ => fault,
        };
        clef_thumb::vector_table(
            (1..self.slots).map(|slot| self.foreign.get(&slot).copied().unwrap_or(Symbol::Function(handler(slot)))),
        )
    }
}

fn c_name(vector: &str, slot: usize) -> String {
    match vector {
        "SVCall" => "SVC_Handler".to_owned(),
        _ if slot < FIRST_INTERRUPT => format!("{vector}_Handler"),
        _ => format!("{vector}_IRQHandler"),
    }
}

fn repeated_in_c(symbol: Name, handler: DefId, object: Name) -> Diagnostic<Loc> {
    let message = format!("this interrupt also has the handler `{symbol}` in {object}");
    Diagnostic::new(Code::BadHandler, Loc::head(handler), message, "keep one, and let it call the other")
}

fn unknown(vector: &str, handler: DefId, names: Vec<&str>) -> Diagnostic<Loc> {
    let bare = vector.trim_end_matches("_IRQHandler").trim_end_matches("_Handler").trim_end_matches("_IRQn");
    let hint = match names.iter().copied().find(|&name| name == bare).or_else(|| nearest(bare, names.iter().copied())) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("it has {}", listed(names)),
    };
    Diagnostic::new(Code::NotOnBoard, Loc::head(handler), format!("this board has no interrupt `{vector}`"), hint)
        .labelled("the handler of an unknown interrupt")
}

fn repeated(vector: &str, handler: DefId, first: DefId) -> Diagnostic<Loc> {
    let message = format!("`{vector}` already has a handler");
    Diagnostic::new(Code::BadHandler, Loc::head(handler), message, "keep one, and let it call the other")
        .labelled("the second")
        .related(Loc::head(first), "the first")
}
