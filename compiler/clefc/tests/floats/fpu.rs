//! An image holds the FPU's start-up, or the software routines, only while it needs them.

use clef_compiler::{Compiler, Emit, MemoryHost, Options};

#[test]
fn edits_and_boards_switch_the_fpu_on_and_off() {
    let host = MemoryHost::default();
    let mut compiler = Compiler::new(host.clone(), "scale.clef", Options::default());
    let steps = [
        ("qemu-m4", "reading * 3u", [false, false]),
        ("qemu-m4", "float32 reading * 3.3f", [true, false]),
        ("qemu-m0", "float32 reading * 3.3f", [false, true]),
        ("qemu-m33", "float32 reading * 3.3f", [true, false]),
        ("qemu-m33", "float reading * 3.3", [false, true]),
    ];
    for (board, scaled, wanted) in steps {
        let main = "[<EntryPoint>]\nlet main _ = int (scale (Mmio.read32 (Mmio.reg32 0x4000_0000u)))";
        host.set("scale.clef", format!("let scale (reading: uint32) = {scaled}\n{main}"));
        let options = Options { board: Some(board.to_owned()), emit: vec![Emit::Map], ..Options::default() };
        compiler.everything_changed();
        compiler.set_options(options.clone());
        let (edited, clean) = (compiler.build(), Compiler::new(host.clone(), "scale.clef", options).build());
        let map = String::from_utf8_lossy(&edited.artifacts[1].bytes);
        assert_eq!(["resetWithFpu", "ClefFloat."].map(|name| map.contains(name)), wanted, "{scaled} on {board}");
        assert!(edited.artifacts[0].bytes == clean.artifacts[0].bytes, "{scaled} on {board}");
    }
}
