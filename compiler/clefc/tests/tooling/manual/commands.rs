//! Runs each command of the manual and of the help in a shell, in a project that has the files that it names.
//!
//! Of the lines for other tools, those that install something, Ninja's rules and the session of GDB on its usual port do not
//! run. `debugger::` has the same session through a pipe.

use super::{commands, examples, fenced, indented, pages, without_comment};
use crate::folder::{Folder, MANIFEST, Outcome, path_with_clefc, printing, repository, text_of};

/// Each with what it would need.
const NOT_RUN: [(&str, &str); 3] = [
    ("clefc lsp", "an editor, as in the tests `editor::`"),
    (r"clefc completions fish \| source", "fish"),
    (r"clefc completions powershell \| Out-String \| Invoke-Expression", "PowerShell"),
];

/// The tests `desktop::` and `kernels::` run their commands, as they have the stand-ins for a compositor, a GPU and an NPU.
const PAGES_OF_OTHER_TESTS: [&str; 2] = ["docs/desktop.md", "docs/kernels.md"];

#[test]
fn the_commands_of_each_page_run() {
    let pages = pages().into_iter().filter(|page| !PAGES_OF_OTHER_TESTS.contains(&page.as_str()));
    let count: usize = pages.map(|page| run_all(&page, &commands(&page))).sum();
    assert!(count > 20, "only {count} commands were found");
}

#[test]
fn the_examples_of_the_help_run() {
    let folder = Folder::with(&[]);
    let overview = folder.clefc("help").quietly();
    run_all("help", &listed_after("Examples:", &overview));
    let rows = listed_after("Commands:", &overview);
    for name in rows.iter().filter_map(|row| row.split(' ').next()).filter(|&name| name != "help") {
        let topic = format!("help {name}");
        let examples = listed_after("Examples:", &folder.clefc(&topic).quietly());
        assert!(!examples.is_empty(), "`{topic}` has no example");
        run_all(&topic, &examples);
    }
}

#[test]
fn the_lines_for_other_tools_run() {
    let folder = Folder::with(&[("hello.clef", &printing("one"))]);
    folder.clefc("build hello.clef --board qemu-m0 --emit mlir").succeeds();
    shell(&folder, &indented("docs/boards.md", "qemu-system-arm")).prints("one\n");
    let lowering = indented("docs/llvm.md", "W=").replace("NAME", "targets/hello");
    assert!(shell(&folder, &lowering).quietly().contains("\ndefine "));

    let folder = Folder::with_program(&printing("one"));
    folder.write("Makefile", &fenced("docs/installing.md", "make")[0]);
    shell(&folder, "make").succeeds().says("Built targets/app.elf");
    assert!(shell(&folder, "make").quietly().contains("up to date"));
}

fn listed_after(heading: &str, help: &str) -> Vec<String> {
    let rows = help.lines().skip_while(|&line| line != heading).skip(1).take_while(|line| !line.is_empty());
    rows.map(|row| without_comment(row).to_owned()).collect()
}

/// Gives how many have run.
fn run_all(topic: &str, commands: &[String]) -> usize {
    let runnable: Vec<&String> =
        commands.iter().filter(|&command| NOT_RUN.iter().all(|row| row.0 != command)).collect();
    if runnable.is_empty() {
        return 0;
    }
    let folder = project_for(topic);
    let mut place = "cd .";
    for command in &runnable {
        println!("{topic}: {command}");
        if command.starts_with("cd ") {
            place = command;
        } else {
            shell(&folder, &format!("{place}\n{}", unattended(&folder, command))).succeeds();
        }
    }
    runnable.len()
}

/// A folder takes the place of a Pico's drive, so that no real board is flashed. A watcher ends after its first round.
fn unattended(folder: &Folder, command: &str) -> String {
    let has = |word: &str| command.split(' ').any(|own| own == word);
    let (line, last_words) = if has("flash") || has("--flash") {
        folder.write("RPI-RP2/INFO_UF2.TXT", "Board-ID: RPI-RP2\n");
        (format!("{command} --drive '{}'", folder.path("RPI-RP2").display()), "Flashed")
    } else if has("--run") {
        (command.to_owned(), "^greetings")
    } else {
        (command.to_owned(), "passed, 0 failed")
    };
    if !has("watch") && !has("--watch") {
        return line;
    }
    format!(
        ": >said
         {line} >said 2>&1 &
         until grep -q '{last_words}' said; do
             if grep -q '^error' said || ! kill -0 $!; then cat said; kill $!; exit 1; fi
             sleep 0.02
         done
         kill $!"
    )
}

fn shell(folder: &Folder, script: &str) -> Outcome {
    folder.tool("env", &[&path_with_clefc(), "sh", "-ec", script])
}

/// What the reader of a page, or of a command's help, has at hand.
fn project_for(topic: &str) -> Folder {
    let greeting = printing("greetings");
    let folder = Folder::with_program(&greeting);
    let choose = |board: &str| folder.write("app.fidproj", MANIFEST.replace("qemu-m0", board));
    let copy = |from: &str, to: &str| drop(folder.tool("cp", &["-r", &repository(from), to]).succeeds());
    ["main.clef", "tool.clef"].into_iter().for_each(|name| folder.write(name, &greeting));
    choose("pico");
    match topic {
        "README.md" => {
            folder.tool("mkdir", &["-p", "fixtures/examples"]).succeeds();
            copy("fixtures/examples/blinky", "fixtures/examples");
        }
        "docs/bindings.md" => copy("fixtures/bindings/widget.svd", "."),
        "docs/foreign.md" => folder.write("sums.clef", "[<Export>]\nlet sum (a: int) (b: int) : int = a + b"),
        "docs/debugging.md" | "help locate" => {
            choose(if topic == "help locate" { "pico" } else { "stm32f030" });
            folder.write("src/Main.clef", text_of("fixtures/examples/blinky/src/Main.clef"));
            folder.clefc("build").succeeds();
        }
        "docs/hardware.md" | "help sim" | "help synth" => {
            choose("icebreaker");
            folder.write("src/Main.clef", &examples("docs/hardware.md")[0]);
            let stimulus = indented("docs/hardware.md", "# cycle");
            ["presses.txt", "buttons.txt"].into_iter().for_each(|name| folder.write(name, &stimulus));
        }
        "docs/host.md" | "help test" => {
            copy("fixtures/examples/tested/.", ".");
            folder.rename("tested.fidproj", "app.fidproj");
        }
        "help build" => drop(folder.clefc("new blink --board pico").succeeds()),
        "help bind" => {
            copy("fixtures/bindings/widget.svd", "STM32F407.svd");
            folder.write("zlib.pilot.toml", &fenced("docs/bindings.md", "toml")[1]);
            folder.write("zlib.h", "#define Z_OK 0\nconst char *zlibVersion(void);\n");
        }
        _ => {}
    }
    folder
}
