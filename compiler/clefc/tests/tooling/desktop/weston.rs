//! The splash under a real compositor.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::{Picture, SPLASH, logo, prepared, reference};
use crate::folder::Folder;

const WESTON: &str = "weston --backend=headless-backend.so --use-pixman --debug --no-config --idle-time=0 \
                      --width=640 --height=480 --socket=ours";
const CAPTION: &str = "<svg xmlns='http://www.w3.org/2000/svg' width='380' height='30'>\
    <text x='10' y='21' font-family='sans-serif' font-size='20' fill='#e6e6e6'>\
    Clef — naïve, déjà vu, Ω &amp; &lt;ключ&gt;</text></svg>";

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// It can reach only the compositor that the test starts. What it says goes to `log`.
fn start(folder: &Folder, line: &str, log: &str) -> Running {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).current_dir(folder.path("")).env_remove("WAYLAND_SOCKET").env_remove("DISPLAY");
    command.env("XDG_RUNTIME_DIR", folder.path("run")).env("WAYLAND_DISPLAY", "ours");
    command.env("FONTCONFIG_FILE", folder.path("fonts.conf")).stdout(Stdio::null());
    let log = std::fs::File::create(folder.path(log)).expect("the folder is writable");
    Running(command.stderr(log).spawn().expect("it is installed"))
}

fn status(mut program: Running) -> Option<i32> {
    eventually(|| program.0.try_wait().ok()?).code()
}

#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(outcome) = attempt() {
            return outcome;
        }
        assert!(Instant::now() < deadline, "it did not happen within a minute");
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn screenshot(folder: &Folder) -> Option<Picture> {
    status(start(folder, "weston-screenshooter", "screenshooter.log"));
    let file = folder.list("").into_iter().find(|name| name.starts_with("wayland-screenshot"))?;
    folder.rename(&file, "screenshot.png");
    Some(Picture::from_png(folder, "screenshot.png"))
}

#[test]
fn the_splash_shows_what_resvg_draws_and_says_when_it_has_no_compositor() {
    let folder = prepared();
    folder.tool("mkdir", &["-m", "700", "run"]).succeeds();
    let program = format!("./{SPLASH}");
    assert_eq!(status(start(&folder, &program, "splash.log")), Some(1));
    assert!(folder.text("splash.log").starts_with("Clef: there is no Wayland compositor at `ours`: No such file"));

    let weston = start(&folder, WESTON, "weston.log");
    folder.write("caption.svg", CAPTION);
    let (logo, caption) = (logo(&folder), reference(&folder, "caption.svg", &[]));
    eventually(|| folder.path("run/ours").exists().then_some(()));
    let splash = start(&folder, &program, "splash.log");
    // The desktop fades in.
    let (screen, (left, top)) = eventually(|| {
        assert_eq!(folder.text("splash.log"), "");
        let screen = screenshot(&folder)?;
        screen.find(&logo).map(|place| (screen, place))
    });
    let (caption_left, caption_top) = screen.find(&caption).expect("the label is on the screen");
    assert!(caption_left < left && caption_top > top + logo.height);

    drop(weston);
    assert_eq!(status(splash), Some(1));
    assert!(folder.text("splash.log").contains("Clef: lost the Wayland compositor"));
}
