//! Snapshots, cancellation, and how little a keystroke runs.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use clef_compiler::{Cancelled, Compiler, MemoryHost, Options};

use super::answers::{Project, main_file};

#[test]
fn an_edit_stops_a_question_on_another_thread_and_waits_for_no_idle_snapshot() {
    let mut project = Project::new("let a = Shapes.ed‸ge");
    let (idle, offset) = (project.compiler.snapshot(), project.offset);
    let (busy, (started, has_started)) = (idle.clone(), mpsc::channel());
    let reader = std::thread::spawn(move || {
        let ask = || busy.references(main_file(), offset).inspect(|_| _ = started.send(()));
        std::iter::repeat_with(ask).find(Result::is_err)
    });
    has_started.recv().unwrap();
    project.compiler.set_overlay(main_file(), "let a = missing");
    assert_eq!(reader.join().unwrap(), Some(Err(Cancelled)));
    assert_eq!(idle.diagnostics(main_file()), Err(Cancelled));
    assert_eq!(project.compiler.snapshot().diagnostics(main_file()).unwrap()[0].code, "E0101");
    project.compiler.remove_overlay(main_file());
    assert_eq!(project.compiler.snapshot().diagnostics(main_file()).unwrap(), []);
}

#[test]
fn a_keystroke_checks_one_file_however_many_depend_on_it() {
    let host = MemoryHost::default();
    let users: Vec<String> = (0..30).map(|number| format!("User{number}.clef")).collect();
    users.iter().for_each(|user| host.set(user, "let value = Hub.mix 1"));
    host.set("Hub.clef", "let mix a = a + 1");
    host.set("app.fidproj", format!("[build]\nsources = {:?}", [&["Hub.clef".to_owned()], &users[..]].concat()));
    let (mut compiler, hub) = (Compiler::new(host, "app.fidproj", Options::default()), Path::new("Hub.clef"));
    compiler.snapshot();
    compiler.set_overlay(hub, "let mix (a: string) = a");
    assert_eq!(compiler.snapshot_through(hub).executed().counts["checked_file"], 1);
    assert_eq!(compiler.check().diagnostics.len(), users.len());
}

#[test]
fn an_inspection_that_is_stopped_anywhere_leaves_a_build_as_it_would_be() {
    let program = |number| {
        format!(
            "let mutable items = [ {number} ]\nitems <- List.map ((+) 1) items\nprintfn \"%A\" (items, Shapes.origin)"
        )
    };
    let mut project = Project::new("");
    for patience in [0, 1, 2, 3, 5, 8, 13, 21, 34] {
        project.compiler.set_overlay(main_file(), program(patience));
        let asked = Arc::new(AtomicUsize::new(0));
        let outcome = project.compiler.inspect(&[], move || asked.fetch_add(1, Ordering::Relaxed) >= patience);
        assert!(patience > 0 || outcome.is_err());
    }
    let clean = Project::new(&program(34)).compiler.build().artifacts;
    assert!(!clean.is_empty() && project.compiler.build().artifacts == clean);
}
