//! `xml_protocols` in a pilot.

use super::{PROTOCOLS, build_stand_ins, under_stand_in};
use crate::folder::Folder;

fn pilot(files: &[&str]) -> String {
    format!("[library]\nname = \"all\"\nxml_protocols = {files:?}\n")
}

#[test]
fn every_type_of_argument_crosses_the_wire_both_ways() {
    let folder = Folder::with(&[("app.fidproj", "build.sources = ['echo.clef']\ndependencies.echo.path = 'echo'")]);
    build_stand_ins(&folder);
    folder.clefc("bind echo.pilot.toml --out echo").succeeds();
    folder.clefc("build --warnaserror").succeeds();
    under_stand_in(&folder, &[], &["targets/app"])
        .prints("-7 4294967295 -2.25 [née] Some \"a\" [|1uy; 0uy; 3uy|] true\n8 90 0.5 [] None [||] false\n");
}

#[test]
fn the_installed_protocols_check_and_have_the_signatures_of_wayland_scanner() {
    let folder = Folder::with(&[]);
    // The fifth draft of xdg-shell has the names of the final one.
    let found = ["/usr/share/wayland", PROTOCOLS, "-name", "*.xml", "!", "-name", "xdg-shell-unstable-v5.xml"];
    let found = folder.tool("find", &found).quietly();
    let files: Vec<&str> = found.lines().collect();
    folder.write("all.pilot.toml", pilot(&files));
    folder.clefc("bind all.pilot.toml --out all").succeeds();
    folder.clefc("check all --warnaserror").succeeds();

    let messages = |text: &str, start: &str| -> Vec<String> {
        let lines = text.lines().filter_map(|line| line.trim().strip_prefix(start));
        lines.map(|line| line.split(',').take(2).collect()).collect()
    };
    let scanned =
        |file: &&str| folder.tool("wayland-scanner", &["private-code", file, "/dev/stdout"]).succeeds().stdout;
    let expected = messages(&files.iter().map(scanned).collect::<String>(), "{ ");
    assert!(expected.len() > 400);
    assert_eq!(messages(&folder.text("all/Protocols.clef"), "Wire.Message("), expected);
}

#[test]
fn a_wrong_protocol_fails_at_its_line() {
    let folder = Folder::with(&[("a.pilot.toml", &pilot(&["a.xml"]))]);
    folder.clefc("bind a.pilot.toml --out a").exits(1).says("cannot read a.xml");
    for (argument, message) in [
        ("<arg name='a' type='long'/>", "no type `long`"),
        ("<arg type='int'/>", "needs a `name`"),
        ("<arg name='a' type='new_id' interface='wl_buffer'/>", "no protocol has the interface `wl_buffer`"),
        ("<arg name=a/>", "not XML"),
    ] {
        let interface =
            format!("<interface name='a' version='1'><request name='b'>\r\n{argument}</request></interface>");
        folder.write("a.xml", format!("\u{feff}<protocol name='a'>\r\n{interface}</protocol>"));
        folder.clefc("bind a.pilot.toml --out a").exits(1).says(message).says("a.xml:3");
    }
}
