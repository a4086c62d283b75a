//! The commands of `docs/kernels.md`, with stand-ins for the devices.

use super::gpu::{compile_for_stand_in, launch};
use super::npu::add_stand_ins;
use crate::folder::{Folder, path_with_clefc, repository};
use crate::manual::commands;

#[test]
fn the_commands_of_the_page_run() {
    let [for_gpu, on_gpu, new, for_npu, on_npu] = commands("docs/kernels.md").try_into().expect("the page has five");
    let folder = Folder::with(&[]);
    folder.tool("cp", &["-r", &repository("fixtures/examples/kernel/."), "."]).succeeds();
    let shell = |line: &str| launch(&folder, "libcuda.so.1", &[&path_with_clefc(), "STATE=4", "sh", "-ec", line]);

    shell(&for_gpu).succeeds();
    compile_for_stand_in(&folder, "percent");
    shell(&on_gpu).prints("all 4096 results are right\n");
    shell(&new).succeeds();

    add_stand_ins(&folder);
    shell(&for_npu).succeeds();
    shell("PATH=$PWD/tools:$PATH sh targets/percent.sh").succeeds();
    shell(&on_npu).prints("all 4096 results are right\n");
}
