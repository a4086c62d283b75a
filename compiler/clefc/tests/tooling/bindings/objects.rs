//! C objects in firmware, and firmware as an object for C.

use super::fixtures;
use crate::folder::{Folder, MACHINES};

pub const ARM_COMPILERS: [&str; 2] = ["arm-none-eabi-gcc", "clang-19 --target=arm-none-eabi"];

const FEATURES: &str = "12 9 42 5 107 148 -4375000 27 7 1 ";

/// `arguments` name the files and any more options.
pub fn compile_for(folder: &Folder, compiler: &str, board: &str, arguments: &str) {
    let core = board.replace("qemu", "cortex");
    let command =
        format!("{compiler} -mcpu={core} -mthumb -ffreestanding -ffunction-sections -fdata-sections {arguments}");
    let words: Vec<&str> = command.split(' ').collect();
    folder.tool(words[0], &words[1..]).succeeds();
}

pub fn manifest_linking(source: &str, objects: &[&str]) -> String {
    format!("[build]\nsources = [\"{source}\"]\n\n[link]\nobjects = {objects:?}\n")
}

fn project(objects: &[&str]) -> Folder {
    let folder = fixtures();
    folder.write("app.fidproj", manifest_linking("features.clef", objects));
    folder
}

#[test]
fn constructors_weak_symbols_handlers_and_helpers_work_from_both_compilers() {
    let folder = project(&["features.o"]);
    for (board, _) in MACHINES {
        for (compiler, level) in ARM_COMPILERS.into_iter().flat_map(|compiler| [(compiler, "0"), (compiler, "s")]) {
            compile_for(&folder, compiler, board, &format!("-g -O{level} -c features.c"));
            folder.clefc(&format!("run --board {board}")).prints(FEATURES);
        }
    }
}

#[test]
fn an_archive_gives_only_the_members_that_are_reached() {
    let folder = project(&["libfeatures.a"]);
    folder.write("other.c", "void missing(void);\n__attribute__((constructor)) void start(void) { missing(); }\n");
    compile_for(&folder, ARM_COMPILERS[0], "qemu-m4", "-O2 -c features.c other.c");
    folder.tool("arm-none-eabi-ar", &["rcs", "libfeatures.a", "features.o", "other.o"]).succeeds();
    folder.clefc("run --board qemu-m4").prints(FEATURES);
}

#[test]
fn what_cannot_be_linked_is_named() {
    let refused = |board: &str, arguments: &str, objects: &[&str], text: &str| {
        let folder = project(objects);
        folder.write("twin.c", "int report(void) { return 0; }\n");
        compile_for(&folder, ARM_COMPILERS[0], "qemu-m4", &format!("-c features.c twin.c {arguments}"));
        folder.clefc(&format!("build --board {board}")).exits(1).says(text);
    };
    refused("qemu-m0", "-O1", &["features.o"], "a larger core");
    refused("qemu-m4", "-mfloat-abi=hard", &["features.o"], "passes floats");
    refused("qemu-m4", "-fno-function-sections", &["features.o"], "needs `never_defined`");
    refused("qemu-m4", "-O1", &["features.o", "twin.o"], "`report` is defined in both");
    refused("qemu-m4", "-O1", &["features.c"], "cannot link");
    refused("qemu-m4", "-O1", &[], "has the function `report`");
}

#[test]
fn a_short_branch_in_a_large_image_is_refused() {
    let folder = project(&["far.o"]);
    let code = "const char filler[1 << 20] = { 1 };
int other(int which) { return filler[which]; }
int report(int which) { __asm__(\"beq.w other\"); return which; }
";
    folder.write("far.c", code);
    compile_for(&folder, ARM_COMPILERS[0], "qemu-m33", "-O1 -c far.c");
    folder.clefc("build --board qemu-m33").exits(1).says("conditional branch");
}

#[test]
fn a_call_to_outside_its_function_is_refused() {
    let folder = project(&["stray.o"]);
    folder.write("stray.c", "void other(void) {}\nvoid report(void) { __asm__(\"bl other - 0xF00000\"); }\n");
    compile_for(&folder, ARM_COMPILERS[0], "qemu-m33", "-O1 -c stray.c");
    folder.clefc("build --board qemu-m33").exits(1).says("no code in flash");
}

#[test]
fn a_c_project_calls_an_emitted_object() {
    let library = "type Pair = { Low: int16; High: int64 }
let mutable calls = 10

[<Export>]
let total (count: int) (pair: Pair) : Pair =
    calls <- calls + 1
    let numbers = [ 1 .. count ]
    { Low = int16 calls; High = pair.High + int64 (List.sum (List.rev numbers)) }
";
    let main = "#include \"sums.h\"
extern char __bss_start__[], __bss_end__[];
void *memcpy(void *target, const void *source, unsigned count) {
    while (count--) ((volatile char *)target)[count] = ((const char *)source)[count];
    return target;
}
void start(void) {
    for (volatile char *byte = __bss_start__; byte < __bss_end__; byte++) *byte = 0;
    sums_init();
    Pair pair = total(100, (Pair){ 0, 1ll << 40 });
    register int reason __asm__(\"r1\") = pair.Low == 11 && pair.High == (1ll << 40) + 5050 ? 0x20026 : 0;
    __asm__ volatile(\"movs r0, #0x18\\n bkpt 0xAB\" :: \"r\"(reason) : \"r0\");
}
__attribute__((section(\".vectors\"))) void *const vectors[] = { (void *)0x20004000, start };
";
    let folder = Folder::with(&[("sums.clef", library), ("main.c", main)]);
    folder.clefc("build sums.clef --board qemu-m0 --emit obj --out .").succeeds();
    let layout = "-Wl,--section-start=.vectors=0,-Ttext=0x100,-Tdata=0x20000000,-e,start";
    compile_for(&folder, ARM_COMPILERS[0], "qemu-m0", &format!("-O1 -Wall -Werror -nostdlib {layout} main.c sums.o"));
    folder.tool("qemu-system-arm", &["-M", "microbit", "-nographic", "-semihosting", "-kernel", "a.out"]).succeeds();
}
