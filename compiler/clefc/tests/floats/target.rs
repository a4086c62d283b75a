//! Runs Clef on a table of cases. A loop reads them from flash, so the compiler cannot fold them.

use std::process::{Command, Stdio};

use clef_compiler::{Compiler, Goal, MemoryHost, Options};

use crate::operands::Width;

/// Few enough for the flash of `qemu-m0`.
const CASES_IN_AN_IMAGE: usize = 2500;

#[derive(Clone, Copy, Debug)]
pub struct Target(pub &'static str, pub Goal);

pub const SOFT: [Target; 2] = [Target("qemu-m0", Goal::Size), Target("qemu-m0", Goal::Speed)];
pub const WITH_FPU: [Target; 2] = [Target("qemu-m4", Goal::Size), Target("qemu-m33", Goal::Speed)];

impl Target {
    /// The value of each `uint64` expression for each pair of bits. An expression sees the pair as the floats `x` and
    /// `y` and as the integers `first` and `second`; `bits` gives the bits of a float.
    pub fn evaluate(self, width: Width, expressions: &[String], pairs: &[[u64; 2]]) -> Vec<Vec<u64>> {
        let (name, math, read, write) = match width {
            Width::Single => ("float32", "MathF", "UInt32BitsToSingle (uint32 word)", "SingleToUInt32Bits"),
            Width::Double => ("float", "Math", "UInt64BitsToDouble word", "DoubleToUInt64Bits"),
        };
        let shown: Vec<String> = expressions.iter().map(|expression| format!("hex ({expression})")).collect();
        let shown = shown.join(" + ");
        let check = format!(
            "let read (word: uint64) = System.BitConverter.{read}
let bits value = uint64 (System.BitConverter.{write} value)
let log2 (value: {name}) = System.{math}.Log2 value
let hex (word: uint64) = sprintf \"%x%08x \" (uint32 (word >>> 32)) (uint32 word)
let check (first: uint64, second: uint64) =
    let x, y = read first, read second
    ignore (x, y)
    Console.write ({shown})"
        );
        let cases: Vec<String> = pairs.iter().map(|[first, second]| format!("{first}UL, {second}UL")).collect();
        let words =
            |line: &String| line.split_whitespace().map(|word| u64::from_str_radix(word, 16).unwrap()).collect();
        let rows: Vec<Vec<u64>> = self.lines(&check, &cases).iter().map(words).collect();
        assert!(rows.iter().all(|row| row.len() == expressions.len()));
        rows
    }

    /// What the function `check`, which `definitions` defines, prints for each case.
    pub fn lines(self, definitions: &str, cases: &[String]) -> Vec<String> {
        let mut lines = Vec::new();
        for batch in cases.chunks(CASES_IN_AN_IMAGE) {
            let table = batch.join(")\n    (");
            let source = format!(
                "{definitions}
let cases = [|
    ({table})
|]
[<EntryPoint>]
let main _ =
    for case in cases do
        check case
        printfn \"\"
    0
"
            );
            lines.extend(self.run(&source).lines().map(str::to_owned));
        }
        assert_eq!(lines.len(), cases.len());
        lines
    }

    fn run(self, source: &str) -> String {
        let host = MemoryHost::default();
        host.set("floats.clef", source);
        let options = Options { board: Some(self.0.to_owned()), goal: self.1, ..Options::default() };
        let report = Compiler::new(host, "floats.clef", options).build();
        let messages: Vec<_> = report.diagnostics.iter().map(|found| &found.message).take(5).collect();
        assert!(!report.artifacts.is_empty(), "{messages:?}");
        let elf = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&elf, &report.artifacts[0].bytes).unwrap();
        let finished = Command::new("timeout")
            .args(["120", "qemu-system-arm", "-display", "none", "-semihosting", "-M"])
            .args([report.emulator.unwrap().qemu_machine().unwrap(), "-kernel"])
            .arg(elf.path())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        assert!(finished.status.success(), "{self:?} ended with {}", finished.status);
        String::from_utf8(finished.stdout).unwrap()
    }
}
