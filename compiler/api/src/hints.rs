//! What a back end knows of a place in the source.

use clef_front::diagnostic::counted;

use crate::{Design, Location, Register};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    pub location: Location,
    pub fact: Fact,
}

/// Its text is a short phrase for an editor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fact {
    /// Of a function with its lambdas, over all the types that it is used at. `stack` is the worst case with its callees,
    /// and None where recursion leaves that without a bound.
    Cost { flash: u32, stack: Option<u32> },
    /// The function is inlined into all its callers, or the program does not use it.
    NoCode,
    /// The expression makes an object in the region, itself or in the library.
    Allocates,
    /// The test or the operation fixes the width of a register, or of the widest element of an array of them.
    Width { register: String, bits: u32 },
    /// The number of operations on a design's slowest path, and the fastest clock that it is estimated to allow.
    Depth { operations: u32, hertz: u64 },
}

/// Those of all the design's files.
pub(crate) fn of_design(design: &Design) -> Vec<Hint> {
    let stem = |register: &Register| register.name.split('[').next().unwrap_or_default().to_owned();
    let groups = design.registers.chunk_by(|one, next| stem(one) == stem(next));
    let widths = groups.filter_map(|group| group.iter().max_by_key(|register| register.width)).map(|widest| Hint {
        location: widest.fixed_by.clone(),
        fact: Fact::Width { register: stem(widest), bits: widest.width },
    });
    let depth = design.slowest().map(|path| Hint {
        location: design.location.clone(),
        fact: Fact::Depth { operations: path.depth(), hertz: path.hertz() },
    });
    widths.chain(depth).collect()
}

impl std::fmt::Display for Fact {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Cost { flash, stack: Some(stack) } => {
                write!(formatter, "{flash} bytes of flash, at most {stack} of stack")
            }
            Self::Cost { flash, stack: None } => write!(formatter, "{flash} bytes of flash, no bound on the stack"),
            Self::NoCode => formatter.write_str("inlined or unused"),
            Self::Allocates => formatter.write_str("allocates"),
            Self::Width { register, bits } => write!(formatter, "{register}: {}", counted(*bits as usize, "bit")),
            Self::Depth { operations, hertz } => {
                let megahertz = (hertz / 100_000) as f64 / 10.0;
                write!(formatter, "{} deep, up to {megahertz} MHz", counted(*operations as usize, "operation"))
            }
        }
    }
}
