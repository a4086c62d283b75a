//! The cores of an NPU kernel under MLIR's CPU runner, its script, and the host's side with a stand-in for XRT.

use std::sync::LazyLock;

use super::array::Array;
use super::refusals::refused;
use super::{choose, element_kernel, gallery, stand_in};
use crate::folder::{CLEFC, Folder, repository};

const NPU: &str = "strix-halo-npu";
/// Each kernel of the gallery that has a shape, with the cores that it takes.
const CORES: [(&str, usize); 13] = [
    ("multiply", 4),
    ("saturate", 1),
    ("blend", 8),
    ("signedBytes", 8),
    ("euclid", 8),
    ("crc", 8),
    ("median", 8),
    ("interpret", 1),
    ("curves", 8),
    ("pipeline", 8),
    ("linked", 5),
    ("polynomial", 8),
    ("geometry", 8),
];

fn module(folder: &Folder, name: &str) -> String {
    folder.clefc(&format!("build {name}.clef --board {NPU}")).succeeds();
    folder.text(&format!("targets/{name}.mlir"))
}

/// The two inputs and the results of a kernel of the gallery. A kernel's table can only come from the evaluator.
fn evaluated(folder: &Folder, name: &str) -> Vec<u8> {
    let table = format!("Array.append (Array.append (inputs {name} 0) (inputs {name} 1)) (results {name})");
    let lookup = format!("fun (index: int) (_: int) -> int ({name}.Bits table.[index])");
    choose(folder, "table", &format!("let table = {table} in ofInt 1 1 ({lookup})"));
    let module = module(folder, "table");
    let digits = module.split("dense<\"0x").nth(1).and_then(|rest| rest.split('"').next()).expect("there is a table");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).expect("hexadecimal")).collect()
}

fn words(bytes: &[Option<u8>], size: usize) -> impl Iterator<Item = Option<u32>> {
    bytes.chunks(size).map(|word| word.iter().rev().try_fold(0, |high, &low| Some(high << 8 | u32::from(low?))))
}

#[test]
fn the_cores_give_each_element_once_as_the_evaluator_and_fsharp_do() {
    let (folder, checksums) = (Folder::with(&[]), gallery());
    for (name, cores) in CORES {
        choose(&folder, name, name);
        let (text, table) = (module(&folder, name), evaluated(&folder, name));
        let parts: Vec<&[u8]> = table.chunks(table.len() / 3).collect();
        let array = Array::read(&text);
        let buffers = array.run(&folder, [parts[0], parts[1]]);
        assert!(buffers[0].iter().copied().eq(parts[2].iter().copied().map(Some)), "{name}");
        assert!(buffers[1..].iter().all(|traps| words(traps, 4).step_by(2).flatten().all(|trap| trap == 0)), "{name}");
        assert_eq!(array.cores(), cores, "{name}");

        let checksum = words(&buffers[0], array.element_bytes())
            .flatten()
            .fold(2_166_136_261, |sum, word| (sum ^ word).wrapping_mul(16_777_619));
        assert!(checksums.contains(&(name.to_owned(), checksum)), "{name}");
    }
}

#[test]
fn each_core_reports_its_first_trap() {
    let definitions = "let table = [| 5; 7 |]\nlet pick (a: int) = table.[a]\nlet divide a b =\n    100 / b + pick a";
    let folder = Folder::with(&[("risky.clef", &element_kernel(definitions, "divide", 40, 2))]);
    let array = Array::read(&module(&folder, "risky"));
    let (mut first, mut second) = ([0i32; 40], [1i32; 40]);
    (second[3], second[4], first[38]) = (0, 0, 2);
    let buffers = array.run(&folder, [&first.map(i32::to_le_bytes).concat(), &second.map(i32::to_le_bytes).concat()]);
    let reports: Vec<u32> = words(&buffers[1], 4).flatten().collect();
    let script = folder.text("targets/risky.sh");
    let places: Vec<&str> = script.lines().filter(|line| line.starts_with("risky.clef:")).collect();
    let traps =
        reports.chunks(2).filter(|report| report[0] != 0).map(|report| (places[report[0] as usize - 1], report[1]));
    assert_eq!(traps.collect::<Vec<_>>(), [("risky.clef:6", 3), ("risky.clef:4", 38)]);
}

#[test]
fn a_shape_has_to_suit_the_tiles() {
    let of =
        |ty: &str, elements, grain| element_kernel("", "(+)", elements, grain).replace("<int>", &format!("<{ty}>"));
    refused(NPU, &of("int", 8192, 4096), "E0342", "use a grain of 2048; at most 2656 fit", "4096 }");
    refused(NPU, &of("byte", 60, 6), "E0342", "6 bytes, and DMA moves whole words of 4; use a grain of 4", "6 }");
    refused(NPU, &of("int16", 7, 7), "E0342", "multiples of 2", "7 }");
    refused(NPU, &of("int", 1 << 30, 1024), "E0342", "4 GB", "top");
    refused(NPU, &of("float", 64, 16), "E0341", "64 bits", "top");
    let with_table = |length| format!("let table = Array.init {length} id\nlet f a b = table.[a] + b");
    refused(NPU, &element_kernel(&with_table(8000), "f", 2048, 2048), "E0342", "use a grain of 1024", "2048 }");
    refused(NPU, &element_kernel(&with_table(17000), "f", 64, 16), "E0342", "leave no room", "top");
}

#[test]
fn the_manifests_of_existing_projects_choose_the_npu() {
    let folder = Folder::with(&[("Kernel.clef", &element_kernel("", "(*)", 64, 16))]);
    let platform = "[dependencies]\nplatform = { path = \"/home/a/Fidelity.Platform/NPU/AMD/XDNA2/StrixHalo_NPU/Fidelity.Platform.fidproj\" }";
    for keys in [
        format!("[compilation]\ntarget = \"npu\"\n{platform}"),
        platform.to_owned(),
        "[compilation]\ntarget = \"npu\"".to_owned(),
    ] {
        folder
            .write("app.fidproj", format!("[build]\nsources = [\"Kernel.clef\"]\noutput_kind = \"kernel\"\n{keys}\n"));
        folder.clefc_with_tools("nothing", "build").succeeds().says("app.mlir").says("app.sh");
    }
    assert!(!folder.text("targets/app.mlir").contains("traps"), "this kernel cannot trap");
    folder.write(
        "app.fidproj",
        format!("[build]\nsources = [\"Kernel.clef\"]\n[compilation]\ntarget = \"cpu\"\n{platform}\n"),
    );
    folder.clefc("build").exits(1).says("no entry point");
}

/// Writes `tools/aiecc`, and the library of XRT.
pub(super) fn add_stand_ins(folder: &Folder) {
    static XRT: LazyLock<Vec<u8>> = LazyLock::new(|| stand_in("xrt.cpp"));
    let aiecc = r#"for word; do case $word in --output-dir=*) out=${word#*=} ;; esac; done
        grep -q aie.device "$word" && printf xclbin2 >"$out/aie.xclbin" && printf transfer >"$out/insts.bin""#;
    folder.write_script("tools/aiecc", aiecc);
    folder.write("libxrt_coreutil.so", &*XRT);
}

/// What the stand-in for XRT prints of one dispatch.
const LIFETIMES: &str = "+device 0
+targets/it's {0} €.xclbin
register targets/it's {0} €.xclbin
+context of device 0
+kernel MLIR_AIE
+buffer 1 of 8
+buffer 3 of 16384
+buffer 4 of 16384
+buffer 5 of 16384
+buffer 6 of 64
+run of kernel MLIR_AIE
start opcode 3, 2 words: transfer
-run of kernel MLIR_AIE
-buffer 6 of 64
-buffer 5 of 16384
-buffer 4 of 16384
-buffer 3 of 16384
-buffer 1 of 8
-kernel MLIR_AIE
-context of device 0
-targets/it's {0} €.xclbin
-device 0
";

#[test]
fn the_example_goes_through_its_script_and_destroys_its_objects_in_reverse_order() {
    let (name, example) = ("it's {0} €", |path: &str| repository(&format!("fixtures/examples/kernel/{path}")));
    let (source, stem) = (format!("{name}.clef"), format!("targets/{name}"));
    let folder = Folder::with(&[(&source, &std::fs::read_to_string(example("src/Kernel.clef")).expect("it exists"))]);
    folder.tool(CLEFC, &["build", &source, "--board", NPU]).succeeds();
    let script = format!("{stem}.sh");
    folder.tool("env", &["PATH=", "/bin/sh", &script]).exits(1).says("aiecc is not on PATH");
    add_stand_ins(&folder);
    folder.tool("env", &[&format!("PATH={}:/usr/bin:/bin", folder.path("tools").display()), "sh", &script]).quietly();

    folder.tool("env", &["LIBRARY_PATH=.", CLEFC, "build", &example("on-npu.fidproj"), "--out", "."]).succeeds();
    let run = |setting: &str, stem: &str| folder.tool("env", &["LD_LIBRARY_PATH=.", setting, "./on-npu", stem]);
    let outcome = run("STATE=4", &stem);
    assert_eq!(outcome.stderr, LIFETIMES);
    outcome.prints("all 4096 results are right\n");

    let trap = format!("{LIFETIMES}the kernel trapped on element 3000, at {source}:8\n");
    assert_eq!(run("ZERO_AT=3000", &stem).exits(1).stderr, trap);
    run("STATE=8", &stem).exits(1).says(LIFETIMES).says("did not complete");
    run("NO_DEVICE=1", &stem).exits(1).says("no NPU: XRT is installed, but it finds no device");
    run("STATE=4", "absent").exits(1).says("+device 0\n-device 0\ncannot read absent.description");
    let description = format!("{stem}.description");
    folder.write(&description, folder.text(&description).replace("4096", "64"));
    run("STATE=4", &stem).exits(1).says("shape has 64 elements, and the arrays 4096 and 4096");
}
