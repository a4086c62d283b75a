//! The commands and the examples of the manual, as a reader would take them from its pages.

mod commands;
mod examples;

use std::fs;

use crate::folder::{repository, text_of};

/// How the README starts clefc before it is installed.
const THROUGH_CARGO: &str = "cargo run --release --";

/// By their paths in the repository.
fn pages() -> Vec<String> {
    let files_in = |folder: &'static str| {
        let entries = fs::read_dir(repository(folder)).unwrap();
        entries.map(move |entry| format!("{folder}/{}", entry.unwrap().file_name().display()))
    };
    let files = ["docs", "docs/boards"].into_iter().flat_map(files_in);
    files.filter(|file| file.ends_with(".md")).chain(["README.md".to_owned()]).collect()
}

fn fenced(page: &str, language: &str) -> Vec<String> {
    let opening = format!("{language}\n");
    let text = text_of(page);
    text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(&opening)).map(str::to_owned).collect()
}

/// The Clef of a page.
pub fn examples(page: &str) -> Vec<String> {
    fenced(page, "fsharp")
}

/// The indented block that starts so.
fn indented(page: &str, start: &str) -> String {
    let text = text_of(page);
    let lines = text.lines().skip_while(|line| !line.starts_with(&format!("    {start}")));
    let block: Vec<&str> =
        lines.map_while(|line| line.strip_prefix("    ").or(line.is_empty().then_some(""))).collect();
    assert!(!block.is_empty(), "{page} has no `{start}`");
    block.join("\n")
}

/// The shell's lines that start clefc or change the folder, in their order.
pub fn commands(page: &str) -> Vec<String> {
    let text = text_of(page).replace(THROUGH_CARGO, "clefc");
    let mut found = Vec::new();
    for line in text.split("```").step_by(2).flat_map(str::lines) {
        match line.strip_prefix("    ") {
            Some(line) => found.extend(Some(without_comment(line)).filter(|line| is_for_clefc(line))),
            None => found.extend(line.split('`').skip(1).step_by(2).filter(|span| is_whole_command(span))),
        }
    }
    found.into_iter().map(str::to_owned).collect()
}

fn without_comment(line: &str) -> &str {
    line.split_once(" #").map_or(line, |(command, _)| command).trim()
}

fn is_for_clefc(line: &str) -> bool {
    matches!(line.split(' ').find(|word| !word.contains('=')), Some("clefc" | "cd"))
}

/// In a sentence, `clefc size` only names a command, and `clefc explain CODE` gives its form. The help has examples of each.
fn is_whole_command(span: &str) -> bool {
    let words: Vec<&str> = span.split(' ').collect();
    let is_placeholder = |word: &&str| word.starts_with('[') || word.bytes().all(|letter| letter.is_ascii_uppercase());
    words[0] == "clefc" && words.len() > 2 && !words.iter().any(is_placeholder)
}
