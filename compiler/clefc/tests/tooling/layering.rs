//! The crates keep to the table in `docs/architecture.md`.

use crate::folder::{Folder, repository, text_of};

/// Each row's crate, its folder, and what it must not know.
fn rows() -> Vec<[String; 3]> {
    let page = text_of("docs/architecture.md");
    let row = |line: &str| {
        let cells: Vec<&str> = line.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
        [cells[1], cells[2], cells[4]].map(str::to_owned)
    };
    page.lines().filter(|line| line.starts_with("| `clef")).map(row).collect()
}

#[test]
fn every_crate_is_in_the_table_and_depends_only_on_those_below_it() {
    let (rows, root) = (rows(), repository(""));
    let found = "ls -d queries/*/Cargo.toml backends/*/Cargo.toml compiler/*/Cargo.toml";
    let found = Folder::with(&[]).tool("env", &["-C", &root, "sh", "-c", found]).quietly();
    for manifest in found.lines() {
        let index = rows.iter().position(|[_, folder, _]| manifest == format!("{folder}/Cargo.toml"));
        let index = index.unwrap_or_else(|| panic!("the table lacks {manifest}"));
        let table: toml::Table = text_of(manifest).parse().unwrap();
        let [name, folder, unknown] = &rows[index];
        for dependency in table["dependencies"].as_table().unwrap().keys() {
            let is_allowed = match dependency.as_str() {
                "salsa" => !unknown.contains("salsa"),
                "clef-syntax" | "rowan" => !folder.starts_with("backends/"),
                own if own.starts_with("clef") && name == "clefc" => ["clef-compiler", "clef-bind"].contains(&own),
                own if own.starts_with("clef") => rows[index + 1..].iter().any(|row| row[0] == own),
                _ => true,
            };
            assert!(is_allowed, "{name} must not depend on {dependency}");
        }
    }
    assert_eq!(found.lines().count(), rows.len());
}

#[test]
fn only_the_command_has_a_terminal_and_only_its_crates_have_files() {
    let search = |pattern: &str, folders: &str| {
        let script = format!("grep -rnE '{pattern}' --include=*.rs {folders}");
        let found = Folder::with(&[]).tool("env", &["-C", &repository(""), "sh", "-c", &script]);
        assert_eq!(found.stdout, "");
        found.exits(1);
    };
    search(r"std::(\{[^}]*)?\b(fs|process|net|os)\b|env::", "queries/*/src backends/*/src");
    search(r"\be?print(ln)?!|io::std(in|out|err)", "queries/*/src backends/*/src compiler/api/src compiler/bind/src");
}
