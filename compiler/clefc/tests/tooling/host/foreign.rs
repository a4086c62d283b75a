//! Calls to libraries. The expected outputs follow from the C standard and from the fixtures' own C++.

use crate::folder::{Folder, text_of};

fn fixture(name: &str) -> String {
    text_of(&format!("fixtures/foreign/{name}"))
}

fn runs(folder: &Folder, name: &str) {
    folder.write("main.clef", fixture(&format!("{name}.clef")));
    for goal in ["size", "speed"] {
        folder.clefc(&format!("run main.clef --opt {goal}")).prints(&fixture(&format!("{name}.out")));
    }
}

fn calling(library: &str, symbol: &str) -> String {
    format!(
        "[<FidelityExtern(\"{library}\", \"{symbol}\")>]\nlet answer () : int = NativeDefault.zeroed ()\nprintfn \"%d\" (answer ())\n"
    )
}

#[test]
fn a_program_calls_libc_and_libm() {
    runs(&Folder::with(&[]), "libc");
}

#[test]
fn native_memory_is_laid_out_as_in_c() {
    runs(&Folder::with(&[]), "memory");
}

#[test]
fn objects_of_a_cpp_class_are_destroyed_in_reverse_order() {
    let folder = Folder::with(&[("tally.cpp", &fixture("tally.cpp"))]);
    folder
        .tool("g++", &["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "tally.cpp", "-o", "libtally.so"])
        .succeeds();
    runs(&folder, "tally");
}

#[test]
fn the_manifest_adds_the_libraries_that_an_archive_needs() {
    let manifest = "[build]\nsources = [\"main.clef\"]\n[link]\nlibraries = [\"m\"]\n";
    let c = "#include <math.h>\nvolatile double cube = 27; int answer(void) { return lround(cbrt(cube)); }";
    let folder = Folder::with(&[
        ("app.fidproj", manifest),
        ("main.clef", &calling("in here/libroot.a", "answer")),
        ("in here/root.c", c),
    ]);
    folder.tool("sh", &["-c", "cd 'in here' && cc -c root.c && ar rc libroot.a root.o"]).succeeds();
    folder.clefc("run").prints("3\n");
    folder.clefc("build main.clef").exits(1).says("cbrt").says("under `[link]`");
    folder.write("app.fidproj", manifest.replace("\"m\"", "\"m\", \"absent\""));
    folder.clefc("build").exits(1).says("cannot link the library `absent`").says("app.fidproj:4:");
}

#[test]
fn a_program_finds_its_own_shared_library_by_a_relative_path() {
    let test = "[<Test>]\nlet answers () = Assert.equal 3 (answer ())\n";
    let folder = Folder::with(&[
        ("app/main.clef", &(calling("in here/libown.so", "answer") + test)),
        ("app/in here/own.c", "int answer(void) { return 3; }"),
        ("deep/below/.keep", ""),
    ]);
    folder.tool("cc", &["-shared", "app/in here/own.c", "-o", "app/in here/libown.so"]).succeeds();
    folder.tool("ln", &["-s", "deep/below", "link"]).succeeds();
    for options in ["", " --out link/new", " --out app"] {
        folder.clefc(&format!("run app/main.clef{options}")).prints("3\n");
        folder.clefc(&format!("test app/main.clef{options}")).succeeds();
    }

    let program = folder.read("app/targets/main");
    folder.rename("app", "moved");
    folder.tool("moved/targets/main", &[]).prints("3\n");
    folder.clefc("build moved/main.clef").succeeds();
    assert!(folder.read("moved/targets/main") == program);
}

#[test]
fn what_the_clef_library_lacks_is_an_error_at_the_line_that_leads_there() {
    let program = |call: &str| format!("[<EntryPoint>]\nlet main _ =\n    {call} |> ignore\n    0\n");
    let folder =
        Folder::with(&[("npu.clef", &program("Npu.connect ()")), ("zone.clef", &program("DateTime.utcOffset ()"))]);
    folder.write_script("tools/cc", "echo 'ld: cannot find -lxrt_coreutil' >&2; exit 1");
    folder.clefc_with_tools("tools", "build npu.clef").exits(1).says("library `xrt_coreutil`").says("npu.clef:3:");
    folder.clefc_with_tools("nothing", "build zone.clef").exits(1).says("`cc` is not on PATH").says("zone.clef:3:");
}

#[test]
fn what_is_missing_is_an_error_at_its_declaration() {
    let folder =
        Folder::with(&[("library.clef", &calling("absent", "answer")), ("symbol.clef", &calling("m", "answer"))]);
    folder.clefc("build library.clef").exits(1).says("cannot link the library `absent`").says("library.clef:2:5");
    folder.write("own.clef", calling("./libm.so", "answer"));
    folder.clefc("build own.clef").exits(1).says("cannot link the library `./libm.so`");
    folder.clefc("build symbol.clef").exits(1).says("has the symbol `answer`").says("symbol.clef:2:5");
    folder
        .clefc_with_tools("nothing", "build symbol.clef")
        .exits(1)
        .says("`cc` is not on PATH")
        .says("symbol.clef:2:5");
}

#[test]
fn the_module_of_a_host_program_verifies_unless_a_struct_passes_by_value() {
    let by_value = fixture("libc.clef");
    let plain = by_value.replace("divide 17 5", "{ Quotient = 3; Remainder = 2 }");
    let folder = Folder::with(&[("by_value.clef", &by_value), ("plain.clef", &plain)]);
    folder.clefc("build by_value.clef --emit mlir").exits(1).says("by value").says("by_value.clef:14:");
    folder.clefc("build plain.clef --emit mlir").succeeds();
    folder.tool("mlir-opt-19", &["targets/plain.mlir", "--convert-to-llvm", "-o", "lowered.mlir"]).quietly();
}
