//! Manifests, packages and board files.

use crate::folder::{Folder, MANIFEST, printing};

#[test]
fn each_mistake_in_a_manifest_is_located() {
    let mistakes = [
        ("sources", "sorces", "app.fidproj:5:1", "did you mean `sources`?"),
        ("[build]", "[biuld]", "app.fidproj:4:2", "unknown key `biuld`"),
        ("qemu-m0", "qemu-m1", "app.fidproj:2:9", "there is no board `qemu-m1`"),
        ("qemu-m0", "Lost.clef", "app.fidproj:2:9", "cannot read Lost.clef"),
        ("board = \"qemu-m0\"", "[compilation]\ntarget = \"mcu\"", "app.fidproj:3:10", "names no board"),
        ("src/Main.clef", "src/Lost.clef", "app.fidproj:5:12", "cannot read src/Lost.clef"),
        ("clef\"]", "clef\", \"./src/Main.clef\"]", "app.fidproj:5:29", "part of the build already"),
        ("clef\"]", "clef]", "app.fidproj:5:27", "unclosed"),
        ("[\"src/Main.clef\"]", "\"src/Main.clef\"", "app.fidproj:5:11", "expected a sequence"),
        ("[build]", "[build]\noutput = \"../up\"", "app.fidproj:5:10", "cannot be the name of a file"),
        ("[build]", "[embedded]\n[build]", "app.fidproj:4:1", "`[embedded]` is not used"),
        ("[build]", "[budget]\nflash = 16\n[build]", "app.fidproj:5:9", "over its flash budget"),
        ("[build]", "[compilation]\nstack_size = -1\n[build]", "app.fidproj:5:14", "-1"),
        ("[build]", "[compilation]\nmemory_model = \"statik\"\n[build]", "app.fidproj:5:16", "`static`"),
        ("[build]", "[dependencies]\nui = \"1.0\"\n[build]", "app.fidproj:5:6", "has no path"),
        ("[build]", "[dependencies]\nui = { path = \"ui\" }\n[build]", "app.fidproj:5:6", "cannot read ui"),
    ];
    let folder = Folder::with_program(&printing("one"));
    for (right, wrong, place, message) in mistakes {
        folder.write("app.fidproj", MANIFEST.replace(right, wrong));
        folder.clefc("build").exits(1).says(place).says(message).says("Failed with 1 error\n");
    }
}

fn package(source: &str, dependencies: &[&str]) -> String {
    let lines: Vec<String> = dependencies.iter().map(|name| format!("{name} = {{ path = \"../{name}\" }}\n")).collect();
    format!("[build]\nsources = [\"{source}\"]\n[dependencies]\n{}", lines.concat())
}

#[test]
fn a_package_that_two_others_share_is_built_once() {
    let folder = Folder::with(&[
        ("app/app.fidproj", &package("Main.clef", &["left", "right"])),
        ("app/Main.clef", "Left.add ()\nRight.add ()\nprintf \"%d\" Base.count"),
        ("left/left.fidproj", &package("Left.clef", &["base"])),
        ("left/Left.clef", "module Left\nlet add () = Base.count <- Base.count + 1"),
        ("right/right.fidproj", &package("Right.fs", &["base"])),
        ("right/Right.fs", "module Right\nlet add () = Base.count <- Base.count + 10"),
        ("base/base.fidproj", &package("Base.clef", &[])),
        ("base/Base.clef", "module Base\nlet mutable count = 100"),
    ]);
    folder.clefc("run app --board qemu-m0").prints("111");

    folder.write("base/Base.clef", "module Base\nlet mutable count = lost");
    folder.clefc("check app").exits(1).says("--> app/../base/Base.clef:2:21");

    folder.write("base/base.fidproj", package("Base.clef", &["left"]));
    let cycle = "../left/left.fidproj -> ../base/base.fidproj -> ../left/left.fidproj";
    folder.clefc("check app").exits(1).says(cycle).says("base.fidproj:4:8");
}

#[test]
fn the_keys_of_existing_projects_are_accepted() {
    let manifest = r#"
[package]
name = "Sensor"
version = "0.3.0"
description = "Reads a sensor"
authors = ["Sensor team"]
license = "MIT"

[compilation]
target = "thumbv8m.main-none-eabihf"
memory_model = "stack_only"
clock_mhz = 25
max_stack_size = 4096

[dependencies]
platform = { path = "/somewhere/else/MeadowF7/Fidelity.Platform.fidproj" }

[platform]
runtime_model = "bare"
vendor = "st"

[build]
sources = ["..\\common\\Main.fs"]
output = "sensor.elf"
output_kind = "embedded"

[build.output_formats]
hex = true

[link]
libraries = ["c"]

[optimization]
level = 2
"#;
    let folder = Folder::with(&[("app/Sensor.fidproj", manifest), ("common/Main.fs", &printing("one"))]);
    folder.clefc("check app").succeeds();
    folder.clefc("build app").exits(1).says("no board for this platform");
    folder.clefc("run app --board qemu-m4").prints("one\n");
    assert_eq!(folder.list("app/targets"), ["sensor.elf"]);
}

#[test]
fn files_saved_on_windows_give_the_same_image() {
    let folder = Folder::with_program(&printing("one"));
    folder.clefc("build --out clean").succeeds();
    for path in ["app.fidproj", "src/Main.clef"] {
        folder.write(path, format!("\u{feff}{}", folder.text(path).trim_end().replace('\n', "\r\n")));
    }
    folder.clefc("build").succeeds();
    assert!(folder.read("targets/app.elf") == folder.read("clean/app.elf"));

    folder.write("app.fidproj", folder.text("app.fidproj").replace("[platform]", "[platfrom]"));
    folder.clefc("build").exits(1).says("app.fidproj:1:2");
    folder.write("app.fidproj", b"\xFF\xFE[\0");
    folder.clefc("build").exits(1).says("save it as UTF-8");
}

#[test]
fn a_manifest_is_found_in_any_case_and_among_the_files_that_editors_leave() {
    let folder = Folder::with(&[("APP.FIDPROJ", MANIFEST), ("src/Main.clef", &printing("one"))]);
    for name in [".#APP.FIDPROJ", "._APP.FIDPROJ", "APP.FIDPROJ~"] {
        folder.write(name, "not a manifest");
    }
    folder.clefc("run").prints("one\n");
}

/// The example of the manual, which has its console on a UART.
fn documented_board() -> String {
    crate::manual::examples("docs/boards.md").remove(0)
}

#[test]
fn a_board_file_comes_from_the_manifest_or_the_command() {
    let folder = Folder::with(&[
        ("app/app.fidproj", &MANIFEST.replace("qemu-m0", "../boards/Mine.clef")),
        ("app/src/Main.clef", "printfn \"%d Hz\" Discovery.ClockHz"),
        ("boards/Mine.clef", &documented_board()),
    ]);
    folder.clefc("run app --out first").prints("24000000 Hz\n");
    assert_eq!(folder.list("first"), ["app.bin", "app.elf", "app.hex"]);

    folder.write("app/app.fidproj", MANIFEST);
    folder.clefc("run app --board boards/Mine.clef --out second").prints("24000000 Hz\n");
    assert!(folder.read("first/app.elf") == folder.read("second/app.elf"));
}

#[test]
fn each_mistake_in_a_board_file_is_located() {
    let mistakes = [
        ("Size = 8 * 1024", "Size = 0", "`Ram` needs a positive size"),
        ("0x2000_0000u", "0x0800_0000u", "overlap"),
        ("0x0800_0000u", "0x0800_0004u", "multiple of"),
        ("0x0800_0000u", "0x0800_0080u", "vector table"),
        ("replicate 23", "replicate 500", "`Interrupts`"),
        ("= 8 * 1024", "= int (Mmio.read32 (Mmio.reg32 0u))", "cannot be evaluated at compile time"),
        ("CortexM3", "CortexM5", "CortexM5"),
        (&documented_board(), "module Empty", "no value of type `Board.Descriptor`"),
    ];
    let folder = Folder::with_program(&printing("one"));
    for (right, wrong, message) in mistakes {
        folder.write("boards/Mine.clef", documented_board().replace(right, wrong));
        folder.clefc("build --board boards/Mine.clef").exits(1).says(message).says("--> boards/Mine.clef:");
    }
}
