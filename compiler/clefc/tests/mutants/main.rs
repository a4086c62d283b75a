//! Damaged fixtures give diagnostics or artifacts, and never a panic or a hang.
//!
//! With `CLEFC_FUZZ_SECONDS`, each test goes on for that long. `CLEFC_FUZZ_SEED` is the first seed.

#![cfg(test)]

mod damage;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use clef_compiler::{Compiler, Goal, MemoryHost, Options};
use fastrand::Rng;

const HANG: Duration = Duration::from_secs(120);

#[test]
fn programs() {
    let programs = texts_in(&["programs", "errors", "async/static", "interrupts", "registers", "foreign"]);
    fuzz(300, move |random| {
        let text = damage::text(random.choice(&programs).unwrap(), random);
        let board = random.choice(["qemu-m0", "qemu-m4", "linux-aarch64"]).unwrap();
        let goal = random.choice([Goal::Size, Goal::Speed]).unwrap();
        let options = Options { goal, ..on_board(board) };
        Case::new(format!("{options:?}\n{text}"), move || build(&[("mutant.clef", text.as_bytes())], options))
    });
}

#[test]
fn designs() {
    let designs = texts_in(&["hardware"]);
    fuzz(60, move |random| {
        let text = damage::text(random.choice(&designs).unwrap(), random);
        Case::new(text.clone(), move || build(&[("mutant.clef", text.as_bytes())], on_board("arty-a7-100t")))
    });
}

#[test]
fn kernels() {
    let gallery = fs::read_to_string(fixture("kernels/Gallery.clef")).unwrap();
    fuzz(20, move |random| {
        let name =
            random.choice(["signedBytes", "euclid", "crc", "median", "interpret", "curves", "geometry"]).unwrap();
        let root = format!("[<KernelModule>]\nlet chosen = {name}\n");
        let text = format!("{}\n{root}", damage::text(&gallery, random));
        Case::new(text.clone(), move || build(&[("mutant.clef", text.as_bytes())], on_board("strix-halo-npu")))
    });
}

#[test]
fn manifests() {
    const MANIFEST: &str = r#"[package]
name = "app"
[compilation]
target = "mcu"
stack_size = 1024
region_size = 2048
memory_model = "region"
clock_mhz = 25
[platform]
board = "qemu-m0"
[build]
sources = ["Main.clef"]
output = "app"
[dependencies]
units = { path = "units" }
[budget]
flash = 9000
ram = 4096
stack = 512
"#;
    let others: [(&str, &[u8]); 3] = [
        ("Main.clef", b"let mutable cells = [ Units.one ]\ncells <- 2 :: cells\n"),
        ("units/units.fidproj", b"[build]\nsources = [\"Units.clef\"]\n"),
        ("units/Units.clef", b"let one = 1\n"),
    ];
    fuzz(60, move |random| {
        let text = damage::text(MANIFEST, random);
        let files =
            move |text: &str| build(&[&[("app.fidproj", text.as_bytes())], &others[..]].concat(), Options::default());
        Case::new(text.clone(), move || files(&text))
    });
}

#[test]
fn objects() {
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: &str, file: PathBuf| {
        let mut command = Command::new(program);
        assert!(command.current_dir(&folder).args(arguments.split(' ')).arg(file).status().unwrap().success());
    };
    run("arm-none-eabi-gcc", "-mcpu=cortex-m4 -Os -ffunction-sections -c", fixture("bindings/features.c"));
    run("arm-none-eabi-ar", "rcsD features.a", "features.o".into());
    let inputs = ["features.o", "features.a"].map(|name| (name, fs::read(folder.path().join(name)).unwrap()));
    let program = fs::read(fixture("bindings/features.clef")).unwrap();
    fuzz(60, move |random| {
        let (&(name, ref whole), program) = (random.choice(&inputs).unwrap(), program.clone());
        let damaged = damage::bytes(whole, random);
        let manifest = format!("[build]\nsources = [\"Main.clef\"]\n[link]\nobjects = [\"{name}\"]\n");
        Case::new(name.to_owned(), move || {
            let files = [("app.fidproj", manifest.as_bytes()), ("Main.clef", &program), (name, &damaged)];
            build(&files, on_board("qemu-m4"))
        })
    });
}

#[test]
fn chip_descriptions() {
    fuzz_bindings(60, "widget.svd");
}

#[test]
fn pilots() {
    fuzz_bindings(20, "tally.pilot.toml");
}

fn fuzz_bindings(rounds: u64, name: &'static str) {
    let whole = fs::read_to_string(fixture("bindings").join(name)).unwrap();
    fuzz(rounds, move |random| {
        let text = damage::text(&whole, random);
        Case::new(text.clone(), move || {
            let folder = tempfile::tempdir().unwrap();
            fs::copy(fixture("bindings/tally.h"), folder.path().join("tally.h")).unwrap();
            fs::write(folder.path().join(name), text).unwrap();
            let Ok(package) = clef_bind::bind(&folder.path().join(name), &Default::default()) else { return };
            let mut files: Vec<_> = package.files.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
            files.sort_by_key(|file| !file.0.ends_with(".fidproj"));
            let report = compiler(&files, Options::default()).check();
            // The bodies under `[inline]` are the user's own Clef.
            assert!(!report.has_errors() || name.ends_with(".toml"), "{:?}", report.diagnostics[0].message);
        })
    });
}

struct Case {
    shown: String,
    run: Box<dyn FnOnce()>,
}

impl Case {
    fn new(shown: String, run: impl FnOnce() + 'static) -> Self {
        Self { shown, run: Box::new(run) }
    }
}

/// The cases run on a thread of their own, so that this one can name a case that hangs.
fn fuzz(rounds: u64, make: impl Fn(&mut Rng) -> Case + Send + 'static) {
    let setting = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    let (first, start) = (setting("CLEFC_FUZZ_SEED").unwrap_or(0), Instant::now());
    let seconds = setting("CLEFC_FUZZ_SECONDS");
    let goes_on = move |seed: &u64| seconds.map_or(*seed < first + rounds, |most| start.elapsed().as_secs() < most);
    let (sender, started) = mpsc::channel();
    let worker = std::thread::spawn(move || {
        let failure = |seed| {
            let case = make(&mut Rng::with_seed(seed));
            let shown = format!("seed {seed}: {}", case.shown);
            sender.send(shown.clone()).unwrap();
            catch_unwind(AssertUnwindSafe(case.run)).is_err().then_some(shown)
        };
        (first..).take_while(goes_on).filter_map(failure).take(20).collect::<Vec<_>>()
    });
    let (mut latest, mut count) = (String::new(), 0);
    loop {
        match started.recv_timeout(HANG) {
            Ok(shown) => (latest, count) = (shown, count + 1),
            Err(RecvTimeoutError::Timeout) => panic!("this hangs: {latest}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let failures = worker.join().unwrap();
    println!("{count} cases");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The first file is the project.
fn compiler(files: &[(&str, &[u8])], options: Options) -> Compiler {
    let host = MemoryHost::default();
    files.iter().for_each(|&(path, bytes)| host.set(path, bytes));
    Compiler::new(host, files[0].0, options)
}

fn build(files: &[(&str, &[u8])], options: Options) {
    let report = compiler(files, options).build();
    assert_eq!(report.has_errors(), report.artifacts.is_empty());
}

fn on_board(name: &str) -> Options {
    Options { board: Some(name.to_owned()), ..Options::default() }
}

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(path)
}

fn texts_in(folders: &[&str]) -> Vec<String> {
    let entries = folders.iter().flat_map(|folder| fixture(folder).read_dir().unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "clef"));
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}
