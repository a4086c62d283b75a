//! Each program in `fixtures/errors` makes one mistake, and gets one message.

use std::path::Path;
use std::process::Command;

#[test]
fn each_mistake_gives_its_one_reviewed_message() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/errors");
    let mut programs: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    programs.retain(|path| path.extension().is_some_and(|extension| extension == "clef"));
    programs.sort();
    assert!(programs.len() >= 60);

    for program in programs {
        let name = program.file_stem().unwrap().to_str().unwrap();
        let board = if name.starts_with("extern_") { "host" } else { "qemu-m0" };
        let mut clefc = Command::new(env!("CARGO_BIN_EXE_clefc"));
        clefc.current_dir(&folder).env("NO_COLOR", "1").args(["check", &format!("{name}.clef"), "--board", board]);
        let output = clefc.output().unwrap();
        let text = String::from_utf8(output.stderr).unwrap();

        let count = |start| text.lines().filter(|line| line.starts_with(start)).count();
        assert_eq!(count("error") + count("warning"), 1, "{name}:\n{text}");
        assert_eq!(output.status.code(), Some(i32::from(count("error") == 1)), "{name}:\n{text}");

        // The summary after the blank line holds a time.
        let message = text.split("\n\n").next().unwrap();
        insta::with_settings!({ snapshot_path => &folder, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, message);
        });
    }
}

#[test]
fn explain_knows_every_code_and_no_other() {
    let explain = |code: &str| Command::new(env!("CARGO_BIN_EXE_clefc")).args(["explain", code]).output().unwrap();
    for code in clef_front::diagnostic::Code::ALL.iter().map(|code| code.as_str()) {
        let text = String::from_utf8(explain(&code.to_lowercase()).stdout).unwrap();
        assert!(text.starts_with(code) && text.contains("What to do: "), "{code}: {text}");
    }
    assert_eq!(explain("E9999").status.code(), Some(2));
}
