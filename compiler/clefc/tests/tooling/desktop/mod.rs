//! The packages `Fidelity.UI` and `Fidelity.Desktop`, and the Wayland protocols beneath them.

mod buffers;
mod picture;
mod protocols;
mod weston;

use self::picture::Picture;
use crate::folder::{CLEFC, Folder, Outcome, repository};

const SPLASH: &str = "fixtures/desktop/splash/targets/splash";
const PROTOCOLS: &str = "/usr/share/wayland-protocols";
/// So that a label does not depend on which other fonts are installed.
const FONTS: &str = "<fontconfig><dir>/usr/share/fonts/truetype/dejavu</dir></fontconfig>";

/// A copy of the packages and the examples, with the bindings generated and the splash built.
fn prepared() -> Folder {
    let folder = Folder::with(&[("fonts.conf", FONTS)]);
    let (root, parts) = (repository(""), ["compiler/packages", "fixtures/desktop"]);
    let packed = ["-cf", "all.tar", "--exclude=target*", "--exclude=bindings", "-C", &root];
    folder.tool("tar", &[&packed[..], &parts].concat()).succeeds();
    folder.tool("tar", &["-xf", "all.tar"]).succeeds();
    let library = format!("CLEF_SVG={}", repository(".tools/clef-svg/debug/libclef_svg.so"));
    folder.tool("env", &[&format!("CLEFC={CLEFC}"), &library, "compiler/packages/Fidelity.Desktop/prepare"]).succeeds();
    folder.clefc("build fixtures/desktop/splash --warnaserror").succeeds();
    folder
}

/// What the `resvg` command makes of a file, on the splash's ground.
fn reference(folder: &Folder, svg: &str, options: &[&str]) -> Picture {
    let usual = ["--background", "#181a21", "--sans-serif-family", "DejaVu Sans", svg, "reference.png"];
    folder.tool(&repository(".tools/resvg-0.47.0/bin/resvg"), &[options, &usual].concat()).succeeds();
    Picture::from_png(folder, "reference.png")
}

fn logo(folder: &Folder) -> Picture {
    reference(folder, "fixtures/desktop/splash/logo.svg", &["--width", "240", "--height", "160"])
}

/// Builds the stand-ins for a compositor and a graphics device. `wayland-scanner` writes their side of the protocols.
fn build_stand_ins(folder: &Folder) {
    folder.tool("cp", &["-r", &repository("fixtures/desktop/stand-ins/."), "."]).succeeds();
    let script = format!(
        "for file in echo.xml {PROTOCOLS}/stable/xdg-shell/*.xml {PROTOCOLS}/unstable/linux-dmabuf/*.xml; do
             wayland-scanner server-header $file $(basename $file .xml).h
             wayland-scanner private-code $file $(basename $file .xml)-tables.c
         done
         options=\"-Wall -Wextra -Werror $(pkg-config --cflags libdrm)\"
         cc $options compositor.c *-tables.c -lwayland-server -o compositor
         cc $options -shared -fPIC device.c -o device.so"
    );
    folder.tool("sh", &["-ec", &script]).succeeds();
}

/// `compositor.c` describes the settings.
fn under_stand_in(folder: &Folder, settings: &[&str], program: &[&str]) -> Outcome {
    folder.tool("env", &[&["FONTCONFIG_FILE=./fonts.conf"], settings, &["./compositor"], program].concat())
}
