//! Each command and option, with its files, messages and exit status.

use serde_json::json;

use crate::folder::{CLEFC, Folder, MANIFEST, printing, repository};

const HELLO: &str = "Hello from Clef: 1\nHello from Clef: 2\nHello from Clef: 3\n";
const TYPE_ERROR: &str = "module Main\n\nlet é: int = \"one\"\n";

#[test]
fn a_new_project_runs_on_every_emulated_board() {
    let folder = Folder::with(&[]);
    for board in ["qemu-m0", "qemu-m4", "qemu-m33"] {
        folder.clefc(&format!("new for-{board} --board {board}")).succeeds();
        folder.clefc(&format!("run for-{board}")).prints(HELLO);
    }
    folder.tool(CLEFC, &["run", &repository("fixtures/examples/hello"), "--out", "."]).prints(HELLO);
}

#[test]
fn new_overwrites_nothing_and_needs_a_known_board() {
    let folder = Folder::with(&[("taken/notes.txt", "mine"), ("file", "mine")]);
    folder.clefc("new taken").exits(2).says("is not empty");
    folder.clefc("new file").exits(2).says("cannot create");
    folder.clefc("new Main.clef").exits(2).says("cannot name a project");
    folder.clefc("new other --board pocket").exits(2).says("there is no board `pocket`");
    assert_eq!(folder.list(""), ["file", "taken"]);
    assert_eq!(folder.list("taken"), ["notes.txt"]);
}

#[test]
fn names_may_have_spaces_accents_quotes_and_commas() {
    let folder = Folder::with(&[]);
    let name = "mon café, \"noir\"";
    folder.tool(CLEFC, &["new", name]).succeeds();
    folder.tool(CLEFC, &["run", name]).prints(HELLO);
    folder.tool(CLEFC, &["run", name, "--board", "qemu-m33"]).prints(HELLO);
    assert_eq!(folder.list(&format!("{name}/targets")), [name.to_owned(), format!("{name}.elf")]);
}

#[test]
fn boards_lists_each_with_its_memory() {
    insta::assert_snapshot!(Folder::with(&[]).clefc("boards").quietly());
}

#[test]
fn a_path_is_a_manifest_a_folder_a_source_or_the_nearest_project() {
    let folder = Folder::with(&[("app/app.fidproj", MANIFEST), ("app/src/Main.clef", &printing("one"))]);
    let forms = [("", "run app"), ("", "run app/"), ("", "run app/app.fidproj"), ("app", "run"), ("app", "run .")];
    for (place, command) in forms.into_iter().chain([("app/src", "run"), ("app/src", "run ..")]) {
        folder.clefc_in(place, command).prints("one\n");
        std::fs::remove_file(folder.path("app/targets/app.elf")).expect("the image is beside the manifest");
    }
    folder.clefc("run app/src/Main.clef --board qemu-m4").prints("one\n");
    assert_eq!(folder.list("app/src/targets"), ["Main.elf"]);
}

#[test]
fn a_wrong_command_exits_with_2() {
    let folder =
        Folder::with(&[("one.clef", &printing("one")), ("two/a.fidproj", MANIFEST), ("two/b.fidproj", MANIFEST)]);
    folder.clefc("build").exits(2).says("there is no .fidproj file in the current folder");
    folder.clefc("build missing").exits(2).says("cannot read missing");
    folder.clefc("build missing.clef --board pico").exits(2).says("cannot read missing.clef");
    folder.clefc("watch missing.clef --board pico").exits(2).says("cannot read missing.clef");
    folder.clefc_in("two", "build").exits(2).says("the current folder has several manifests");
    folder.clefc("size one.clef").exits(2).says("--board");
    folder.clefc("run one.clef --board qemu-m0 -- argument").exits(2).says("firmware takes no arguments");
    folder.clefc("build one.clef --board picco").exits(2).says("did you mean `pico`?");
    folder.clefc("build one.clef --board Missing.clef").exits(2).says("cannot read Missing.clef");
    folder.clefc("build one.clef --board pico --emit exe").exits(2).says("invalid value 'exe'");
    folder.clefc("build one.clef --board pico --out one.clef").exits(2).says("cannot write to one.clef");
    folder.clefc("run one.clef --board pico").exits(2).says("no emulator");
}

#[test]
fn run_passes_on_both_outputs_and_the_status() {
    let folder =
        Folder::with_program("[<EntryPoint>]\nlet main _ =\n    printf \"out\"\n    Console.error \"err\"\n    7\n");
    assert_eq!(folder.clefc("run").exits(7).says("err").stdout, "out");
}

#[test]
fn check_writes_nothing_and_accepts_a_library() {
    let folder = Folder::with_program("module Library\n\nlet double x = x * 2\n");
    folder.clefc("check").succeeds().says("Checked");
    folder.clefc("build").exits(1).says("no entry point");
    folder.write("src/Main.clef", printing("one"));
    folder.clefc("check").succeeds();
    folder.clefc("check src/Main.clef").succeeds();
    folder.write("src/Main.clef", TYPE_ERROR);
    folder.clefc("check").exits(1).says("src/Main.clef:3:14");
    assert_eq!(folder.list(""), ["app.fidproj", "src"]);
}

#[test]
fn json_messages_are_one_object_a_line() {
    let folder = Folder::with_program(&printing("one"));
    let events = folder.clefc("build --message-format json").succeeds().events();
    let [built] = &events[..] else { panic!("{events:?}") };
    assert_eq!((&built["event"], &built["ok"]), (&json!("built"), &json!(true)));
    assert!(built["micros"].is_u64() && built["flash"].is_u64() && built["executed"]["machine_code"].is_u64());

    folder.write("src/Main.clef", TYPE_ERROR);
    let events = folder.clefc("build --message-format json").exits(1).events();
    let [found, built] = &events[..] else { panic!("{events:?}") };
    let fields = ["event", "severity", "file", "line", "column"].map(|field| &found[field]);
    assert_eq!(json!(fields), json!(["diagnostic", "error", "src/Main.clef", 3, 14]));
    assert!(["code", "message", "hint"].iter().all(|field| found[field].is_string()));
    assert_eq!((&built["event"], &built["ok"]), (&json!("built"), &json!(false)));
}

#[test]
fn timings_name_the_queries() {
    let folder = Folder::with_program(&printing("one"));
    folder.clefc("build --timings").succeeds().says("\nparse ").says("\ninfer ").says("\nmachine_code ");
}

#[test]
fn emit_adds_to_the_usual_files() {
    let folder = Folder::with_program(&printing("one"));
    folder.tool(CLEFC, &["build", "--emit", "bin,hex,uf2,map,asm,ir,dep-info", "--out", "my out"]).succeeds();
    let extensions = ["asm", "bin", "d", "elf", "hex", "ir", "map", "uf2"];
    assert_eq!(folder.list("my out"), extensions.map(|extension| format!("app.{extension}")));
    for listing in ["asm", "ir", "map"] {
        assert!(folder.text(&format!("my out/app.{listing}")).contains("ClefStartup.reset"));
    }
    let rule = folder.text("my out/app.d");
    assert!(rule.starts_with("my\\ out/app.elf ") && rule.contains(": app.fidproj src/Main.clef\n"), "{rule}");
}

#[test]
fn warnaserror_fails_on_a_warning() {
    let folder = Folder::with_program(
        "let first value =\n    match value with\n    | Some x -> x\n\nprintf \"%d\" (first (Some 1))",
    );
    folder.clefc("build --warnaserror").exits(1).says("error[");
    assert_eq!(folder.list("targets"), [""; 0]);
    folder.clefc("build").succeeds().says("warning[");
}

#[test]
fn the_last_good_image_stays_after_an_error() {
    let folder = Folder::with_program(&printing("one"));
    folder.clefc("build --board pico").succeeds();
    let images = || ["targets/app.elf", "targets/app.uf2"].map(|path| folder.read(path));
    let good = images();
    for broken in [TYPE_ERROR, "let (", ""] {
        folder.write("src/Main.clef", broken);
        folder.clefc("build --board pico").exits(1);
        assert!(images() == good);
    }
    assert_eq!(folder.list("targets"), ["app.elf", "app.uf2"]);
}

#[test]
fn an_image_that_does_not_fit_names_the_region_the_excess_and_the_largest_symbols() {
    let index = "let index = int (Mmio.read32 (Mmio.reg32 0u)) &&& 0xFFF\n";
    let flash = format!("module Main\nlet table = Array.init 70000 (fun x -> x)\n{index}printf \"%d\" table.[index]");
    let outcome = Folder::with_program(&flash).clefc("build").exits(1);
    outcome.says("bytes too large for flash").says("the board has 262144").says("Main.table").says("280");

    let ram =
        format!("module Main\nlet buffer: int[] = Array.zeroCreate 5000\n{index}buffer.[index] <- buffer.[1] + 1");
    let outcome = Folder::with_program(&ram).clefc("build").exits(1);
    outcome.says("bytes too large for RAM").says("the board has 16384").says("Main.buffer").says("src/Main.clef:");
}

#[test]
fn the_bytes_do_not_depend_on_the_folder() {
    let [first, second] = ["a", "b/ç d"].map(|project| {
        let folder = Folder::with(&[]);
        folder.write(&format!("{project}/app.fidproj"), MANIFEST);
        folder.write(&format!("{project}/src/Main.clef"), printing("one"));
        let absolute = folder.path(project);
        folder.tool(CLEFC, &["build", &absolute.to_string_lossy(), "--out", "far"]).succeeds();
        folder.clefc_in(&format!("{project}/src"), "build").succeeds();
        let image = folder.read("far/app.elf");
        assert!(image == folder.read(&format!("{project}/targets/app.elf")));
        image
    });
    assert!(first == second);
}
