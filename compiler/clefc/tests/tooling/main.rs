//! The `clefc` command as people use it, with its artifacts judged by outside tools. `scripts/setup` installs those.

#![cfg(test)]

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
mod installation;
mod interrupts;
mod kernels;
mod layering;
mod limits;
mod llvm;
mod manifests;
mod manual;
mod memory;
mod odd_text;
mod pico;
mod registers;
mod saved_files;
mod size;
mod stack;
mod tasks;
mod watcher;
mod writing;
