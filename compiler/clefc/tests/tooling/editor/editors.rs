//! The set-ups in `editors/`, in the programs that read them.

use crate::folder::{CLEFC, Folder, path_with_clefc, repository, text_of};

#[test]
fn neovim_shows_and_clears_an_error_completes_jumps_and_renames() {
    let manifest = "[platform]\nboard = \"qemu-m0\"\n[build]\nsources = [\"Motor.clef\", \"Main.clef\"]\n";
    let folder = Folder::with(&[
        ("app.fidproj", manifest),
        ("Motor.clef", "module Motor\n\nlet speed = 3\nlet stop () = ()\n"),
        ("Main.clef", "module Main\n\nlet é = (\"😀\", Motor.sped)\n"),
    ]);
    let script = format!("luafile {}", repository("compiler/clefc/tests/tooling/editor/neovim.lua"));
    let places = ["XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"]
        .map(|name| format!("{name}={}", folder.path(".home").display()));
    let set_up = repository("editors/neovim/clef.lua");
    let neovim = [&path_with_clefc(), "nvim", "--headless", "--clean", "-n", "-u", &set_up, "Main.clef", "-c", &script];
    folder.tool("env", &[&places.each_ref().map(String::as_str)[..], &neovim].concat()).succeeds();
    assert_eq!(folder.text("Motor.clef"), "module Motor\n\nlet velocity = 3\nlet stop () = ()\n");
    assert_eq!(folder.text("Main.clef"), "module Main\n\nlet é = (\"😀\", Motor.velocity)\n");
}

#[test]
fn the_extension_of_vs_code_passes_its_tests() {
    let tests = repository("editors/vscode/test");
    Folder::with(&[]).tool("env", &[&format!("CLEFC={CLEFC}"), "node", "--test", &tests]).succeeds();
}

#[test]
fn the_set_up_for_helix_names_its_server() {
    let set_up: toml::Table = text_of("editors/helix/languages.toml").parse().unwrap();
    let server = set_up["language"][0]["language-servers"][0].as_str().unwrap();
    assert_eq!(set_up["language-server"][server]["args"][0].as_str(), Some("lsp"));
}
