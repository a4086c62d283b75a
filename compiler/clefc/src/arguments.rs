//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use clef_compiler::{Backend, Emit, Goal, Options, is_manifest, is_source};

use crate::session::{TARGETS, has_manifest};

/// Compiles Clef to Cortex-M firmware, FPGA designs and Linux programs, and rebuilds it in milliseconds.
#[derive(Parser)]
#[command(name = "clefc", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Create a project that builds and runs as it stands
    New {
        /// The project's folder, which also names it
        name: PathBuf,
        /// One of `clefc boards`
        #[arg(long, default_value = "host")]
        board: String,
    },
    /// Write the firmware image, the program, or a hardware design's files
    Build(BuildArguments),
    /// Report errors and warnings, and write nothing
    Check(BuildArguments),
    /// Build, then run on this computer or in the board's emulator
    Run {
        #[command(flatten)]
        build: BuildArguments,
        /// The arguments of a host program
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// Run the [<Test>] functions, on this computer or in the board's emulator
    Test(TestArguments),
    /// Build again on every save
    Watch {
        #[command(flatten)]
        build: BuildArguments,
        #[command(flatten)]
        then: AfterBuild,
    },
    /// Build, then program the board
    Flash {
        #[command(flatten)]
        build: BuildArguments,
        /// Where the board's boot loader is mounted [default: found among the plugged-in drives]
        #[arg(long, value_name = "DIR")]
        drive: Option<PathBuf>,
    },
    /// Show what takes the flash and the RAM, and the worst case of the stack; or a design's widths and timing
    Size {
        #[command(flatten)]
        build: BuildArguments,
        /// Also write a page with a treemap, beside the artifacts
        #[arg(long)]
        html: bool,
    },
    /// Step a hardware design, and write its waves as a VCD
    Sim {
        #[command(flatten)]
        build: BuildArguments,
        /// Lines of `CYCLE name=value ...` [default: all inputs are zero]
        #[arg(long, value_name = "FILE")]
        stimulus: Option<PathBuf>,
        /// How many to run [default: up to the last of the stimulus, or else 1000]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
        cycles: Option<u64>,
    },
    /// Build a hardware design, take it to a bitstream, and judge its timing
    Synth {
        #[command(flatten)]
        build: BuildArguments,
        /// Only read this: nextpnr's log, or Vivado's log or timing summary
        #[arg(long, value_name = "FILE")]
        report: Option<PathBuf>,
    },
    /// Show the source line of an address, such as that of a fault
    #[command(alias = "addr2line")]
    Locate {
        /// In hexadecimal
        #[arg(value_parser = hexadecimal)]
        address: u32,
        /// The ELF file that was flashed, or its project [default: the nearest project]
        path: Option<PathBuf>,
    },
    /// Serve an editor over the Language Server Protocol, on standard input and output
    Lsp {
        /// Some editors pass this. It is the only transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Write an HTML reference of a package
    Doc(DocArguments),
    /// Write a Clef package for a chip's registers or a C library
    Bind {
        /// An .svd file, a CMSIS device header, or a .pilot.toml
        input: PathBuf,
        /// The package's folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Also look for headers here
        #[arg(long, short = 'I', value_name = "DIR")]
        include: Vec<PathBuf>,
        /// Define a macro for the headers
        #[arg(long, short = 'D', value_name = "NAME[=VALUE]")]
        define: Vec<String>,
    },
    /// List the built-in boards
    Boards,
    /// Say what an error or a warning means, and what to do about it
    Explain {
        /// As in `E0201`
        code: String,
    },
    /// Print the script with which a shell completes commands, options and boards
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct TestArguments {
    #[command(flatten)]
    pub build: BuildArguments,
    /// Run only the tests that have one of these in their names
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Test again on every save
    #[arg(long)]
    pub watch: bool,
    /// How long one test may take
    #[arg(long, default_value_t = 60, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=86_400))]
    pub timeout: u32,
}

impl TestArguments {
    /// A first word that is no project, and does not look like the path of one, is a filter.
    pub fn take_filter_from_path(&mut self) {
        let is_word = |path: &mut PathBuf| {
            let is_project = is_source(path) || is_manifest(path) || has_manifest(path);
            !is_project && !path.to_string_lossy().contains(std::path::is_separator)
        };
        self.filters.extend(self.build.path.take_if(is_word).map(|word| word.to_string_lossy().into_owned()));
    }
}

#[derive(Args)]
pub struct DocArguments {
    /// A .fidproj file, a folder with one, or a single source file [default: the nearest project]
    pub path: Option<PathBuf>,
    /// Describe the built-in library instead
    #[arg(long, conflicts_with = "path")]
    pub library: bool,
    /// Where the pages go [default: targets/doc beside the manifest or file]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct AfterBuild {
    /// Also run each new image in the board's emulator
    #[arg(long)]
    pub run: bool,
    /// Also program the board with each new image
    #[arg(long)]
    pub flash: bool,
    /// Where the board's boot loader is mounted [default: found among the plugged-in drives]
    #[arg(long, value_name = "DIR", requires = "flash")]
    pub drive: Option<PathBuf>,
}

#[derive(Args)]
pub struct BuildArguments {
    /// A .fidproj file, a folder with one, or a single source file [default: the nearest project]
    pub path: Option<PathBuf>,
    /// A board's name or .clef file, in place of the manifest's
    #[arg(long)]
    pub board: Option<String>,
    /// Where the artifacts go [default: targets/ beside the manifest or file]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// What to optimise for
    #[arg(long, value_enum, default_value = "size")]
    opt: Optimisation,
    /// Artifacts to write beside the board's usual ones
    #[arg(long, value_enum, value_delimiter = ',', value_name = "KIND")]
    emit: Vec<Kind>,
    /// The code generator
    #[arg(long, value_enum, default_value = "native")]
    backend: Generator,
    /// Treat warnings as errors
    #[arg(long)]
    warnaserror: bool,
    /// Show the time that each query took
    #[arg(long)]
    pub timings: bool,
    /// With json, standard output is one object a line
    #[arg(long, value_enum, default_value = "human", value_name = "FORMAT")]
    pub message_format: MessageFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum Optimisation {
    Size,
    Speed,
}

#[derive(Clone, Copy, ValueEnum)]
enum Generator {
    Native,
    Llvm,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Elf,
    Bin,
    Hex,
    Uf2,
    Map,
    Asm,
    Ir,
    Mlir,
    Obj,
    DepInfo,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MessageFormat {
    Human,
    Json,
}

fn hexadecimal(text: &str) -> Result<u32, std::num::ParseIntError> {
    u32::from_str_radix(text.trim_start_matches("0x").trim_start_matches("0X"), 16)
}

impl BuildArguments {
    pub fn options(&self) -> Options {
        let emit = |kind: &Kind| match kind {
            Kind::Elf | Kind::DepInfo => Emit::Elf,
            Kind::Bin => Emit::Bin,
            Kind::Hex => Emit::Hex,
            Kind::Uf2 => Emit::Uf2,
            Kind::Map => Emit::Map,
            Kind::Asm => Emit::Asm,
            Kind::Ir => Emit::Ir,
            Kind::Mlir => Emit::Mlir,
            Kind::Obj => Emit::Obj,
        };
        Options {
            board: self.board.clone(),
            goal: if let Optimisation::Speed = self.opt { Goal::Speed } else { Goal::Size },
            backend: if let Generator::Llvm = self.backend { Backend::Llvm } else { Backend::Native },
            emit: self.emit.iter().map(emit).collect(),
            warnings_are_errors: self.warnaserror,
            tests: None,
            program_folder: self.out.as_ref().and_then(|out| std::path::absolute(out).ok()).unwrap_or(TARGETS.into()),
        }
    }

    pub fn wants_dep_info(&self) -> bool {
        self.emit.contains(&Kind::DepInfo)
    }
}
