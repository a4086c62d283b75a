//! Packages from pilot files.

use super::{ARM_COMPILERS, compile_for, fixtures, manifest_linking};
use crate::folder::Folder;

const DEPENDENCY: &str = "[dependencies]\ntally = { path = \"tally\" }\n";
const PRINTED: &str = "tally 48 true\n97\n2 -20 24\n-9 -9\nOk () Error 7 42\n";

#[test]
fn a_host_program_calls_a_library_through_its_package() {
    let folder = fixtures();
    folder.tool("cc", &["-c", "tally.c"]).succeeds();
    folder.tool("ar", &["rcs", "libtally.a", "tally.o"]).succeeds();
    folder.clefc("bind tally.pilot.toml --out tally").succeeds().says("tally_log: it is variadic");
    folder.write("app.fidproj", manifest_linking("tally.clef", &[]) + DEPENDENCY);
    folder.clefc("run").prints(PRINTED);
}

#[test]
fn firmware_calls_a_library_through_its_package() {
    let folder = fixtures();
    compile_for(&folder, ARM_COMPILERS[0], "qemu-m0", "-Os -c tally.c");
    let pilot = folder.text("tally.pilot.toml").replace("[library]", "[library]\ntarget = \"thumbv6m-none-eabi\"");
    folder.write("tally.pilot.toml", pilot);
    folder.clefc("bind tally.pilot.toml --out tally").succeeds();
    folder.write("app.fidproj", manifest_linking("tally.clef", &["tally.o"]) + DEPENDENCY);
    folder.clefc("run --board qemu-m0").prints(PRINTED);
}

#[test]
fn an_unknown_key_fails_at_its_line() {
    let folder = fixtures();
    folder.write("a.pilot.toml", "[library]\nname = \"a\"\nheeders = []\n");
    folder.clefc("bind a.pilot.toml --out a").exits(1).says("a.pilot.toml:3").says("heeders");
}

#[test]
fn a_header_beside_the_pilot_is_not_taken_for_a_namesake_and_a_huge_enum_is_left_out() {
    let header =
        "#include <sys/time.h>\nint own(void);\nenum huge : __int128 { ONE = 1 };\nint wide(enum huge value);\n";
    let folder =
        Folder::with(&[("time.h", header), ("own.pilot.toml", "library = { name = 'own', header = 'time.h' }")]);
    folder.clefc("bind own.pilot.toml --out own").succeeds().says("wide: its enum is incomplete, or has over 64 bits");
    let functions = folder.text("own/Own_Functions.clef");
    assert!(functions.contains("let own ") && !functions.contains("gettimeofday"), "{functions}");
}
