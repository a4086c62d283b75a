//! What cannot be a kernel is an error at its place.

use clef_compiler::{Compiler, MemoryHost, Options};

use super::{TYPES, element_kernel};
use crate::folder::Folder;

/// Checks that `source` has one error, with `words` in its message or hint, at text that starts with `marked`.
#[track_caller]
pub fn refused(board: &str, source: &str, code: &str, words: &str, marked: &str) {
    let host = MemoryHost::default();
    host.set("main.clef", source);
    let report =
        Compiler::new(host, "main.clef", Options { board: Some(board.to_owned()), ..Options::default() }).build();
    let [found] = &report.diagnostics[..] else { panic!("{source}\n{:#?}", report.diagnostics) };
    let place = found.location.as_ref().expect("it has a place");
    let said = format!("{}; {}", found.message, found.hint);
    let is_right = found.code == code && said.contains(words) && place.text[place.range.start..].starts_with(marked);
    assert!(
        is_right && place.file.ends_with("main.clef"),
        "{source}\n{} {said}\nat {}",
        found.code,
        &place.text[place.range.clone()]
    );
}

#[test]
fn an_impure_function_is_refused_where_it_has_its_effect() {
    let cases = [
        ("let f a b =\n    printfn \"%d\" a\n    a + b", "cannot print", "printfn"),
        ("let mutable gain = 2\nlet f a b = a * gain + b", "the variable `gain`", "gain +"),
        (
            "let table = [| 1; 2 |]\nlet f a b =\n    table.[0] <- a\n    b + table.[1]",
            "write to what `table` holds",
            "table.[0]",
        ),
        ("let f a b = a + b + int (Mmio.read32 (Mmio.reg32 0x4000_0000u))", "registers", "Mmio.read32"),
        (
            "[<FidelityExtern(\"c\", \"abs\")>]\nlet magnitude (x: int) : int = NativeDefault.zeroed ()\nlet f a b = magnitude a + b",
            "call C",
            "magnitude",
        ),
        ("let gain = int (Console.readln ())\nlet f a b = a * gain + b", "not known at compile time", "gain +"),
        ("let rec f a b = if a < 2 then b else f (a - 1) b + f (a - 2) b", "recursive", "f (a - 1)"),
        (
            "let all = [| (+); fun a b -> printfn \"%d\" a; b |]\nlet f (a: int) b = all.[a] a b",
            "cannot print",
            "printfn",
        ),
        (
            "let rows = [| [| 1 |]; [| 2; 3 |] |]\nlet f a b =\n    rows.[a].[0] <- b\n    b",
            "write to what `rows` holds",
            "f a b",
        ),
        (
            "let counter (n: int ref) a = n.Value <- n.Value + a; n.Value\nlet all = [| abs; counter (ref 0) |]\nlet f a b = all.[a] b",
            "write to what `all` holds",
            "f a b",
        ),
        (
            "let table = [| 1; 2 |]\ntable.[0] <- 5\nlet f a b = table.[a] + b",
            "may change `table` at start-up",
            "table.[0]",
        ),
    ];
    for ((definitions, words, marked), board) in
        cases.into_iter().zip(["strix-halo-npu", "gpu-nvidia"].into_iter().cycle())
    {
        refused(board, &element_kernel(definitions, "f", 64, 16), "E0340", words, marked);
    }
    let allocating = element_kernel("let f a b = (Array.create a 1).[b]", "f", 64, 16);
    refused("gpu-amd", &allocating, "E0302", "no size that is known", "Array.create");
    let large =
        element_kernel("let f a b =\n    let all = Array.create 20000 a\n    all.[b] <- 1\n    all.[a]", "f", 64, 16);
    refused("gpu-nvidia", &large, "E0340", "over 64 KB in every thread", "top");
    let writing = "let kernel (i: int) (data: int[]) (n: int) =\n    data.[0] <- i\n    n";
    refused("gpu-amd", writing, "E0340", "write to its input", "data.[0]");
}

#[test]
fn a_kernel_has_one_of_two_forms() {
    let twice = element_kernel("[<KernelModule>] let first (i: int) (n: int) = i + n", "(+)", 4, 4);
    let cases = [
        ("let other = 1", "has none", "let other"),
        (&twice, "second kernel", "top"),
        ("let kernel (i: int) = i", "cannot be a `int -> int`", "kernel"),
        ("let kernel (i: int) x (n: int) = if i < n then x else x", "generic", "kernel"),
        ("let kernel (i: int) (x: string) (n: int) = i + x.Length + n", "of the type `string`", "kernel"),
        ("[<KernelModule>] let top = 5", "record with `Compute`", "top"),
        ("[<KernelModule>] let top = {| Compute = fun (a: int) b -> a + b |}", "no `Shape`", "top"),
        (&element_kernel("", "fun a b -> a && b", 4, 4).replace("<int>", "<bool>"), "of the type `bool`", "top"),
    ];
    cases.into_iter().for_each(|(source, words, marked)| refused("gpu-nvidia", source, "E0341", words, marked));
    refused("strix-halo-npu", "let kernel (i: int) (x: int) (n: int) = i + x + n", "E0341", "indexed", "kernel");
    let late = format!(
        "{TYPES}[<KernelModule>] let top: ElementKernel<int> = {{ Compute = (+); Shape = {{ Elements = int (Console.readln ()); Grain = 1 }} }}"
    );
    refused("strix-halo-npu", &late, "E0301", "compile time", "top");
}

#[test]
fn a_grain_is_positive_and_divides_the_elements() {
    refused("gpu-amd", &element_kernel("", "(+)", 100, 16), "E0342", "a grain of 10, or pad the data to 112", "16 }");
    refused("gpu-amd", &element_kernel("", "(+)", 64, 0), "E0342", "`Grain` is 0", "0 }");
    refused("gpu-amd", &element_kernel("", "(+)", 0, 4), "E0342", "`Elements` is 0", "0; Grain");
}

#[test]
fn a_new_kernel_builds_and_its_tests_run_but_it_is_no_program() {
    let folder = Folder::with(&[]);
    folder.clefc("new app --board gpu-nvidia").succeeds();
    folder.clefc("run app").exits(2).says("app.ptx").says("a kernel is no program");
    folder.clefc("size app").exits(2).says("a kernel has no flash");
    folder.clefc("build app --emit hex").exits(2).says("`--emit` gives only");
    folder.clefc("build app --board host").exits(1).says("name a GPU or an NPU");
    let test = "\n[<Test>]\nlet symmetric () = Assert.equal (distances.Compute 3 5) (distance 5 3)\n";
    folder.write("app/src/Main.clef", folder.text("app/src/Main.clef") + test);
    folder.clefc("test app").succeeds();
}
