//! The examples under each command's help, and completions for shells.

use clap::builder::{PossibleValuesParser, Styles};
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;

use crate::arguments::Arguments;
use crate::messages::print_line;

const FIRST_STEPS: [(&str, &str); 3] = [
    ("new blink --board pico", "Start a project"),
    ("watch blink --flash", "Program the board on every save"),
    ("help build", "Show a command's options and examples"),
];

/// Each goes under the command that it starts with.
const EXAMPLES: &[(&str, &str)] = &[
    ("new hello", "A program for this computer"),
    ("new blink --board pico", "A blinky for the Raspberry Pi Pico"),
    ("build", "The project in this folder, or the nearest above"),
    ("build blink --opt speed --emit map,asm", "For speed, with a map and a listing"),
    ("build main.clef --board qemu-m4", "A single file"),
    ("check --warnaserror", "Fail on warnings too"),
    ("run tool.clef -- first second", "A host program, with its arguments"),
    ("run --board qemu-m0", "Firmware, in QEMU"),
    ("test converter", "The tests with this word in their names"),
    ("test --watch", "All of them, on every save"),
    ("watch --flash", "Program the board on every save"),
    ("watch --run --board qemu-m4", "Run each new image in QEMU"),
    ("flash", "Through the boot loader's drive, or a probe"),
    ("size --html", "With a treemap"),
    ("sim --stimulus buttons.txt --cycles 5000", "With inputs from a file"),
    ("synth --board icebreaker", "Through Yosys and nextpnr"),
    ("locate 0x100002f4", "In this project's last image"),
    ("lsp", "An editor starts this itself"),
    ("doc --library --out reference", "The built-in library"),
    ("bind STM32F407.svd --out chip", "A chip's registers"),
    ("bind zlib.pilot.toml --out zlib", "A C library"),
    ("boards", "With their memories"),
    ("explain E0201", "The code is in a message's first line"),
    ("completions bash", "For `source <(clefc completions bash)` in ~/.bashrc"),
    ("completions fish", "For `clefc completions fish | source` in config.fish"),
];

/// The command line, with its examples.
pub fn command() -> Command {
    Arguments::command().after_help(listed(&FIRST_STEPS)).mut_subcommands(|command| {
        let is_own = |example: &&(&str, &str)| example.0.split(' ').next() == Some(command.get_name());
        let own: Vec<_> = EXAMPLES.iter().filter(is_own).copied().collect();
        command.after_help(listed(&own))
    })
}

fn listed(examples: &[(&str, &str)]) -> String {
    let (heading, width) = (*Styles::default().get_header(), examples.iter().map(|example| example.0.len()).max());
    let line = |(words, purpose): &(&str, &str)| format!("\n  clefc {words:0$}  # {purpose}", width.unwrap_or(0));
    format!("{heading}Examples:{heading:#}{}", examples.iter().map(line).collect::<String>())
}

pub fn print_completions(shell: Shell) {
    // Only here are the boards a closed list: the option also takes a file.
    let boards = PossibleValuesParser::new(clef_compiler::boards().iter().map(|board| board.name));
    let with_boards =
        |option: Arg| if option.get_id() == "board" { option.value_parser(boards.clone()) } else { option };
    let mut command = Arguments::command().mut_subcommands(|command| command.mut_args(with_boards));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "clefc", &mut script);
    print_line(&String::from_utf8_lossy(&script).trim_end());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_is_accepted() {
        let mut shown = Vec::new();
        for (words, _) in EXAMPLES.iter().chain(&FIRST_STEPS[..2]) {
            let matches = command().try_get_matches_from(format!("clefc {words}").split(' ')).unwrap();
            shown.extend(matches.subcommand_name().map(str::to_owned));
        }
        for command in command().get_subcommands() {
            assert!(shown.iter().any(|name| name == command.get_name()), "{command}");
        }
    }
}
