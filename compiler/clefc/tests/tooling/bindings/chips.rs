//! Packages from an SVD file and from a CMSIS header.

use super::fixtures;
use crate::folder::{Folder, MANIFEST};
use crate::registers::trace_of;

/// What both descriptions have, and the same by bare addresses.
const BOUND: &str = "open WIDGET.Peripherals
TIMER0.COMPARE(2).Write 7u
TIMER1.COUNT.Read() |> ignore
TIMER1.COMPARE(0).Modify((+) 1u)
";
const BARE: &str = "Mmio.write32 (Mmio.reg32 0x4002_0018u) 7u
Mmio.read16 (Mmio.reg16 0x4002_0106u) |> ignore
Mmio.write32 (Mmio.reg32 0x4002_0110u) (1u + Mmio.read32 (Mmio.reg32 0x4002_0110u))
";

fn project(description: &str, main: &str) -> Folder {
    let folder = fixtures();
    folder.clefc(&format!("bind {description} --out chip")).succeeds();
    folder.write("app.fidproj", format!("{MANIFEST}\n[dependencies]\nchip = {{ path = \"chip\" }}\n"));
    folder.write("src/Main.clef", main);
    folder
}

#[test]
fn a_package_gives_the_same_image_as_bare_addresses() {
    let image = |folder: Folder| {
        folder.clefc("build --emit bin --warnaserror").succeeds();
        folder.read("targets/app.bin")
    };
    let bare = image(Folder::with_program(BARE));
    assert_eq!(image(project("widget.svd", BOUND)), bare);
    assert_eq!(image(project("widget.h", BOUND)), bare);
}

#[test]
fn fields_and_clusters_reach_their_bits() {
    let main = "open WIDGET.Peripherals
TIMER0.CONTROL.MODE.Write WIDGET.Types.TIMER.CONTROL_MODE.Always
TIMER1.CONTROL.type_.Write 9u
TIMER0.channelB.DUTY.Write 3uy
";
    let trace = "read 0x40020000 0x0 4\nwrite 0x40020000 0x100020 4\n\
                 read 0x40020100 0x0 4\nwrite 0x40020100 0x100900 4\nwrite 0x40020029 0x3 1\n";
    let folder = project("widget.svd", main);
    folder.clefc("build").succeeds();
    assert_eq!(trace_of(&folder, "microbit", ""), trace);
}

#[test]
fn a_field_that_is_its_whole_register_gives_that_its_access() {
    let folder = project("widget.svd", "let key: Register.WriteOnly<uint32> = WIDGET.Peripherals.TIMER0.KEY\n");
    folder.clefc("check").succeeds();
}

#[test]
fn a_change_of_one_field_clears_no_flag_that_is_set() {
    let main = "let bits = WIDGET.Types.TIMER.Registers(0x2000_2000u).CONTROL
bits.Write 0x0030_0100u
bits.ENABLE.Write 1u
printfn \"%x\" (bits.Read())
";
    project("widget.svd", main).clefc("run").prints("100101\n");
}

#[test]
fn access_rules_and_bounds_are_compile_errors() {
    const CALL: &str = "[<EntryPoint>]\nlet main _ =\n    act ()\n    0\n";
    for wrong in ["TIMER0.COUNT.Write 1us", "TIMER0.CONTROL.BUSY.Write 1u", "TIMER0.COMPARE(4).Write 0u"] {
        for start in ["", "let act () = "] {
            let main = format!("open WIDGET.Peripherals\n{start}{wrong}\n{}", if start.is_empty() { "" } else { CALL });
            project("widget.svd", &main).clefc("build").exits(1).says("Main.clef:2:");
        }
    }
}

#[test]
fn what_is_ambiguous_is_named_and_left_out() {
    let list = project("widget.svd", "").text("chip/left-out.txt");
    for name in ["TIMER0.TWICE", "TIMER0.NOWHERE", "TIMER0.CONTROL.OUTSIDE", "TIMER0.CONTROL.MODE.TooLarge"] {
        assert!(list.contains(&format!("\n{name}: ")), "{name} in {list}");
    }
}

#[test]
fn a_completed_board_file_builds_and_is_kept() {
    let folder = project("widget.svd", "[<Interrupt(\"TIMER0\")>]\nlet tick () = ()\n\nCpu.halt ()\n");
    let board = folder.text("chip/Board.clef").replace("Size = 0", "Size = 16384").replace("0<Hz>", "8_000_000<Hz>");
    folder.write("chip/Board.clef", &board);
    folder.clefc("bind widget.svd --out chip").succeeds();
    assert_eq!(folder.text("chip/Board.clef"), board);
    folder.clefc("build --board chip/Board.clef").succeeds();
}

#[test]
fn a_file_of_the_users_is_never_replaced() {
    let folder = fixtures();
    folder.write("chip/Peripherals.clef", "mine");
    folder.clefc("bind widget.svd --out chip").exits(2).says("is in the way");
    assert_eq!(folder.list("chip"), ["Peripherals.clef"]);
}

#[test]
fn a_description_as_windows_saves_it_gives_the_same_package() {
    let folder = project("widget.svd", "");
    folder.write("saved.svd", format!("\u{feff}{}", folder.text("widget.svd").replace('\n', "\r\n")));
    folder.clefc("bind saved.svd --out again").succeeds();
    folder.tool("diff", &["-r", "chip", "again"]).prints("");
}

#[test]
fn a_malformed_description_fails_at_its_line() {
    let folder = Folder::with(&[("a.svd", "<device>\n<name>\n</device>"), ("a.h", "int a;\nint b = ;\n")]);
    folder.clefc("bind a.svd --out chip").exits(1).says("a.svd:3");
    folder.clefc("bind a.h --out chip").exits(1).says("a.h:2");
}
