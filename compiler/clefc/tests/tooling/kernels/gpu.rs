//! The vendors' and LLVM's tools read the code. The launches go to a stand-in driver, which runs the module on this processor.

use std::sync::LazyLock;

use super::{choose, element_kernel, fixture, gallery, stand_in};
use crate::folder::{CLEFC, Folder, Outcome, repository, text_of};

pub const PTXAS: &str = ".tools/python/lib/python3.11/site-packages/nvidia/cuda_nvcc/bin/ptxas";

static DRIVER: LazyLock<Vec<u8>> = LazyLock::new(|| stand_in("driver.cpp"));

/// Builds `NAME.clef` for both vendors, and for the stand-in.
fn build(folder: &Folder, name: &str) {
    for board in ["gpu-amd", "gpu-nvidia"] {
        folder.clefc(&format!("build {name}.clef --board {board}")).succeeds();
    }
    compile_for_stand_in(folder, name);
}

/// Makes `targets/NAME.so` from `targets/NAME.mlir`.
pub fn compile_for_stand_in(folder: &Folder, name: &str) {
    let on_cpu = |line: &str| match line.trim() {
        text if let Some((head, _)) = text.split_once(" kernel attributes") => {
            head.replace("gpu.func @kernel(", "func.func @kernel(%block: index, %thread: index, ") + " {"
        }
        text => text
            .replace("gpu.block_id x", "arith.ori %block, %block : index")
            .replace("gpu.thread_id x", "arith.ori %thread, %thread : index")
            .replace("gpu.return", "func.return"),
    };
    let module = folder.text(&format!("targets/{name}.mlir"));
    let (body, locations) = module.rsplit_once("}\n}\n").expect("two modules end");
    let lines: Vec<String> = body.lines().skip(2).map(on_cpu).collect();
    folder.write("cpu.mlir", lines.join("\n") + "\n" + locations);
    let steps = "mlir-opt-19 cpu.mlir --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts \
        | mlir-translate-19 --mlir-to-llvmir | llc-19 -O0 --relocation-model=pic --filetype=obj -o cpu.o \
        && ld.lld-19 --shared cpu.o -o \"$0\"";
    folder.tool("sh", &["-c", steps, &format!("targets/{name}.so")]).quietly();
}

/// Runs a host program with the stand-in under a driver's name. An empty file hides a real driver of the other.
pub fn launch(folder: &Folder, driver: &str, command: &[&str]) -> Outcome {
    for name in ["libcuda.so.1", "libamdhip64.so"] {
        folder.write(&format!("drivers/{name}"), if name == driver { &DRIVER[..] } else { &[] });
    }
    folder.tool("env", &[&["LD_LIBRARY_PATH=drivers"], command].concat())
}

fn build_host(folder: &Folder, manifest: &str) {
    folder.tool(CLEFC, &["build", &repository(&format!("fixtures/{manifest}.fidproj")), "--out", "."]).succeeds();
}

#[test]
fn the_gallery_assembles_for_both_vendors_and_gives_what_fsharp_does() {
    let folder = Folder::with(&[]);
    for (name, _) in gallery() {
        choose(&folder, &name, &name);
        build(&folder, &name);
        folder.tool(&repository(PTXAS), &["-arch=sm_80", &format!("targets/{name}.ptx")]).quietly();
        let object = format!("targets/{name}.hsaco");
        let facts = folder.tool("llvm-readelf-19", &["--file-header", "--notes", "--dyn-syms", &object]).quietly();
        for fact in [
            "EM_AMDGPU",
            "amdgcn-amd-amdhsa--gfx1151",
            " kernel.kd",
            " kernel_description",
            ".uses_dynamic_stack: false",
        ] {
            assert!(facts.contains(fact), "{name} lacks `{fact}`:\n{facts}");
        }
    }
    build_host(&folder, "kernels/on-gpu");
    for driver in ["libcuda.so.1", "libamdhip64.so"] {
        launch(&folder, driver, &["./on-gpu"]).prints(&fixture("gallery.out"));
    }

    for name in ["multiply", "saturate", "blend", "polynomial"] {
        let ptx = folder.text(&format!("targets/{name}.ptx"));
        assert_eq!(["ld.global.v4.", "st.global.v4."].map(|access| ptx.matches(access).count()), [2, 1], "{ptx}");
        let listing = folder.tool("llvm-objdump-19", &["--disassemble", &format!("targets/{name}.hsaco")]).quietly();
        assert_eq!(
            ["global_load_b128", "global_store_b128"].map(|access| listing.matches(access).count()),
            [2, 1],
            "{listing}"
        );
        assert!(!ptx.contains("fma.") && !ptx.contains("mul.f32") && !listing.contains("fma"), "{name} may be fused");
    }
    build_host(&folder, "kernels/bandwidth");
    assert!(launch(&folder, "libcuda.so.1", &["./bandwidth", "1000"]).quietly().ends_with(" stand-in for CUDA\n"));
}

#[test]
fn the_example_runs_or_says_what_is_missing() {
    let kernel = text_of("fixtures/examples/kernel/src/Kernel.clef");
    let folder = Folder::with(&[("percent.clef", &kernel), ("other.ptx", "text")]);
    build(&folder, "percent");
    build_host(&folder, "examples/kernel/on-gpu");
    launch(&folder, "libcuda.so.1", &["./on-gpu"]).prints("all 4096 results are right\n");
    launch(&folder, "none", &["NO_DEVICE=1", "./on-gpu"])
        .exits(1)
        .says("no GPU: the CUDA driver is not installed; HIP is");
    launch(&folder, "libcuda.so.1", &["NO_DEVICE=1", "./on-gpu"]).exits(1).says("is installed, but it finds no device");
    launch(&folder, "libamdhip64.so", &["./on-gpu", "absent"]).exits(1).says("cannot read absent.hsaco");
    launch(&folder, "libcuda.so.1", &["./on-gpu", "other"])
        .exits(1)
        .says("other.ptx does not suit")
        .says("INVALID_IMAGE");
}

#[test]
fn a_trap_names_its_first_element_and_line_and_wrong_buffers_are_refused() {
    let kernel = "let check (x: int) =
    if x = 13 then failwith \"unlucky\" else x
let kernel (i: int) (data: int array) (divisor: int) (n: int) : int =
    let found = data.[i]
    check found / divisor + n
";
    let host = "let show (outcome: Result<int[], Accelerator.Failure>) =
    printfn \"%s\" (match outcome with Ok values -> sprintf \"%A\" values | Error failure -> string failure)
ignore <| result {
    use! device = Gpu.connect ()
    use! kernel = Gpu.loadBytes device (Asset.bytes \"targets/risky.ptx\")
    let run (data: int[]) (divisors: int[]) = result {
        use! first = Gpu.upload device data
        use! second = Gpu.upload device divisors
        use! output = Gpu.zeroCreate<int> device divisors.Length
        do! Gpu.launch kernel [ first.Input; second.Input ] output
        return! Gpu.download output }
    show (run [| 6; 8; 9 |] [| 2; 0; 0 |])
    show (run [| 6; 8; 13 |] [| 2; 1; 1 |])
    show (run (Array.create 600 1) (Array.create 900 1))
    show (run [| 6; 8; 9 |] [| 2; 4 |])
    show (run [||] [||])
    show (Gpu.map2 kernel [| 1; 2 |] [| 1 |])
    show (Gpu.map2 kernel [| 1.0f |] [| 1 |])
    show (Gpu.map kernel [| 1 |])
    use! shared = Gpu.upload device [| 1 |]
    show (Gpu.launch kernel [ shared.Input; shared.Input ] shared |> Result.map (fun () -> [||])) }
";
    let folder = Folder::with(&[("risky.clef", kernel), ("host.clef", host)]);
    build(&folder, "risky");
    folder.clefc("build host.clef").succeeds();
    launch(&folder, "libcuda.so.1", &["targets/host"]).prints(
        "the kernel trapped on element 1, at risky.clef:5
the kernel trapped on element 2, at risky.clef:2
the kernel trapped on element 600, at risky.clef:4
[|5; 4|]
[||]
an input has 1 elements, and the output 2
the kernel's elements are (i32, i32) -> i32, and those given are (f32, i32) -> i32
the kernel's elements are (i32, i32) -> i32, and those given are (i32) -> i32
an array that the kernel indexes cannot be its output too
",
    );
}

#[test]
fn the_manifest_chooses_the_vendor_and_the_chip() {
    let manifest = |keys: &str| format!("[build]\nsources = [\"Main.clef\"]\noutput_kind = \"kernel\"\n{keys}\n");
    let folder =
        Folder::with(&[("Main.clef", &element_kernel("", "fun a b -> sin a + b", 8, 4).replace("<int>", "<float32>"))]);
    let platform = "[dependencies]\nplatform = { path = \"/home/a/Fidelity.Platform/GPU/AMD/RDNA3_5/StrixHalo_iGPU\" }";
    folder.write("app.fidproj", manifest(&format!("[compilation]\ntarget = \"gpu\"\nchip = \"gfx90a\"\n{platform}")));
    folder.clefc("build").succeeds().says("app.hsaco");
    let notes = folder.tool("llvm-readelf-19", &["--notes", "targets/app.hsaco"]).quietly();
    assert!(notes.contains("amdhsa--gfx90a") && notes.contains(".wavefront_size: 64"), "{notes}");
    folder.clefc_with_tools("nothing", "check").succeeds();
    folder.clefc_with_tools("nothing", "build").exits(2).says("a GPU kernel needs `mlir-opt`");

    folder.write("app.fidproj", manifest("[compilation]\nchip = \"sm_90\"\n[platform]\nboard = \"gpu-nvidia\""));
    folder.clefc("build").succeeds();
    folder.tool(&repository(PTXAS), &["-arch=sm_90", "targets/app.ptx"]).quietly();
    assert!(folder.text("targets/app.ptx").contains(".target sm_90"));
    folder.write("app.fidproj", manifest(&format!("[compilation]\nchip = \"gfx9\"\n{platform}")));
    folder.clefc("check").exits(1).says("LLVM has no GPU `gfx9`").says("app.fidproj:5:");
}
