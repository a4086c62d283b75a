//! What the legs that make machine code share: the layout of objects, the bytes of data, and the expansion of the IR's
//! larger operations into calls, loads and stores. It knows the size of a pointer, and no instruction set.

mod checks;
mod data;
mod expand;
mod floats;
mod layout;
mod region;
mod words;

pub use checks::expand_checks;
pub use data::Data;
pub use expand::Lowering;
pub use floats::Floats;
pub use layout::Layout;
pub use words::callback;
