//! Renames in the fixtures, judged by the compiler: with a fresh name, a program has to check as it did.

use std::path::Path;

use clef_compiler::{Compiler, Kind, MemoryHost, Options};

use crate::folder::repository;

/// Unless `CLEFC_RENAMES` says otherwise.
const RENAMES_IN_A_FILE: usize = 2;
const FRESH_NAME: &str = "FreshlyRenamed";

#[test]
fn a_renamed_fixture_still_checks() {
    let count = std::env::var("CLEFC_RENAMES").map_or(RENAMES_IN_A_FILE, |count| count.parse().unwrap());
    let entries = std::fs::read_dir(repository("fixtures/programs")).unwrap().flatten().map(|entry| entry.path());
    let mut programs: Vec<_> = entries.filter(|path| clef_compiler::is_source(path)).collect();
    programs.sort();
    let (host, file, mut random) = (MemoryHost::default(), Path::new("Main.clef"), fastrand::Rng::with_seed(8));
    let mut compiler = Compiler::new(host, file, Options::default());
    let (mut tried, mut refusals, mut failures) = (0, Vec::new(), Vec::new());
    for program in programs {
        let text = std::fs::read_to_string(&program).unwrap();
        compiler.set_overlay(file, text.as_str());
        let snapshot = compiler.snapshot();
        let before = snapshot.diagnostics(file).unwrap().len();
        let names = snapshot.highlights(file, 0..text.len()).unwrap().into_iter().filter(|name| name.is_declaration);
        let renames = random.choose_multiple(names, count).into_iter().map(|name| {
            // A capitalised variable in a pattern gets a warning.
            let is_variable = matches!(name.kind, Kind::Variable | Kind::Parameter | Kind::Field | Kind::Function);
            let fresh = if is_variable { "_freshlyRenamed" } else { FRESH_NAME };
            (name.range.clone(), fresh, snapshot.rename(file, name.range.start, fresh).unwrap())
        });
        for (range, fresh, places) in renames.collect::<Vec<_>>() {
            tried += 1;
            let context =
                format!("{}: `{}` at {}", program.file_name().unwrap().display(), &text[range.clone()], range.start);
            let Ok(places) = places.map_err(|reason| refusals.push(format!("{context}: {reason}"))) else { continue };
            let mut renamed = text.clone();
            places.into_iter().rev().for_each(|place| renamed.replace_range(place.range, fresh));
            compiler.set_overlay(file, renamed);
            let after = compiler.snapshot().diagnostics(file).unwrap();
            failures.extend((after.len() > before).then(|| format!("{context}: {}", after[0].message)));
        }
    }
    println!("{} of {tried} were refused:\n{}", refusals.len(), refusals.join("\n"));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(refusals.len() * 10 < tried);
}
