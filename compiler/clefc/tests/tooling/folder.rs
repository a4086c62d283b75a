//! A temporary folder, and commands that run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const CLEFC: &str = env!("CARGO_BIN_EXE_clefc");
pub const MANIFEST: &str = "[platform]\nboard = \"qemu-m0\"\n\n[build]\nsources = [\"src/Main.clef\"]\n";
/// Each `qemu-*` board with its machine.
pub const MACHINES: [(&str, &str); 3] =
    [("qemu-m0", "microbit"), ("qemu-m4", "netduinoplus2"), ("qemu-m33", "mps2-an505")];

/// Options for which a program has to do the same.
pub const BUILDS: [&str; 3] = ["--opt=size", "--opt=speed", "--backend=llvm"];

/// A program that prints `word`.
pub fn printing(word: &str) -> String {
    format!("module Main\n\n[<EntryPoint>]\nlet main _ =\n    Console.writeln \"{word}\"\n    0\n")
}

/// A path in the repository.
pub fn repository(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The text of a file in the repository.
#[track_caller]
pub fn text_of(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The setting for `env` with which a program finds this build's clefc.
pub fn path_with_clefc() -> String {
    let folder = Path::new(CLEFC).parent().expect("it is in a folder");
    format!("PATH={}:{}", folder.display(), std::env::var("PATH").unwrap_or_default())
}

pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().expect("a temporary folder"));
        files.iter().for_each(|(path, text)| folder.write(path, text));
        folder
    }

    /// The project `app`, for `qemu-m0`.
    pub fn with_program(main: &str) -> Self {
        Self::with(&[("app.fidproj", MANIFEST), ("src/Main.clef", main)])
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).expect("the folder is writable");
        fs::write(path, contents).expect("the folder is writable");
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        String::from_utf8_lossy(&self.read(path)).into_owned()
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).expect("the folder is writable");
    }

    /// The sorted names in a folder.
    pub fn list(&self, path: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(path)).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// `arguments` are split at spaces.
    pub fn clefc(&self, arguments: &str) -> Outcome {
        self.clefc_in("", arguments)
    }

    pub fn clefc_in(&self, folder: &str, arguments: &str) -> Outcome {
        run(&self.path(folder), CLEFC, &arguments.split(' ').collect::<Vec<_>>())
    }

    /// Runs `clefc` with nothing on PATH but `tools`, a folder in this one.
    pub fn clefc_with_tools(&self, tools: &str, arguments: &str) -> Outcome {
        let path = format!("PATH={}", self.path(tools).display());
        self.tool("env", &[path.as_str(), CLEFC].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
    }

    pub fn write_script(&self, path: &str, commands: &str) {
        self.write(path, format!("#!/bin/sh\n{commands}\n"));
        self.tool("chmod", &["+x", path]).succeeds();
    }

    pub fn tool(&self, program: &str, arguments: &[&str]) -> Outcome {
        run(self.0.path(), program, arguments)
    }
}

fn run(folder: &Path, program: &str, arguments: &[&str]) -> Outcome {
    let mut command = Command::new("timeout");
    command.arg("120").arg(program).args(arguments).current_dir(folder).env("NO_COLOR", "1").stdin(Stdio::null());
    let output = command.output().expect("`timeout` is installed");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Outcome { status: output.status.code(), stdout, stderr }
}

pub struct Outcome {
    status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Gives the standard output of a tool that has nothing to complain of.
    #[track_caller]
    pub fn quietly(self) -> String {
        assert_eq!(self.stderr, "");
        self.succeeds().stdout
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) {
        assert_eq!(self.succeeds().stdout, text);
    }

    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect("each line is JSON")).collect()
    }
}
