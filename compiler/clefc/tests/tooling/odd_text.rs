//! What users write in names and strings stays text in everything that clefc writes for another tool.

use crate::folder::{CLEFC, Folder, repository};
use crate::kernels::gpu::PTXAS;

/// It would end a string or a comment, or run a command, in a shell, Tcl, MLIR, LLVM's text or Verilog.
const ODD: &str = "é'\" \\ $(touch ran) [exec touch ran] {%0} *; #";

fn literal(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

#[test]
fn through_mlir_and_llvm() {
    let name = format!("``{ODD}``");
    let program = format!(
        "type Box = {{ {name}: string }}\nlet mutable {name} = {{ {name} = {} }}\n\
         [<MethodImpl(MethodImplOptions.NoInlining)>]\nlet ``{ODD}!`` (box: Box) = Console.writeln box.{name}\n``{ODD}!`` {name}\n",
        literal(ODD)
    );
    let file = format!("{ODD}.clef");
    let folder = Folder::with(&[(&file, &program)]);
    folder.tool(CLEFC, &["run", &file, "--board", "qemu-m33", "--backend", "llvm"]).prints(&format!("{ODD}\n"));
    assert!(!folder.path("ran").exists());
}

#[test]
fn through_the_tools_for_kernels() {
    let program = format!(
        "type Shape = {{ Elements: int; Grain: int }}\ntype Kernel = {{ Compute: int -> int -> int; Shape: Shape }}\n\
         let ``{ODD}!`` = [| 2; 3; 5 |]\n\
         [<MethodImpl(MethodImplOptions.NoInlining)>]\nlet ``{ODD}`` (a: int) (b: int) = a / ``{ODD}!``.[b]\n\
         [<KernelModule>]\nlet both = {{ Compute = ``{ODD}``; Shape = {{ Elements = 64; Grain = 32 }} }}\n"
    );
    let file = format!("{ODD}.clef");
    let folder = Folder::with(&[(&file, &program)]);
    for board in ["gpu-nvidia", "gpu-amd", "strix-halo-npu"] {
        folder.tool(CLEFC, &["build", &file, "--board", board]).succeeds();
    }
    folder.tool(&repository(PTXAS), &["-o", "kernel.cubin", &format!("targets/{ODD}.ptx")]).succeeds();
    assert!(arguments_from_script(&folder, "aiecc").ends_with(&format!("\n./{ODD}.mlir\n")));
}

#[test]
fn through_the_scripts_for_fpgas() {
    let design = format!(
        "type Out = {{ [<Pin(\"led[0]\")>] ``{ODD}``: bool }}\n\
         [<HardwareModule>]\nlet ``{ODD}`` = {{| InitialState = false; Step = fun on () -> not on, {{ ``{ODD}`` = on }} |}}\n"
    );
    let file = format!("{ODD}.clef");
    let folder = Folder::with(&[(&file, &design)]);
    folder.tool(CLEFC, &["build", &file, "--board", "arty-a7-100t"]).succeeds();
    folder.tool("iverilog", &["-g2012", "-t", "null", &format!("targets/{ODD}.sv")]).succeeds();
    assert!(arguments_from_script(&folder, "vivado").ends_with(&format!("-source\n./{ODD}.tcl\n")));
    for extension in ["tcl", "xdc"] {
        assert!(!folder.text(&format!("targets/{ODD}.{extension}")).contains("touch ran"));
    }
}

/// What the built script passes to a tool, one argument on each line.
fn arguments_from_script(folder: &Folder, tool: &str) -> String {
    folder.write_script(&format!("tools/{tool}"), "printf '%s\\n' \"$@\"; exit 7");
    let path = format!("PATH={}:/usr/bin:/bin", folder.path("tools").display());
    let printed = folder.tool("env", &[&path, "sh", &format!("targets/{ODD}.sh")]).exits(7).stdout;
    assert!(!folder.path("ran").exists() && !folder.path("targets/ran").exists());
    printed
}
