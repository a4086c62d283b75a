//! Renode, driven through its monitor. A script in it reports the console's bytes, the LED and the exit status.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::{fs, thread};

use tempfile::TempDir;

use super::process::Process;
use crate::Failure;
use crate::messages::{refuse, tell};

const OBSERVE: &str = include_str!("observe.resc");

/// Renode is slow to read a peripheral, so a faster core would take far longer over each busy wait.
const MILLION_INSTRUCTIONS_A_SECOND: u32 = 4;

pub struct Renode {
    process: Process,
    monitor: Monitor,
}

struct Monitor {
    commands: ChildStdin,
    replies: ChildStdout,
    console: String,
    files: TempDir,
}

impl Renode {
    pub fn start(platform: &str, console: &str, elf: &Path) -> Result<Self, Failure> {
        if console.is_empty() || !console.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
            return Err(refuse(&format!("`{console}` cannot name a UART in Renode"), "check the board's `Emulator`"));
        }
        let files = write_files(platform, console, elf)
            .map_err(|error| refuse(&format!("cannot write Renode's script: {error}"), "check the temporary folder"))?;
        let mut renode = Command::new("renode");
        renode.args(["--console", "--disable-gui", "--plain", "run.resc"]).current_dir(files.path());
        let mut process = Process::start(renode.stdin(Stdio::piped()).stdout(Stdio::piped())).map_err(|error| {
            let hint =
                "install Renode 1.16 from its makers, or as conda-forge's `renode-cli`, and put `renode` on PATH";
            refuse(&format!("cannot start renode: {error}"), hint)
        })?;
        let (commands, replies) = process.0.stdin.take().zip(process.0.stdout.take()).expect("both are piped");
        Ok(Self { process, monitor: Monitor { commands, replies, console: console.to_owned(), files } })
    }

    pub fn run(self, input: impl Read + Send + 'static, output: impl Write) -> Result<u8, Failure> {
        self.monitor.follow(input, output).map_err(|said| {
            refuse(&format!("Renode stopped before the program did{said}"), "check the board's `Emulator`")
        })
    }

    pub fn run_in_background(self) -> Process {
        let Self { process, monitor } = self;
        thread::spawn(move || match monitor.follow(io::empty(), io::stdout()) {
            Err(said) if !said.is_empty() => tell(&format!("Renode stopped{said}")),
            _ => {}
        });
        process
    }
}

/// The image is copied, so that no name of the user's has to be quoted for the monitor.
fn write_files(platform: &str, console: &str, elf: &Path) -> io::Result<TempDir> {
    let files = tempfile::tempdir()?;
    // A UART drops what comes before it is on, so the program gets a head start on its input.
    let script = format!(
        "{OBSERVE}
        logLevel 3
        mach create
        machine LoadPlatformDescription $ORIGIN/board.repl
        sysbus LoadELF $ORIGIN/image.elf
        cpu PerformanceInMips {MILLION_INSTRUCTIONS_A_SECOND}
        observe \"{console}\"
        emulation RunFor \"0.02\"
        start
        report \"started\"\n"
    );
    fs::write(files.path().join("run.resc"), script)?;
    fs::write(files.path().join("board.repl"), platform)?;
    fs::copy(elf, files.path().join("image.elf"))?;
    Ok(files)
}

impl Monitor {
    /// Gives the program's status, or else what Renode has complained of.
    fn follow(self, input: impl Read + Send + 'static, mut output: impl Write) -> Result<u8, String> {
        let commands = Arc::new(self.commands);
        let quit = || drop((&*commands).write_all(b"quit\n"));
        let mut before_start = Some((input, self.console, self.files));
        let mut complaint = String::new();
        for line in BufReader::new(self.replies).lines().map_while(Result::ok) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["@clefc", "byte", value] => print(&mut output, value.parse().unwrap_or_default()),
                ["@clefc", "led", level, time] => tell(&format!("[{time} ms] the LED's pin is {level}")),
                ["@clefc", "exit", status] => {
                    quit();
                    return Ok(status.parse().unwrap_or_default());
                }
                ["@clefc", "started"] => {
                    if let Some((input, console, _files)) = before_start.take() {
                        let commands = commands.clone();
                        thread::spawn(move || type_in(input, &console, &commands));
                    }
                }
                _ if line.contains("There was an error") || line.contains("CPU abort") => {
                    complaint = format!(":\n{line}");
                    quit();
                }
                _ if !complaint.is_empty() && !line.contains("quit") => complaint += &format!("\n{line}"),
                _ => {}
            }
        }
        Err(complaint)
    }
}

fn print(output: &mut impl Write, byte: u8) {
    let _ = output.write_all(&[byte]).and_then(|()| output.flush());
}

fn type_in(input: impl Read, console: &str, mut commands: &ChildStdin) -> io::Result<()> {
    for byte in BufReader::new(input).bytes() {
        commands.write_all(format!("sysbus.{console} WriteChar {}\n", byte?).as_bytes())?;
    }
    Ok(())
}
