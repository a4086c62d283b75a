//! After any sequence of edits, an incremental build gives the bytes and diagnostics of a clean one.
//!
//! `CLEFC_EDITS` sets the number of edits, and `CLEFC_SEED` the first project's seed.

mod edits;
mod model;
mod render;

use std::collections::BTreeSet;
use std::path::Path;

use clef_compiler::{Compiler, MemoryHost, Options, Report};
use fastrand::Rng;

use crate::model::Project;
use crate::render::{Files, MANIFEST};

const EDITS_PER_PROJECT: u64 = 50;

#[test]
fn random_edits_give_what_a_clean_build_gives() {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let (edits, first_seed) = (setting("CLEFC_EDITS", 150), setting("CLEFC_SEED", 1));
    let (mut builds, mut successes) = (0, 0);
    for seed in (first_seed..).take(edits.div_ceil(EDITS_PER_PROJECT) as usize) {
        let editor = edit_a_project(seed);
        builds += editor.history.len();
        successes += editor.successes;
    }
    println!("{builds} builds were compared, and {successes} of them gave an image");
    assert!(successes * 2 > builds, "too few edits reach the back end");
    assert!(successes < builds, "no edit broke the project");
}

fn edit_a_project(seed: u64) -> Editor {
    let mut rng = Rng::with_seed(seed);
    let mut project = Project::random(&mut rng);
    let mut editor = Editor::new(seed);
    editor.save("the first build", render::files(&project), &project.options);
    for _ in 0..EDITS_PER_PROJECT {
        let edit = edits::change(&mut project, &mut rng);
        let files = render::files(&project);
        match rng.u32(..10) {
            0 => editor.save("half of the next edit", edits::mix(&editor.files, &files, &mut rng), &project.options),
            1 | 2 => editor.save("damage", edits::damage(files.clone(), &mut rng), &project.options),
            3 => drop(editor.compiler.check()),
            _ => {}
        }
        let report = editor.build(edit, files, &project.options);
        assert!(!report.has_errors() || project.is_static, "{}", editor.describe(&messages(&report)));
    }
    editor
}

/// One long-lived compiler, and the files that it has been told of.
struct Editor {
    seed: u64,
    host: MemoryHost,
    compiler: Compiler,
    files: Files,
    history: Vec<&'static str>,
    successes: usize,
}

impl Editor {
    fn new(seed: u64) -> Self {
        let host = MemoryHost::default();
        let compiler = Compiler::new(host.clone(), MANIFEST, Options::default());
        Self { seed, host, compiler, files: Files::new(), history: Vec::new(), successes: 0 }
    }

    fn save(&mut self, edit: &'static str, files: Files, options: &Options) {
        self.build(edit, files, options);
    }

    fn build(&mut self, edit: &'static str, files: Files, options: &Options) -> Report {
        self.history.push(edit);
        self.write(files);
        self.compiler.set_options(options.clone());
        let incremental = self.compiler.build();
        let clean = Compiler::new(self.host.clone(), MANIFEST, options.clone()).build();
        if incremental.diagnostics != clean.diagnostics {
            let both = format!("incremental:\n{}\nclean:\n{}", messages(&incremental), messages(&clean));
            panic!("{}", self.describe(&both));
        }
        let is_same = incremental.artifacts == clean.artifacts && incremental.size == clean.size;
        assert!(is_same, "{}", self.describe(&first_difference(&incremental, &clean)));
        self.successes += usize::from(!clean.artifacts.is_empty());
        incremental
    }

    fn write(&mut self, files: Files) {
        let paths: BTreeSet<&String> = self.files.keys().chain(files.keys()).collect();
        for path in paths.into_iter().filter(|&path| self.files.get(path) != files.get(path)) {
            match files.get(path) {
                Some(text) => self.host.set(path, text.as_str()),
                None => self.host.remove(path),
            }
            self.compiler.file_changed(Path::new(path));
        }
        self.files = files;
    }

    fn describe(&self, failure: &str) -> String {
        let files: Vec<String> = self.files.iter().map(|(path, text)| format!("--- {path}\n{text}")).collect();
        format!("{}\nCLEFC_SEED={}, after {:?}\n{failure}", files.concat(), self.seed, self.history)
    }
}

fn messages(report: &Report) -> String {
    let line = |found: &clef_compiler::Diagnostic| {
        let place = found.location.as_ref().map(|place| (&place.file, place.line_and_column()));
        format!("{} {place:?}: {} ({})\n", found.code, found.message, found.hint)
    };
    report.diagnostics.iter().map(line).collect()
}

/// The listings come last among the artifacts, and say more than the ELF.
fn first_difference(incremental: &Report, clean: &Report) -> String {
    let Some((left, right)) = incremental.artifacts.iter().zip(&clean.artifacts).rfind(|(left, right)| left != right)
    else {
        return "the lists of artifacts or the sizes differ".to_owned();
    };
    let [left_text, right_text] = [left, right].map(|artifact| String::from_utf8_lossy(&artifact.bytes));
    let lines = left_text.lines().zip(right_text.lines()).find(|(left, right)| left != right);
    format!("{} differs: {:?}", left.name, lines.filter(|_| !left.name.ends_with(".elf")))
}
