//! `clefc lsp`, over its standard input and output.

use std::io::Write;

use serde_json::{Value, json};

use super::client::Editor;
use crate::folder::{Folder, MANIFEST, text_of};

const MAIN: &str = "src/Main.clef";

fn manifest(sources: &str, dependency: &str) -> String {
    format!("[platform]\nboard = \"qemu-m0\"\n[build]\nsources = [{sources}]\n[dependencies]\n{dependency}\n")
}

#[test]
fn five_programs_are_typed_with_hover_and_completion_at_every_step() {
    let names = std::env::var("CLEFC_TYPED")
        .unwrap_or_else(|_| "guide_sensor money_operators active_pattern_kinds result_chains seq_laziness".to_owned());
    for name in names.split(' ') {
        // The last line gives the check something to say.
        let text = text_of(&format!("fixtures/programs/{name}.clef")) + "let unfinished (Some é) = é\n";
        let folder = Folder::with_program("");
        let mut editor = Editor::start(&folder, json!({}));
        editor.open(MAIN);
        let (mut line, mut column, mut version) = (0, 0, 0);
        for letter in text.chars() {
            version = editor.edit(MAIN, line, [column; 2], &letter.to_string());
            (line, column) = if letter == '\n' { (line + 1, 0) } else { (line, column + letter.len_utf16()) };
            for method in ["completion", "signatureHelp", "hover"] {
                editor.ask(&format!("textDocument/{method}"), editor.at(MAIN, line, column));
            }
        }
        editor.lenses(MAIN);
        let shown = |found: &Value| {
            json!([found["code"], found["range"]["start"]["line"].as_u64().unwrap() + 1, found["message"]])
        };
        let typed: Vec<Value> = editor.diagnostics_of(MAIN, version).iter().map(shown).collect();
        folder.write(MAIN, &text);
        let events = folder
            .clefc("check --message-format json")
            .events()
            .into_iter()
            .filter(|event| event["event"] == "diagnostic");
        let message = |found: &Value| {
            format!("{}\nhelp: {}", found["message"].as_str().unwrap(), found["hint"].as_str().unwrap())
        };
        let checked: Vec<Value> = events.map(|found| json!([found["code"], found["line"], message(&found)])).collect();
        assert!(!checked.is_empty() && typed == checked, "{name}: {typed:?} and {checked:?}");
    }
}

#[test]
fn a_kernel_gets_the_errors_of_its_accelerator() {
    let kernel = "[<KernelModule>]\nlet top = {| Compute = (fun (a: byte) b -> a + b); Shape = {| Elements = 60; Grain = 6 |} |}\n";
    let manifest = format!("[compilation]\ntarget = \"npu\"\n[build]\nsources = [\"{MAIN}\"]\n");
    let folder = Folder::with(&[("app.fidproj", &manifest), (MAIN, kernel)]);
    let mut editor = Editor::start(&folder, json!({}));
    editor.open(MAIN);
    editor.expect_codes(MAIN, &["E0342"]);
    editor.edit(MAIN, 1, [43; 2], "printf \"x\"; ");
    editor.expect_codes(MAIN, &["E0340"]);
}

#[test]
fn columns_count_in_the_encoding_that_was_agreed() {
    let file = "dossier é/Main.clef";
    for (encodings, column) in [(json!(["utf-16"]), 16), (json!(["utf-16", "utf-8"]), 19)] {
        let folder = Folder::with(&[(file, "let n = 1\r\nlet a = (\"é😀\", missing)\r\n")]);
        let mut editor = Editor::start(&folder, json!({ "general": { "positionEncodings": encodings } }));
        editor.open(file);
        assert_eq!(
            editor.expect_codes(file, &["E0101"])[0]["range"]["start"],
            json!({ "line": 1, "character": column })
        );
        editor.edit(file, 1, [column, column + 7], "n");
        editor.expect_codes(file, &[]);
        let found = editor.ask("textDocument/definition", editor.at(file, 1, column));
        assert_eq!((&found["uri"], &found["range"]["start"]["character"]), (&json!(editor.uri(file)), &json!(4)));
    }
}

#[test]
fn a_rename_reaches_every_project_that_shares_the_package() {
    let app = manifest("\"Main.clef\"", "shared = { path = \"../shared\" }");
    let folder = Folder::with(&[
        ("shared/shared.fidproj", "[build]\nsources = [\"Shared.clef\"]"),
        ("shared/Shared.clef", "let limit = 3"),
        ("one/one.fidproj", &app),
        ("one/Main.clef", "exit Shared.limit"),
        ("two/two.fidproj", &app),
        ("two/Main.clef", "open Shared\nlet twice = limit + limit"),
    ]);
    let mut editor = Editor::start(&folder, json!({}));
    editor.open("one/Main.clef");
    let mut params = editor.at("one/Main.clef", 0, 13);
    assert_eq!(editor.ask("textDocument/prepareRename", params.clone())["start"]["character"], 12);
    (params["newName"], params["context"]) = (json!("most"), json!({ "includeDeclaration": false }));
    let changes = editor.ask("textDocument/rename", params.clone())["changes"].take();
    let counts = ["shared/Shared.clef", "one/Main.clef", "two/Main.clef"]
        .map(|file| changes[editor.uri(file)].as_array().map(Vec::len));
    assert_eq!(counts, [Some(1), Some(1), Some(2)]);
    assert_eq!(editor.ask("textDocument/references", params).as_array().map(Vec::len), Some(3));
    assert_eq!(editor.ask("workspace/symbol", json!({ "query": "TWI" }))[0]["name"], "twice");
}

#[test]
fn changes_on_disk_to_sources_manifests_and_boards_need_no_restart() {
    let folder = Folder::with(&[(MAIN, "Gpio.toggle (Gpio.output Pins.led)"), ("src/Pins.clef", "let led = 25")]);
    let mut editor = Editor::start(&folder, json!({}));
    editor.open(MAIN);
    editor.expect_codes(MAIN, &["E0101"]);
    let both = manifest("\"src/Pins.clef\", \"src/Main.clef\"", "");
    folder.write("app.fidproj", &both);
    editor.expect_codes(MAIN, &["E0305"]);
    folder.write("app.fidproj", both.replace("qemu-m0", "pico"));
    editor.expect_codes(MAIN, &[]);

    folder.write("saved", "let led = 25 + true");
    folder.rename("saved", "src/Pins.clef");
    editor.expect_codes("src/Pins.clef", &["E0201"]);
    folder.write("src/Pins.clef", "let led = 25");
    editor.expect_codes("src/Pins.clef", &[]);

    folder.write("app.fidproj", both.replace("[build]", "[biuld]"));
    editor.expect_codes("app.fidproj", &["E0501"]);
    folder.write("app.fidproj", both.replace("qemu-m0", "Mine.clef"));
    editor.expect_codes("app.fidproj", &["E0502"]);
    folder.write("Mine.clef", "let board = Pico.board");
    editor.expect_codes("app.fidproj", &[]);
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "clef": { "board": "qemu-m4" } } }));
    editor.expect_codes(MAIN, &["E0305"]);
}

#[test]
fn lenses_hints_and_disassembly_come_from_the_image() {
    let program = "let mutable items = [ 1 ]\n\n[<MethodImpl(MethodImplOptions.NoInlining)>]\nlet grow n =\n    items <- n :: items\n    \
        items <- List.rev items\n\nlet unused n = n + 1\nfor n in 1 .. 9 do grow n\n";
    let folder = Folder::with_program(program);
    let mut editor = Editor::start(&folder, json!({ "window": { "showDocument": { "support": true } } }));
    editor.open(MAIN);
    let lenses = editor.lenses(MAIN);
    folder.clefc("build --emit map").succeeds();
    let map = folder.text("targets/app.map");
    let bytes =
        map.lines().find(|row| row.ends_with("Main.grow")).and_then(|row| row.split_whitespace().nth(1)).unwrap();
    let title = lenses[0]["command"]["title"].as_str().unwrap();
    assert!(title.starts_with(&format!("{bytes} bytes of flash, at most ")), "{title}");
    assert_eq!(
        (&lenses[1]["range"]["start"]["line"], &lenses[1]["command"]["title"]),
        (&json!(7), &json!("inlined or unused"))
    );

    let hints = editor.ask("textDocument/inlayHint", editor.at(MAIN, 0, 0));
    let allocations = hints.as_array().unwrap().iter().filter(|hint| hint["label"] == "allocates");
    assert_eq!(allocations.map(|hint| &hint["position"]["line"]).collect::<Vec<_>>(), [4, 5]);

    let listing = editor.ask("workspace/executeCommand", lenses[0]["command"].clone());
    let text = listing["text"].as_str().unwrap();
    assert!(
        text.contains("// src/Main.clef:5  items <- n :: items\n") && text.contains("ClefRegion.allocate"),
        "{text}"
    );
    assert_eq!(editor.requests.last().unwrap().params["uri"], listing["uri"]);
}

#[test]
fn a_design_shows_its_widths_and_its_depth_as_they_change() {
    let design = text_of("fixtures/hardware/tone.clef");
    let folder = Folder::with(&[("app.fidproj", &MANIFEST.replace("qemu-m0", "icebreaker")), (MAIN, &design)]);
    let mut editor = Editor::start(&folder, json!({}));
    editor.open(MAIN);
    let (line, text) = design.lines().enumerate().find(|(_, text)| text.contains("65_536")).unwrap();
    let column = text.find("65_536").unwrap();
    for (modulus, expected) in [("65_536", "Phase: 16 bits"), ("16_384", "Phase: 14 bits")] {
        editor.edit(MAIN, line, [column, column + modulus.len()], modulus);
        let lenses = editor.lenses(MAIN);
        assert!(lenses[0]["command"]["title"].as_str().unwrap().contains(" deep, up to "), "{lenses}");
        let hints = editor.ask("textDocument/inlayHint", editor.at(MAIN, 0, 0));
        let width = hints.as_array().unwrap().iter().find(|hint| hint["label"] == expected);
        assert_eq!(width.map(|hint| &hint["position"]["line"]), Some(&json!(line)), "{hints}");
    }
}

#[test]
fn the_library_opens_as_a_file_that_answers_too() {
    let folder = Folder::with(&[("Loose.clef", "let a = List.rev [ 1 ]")]);
    let mut editor = Editor::start(&folder, json!({}));
    editor.open("Loose.clef");
    let found = editor.ask("textDocument/definition", editor.at("Loose.clef", 0, 14));
    let text = std::fs::read_to_string(found["uri"].as_str().unwrap().trim_start_matches("file://")).unwrap();
    assert!(text.lines().nth(found["range"]["start"]["line"].as_u64().unwrap() as usize).unwrap().contains(" rev "));
    let hover = editor.ask(
        "textDocument/hover",
        json!({ "textDocument": { "uri": found["uri"] }, "position": found["range"]["start"] }),
    );
    assert!(hover["contents"]["value"].as_str().unwrap().contains("let rev ("), "{hover}");
}

#[test]
fn symbols_tokens_and_fixes_have_the_protocols_form() {
    let folder = Folder::with_program(
        "module Main\ntype P = { X: int }\n(* a\nb *)\nlet mutable p = { X = lenght }\nlet length = 1\nlet q = lenght\n",
    );
    let symbols = json!({ "documentSymbol": { "hierarchicalDocumentSymbolSupport": true } });
    let mut editor = Editor::start(&folder, json!({ "textDocument": symbols }));
    editor.open(MAIN);
    let module = editor.ask("textDocument/documentSymbol", editor.at(MAIN, 0, 0))[0].take();
    assert_eq!(
        [&module["name"], &module["children"][0]["children"][0]["name"], &module["children"][1]["name"]],
        ["Main", "X", "p"]
    );

    let range = json!({ "start": { "line": 2, "character": 0 }, "end": { "line": 4, "character": 13 } });
    let tokens = editor.ask(
        "textDocument/semanticTokens/range",
        json!({ "textDocument": { "uri": editor.uri(MAIN) }, "range": range }),
    );
    let [comment, keyword, variable] = [14, 13, 10];
    let expected = [
        [2, 0, 4, comment, 0],
        [1, 0, 4, comment, 0],
        [1, 0, 3, keyword, 0],
        [0, 4, 7, keyword, 0],
        [0, 8, 1, variable, 3],
    ];
    assert_eq!(tokens["data"], json!(expected.concat()));

    let diagnostics = editor.expect_codes(MAIN, &["E0101"]);
    let params = json!({ "textDocument": { "uri": editor.uri(MAIN) }, "range": diagnostics[0]["range"], "context": { "diagnostics": diagnostics } });
    let action = editor.ask("textDocument/codeAction", params)[0].take();
    assert_eq!(
        (&action["diagnostics"], &action["edit"]["changes"][editor.uri(MAIN)][0]["newText"]),
        (&json!(diagnostics), &json!("length"))
    );
}

#[test]
fn a_bad_message_or_a_fault_fails_alone() {
    let folder = Folder::with(&[("app.fidproj", MANIFEST), (MAIN, "let é = 1\n")]);
    let mut editor = Editor::start(&folder, json!({}));
    editor.open(MAIN);
    let code = |outcome: Result<Value, lsp_server::ResponseError>| outcome.unwrap_err().code;
    assert_eq!(code(editor.try_to_ask("textDocument/unheardOf", json!({}))), -32601);
    assert_eq!(code(editor.try_to_ask("textDocument/hover", json!({ "textDocument": 7 }))), -32602);
    assert_eq!(
        code(editor.try_to_ask("textDocument/hover", json!({ "textDocument": { "uri": editor.uri(MAIN) } }))),
        -32602
    );
    #[cfg(debug_assertions)]
    assert_eq!(code(editor.try_to_ask("clef/fault", json!({}))), -32603);
    editor.input.write_all(b"Content-Length: 3\r\n\r\n{[}").unwrap();
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": editor.uri(MAIN) }, "contentChanges": [{ "range": 1 }] }),
    );
    for (file, line, column) in [(MAIN, 900, 0), (MAIN, 0, 900), ("Absent.clef", 0, 0)] {
        assert_eq!(editor.ask("textDocument/hover", editor.at(file, line, column)), Value::Null);
    }
    assert!(editor.ask("textDocument/hover", editor.at(MAIN, 0, 4)).to_string().contains("let é: int = 1"));
    assert_eq!(editor.shut_down(), Some(0));
}
