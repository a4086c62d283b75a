//! Inputs as editors and other systems really save them.

use crate::folder::{CLEFC, Folder, MANIFEST, text_of};

const PROGRAM: &str =
    "module Main\n\n/// Café\nlet text = \"\"\"a\nb\"\"\"\n\nlet show () =\n    Console.write text\n\nshow ()\n";
/// Each input of `clefc bind`, and the file that is given to it for that.
const BOUND: [(&str, &str); 4] = [
    ("widget.svd", "widget.svd"),
    ("widget.h", "widget.h"),
    ("tally.h", "tally.pilot.toml"),
    ("tally.pilot.toml", "tally.pilot.toml"),
];

fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn fixture(name: &str) -> String {
    text_of(&format!("fixtures/bindings/{name}"))
}

#[test]
fn line_ends_marks_and_folders_change_no_image_and_no_binding() {
    let folder = Folder::with(&[]);
    let outputs = |place: &str, save: fn(&str) -> String| {
        let mut files = vec![("app.fidproj", MANIFEST.to_owned()), ("src/Main.clef", PROGRAM.to_owned())];
        files.extend(BOUND.map(|(name, _)| (name, fixture(name))));
        files.iter().for_each(|(name, text)| folder.write(&format!("{place}/{name}"), save(text)));
        folder.tool(CLEFC, &["build", place]).succeeds();
        let mut outputs = vec![folder.read(&format!("{place}/targets/app.elf"))];
        for (_, input) in &BOUND[..3] {
            let out = format!("{place}/{input}.out");
            folder.tool(CLEFC, &["bind", &format!("{place}/{input}"), "--out", &out]).succeeds();
            outputs.extend(folder.list(&out).iter().map(|name| folder.read(&format!("{out}/{name}"))));
        }
        outputs
    };
    assert!(outputs("plain", str::to_owned) == outputs("Mes pièces (2)", as_on_windows));
}

#[test]
fn another_encoding_or_layout_is_named() {
    let folder = Folder::with_program("");
    let latin: Vec<u8> = PROGRAM.chars().map(|letter| letter as u8).collect();
    for (bytes, cause) in [
        (utf16(PROGRAM), "this file is UTF-16"),
        (utf16(&as_on_windows(PROGRAM)), "this file is UTF-16"),
        (latin, "not UTF-8 from here on"),
        (PROGRAM.replace('\n', "\r").into_bytes(), "end in a carriage return alone"),
        (PROGRAM.replace("    ", "\t").into_bytes(), "laid out with tabs"),
    ] {
        folder.write("src/Main.clef", bytes);
        folder.clefc("build").exits(1).says(cause).says("src/Main.clef:");
    }
    for (name, input) in BOUND {
        BOUND.iter().for_each(|(name, _)| folder.write(name, fixture(name)));
        for mark in ["", "\u{feff}"] {
            folder.write(name, utf16(&format!("{mark}{}", fixture(name))));
            folder.clefc(&format!("bind {input} --out out")).says("UTF-16").says(name).says("save it as UTF-8");
        }
    }
}
