//! Puts the program's interrupt handlers in their slots of the vector table.

use std::collections::BTreeMap;

use clef_front::diagnostic::{Code, Diagnostic, listed, nearest};
use clef_front::gateway::{FAULT_VECTOR, Reader, View};
use clef_front::{Db, DefId, Loc};
use clef_image::Roots;
use clef_ir::{Instance, Symbol};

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
    slots: usize,
}

impl Vectors {
    pub fn new(db: &dyn Db, board: &Board) -> Result<Self, Vec<Diagnostic<Loc>>> {
        let chip = (FIRST_INTERRUPT..).zip(&board.interrupts);
        let named = || {
            SYSTEM
                .into_iter()
                .chain(chip.clone().flat_map(|(slot, names)| names.split_whitespace().map(move |name| (name, slot))))
        };
        let mut handlers = BTreeMap::new();
        let mut errors = Vec::new();
        for &(vector, def) in &View::new(db, Reader::Driver).program().handlers {
            let slots: Vec<usize> = named().filter(|entry| entry.0 == vector.as_str()).map(|entry| entry.1).collect();
            if slots.is_empty() {
                errors.push(unknown(vector.as_str(), def, named().map(|(name, _)| name).collect()));
            }
            let displaced: Vec<DefId> = slots.into_iter().filter_map(|slot| handlers.insert(slot, def)).collect();
            errors.extend(displaced.first().map(|&first| repeated(vector.as_str(), def, first)));
        }
        let used = handlers.last_key_value().map_or(0, |(&slot, _)| slot).max(FAULT_SLOT) + 1;
        let slots = if board.has_full_vectors { FIRST_INTERRUPT + board.interrupts.len() } else { used };
        if errors.is_empty() { Ok(Self { handlers, slots }) } else { Err(errors) }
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

    pub fn handlers(&self) -> Vec<Instance> {
        self.handlers.values().map(|&def| Instance::root(def, Vec::new())).collect()
    }

    /// The library's handler of faults takes the unused slots, and its own: it calls the program's itself.
    pub fn table(&self, startup: Startup) -> Symbol {
        let (reset, fault) = (startup.reset(), startup.fault());
        let handler = |slot| match self.handlers.get(&slot) {
            _ if slot == RESET_SLOT => reset,
            Some(&def) if slot != FAULT_SLOT => Instance::root(def, Vec::new()),
            _ => fault,
        };
        clef_thumb::vector_table(&(1..self.slots).map(handler).collect::<Vec<_>>())
    }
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
