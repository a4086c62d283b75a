//! The functions and data that some roots reach.

use clef_front::gateway::{Reader, View};
use clef_front::{Db, Name, parallel};
use clef_ir::foreign::{CSignature, Foreign};
use clef_ir::optimise::Target;
use clef_ir::{Callee, Function, Instance, Symbol};
use clef_lowering::{Data, Floats, Lowering, expand_checks};
use clef_middle::{Context, Finished};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::kernel::Accelerator;

const FEWEST_PARALLEL_SYMBOLS: usize = 6;
/// Names spell out type arguments, which can be long.
const LONGEST_NAME: usize = 100;

/// What the module is for.
#[derive(Clone, Copy)]
pub struct Machine {
    pub lowering: Lowering,
    pub target: Target,
    pub calls: Calls,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Calls {
    /// Every call is a `func.call`.
    Plain,
    /// Functions stay as they are, for our linker, and give at most four words in registers. A trap is `udf`.
    CortexM { has_tail_calls: bool },
}

impl Calls {
    pub(crate) fn has_tail_calls(self) -> bool {
        self == Self::CortexM { has_tail_calls: true }
    }
}

pub struct Program {
    pub(crate) machine: Machine,
    /// In the order in which a walk from the roots meets them.
    pub(crate) symbols: IndexMap<Symbol, Item, FxBuildHasher>,
    pub(crate) handlers: Vec<Symbol>,
    /// Where the arguments go that do not fit the registers, if not on the stack.
    pub(crate) buffer: Option<Symbol>,
    /// If it is the code of a kernel, what that runs on.
    pub(crate) accelerator: Option<Accelerator>,
    /// The object from which the addresses in a kernel's memory count, if they do.
    pub(crate) pool: Option<Symbol>,
}

pub(crate) struct Item {
    pub name: String,
    pub contents: Contents,
}

pub(crate) enum Contents {
    Code(Box<Finished>),
    Data(Data),
    /// An address that the linker decides.
    Boundary,
    /// A function of a C library.
    Import(Name),
    Callback(Instance, CSignature),
}

impl Program {
    #[tracing::instrument(skip_all, name = "mlir_program")]
    pub fn reached_from(db: &dyn Db, roots: impl IntoIterator<Item = Symbol>, machine: Machine) -> Self {
        let mut program = Self::empty(machine).gather(roots, |batch| {
            parallel::map(db, batch, FEWEST_PARALLEL_SYMBOLS, |db, &symbol| lower(db, symbol, machine))
        });
        let handlers = View::new(db, Reader::Driver).program().handlers.iter();
        program.handlers = handlers.map(|&(_, def)| Symbol::Function(Instance::root(def, Vec::new()))).collect();
        if machine.calls.has_tail_calls() {
            let buffer = program.buffer_symbol();
            let item = Item { name: "arguments".to_owned(), contents: lower(db, buffer, machine) };
            program.symbols.insert(buffer, item);
            program.buffer = Some(buffer);
        }
        program
    }

    /// Walks from the roots, and asks for the contents of the symbols that it meets.
    pub(crate) fn gather(
        self,
        roots: impl IntoIterator<Item = Symbol>,
        contents_of: impl Fn(&[Symbol]) -> Vec<Contents>,
    ) -> Self {
        let mut found: IndexSet<Symbol, FxBuildHasher> = roots.into_iter().collect();
        let (mut symbols, mut names) = (IndexMap::default(), FxHashMap::default());
        // PTX has no dots in names.
        let separator = if self.accelerator.is_some() { '_' } else { '.' };
        while symbols.len() < found.len() {
            let batch: Vec<Symbol> = found[symbols.len()..].iter().copied().collect();
            let lowered = contents_of(&batch);
            for (symbol, contents) in batch.into_iter().zip(lowered) {
                match &contents {
                    Contents::Code(code) => found.extend(mentioned_in(&code.function)),
                    Contents::Data(data) => found.extend(data.addresses.iter().map(|address| address.1)),
                    Contents::Callback(function, _) => _ = found.insert(Symbol::Function(*function)),
                    Contents::Boundary | Contents::Import(_) => {}
                }
                symbols.insert(symbol, Item { name: unique_name(symbol, separator, &mut names), contents });
            }
        }
        Self { symbols, ..self }
    }

    pub(crate) fn empty(machine: Machine) -> Self {
        Self {
            machine,
            symbols: IndexMap::default(),
            handlers: Vec::new(),
            buffer: None,
            accelerator: None,
            pool: None,
        }
    }

    /// The name of a symbol in the module, without its `@`.
    pub fn name(&self, symbol: Symbol) -> &str {
        &self.symbols[&symbol].name
    }

    pub(crate) fn code(&self, instance: Instance) -> &Finished {
        let Contents::Code(code) = &self.symbols[&Symbol::Function(instance)].contents else {
            unreachable!("a function has code");
        };
        code
    }

    /// Every function, with the errors that count now that it is reached.
    pub fn functions(&self) -> impl Iterator<Item = (Symbol, &Finished)> {
        self.symbols.iter().filter_map(|(&symbol, item)| match &item.contents {
            Contents::Code(code) => Some((symbol, &**code)),
            _ => None,
        })
    }

    pub(crate) fn callbacks(&self) -> impl Iterator<Item = (Instance, CSignature)> {
        self.symbols.values().filter_map(|item| match item.contents {
            Contents::Callback(function, signature) => Some((function, signature)),
            _ => None,
        })
    }
}

pub(crate) fn lower(db: &dyn Db, symbol: Symbol, Machine { mut lowering, target, .. }: Machine) -> Contents {
    match symbol {
        Symbol::Function(instance) => {
            // LLVM may move an instruction of the FPU above the store that switches it on.
            if instance == clef_middle::startup("resetWithFpu") {
                lowering.floats = Floats::None;
            }
            let mut code = lowering.function(Context::new(db, instance.def), instance, target);
            expand_checks(&mut code.function);
            Contents::Code(Box::new(code))
        }
        Symbol::Boundary(_) => Contents::Boundary,
        Symbol::Foreign(foreign) => match *foreign {
            Foreign::Import(import) => Contents::Import(import.symbol),
            Foreign::Callback(function, signature) => Contents::Callback(function, signature),
            Foreign::Section { name, .. } => Contents::Import(name),
        },
        _ => Contents::Data(Data::of(db, symbol, lowering.layout)),
    }
}

pub(crate) fn mentioned_in(function: &Function) -> impl Iterator<Item = Symbol> {
    let callees = function.calls().filter_map(|(callee, _)| match callee {
        Callee::Direct(instance) => Some(Symbol::Function(instance)),
        Callee::Indirect(_) | Callee::Hook(_) | Callee::Foreign(_) => None,
    });
    let operands = function.blocks.keys().flat_map(|block| function.uses_in(block));
    callees.chain(operands.filter_map(|operand| function.as_symbol(operand)))
}

/// It needs no quotes, and its prefix keeps it from every name that means something to LLVM.
fn unique_name(symbol: Symbol, separator: char, counts: &mut FxHashMap<String, u32>) -> String {
    let written = match symbol {
        Symbol::Text(_) => "text".to_owned(),
        Symbol::Constant(_) => "constant".to_owned(),
        _ => symbol.to_string(),
    };
    let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == separator { letter } else { '_' };
    let name: String = written.chars().take(LONGEST_NAME).map(plain).collect();
    match *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0) {
        0 => format!("clef{separator}{name}"),
        repeat => format!("clef{separator}{name}${repeat}"),
    }
}
