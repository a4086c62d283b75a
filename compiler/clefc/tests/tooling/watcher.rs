//! `clefc watch`, under the ways that editors and version control change files.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;

use crate::folder::{CLEFC, Folder, MANIFEST, printing};

const MAIN: &str = "src/Main.clef";

#[test]
fn each_save_gives_one_build_with_the_bytes_of_a_clean_one() {
    let folder = Folder::with_program(&printing("first"));
    let watcher = Watcher::start(&folder, &[]);
    assert_eq!(watcher.next_build()["ok"], true);
    for round in 0..40 {
        let word = format!("round {round}.");
        if round % 2 == 0 {
            folder.write(MAIN, printing(&word));
        } else {
            folder.write("src/.Main.clef.new", printing(&word));
            folder.rename("src/.Main.clef.new", MAIN);
        }
        let built = watcher.next_build();
        assert_eq!(built["executed"]["parse"], 1, "{built}");
        assert!(folder.text("targets/app.elf").contains(&word));
    }
    folder.clefc("build --out clean").succeeds();
    assert!(folder.read("targets/app.elf") == folder.read("clean/app.elf"));
}

#[test]
fn it_starts_with_an_error_keeps_the_last_good_image_and_recovers() {
    let folder = Folder::with_program("let (");
    let watcher = Watcher::start(&folder, &[]);
    watcher.fails_with(MAIN);
    folder.write(MAIN, printing("good"));
    watcher.builds("targets/app.elf", "good");
    let good = folder.read("targets/app.elf");
    folder.write(MAIN, "let x: int = true");
    watcher.fails_with("bool");
    assert!(folder.read("targets/app.elf") == good);
    folder.write(MAIN, printing("better"));
    watcher.builds("targets/app.elf", "better");
}

#[test]
fn it_survives_a_deleted_source_and_a_deleted_output_folder() {
    let folder = Folder::with_program(&printing("first"));
    let watcher = Watcher::start(&folder, &[]);
    watcher.builds("targets/app.elf", "first");
    fs::remove_file(folder.path(MAIN)).unwrap();
    watcher.fails_with("cannot read src/Main.clef");
    fs::remove_dir_all(folder.path("targets")).unwrap();
    folder.write(MAIN, printing("second"));
    watcher.builds("targets/app.elf", "second");
}

#[test]
fn it_ends_on_the_clean_image_after_branch_switches_a_burst_of_saves_and_another_build() {
    let folder = Folder::with_program(&printing("first"));
    let git = |words: &str| {
        let plain = ["GIT_CONFIG_GLOBAL=/dev/null", "git", "-c", "user.name=test", "-c", "user.email="];
        folder.tool("env", &plain.into_iter().chain(words.split(' ')).collect::<Vec<_>>()).succeeds();
    };
    ["init -b one", "add .", "commit -m one", "switch -c two", "rm -r src"].into_iter().for_each(git);
    folder.write("app.fidproj", MANIFEST.replace(&format!("\"{MAIN}\""), "'lib/Words.clef', 'lib/Main.clef'"));
    folder.write("lib/Words.clef", "module Words\nlet word = \"second\"");
    folder.write("lib/Main.clef", "Console.write Words.word");
    ["add .", "commit -m two"].into_iter().for_each(git);
    let watcher = Watcher::start(&folder, &[]);
    watcher.builds("targets/app.elf", "second");
    ["switch one", "switch two", "switch one"].into_iter().for_each(git);
    watcher.builds("targets/app.elf", "first");
    folder.clefc("build --board qemu-m4").succeeds();
    for save in 0..=300 {
        folder.write(MAIN, printing(&format!("save {save}.")));
    }
    watcher.builds("targets/app.elf", "save 300.");
    folder.clefc("build --out clean").succeeds();
    assert!(folder.read("targets/app.elf") == folder.read("clean/app.elf"));
}

#[test]
fn it_keeps_the_last_image_on_a_full_disk_and_writes_the_new_one_once_there_is_room() {
    let folder = Folder::with_program(&printing("first"));
    // A limit on the size of its files stands for the disk. With its signal ignored, a write past it fails.
    let mut shell = Command::new("sh");
    shell.args(["-c", "trap '' XFSZ; exec \"$0\" \"$@\" 2>/dev/null", CLEFC]);
    let watcher = Watcher::start_by(shell, &folder, &[]);
    let leave_room = |bytes: &str| {
        folder.tool("prlimit", &[&format!("--pid={}", watcher.process.id()), &format!("--fsize={bytes}:")]).succeeds()
    };
    watcher.builds("targets/app.elf", "first");
    let first = folder.read("targets/app.elf");
    leave_room("100");
    folder.write(MAIN, printing("second"));
    assert_eq!(watcher.next_build()["ok"], false);
    assert!(folder.read("targets/app.elf") == first && folder.list("targets") == ["app.elf"]);
    leave_room("unlimited");
    watcher.builds("targets/app.elf", "second");
    folder.clefc("build --out clean").succeeds();
    assert!(folder.read("targets/app.elf") == folder.read("clean/app.elf"));
}

#[test]
fn it_follows_a_kernel_from_one_accelerator_to_another() {
    let folder = Folder::with(&[]);
    folder.clefc("new app --board strix-halo-npu").succeeds();
    let (kernel, watcher) = (folder.text("app/src/Main.clef"), Watcher::start(&folder, &["app"]));
    watcher.builds("app/targets/app.mlir", "memref<256xi32>");
    folder.write("app/src/Main.clef", kernel.replace("256", "100"));
    watcher.fails_with("does not divide");
    folder.write("app/src/Main.clef", kernel.replace("256", "512"));
    watcher.builds("app/targets/app.mlir", "memref<512xi32>");
    folder.write("app/app.fidproj", folder.text("app/app.fidproj").replace("strix-halo-npu", "gpu-nvidia"));
    watcher.builds("app/targets/app.ptx", ".entry kernel");
}

#[test]
fn it_follows_the_manifest() {
    let folder = Folder::with_program(&printing("first"));
    let watcher = Watcher::start(&folder, &[]);
    watcher.builds("targets/app.elf", "first");
    folder.write("app.fidproj", MANIFEST.replace("sources", "sorces"));
    watcher.fails_with("sorces");
    folder.write("app.fidproj", MANIFEST.replace(MAIN, "not/there/yet/Main.clef"));
    watcher.fails_with("cannot read not/there/yet");
    folder.write("not/there/yet/Main.clef", printing("second"));
    watcher.builds("targets/app.elf", "second");
    folder.rename("app.fidproj", "renamed.fidproj");
    watcher.builds("targets/renamed.elf", "second");
}

#[test]
fn it_follows_dependencies_and_the_board_file() {
    let board =
        |word| format!("module Mine\nlet board = {{ Qemu.m0 with Start = fun () -> Semihosting.write \"{word}\" }}");
    let manifest = MANIFEST.replace("qemu-m0", "../Mine.clef") + "[dependencies]\nwords = { path = \"../words.v2\" }";
    let folder = Folder::with(&[
        ("app/app.fidproj", &manifest),
        ("app/src/Main.clef", "Console.write Words.word"),
        ("Mine.clef", &board("board one")),
    ]);
    let watcher = Watcher::start(&folder, &["app", "--out", "."]);
    watcher.fails_with("cannot read ../words.v2");
    folder.write("words.v2/words.fidproj", "[build]\nsources = [\"Words.clef\"]");
    for word in ["first", "second"] {
        folder.write("words.v2/Words.clef", format!("module Words\nlet word = \"{word}\""));
        watcher.builds("app.elf", word);
    }
    folder.write("Mine.clef", board("board two"));
    watcher.builds("app.elf", "board two");
}

#[test]
fn it_survives_the_replacement_of_any_folder_above_a_source() {
    let source = "app.v2/a/b/c/d/Main.clef";
    for replaced in ["app.v2", "app.v2/a", "app.v2/a/b", "app.v2/a/b/c/d"] {
        let folder = Folder::with(&[]);
        for (root, word) in [("", "first"), ("new/", "second")] {
            folder.write(&format!("{root}app.v2/app.fidproj"), MANIFEST.replace("src", "a/b/c/d"));
            folder.write(&format!("{root}{source}"), printing(word));
        }
        let watcher = Watcher::start(&folder, &["app.v2", "--out", "."]);
        watcher.builds("app.elf", "first");
        folder.rename(replaced, "old");
        folder.rename(&format!("new/{replaced}"), replaced);
        watcher.builds("app.elf", "second");
        folder.write(source, printing("third"));
        watcher.builds("app.elf", "third");
    }
}

#[cfg(unix)]
#[test]
fn it_sees_a_save_behind_a_link() {
    let folder = Folder::with(&[("elsewhere/Real.clef", &printing("first"))]);
    std::os::unix::fs::symlink("elsewhere/Real.clef", folder.path("Link.clef")).unwrap();
    let watcher = Watcher::start(&folder, &["Link.clef", "--board", "qemu-m0"]);
    watcher.builds("targets/Link.elf", "first");
    folder.write("elsewhere/Real.clef", printing("second"));
    watcher.builds("targets/Link.elf", "second");
}

#[test]
fn it_follows_an_asset_that_appears_and_changes() {
    let folder =
        Folder::with_program("let text = Asset.bytes \"../art/réseau.bin\"\nConsole.write (String.fromBytes text)\n");
    let watcher = Watcher::start(&folder, &[]);
    watcher.fails_with("cannot embed ../art/réseau.bin");
    for contents in ["first drawing", "other drawing", "a longer drawing"] {
        folder.write("art/réseau.bin", contents);
        watcher.builds("targets/app.elf", contents);
    }
    folder.clefc("run --out clean").prints("a longer drawing");
    assert!(folder.read("targets/app.elf") == folder.read("clean/app.elf"));
}

#[test]
fn run_replaces_a_program_that_is_still_running() {
    let folder = Folder::with_program("printfn \"first\"\nCpu.halt ()");
    let watcher = Watcher::start(&folder, &["--run"]);
    while watcher.next_line() != "first" {}
    folder.write(MAIN, printing("second"));
    while watcher.next_line() != "second" {}
}

#[test]
fn it_flashes_each_image_and_waits_for_a_board_that_is_not_there() {
    let folder = Folder::with_program(&printing("first"));
    let watcher = Watcher::start(&folder, &["--board", "pico", "--flash", "--drive", "drive"]);
    watcher.builds("targets/app.elf", "first");
    folder.write("drive/INFO_UF2.TXT", "Board-ID: RPI-RP2");
    for word in ["second", "third"] {
        folder.write(MAIN, printing(word));
        watcher.builds("targets/app.elf", word);
        wait_until(|| fs::read(folder.path("drive/app.uf2")).is_ok_and(|copy| copy == folder.read("targets/app.uf2")));
    }
}

#[test]
fn a_signal_that_ends_it_ends_its_emulator() {
    let folder = Folder::with_program("printfn \"running\"\nCpu.halt ()");
    let watcher = Watcher::start(&folder, &["--run"]);
    while watcher.next_line() != "running" {}
    folder.tool("sh", &["-c", &format!("kill -TERM {}", watcher.process.id())]).succeeds();
    // The emulator shares the pipe, which closes only when both have ended.
    assert_eq!(watcher.lines.recv_timeout(Duration::from_secs(30)), Err(mpsc::RecvTimeoutError::Disconnected));
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let mut tries = (0..3000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    assert!(tries.any(|_| holds()), "it did not happen in 30 seconds");
}

struct Watcher<'a> {
    folder: &'a Folder,
    process: Child,
    lines: Receiver<String>,
}

impl<'a> Watcher<'a> {
    fn start(folder: &'a Folder, arguments: &[&str]) -> Self {
        Self::start_by(Command::new(CLEFC), folder, arguments)
    }

    fn start_by(mut command: Command, folder: &'a Folder, arguments: &[&str]) -> Self {
        command.args(["watch", "--message-format", "json"]).args(arguments).current_dir(folder.path(""));
        let mut process = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().expect("clefc starts");
        let output = BufReader::new(process.stdout.take().expect("it is piped"));
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { folder, process, lines }
    }

    #[track_caller]
    fn next_line(&self) -> String {
        self.lines.recv_timeout(Duration::from_secs(30)).expect("the watcher reports the change")
    }

    #[track_caller]
    fn next_build(&self) -> Value {
        loop {
            let event: Value = serde_json::from_str(&self.next_line()).expect("each line is JSON");
            if event["event"] == "built" {
                return event;
            }
        }
    }

    /// A change of several steps may cause builds in between.
    #[track_caller]
    fn builds(&self, image: &str, word: &str) {
        let has_word = || self.folder.path(image).exists() && self.folder.text(image).contains(word);
        while self.next_build()["ok"] != true || !has_word() {}
    }

    #[track_caller]
    fn fails_with(&self, text: &str) {
        while !self.next_line().contains(text) {}
        assert_eq!(self.next_build()["ok"], false);
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
