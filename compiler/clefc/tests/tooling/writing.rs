//! Artifacts stay whole, whatever happens to the build that writes them.

use std::process::{Child, Command, Stdio};
use std::time::Instant;

use crate::folder::{CLEFC, Folder, printing};

const FILES: [&str; 2] = ["app.elf", "app.uf2"];

/// The projects `one` and `two`, each built in its own folder.
fn two_projects() -> Folder {
    let folder = Folder::with(&[("one/app.clef", &printing("one")), ("two/app.clef", &printing("the other"))]);
    for project in ["one", "two"] {
        folder.clefc(&format!("build {project}/app.clef --board pico --out {project}")).succeeds();
    }
    folder
}

fn start_build(folder: &Folder, project: &str) -> Child {
    let mut command = Command::new(CLEFC);
    command.args(["build", &format!("{project}/app.clef"), "--board", "pico", "--out", "out"]);
    command.current_dir(folder.path("")).stderr(Stdio::null()).spawn().expect("clefc starts")
}

/// The project that each file in `out` is from.
#[track_caller]
fn origins(folder: &Folder) -> [&'static str; 2] {
    FILES.map(|file| {
        let bytes = folder.read(&format!("out/{file}"));
        let is_origin = |project: &&str| folder.read(&format!("{project}/{file}")) == bytes;
        ["one", "two"].into_iter().find(is_origin).expect("the file is whole")
    })
}

#[test]
fn a_killed_build_leaves_the_old_file_or_the_new_one() {
    let folder = two_projects();
    let started = Instant::now();
    assert!(start_build(&folder, "one").wait().unwrap().success());
    let whole = started.elapsed();
    for tenth in 5..13 {
        let other = if origins(&folder)[0] == "one" { "two" } else { "one" };
        let mut build = start_build(&folder, other);
        std::thread::sleep(whole * tenth / 10);
        build.kill().and_then(|()| build.wait()).unwrap();
    }
    // A limit on the size of files kills it with a signal, in the middle of a write.
    let before = origins(&folder);
    folder.tool("prlimit", &["--core=0", "--fsize=1000", CLEFC, "build", "one/app.clef", "--board=pico", "--out=out"]);
    assert_eq!(origins(&folder), before);
    assert!(folder.list("out").len() > FILES.len());

    folder.tool("find", &["out", "-exec", "touch", "-d", "-1 hour", "{}", "+"]).succeeds();
    assert!(start_build(&folder, "two").wait().unwrap().success());
    assert_eq!(folder.list("out"), FILES);
}

#[test]
fn two_builds_into_one_folder_leave_the_files_of_one() {
    let folder = two_projects();
    for _ in 0..3 {
        for mut build in ["one", "two"].map(|project| start_build(&folder, project)) {
            assert!(build.wait().unwrap().success());
        }
        let [elf, uf2] = origins(&folder);
        assert_eq!(elf, uf2);
        assert_eq!(folder.list("out"), FILES);
    }
}
