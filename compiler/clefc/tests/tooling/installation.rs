//! What shells, terminals and build systems get from the command.

use crate::folder::{CLEFC, Folder, printing};

const ESCAPE: char = '\u{1b}';

/// What a shell's line writes to a terminal.
fn on_terminal(folder: &Folder, line: &str) -> String {
    let settings = ["-u", "NO_COLOR", "-u", "CLICOLOR", "TERM=xterm", "SHELL=/bin/sh", &format!("CLEFC={CLEFC}")];
    folder.tool("env", &[&settings[..], &["script", "--quiet", "--command", line, "/dev/null"]].concat()).stdout
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let folder = Folder::with_program("let x: int = true");
    for (command, text) in [("check", "expected"), ("build --help", "clefc build main.clef --board qemu-m4")] {
        let lines = ["$CLEFC WORDS", "NO_COLOR=1 $CLEFC WORDS", "$CLEFC WORDS 2>&1 | cat"];
        let shown = lines.map(|line| on_terminal(&folder, &line.replace("WORDS", command)));
        assert!(shown.iter().all(|output| output.contains(text)), "{shown:?}");
        assert_eq!(shown.map(|output| output.contains(ESCAPE)), [true, false, false], "{command}");
    }
}

#[test]
fn long_work_shows_progress_on_a_terminal_only() {
    let folder = Folder::with(&[("real.clef", &printing("one"))]);
    // The build waits for its source until the terminal has shown that it is at work.
    folder.tool("mkfifo", &["slow.clef"]).succeeds();
    folder.write_script("feed", "until grep -qs 'Building, ' terminal; do sleep 0.05; done; cat real.clef >slow.clef");
    let line = format!("./feed & TERM=xterm script -qfec '{CLEFC} build slow.clef' terminal");
    assert!(folder.tool("sh", &["-c", &line]).succeeds().stdout.contains("Built targets/slow"));
    let line = format!("(sleep 0.7; cat real.clef >slow.clef) & {CLEFC} build slow.clef");
    assert!(folder.tool("sh", &["-c", &line]).succeeds().stderr.starts_with("Built "));
}

#[test]
fn bash_completes_commands_options_and_boards() {
    let folder = Folder::with(&[]);
    folder.write("clefc.bash", folder.clefc("completions bash").quietly());
    for (words, expected) in [("wa", "watch"), ("build --warn", "--warnaserror"), ("new --board pi", "pico")] {
        let script = format!(
            "source clefc.bash; COMP_WORDS=(clefc {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _clefc clefc ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo -n ${{COMPREPLY[@]}}"
        );
        folder.tool("bash", &["-c", &script]).prints(expected);
    }
}

#[test]
fn make_builds_again_when_an_input_changes_or_goes() {
    let manifest = |sources| format!("package.name = 'my.app'\nbuild.sources = [{sources}]");
    let folder = Folder::with(&[
        ("Makefile", &format!("targets/my.app:\n\t@{CLEFC} build --emit dep-info\n-include targets/my.app.d\n")),
        ("app.fidproj", &manifest("'é #1 $.clef', 'Main.clef'")),
        ("é #1 $.clef", "module Other"),
        ("Main.clef", &printing("one")),
    ]);
    let builds = || folder.tool("make", &[]).succeeds().stderr.contains("Built");
    assert_eq!([builds(), builds()], [true, false]);
    folder.tool("touch", &["-d", "-1 hour", "targets/my.app", "app.fidproj", "Main.clef"]).succeeds();
    assert_eq!([builds(), builds()], [true, false]);
    std::fs::remove_file(folder.path("é #1 $.clef")).unwrap();
    folder.write("app.fidproj", manifest("'Main.clef'"));
    assert_eq!([builds(), builds()], [true, false]);
}

#[test]
fn a_new_project_builds_with_nothing_on_path_to_the_same_bytes_anywhere() {
    let folder = Folder::with(&[]);
    let root = folder.path("").display().to_string();
    let boards = folder.clefc("boards").quietly();
    // A GPU's code comes from the installed LLVM.
    for board in boards.lines().filter_map(|line| line.split(' ').next()).filter(|name| !name.starts_with("gpu-")) {
        let [first, second] = ["here", "far/là-bas"].map(|place| {
            let project = format!("{place}/{board}/app");
            folder.clefc(&format!("new {project} --board {board}")).succeeds();
            folder.clefc_with_tools("none", &format!("build {root}{project}")).succeeds();
            let files = folder.list(&format!("{project}/targets")).into_iter();
            files.map(|name| folder.read(&format!("{project}/targets/{name}"))).collect::<Vec<_>>()
        });
        assert!(!first.is_empty() && first == second, "{board}");
        assert!(first.iter().all(|bytes| !String::from_utf8_lossy(bytes).contains(&root)), "{board}");
    }
}

#[test]
fn a_fault_in_clefc_names_the_query_and_the_function_and_exits_with_101() {
    let folder = Folder::with_program("module Main\n\nlet broken () = 1\n");
    let fault_in = |query: &str, words: &str| {
        let setting = format!("CLEFC_FAULT_IN={query}");
        folder.tool("env", &[&setting, CLEFC].into_iter().chain(words.split(' ')).collect::<Vec<_>>()).exits(101)
    };
    fault_in("infer", "check").says("a fault in clefc").says("in the query `infer` of `Main.broken`");
    fault_in("checked_file", "watch").says("in the query `checked_file` of `src/Main.clef`");
    folder.write("src/Main.clef", printing("one"));
    fault_in("allocated", "build").says("in the query `allocated` of `");
    fault_in("host_code", "build --board host").says("in the query `host_code` of `");
    assert_eq!(folder.list("targets"), [""; 0]);
}
