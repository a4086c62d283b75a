#!/usr/bin/env python3
"""Race the kernels on this computer: clefc's host programs against gcc -O2."""

import json
import statistics
from pathlib import Path

from racelib import cli
from racelib.shell import RaceError, run, work_folder

HERE = Path(__file__).resolve().parent
GROUPS = ("kernels", "more_kernels", "held_back")
ENTRY = "[<EntryPoint>]\nlet main "
# A kernel is over sooner than a process starts, so each twin times its own. The first line warms up the
# printing, and the last is the time in nanoseconds.
CLEF_DRIVER = """
[<EntryPoint>]
let main arguments =
    printfn "warm %d" 0u
    let start = Sys.clock_monotonic ()
    kernel arguments |> ignore
    printfn "%d" (Sys.clock_monotonic () - start)
    0
"""
C_DRIVER = """
#include <stdint.h>
#include <stdio.h>
#include <time.h>
int kernel(void);
void print_u32(uint32_t value) { printf("%u\\n", value); }
void print_i32(int32_t value) { printf("%d\\n", value); }
static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}
int main(void) {
    printf("warm %u\\n", 0u);
    now();
    long start = now();
    kernel();
    printf("%ld\\n", now() - start);
}
"""


def build(clefc: str, source: Path, work: Path) -> tuple[Path, Path]:
    text = source.read_text()
    if ENTRY not in text:
        raise RaceError(f"{source} has no entry point to time")
    kernel = text.replace(ENTRY, "[<MethodImpl(MethodImplOptions.NoInlining)>]\nlet kernel ")
    (work / "ours.clef").write_text(kernel + CLEF_DRIVER)
    run([clefc, "build", work / "ours.clef", "--board", "host", "--opt", "speed", "--out", work])
    (work / "driver.c").write_text(C_DRIVER)
    run(["gcc", "-O2", "-Dmain=kernel", "-I", HERE / "runtime", "-c", source.with_suffix(".c"), "-o", work / "c.o"])
    run(["gcc", "-O2", work / "driver.c", work / "c.o", "-o", work / "theirs"])
    return work / "ours", work / "theirs"


def nanoseconds(program: Path, expected: list[str]) -> int:
    _warming, *printed, taken = run([program]).splitlines()
    if printed != expected:
        raise RaceError(f"{program.name} prints {printed}, and not {expected}")
    return int(taken)


def ratio(programs: tuple[Path, Path], expected: list[str], runs: int) -> float:
    """Of the best times, taken in turns."""
    times = [[nanoseconds(program, expected) for program in programs] for _ in range(runs)]
    ours, theirs = map(min, zip(*times, strict=True))
    return int(ours) / int(theirs)


def main() -> list[str]:
    parser = cli.parser(__doc__)
    parser.add_argument("--runs", type=cli.positive, default=100)
    args = parser.parse_args()
    if not args.clefc:
        parser.error("this needs --clefc")
    ratios, failures = {}, []
    with work_folder(None) as work:
        for source in (source for group in GROUPS for source in sorted((HERE / group).glob("*.clef"))):
            try:
                expected = source.with_suffix(".out").read_text().splitlines()
                ratios[source.stem] = ratio(build(args.clefc, source, work), expected, args.runs)
            except RaceError as error:
                failures.append(f"{source.stem}: {error}")
    if not failures:
        ratios["geometric mean"] = statistics.geometric_mean(ratios.values())
    rows = [["", "time over gcc -O2"], *([name, f"{value:.2f}"] for name, value in ratios.items())]
    print(json.dumps(ratios) if args.json else cli.table(rows))
    return failures


if __name__ == "__main__":
    cli.exit_with(main)
