//! Windows under stand-ins, for what a computer without a graphics device cannot show.

use super::{Picture, SPLASH, build_stand_ins, logo, prepared, under_stand_in};
use crate::folder::{Folder, path_with_clefc, repository};
use crate::kernels::gpu::{PTXAS, compile_for_stand_in, launch};
use crate::manual::commands;

const CLOSED: &str = "device closed with 0 buffers\n";
const SHIMMER: &str = "fixtures/desktop/shimmer/targets/shimmer";

const WIDGETS: &str = "open Fidelity.UI.Types
open Fidelity.UI.Widgets
open Fidelity.UI.Modifiers
open Fidelity.Desktop.App

let row = hstack 2 [| box 4 2 (color 255 0 0); box 2 6 (white ()) |> withOpacity 51 |]
let ramp = center (label \"\") |> withWidth 3 |> withHeight 1 |> withFill (diagonalGradient (black ()) (color 0 200 0))

[<EntryPoint>]
let main arguments =
    match arguments with
    | [| \"wide\" |] -> App.show \"Clef\" (box 9000 1 (black ()))
    | [| file |] -> App.run \"Clef\" (svgImage file 8 8) (label \"a\")
    | _ -> App.show \"Clef\" (vstack 1 [| row; ramp |] |> withBackground (color 0 0 100))
";

fn frame(folder: &Folder, number: usize) -> Picture {
    Picture::from_ppm(folder, &format!("frame-{number}.ppm"))
}

/// One test, because preparing the packages takes longer than all of these.
#[test]
fn windows_work_with_and_without_a_graphics_device() {
    let folder = prepared();
    build_stand_ins(&folder);
    a_dmabuf_is_used_where_it_can_be(&folder);
    the_compositor_may_choose_the_size(&folder);
    a_band_of_light_moves_over_two_buffers(&folder);
    the_shimmer_is_the_same_as_a_kernel(&folder);
    the_commands_of_the_page_run(&folder);
    widgets_are_stacked_and_blended_or_refused(&folder);
}

fn a_dmabuf_is_used_where_it_can_be(folder: &Folder) {
    let logo = logo(folder);
    for (setting, place, end) in [
        ("MODIFIER=0", "a dmabuf", CLOSED),
        ("MODIFIER=0x00ffffffffffffff", "a dmabuf", CLOSED),
        ("MODIFIER=0x0100000000000001", "shared memory", ""),
        ("NO_DEVICE=1", "shared memory", ""),
        ("REFUSE=1", "shared memory", CLOSED),
    ] {
        let said = under_stand_in(folder, &[setting], &[SPLASH]).quietly();
        assert!(said.contains("title Clef\n") && said.contains("pong 42\n"), "{said}");
        assert!(said.ends_with(&format!("frame in {place}\n{end}")), "{setting}: {said}");
        assert_eq!(frame(folder, 0).find(&logo).map(|(_, top)| top), Some(48), "{setting}");
    }
}

fn the_compositor_may_choose_the_size(folder: &Folder) {
    under_stand_in(folder, &["WIDTH=700", "HEIGHT=500"], &[SPLASH]).succeeds();
    let frame = frame(folder, 0);
    assert_eq!((frame.width, frame.height, frame.at(699, 499)), (700, 500, [24, 26, 33]));
    assert!(frame.find(&logo(folder)).is_some_and(|(left, _)| left.abs_diff((700 - 240) / 2) <= 1));
}

fn a_band_of_light_moves_over_two_buffers(folder: &Folder) {
    folder.clefc("build fixtures/desktop/shimmer --warnaserror").succeeds();
    for setting in ["REFUSE=0", "REFUSE=1"] {
        under_stand_in(folder, &["FRAMES=8", setting], &[SHIMMER]).quietly();
        assert_band_moves(folder);
    }
}

fn the_shimmer_is_the_same_as_a_kernel(folder: &Folder) {
    for board in ["gpu-amd", "gpu-nvidia"] {
        folder.clefc(&format!("build compiler/packages/Fidelity.UI/kernel --board {board} --out targets")).succeeds();
    }
    folder.tool(&repository(PTXAS), &["-arch=sm_80", "targets/shimmer.ptx"]).quietly();
    compile_for_stand_in(folder, "shimmer");
    let manifest = "build.sources = ['compare.clef']\ndependencies.ui.path = 'compiler/packages/Fidelity.UI'";
    folder.write("compare.fidproj", manifest);
    folder.clefc("build compare.fidproj").succeeds();
    launch(folder, "libcuda.so.1", &["targets/compare"]).prints(&format!("false true\n{}", "true true\n".repeat(7)));

    let in_window = ["FRAMES=8", "./compositor", SHIMMER, "targets/shimmer"];
    launch(folder, "libamdhip64.so", &in_window).quietly();
    assert_band_moves(folder);
    let without_gpu = ["NO_DEVICE=1", "./compositor", SHIMMER, "targets/shimmer"];
    launch(folder, "libcuda.so.1", &without_gpu).succeeds().says("The shimmer runs on the CPU: no GPU");
}

/// The stand-in driver has the kernel's module by now.
fn the_commands_of_the_page_run(folder: &Folder) {
    let commands = commands("docs/desktop.md");
    assert!(!commands.is_empty());
    for command in commands {
        let compositor = if command.starts_with("clefc run") { "./compositor" } else { "env" };
        let line = [&path_with_clefc(), "FONTCONFIG_FILE=./fonts.conf", compositor, "/bin/sh", "-c", &command];
        let outcome = launch(folder, "libcuda.so.1", &line).succeeds();
        assert!(!outcome.stderr.contains("on the CPU"), "{command}: {}", outcome.stderr);
    }
}

/// In the eight frames that were shown last.
fn assert_band_moves(folder: &Folder) {
    let frames: Vec<Picture> = (0..8).map(|number| frame(folder, number)).collect();
    // The top row is plain ground, apart from the band.
    let lit = |frame: &Picture| (0..frame.width).filter(|&column| frame.at(column, 0) != [24, 26, 33]).collect();
    let bands: Vec<Vec<usize>> = frames.iter().map(lit).collect();
    assert!(bands.iter().all(|band| band.len() < 128), "an old band is left in a buffer: {bands:?}");
    assert!(bands.windows(2).any(|pair| !pair[1].is_empty() && pair[0] != pair[1]), "{bands:?}");
}

fn widgets_are_stacked_and_blended_or_refused(folder: &Folder) {
    folder.write("fixtures/desktop/splash/Main.clef", WIDGETS);
    folder.clefc("build fixtures/desktop/splash").succeeds();
    under_stand_in(folder, &[], &[SPLASH]).succeeds();
    let frame = frame(folder, 0);
    assert_eq!((frame.width, frame.height), (8, 8));
    let places = [(0, 1), (0, 2), (4, 2), (6, 0), (2, 7), (3, 7), (4, 7)];
    let colours = [[0, 0, 100], [255, 0, 0], [0, 0, 100], [51, 51, 131], [0, 0, 0], [0, 100, 0], [0, 200, 0]];
    assert_eq!(places.map(|(column, row)| frame.at(column, row)), colours);

    under_stand_in(folder, &[], &[SPLASH, "wide"]).exits(1).says("9000 by 1 pixels cannot be drawn");
    under_stand_in(folder, &[], &[SPLASH, "gone.svg"]).exits(1).says("cannot read the image gone.svg: No such file");
    under_stand_in(folder, &[], &[SPLASH, "device.c"])
        .exits(1)
        .says("cannot read the image device.c: SVG data parsing");
    folder.write("fonts.conf", "<fontconfig><dir>none</dir></fontconfig>");
    under_stand_in(folder, &[], &[SPLASH, "logo.svg"]).exits(1).says("no font can draw the label");
}
