//! That sums of narrow elements become vector instructions. The fixtures check their results.

use crate::folder::Folder;

const FILTER: &str = "
let weights = Array.init 16 int16
let samples: int16[] = Array.zeroCreate 200
let filtered: int[] = Array.zeroCreate 100

[<EntryPoint>]
let main arguments =
    weights.[arguments.Length] <- 7s
    samples.[arguments.Length] <- 5s
    for start in 0 .. 99 do
        let mutable sum = 0
        for tap in 0 .. 15 do
            sum <- sum + int weights.[tap] * int samples.[start + tap]
        filtered.[start] <- sum
    filtered.[arguments.Length]
";

#[test]
fn a_dot_product_stays_whole_inside_a_loop_that_does_not_change_one_side() {
    let folder = Folder::with(&[("app.clef", FILTER)]);
    folder.clefc("build app.clef --board host --opt speed").succeeds();
    let listing = folder.tool("objdump", &["--disassemble", "targets/app"]).quietly();
    assert_eq!(listing.matches("pmaddwd").count(), 2, "{listing}");
}
