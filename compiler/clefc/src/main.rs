//! The `clefc` command.

mod arguments;
mod bind;
mod debug;
mod dep_info;
mod doc;
mod emulator;
mod explain;
mod fault;
mod flash;
mod hardware;
mod help;
mod lsp;
mod messages;
mod new;
mod output;
mod progress;
mod session;
mod size;
mod test;
mod timings;
mod watch;

use std::process::ExitCode;

use clap::FromArgMatches;

use crate::arguments::{Arguments, Command};
use crate::session::{Job, Session};

/// Compilation makes many small, short-lived allocations, which this serves much faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Why a command did not succeed. Its message has been printed.
#[derive(Clone, Copy, PartialEq)]
enum Failure {
    Program = 1,
    Usage = 2,
}

fn main() -> ExitCode {
    fault::report_panics();
    let command =
        Arguments::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|error| error.exit()).command;
    clef_compiler::with_large_stack(|| execute(command)).unwrap_or_else(|failure| ExitCode::from(failure as u8))
}

fn execute(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::New { name, board } => new::create(&name, &board)?,
        Command::Build(arguments) => drop(Session::open(arguments).finish(Job::Build)?),
        Command::Check(arguments) => drop(Session::open(arguments).finish(Job::Check)?),
        Command::Run { build, arguments } => {
            return emulator::run(&Session::open(build).finish(Job::Build)?, &arguments);
        }
        Command::Test(arguments) => test::test(arguments)?,
        Command::Flash { build, drive } => flash::flash(&Session::open(build).finish(Job::Build)?, drive.as_deref())?,
        Command::Watch { build, then } => watch::watch(Session::open(build), &then)?,
        Command::Size { build, html } => drop(Session::open(build).finish(Job::Size { html })?),
        Command::Sim { build, stimulus, cycles } => {
            hardware::sim::simulate(Session::open(build), stimulus.as_deref(), cycles)?
        }
        Command::Synth { build, report } => {
            let format = build.message_format;
            hardware::synth::synthesise(&Session::open(build).finish(Job::Build)?, report.as_deref(), format)?
        }
        Command::Locate { address, path } => debug::locate(address, &session::built_elf(path))?,
        Command::Lsp { .. } => return Ok(lsp::serve()),
        Command::Doc(arguments) => doc::document(arguments)?,
        Command::Explain { code } => explain::explain(&code)?,
        Command::Bind { input, out, include, define } => {
            bind::bind(&input, &out, &clef_bind::HeaderOptions { include_paths: include, defines: define })?
        }
        Command::Completions { shell } => help::print_completions(shell),
        Command::Boards => messages::list_boards(),
    }
    Ok(ExitCode::SUCCESS)
}
