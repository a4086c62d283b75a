//! What the back ends share. Those that make machine code get the layout of objects, the bytes of data, and the expansion
//! of the IR's larger operations into calls, loads and stores. It knows the size of a pointer, and no instruction set.

mod checks;
mod constants;
mod data;
mod expand;
mod floats;
mod layout;
mod region;
pub mod shell;
mod symbols;
mod words;

pub use checks::expand_checks;
pub use constants::not_constant;
pub use data::Data;
pub use expand::Lowering;
pub use floats::Floats;
pub use layout::Layout;
pub use symbols::undefined_symbol;
pub use words::callback;
