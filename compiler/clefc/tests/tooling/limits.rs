//! Programs past a limit of `docs/language.md`. Each would take minutes or gigabytes without it.

use crate::folder::{Folder, printing};

const UNKNOWN: &str = "(int (Mmio.read32 (Mmio.reg32 0u)))";

/// Thirty steps, in which `NEXT` is defined by `LAST`.
fn doubling(first: &str, step: &str) -> String {
    let line = |index: u32| step.replace("NEXT", &format!("f{}", index + 1)).replace("LAST", &format!("f{index}"));
    format!("{first}\n{}\nprintfn \"%A\" (f30 {UNKNOWN})", (0..30).map(line).collect::<Vec<_>>().join("\n"))
}

#[test]
fn each_limit_gives_an_error_with_its_place() {
    let growing = format!("type N<'T> = L of 'T | N of N<'T option> * N<'T list>\nprintfn \"%A\" (L {UNKNOWN})");
    for (source, message) in [
        ("// 32 MB\n".repeat(4 << 20), "larger than 32 MB"),
        (format!("let x = {}1{}", "(".repeat(5000), ")".repeat(5000)), "nested more than 4000 levels"),
        (doubling("let f0 x = x, x", "let NEXT x = LAST (LAST x)"), "more than 10000 parts"),
        (doubling("let f0 x = 1", "let NEXT x = LAST (Some x) + LAST [| x |]"), "too many large types"),
        (growing, "too many large types"),
        (doubling("let inline f0 x = x * x + 1", "let inline NEXT x = LAST (LAST x)"), "over 50000 operations"),
    ] {
        let events = Folder::with_program(&source).clefc("build --message-format json").exits(1).events();
        assert!(events[0]["message"].as_str().is_some_and(|text| text.contains(message)), "{}", events[0]);
        let is_in_library = events[0]["file"].as_str().is_none_or(|file| file.starts_with("<library>"));
        assert!(events[0]["line"].is_u64() && !is_in_library, "{}", events[0]);
    }
}

#[test]
fn a_compiler_that_has_met_a_limit_goes_on() {
    use clef_compiler::{Compiler, MemoryHost, Options};

    let (host, options) = (MemoryHost::default(), Options { board: Some("qemu-m0".to_owned()), ..Options::default() });
    let build = |compiler: &mut Compiler, source: &str| {
        host.set("a.clef", source);
        compiler.file_changed("a.clef".as_ref());
        compiler.build()
    };
    let [mut warm, mut cold] = [(); 2].map(|()| Compiler::new(host.clone(), "a.clef", options.clone()));
    let runaway = doubling("let f0 x = 1", "let NEXT x = LAST (Some x) + LAST [| x |]");
    assert_eq!(build(&mut warm, &runaway).diagnostics[0].code, "E0005");
    let [after, clean] = [&mut warm, &mut cold].map(|compiler| build(compiler, &printing("one")).artifacts);
    assert!(after[0].bytes == clean[0].bytes);
}
