//! `--emit dep-info`: a rule for Make or Ninja, by which the artifacts depend on the input files.

use std::collections::HashSet;
use std::path::Path;

use clef_compiler::{Artifact, Compiler};

pub fn rule(folder: &Path, artifacts: &[Artifact], compiler: &Compiler) -> Artifact {
    let targets: Vec<String> = artifacts.iter().map(|artifact| escaped(&folder.join(&artifact.name))).collect();
    let mut seen = HashSet::new();
    let inputs: Vec<String> =
        compiler.inputs().filter(|path| path.is_file() && seen.insert(*path)).map(escaped).collect();
    // With an empty rule for each input, one that is deleted causes a build and not an error of Make's.
    let empty_rules: String = inputs.iter().map(|input| format!("{input}:\n")).collect();
    let text = format!("{}: {}\n\n{empty_rules}", targets.join(" "), inputs.join(" "));
    Artifact { name: format!("{}.d", compiler.name().unwrap_or_default()), bytes: text.into_bytes() }
}

fn escaped(path: &Path) -> String {
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    text.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#").replace(':', "\\:")
}
