//! The scripts that hand a build's files to other tools.

/// The start of a script that works in its own folder, where `$name` is the files' stem.
pub fn opening(comment: &str, stem: &str) -> String {
    // With `./`, no tool takes the name for an option.
    let name = quoted(&format!("./{stem}"));
    format!("#!/bin/sh\n{comment}\nset -eu\ncase $0 in */*) cd -- \"${{0%/*}}/\" ;; esac\nname={name}\n")
}

/// Any text as one word.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
