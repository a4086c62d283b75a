#!/usr/bin/env python3
"""Race `clefc bind` against svd2rust on the RP2040's SVD, and a blinky over the package against a build of the crate."""

import json
import statistics
import time
from pathlib import Path

from racelib import cli
from racelib.project import write
from racelib.shell import Command, run, work_folder

RUNS = 5
CRATE = """[package]
name = "chip"
edition = "2021"
[lib]
path = "lib.rs"
[dependencies]
cortex-m = "0.7"
vcell = "0.1"
[workspace]
"""
MANIFEST = """[platform]
board = "pico"
[build]
sources = ["Blinky.clef"]
[dependencies]
chip = { path = "../package" }
"""
BLINKY = """open RP2040.Peripherals

RESETS.RESET.IO_BANK0.Write 0u
while RESETS.RESET_DONE.IO_BANK0.Read() = 0u do ()
IO_BANK0.GPIO25_CTRL.FUNCSEL.Write 5u
SIO.GPIO_OE_SET.Write(1u <<< 25)
while true do
    SIO.GPIO_OUT_XOR.Write(1u <<< 25)
    for _ in 1 .. 1_000_000 do SIO.CPUID.Read() |> ignore
"""


def median_ms(command: Command, runs: int = RUNS) -> float:
    samples = []
    for _ in range(runs):
        start = time.perf_counter()
        run(command)
        samples.append(1000 * (time.perf_counter() - start))
    return statistics.median(samples)


def race_rust(svd2rust: str, svd: Path, folder: Path) -> list[float]:
    write(folder, {"Cargo.toml": CRATE, "lib.rs": ""})
    build: Command = ["cargo", "build", "--quiet", "--manifest-path", folder / "Cargo.toml"]
    run(build)
    return [median_ms([svd2rust, "-i", svd, "-o", folder]), median_ms(build, runs=1)]


def race_clefc(clefc: str, svd: Path, folder: Path) -> list[float]:
    write(folder / "blinky", {"blinky.fidproj": MANIFEST, "Blinky.clef": BLINKY})
    return [median_ms([clefc, "bind", svd, "--out", folder / "package"]), median_ms([clefc, "build", folder / "blinky"])]


def main() -> list[str]:
    parser = cli.parser(__doc__)
    parser.add_argument("svd", type=Path)
    parser.add_argument("--svd2rust", default="svd2rust")
    args = parser.parse_args()
    with work_folder(None) as work:
        times = {"Rust": race_rust(args.svd2rust, args.svd, work / "rust")}
        if args.clefc:
            times["clefc"] = race_clefc(args.clefc, args.svd, work / "clef")
    rows = [["", "bind, ms", "build, ms"], *([name, *(f"{ms:.0f}" for ms in found)] for name, found in times.items())]
    print(json.dumps(times) if args.json else cli.table(rows))
    return []


if __name__ == "__main__":
    cli.exit_with(main)
