#!/usr/bin/env python3
"""Race the kernels on this computer: clefc's host programs against gcc -O2."""

import json
import math
import statistics
import time
from pathlib import Path

from racelib import cli
from racelib.shell import RaceError, run, work_folder

HERE = Path(__file__).resolve().parent
GROUPS = ("kernels", "more_kernels", "held_back")
ENTRY = "[<EntryPoint>]\nlet main "
CLEF_DRIVER = """
[<EntryPoint>]
let main arguments =
    for _ in 1 .. ROUNDS do kernel arguments |> ignore
    0
"""
C_DRIVER = """
#include <stdint.h>
#include <stdio.h>
int kernel(void);
void print_u32(uint32_t value) { printf("%u\\n", value); }
void print_i32(int32_t value) { printf("%d\\n", value); }
int main(void) { for (int round = 0; round < ROUNDS; round++) kernel(); }
"""


def build(clefc: str, source: Path, rounds: int, work: Path) -> tuple[Path, Path]:
    """One run of a kernel is shorter than the start of a process, so both twins repeat theirs."""
    text = source.read_text()
    if ENTRY not in text:
        raise RaceError(f"{source} has no entry point to repeat")
    kernel = text.replace(ENTRY, "[<MethodImpl(MethodImplOptions.NoInlining)>]\nlet kernel ")
    (work / "ours.clef").write_text(kernel + CLEF_DRIVER.replace("ROUNDS", str(rounds)))
    run([clefc, "build", work / "ours.clef", "--board", "host", "--opt", "speed", "--out", work])
    (work / "driver.c").write_text(C_DRIVER.replace("ROUNDS", str(rounds)))
    run(["gcc", "-O2", "-Dmain=kernel", "-I", HERE / "runtime", "-c", source.with_suffix(".c"), "-o", work / "c.o"])
    run(["gcc", "-O2", work / "driver.c", work / "c.o", "-o", work / "theirs"])
    return work / "ours", work / "theirs"


def timed(program: Path) -> tuple[float, str]:
    start = time.perf_counter()
    output = run([program])
    return time.perf_counter() - start, output


def ratio(programs: tuple[Path, Path], runs: int) -> float:
    """The best of some runs, taken in turns."""
    best = [math.inf, math.inf]
    for _ in range(runs):
        (ours, printed), (theirs, expected) = map(timed, programs)
        if printed != expected:
            raise RaceError("the twins print different numbers")
        best = [min(best[0], ours), min(best[1], theirs)]
    return best[0] / best[1]


def main() -> list[str]:
    parser = cli.parser(__doc__)
    parser.add_argument("--rounds", type=cli.positive, default=300, help="repeats of the kernel in one process")
    parser.add_argument("--runs", type=cli.positive, default=5)
    args = parser.parse_args()
    if not args.clefc:
        parser.error("this needs --clefc")
    ratios, failures = {}, []
    with work_folder(None) as work:
        for source in (source for group in GROUPS for source in sorted((HERE / group).glob("*.clef"))):
            try:
                ratios[source.stem] = ratio(build(args.clefc, source, args.rounds, work), args.runs)
            except RaceError as error:
                failures.append(f"{source.stem}: {error}")
    if not failures:
        ratios["geometric mean"] = statistics.geometric_mean(ratios.values())
    rows = [["", "time over gcc -O2"], *([name, f"{value:.2f}"] for name, value in ratios.items())]
    print(json.dumps(ratios) if args.json else cli.table(rows))
    return failures


if __name__ == "__main__":
    cli.exit_with(main)
