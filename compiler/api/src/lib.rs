//! The embedding API of the Clef compiler. The `clefc` command and its watcher are clients of it.
//!
//! A [`Compiler`] keeps everything that it has computed. Tell it which files changed, and the next build redoes only
//! what depends on them. It reads through a [`Host`] and gives artifacts as bytes, so it needs no file system.
//!
//! An editor gives unsaved text to [`Compiler::set_overlay`], and asks a [`Snapshot`], which the next edit cancels.
//!
//! ```
//! use clef_compiler::{Compiler, MemoryHost, Options};
//!
//! let host = MemoryHost::default();
//! host.set("hello.clef", "printfn \"hello\"");
//! let options = Options { board: Some("qemu-m0".to_owned()), ..Options::default() };
//! let mut compiler = Compiler::new(host.clone(), "hello.clef", options);
//! assert_eq!(compiler.build().artifacts[0].name, "hello.elf");
//!
//! host.set("hello.clef", "printfn \"%d\" true");
//! compiler.file_changed("hello.clef".as_ref());
//! assert_eq!(compiler.build().diagnostics[0].code, "E0202");
//! ```

mod assets;
mod board;
mod cancellation;
mod compiler;
mod database;
mod fault;
mod firmware;
mod hardware;
mod hints;
mod host;
mod hosted;
mod kernels;
mod llvm_tools;
mod options;
mod overlays;
mod project;
mod report;
mod runaway;
mod settings;
mod snapshot;
mod target;
mod workers;

pub use board::{BoardInfo, Emulator, boards};
pub use cancellation::Cancelled;
pub use clef_front::editor::{
    Completion, Completions, Description, Edit, Fix, Highlight, Kind, Signatures, Symbol, TypeHint,
};
pub use clef_image::{StackStep, SymbolUsage, Usage};
pub use compiler::{Compiler, Inspection};
pub use fault::{ActiveQuery, active_queries};
pub use hardware::{Design, PathStep, Port, Register, Simulation, TimingPath};
pub use hints::{Fact, Hint};
pub use host::{DiskHost, Host, MemoryHost};
pub use options::{Backend, Emit, Goal, Options, Tests};
pub use project::{MANIFEST_EXTENSION, is_manifest, is_source};
pub use report::{Artifact, Diagnostic, Executed, Location, Report, Severity, Size};
pub use snapshot::{Hover, LIBRARY_FOLDER, Reference, Snapshot};
pub use workers::with_large_stack;
