//! An embedder's edit loop, which `benches/race/shapes.py` times.
//!
//! It builds the project that its argument names, and builds it again for each changed path on standard input. After
//! each build it prints the microseconds taken and whether there are artifacts.

use std::io;
use std::time::Instant;

use clef_compiler::{Compiler, DiskHost, Options, with_large_stack};

fn main() -> io::Result<()> {
    let entry = std::env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: edit_loop PROJECT"))?;
    let mut compiler = Compiler::new(DiskHost, entry, Options::default());
    with_large_stack(|| {
        build(&mut compiler);
        for path in io::stdin().lines() {
            compiler.file_changed(path?.as_ref());
            build(&mut compiler);
        }
        Ok(())
    })
}

fn build(compiler: &mut Compiler) {
    let started = Instant::now();
    let report = compiler.build();
    println!("{} {}", started.elapsed().as_micros(), !report.artifacts.is_empty());
}
