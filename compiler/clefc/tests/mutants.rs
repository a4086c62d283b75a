//! Half-edited programs give diagnostics or an image, and never a panic. `CLEF_MUTANTS` sets how many to try.

#![cfg(test)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use clef_compiler::{Compiler, MemoryHost, Options};

#[test]
fn no_mutated_fixture_makes_the_compiler_panic() {
    let rounds = std::env::var("CLEF_MUTANTS").map_or(500, |count| count.parse().unwrap());
    let programs = fixture_texts();
    let mut failures = Vec::new();
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let text = mutated(random.choice(&programs).unwrap(), &mut random);
        let host = MemoryHost::default();
        host.set("mutant.clef", text.as_str());
        let options = Options { board: Some("qemu-m0".to_owned()), ..Options::default() };
        let report = catch_unwind(AssertUnwindSafe(|| Compiler::new(host, "mutant.clef", options).build()));
        if !report.is_ok_and(|report| report.has_errors() == report.artifacts.is_empty()) {
            failures.push(format!("seed {seed}:\n{text}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn fixture_texts() -> Vec<String> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    let entries = ["programs", "errors"].into_iter().flat_map(|folder| fixtures.join(folder).read_dir().unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "clef"));
    paths.sort();
    paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

/// Drops, swaps or replaces a few words or lines. Most results still parse, and so reach the later stages.
fn mutated(text: &str, random: &mut fastrand::Rng) -> String {
    let by_line = random.u8(..3) == 0;
    let ends_piece = |character: char| if by_line { character == '\n' } else { !character.is_alphanumeric() };
    let mut pieces: Vec<&str> = text.split_inclusive(ends_piece).collect();
    for _ in 0..random.usize(1..3) {
        let (target, source) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
        match random.u8(..4) {
            0 => pieces[target] = "",
            1 => pieces.swap(target, source),
            2 => pieces[target] = pieces[source],
            _ => pieces[target] = pieces[target].trim_start_matches(char::is_alphanumeric),
        }
    }
    pieces.concat()
}
