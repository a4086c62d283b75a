//! The `clefc` command as people use it, with its artifacts judged by outside tools. `scripts/setup` installs those.

mod bindings;
mod boards;
mod commands;
mod console;
mod debugger;
mod desktop;
mod editor;
mod faults;
mod flash;
mod folder;
mod hardware;
mod host;
mod images;
mod interrupts;
mod llvm;
mod manifests;
mod memory;
mod pico;
mod registers;
mod size;
mod stack;
mod tasks;
mod watcher;
