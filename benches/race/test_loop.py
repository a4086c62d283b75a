#!/usr/bin/env python3
"""Race the time from saving one function to the tests' results: clefc test --watch against cargo test."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from racelib import cli
from racelib.project import write
from racelib.shell import RaceError, run, started, work_folder

FUNCTIONS_IN_A_MODULE = 20
FUNCTIONS_FOR_A_TEST = 4
MASK = 0xFFFF

CLEF_FUNCTION = """let step{n} (input: int) : int =
    let mutable total = input + {n}
    for round in 0 .. 7 do
        if total % 3 = 0 then
            total <- (total * {factor} + round) &&& 0xFFFF
        else
            total <- (total ^^^ (total >>> 3)) + {n}
    if total = -{edit} then 0 else {rest}

"""
RUST_FUNCTION = """pub fn step{n}(input: i32) -> i32 {{
    let mut total = input + {n};
    for round in 0..8 {{
        if total % 3 == 0 {{
            total = (total * {factor} + round) & 0xFFFF;
        }} else {{
            total = (total ^ (total >> 3)) + {n}; }} }}
    if total == -{edit} {{ 0 }} else {{ {rest} }} }}

"""
CLEF_TEST = "[<Test>]\nlet test{n} () =\n    Assert.equal {expected} (step{n} 5)\n\n"
RUST_TEST = "#[test]\nfn test{n}() {{\n    assert_eq!({expected}, step{n}(5)); }}\n\n"


def factor(n: int) -> int:
    return 2 * n + 3


def step(n: int, total: int) -> int:
    """What both twins compute. Each function of a test calls the one before."""
    total += n
    for turn in range(8):
        total = (total * factor(n) + turn) & MASK if total % 3 == 0 else (total ^ total >> 3) + n
    return step(n - 1, total) if n % FUNCTIONS_FOR_A_TEST else total


def module(function: str, test: str, index: int, edit: int) -> str:
    """An edit changes a constant of one function, and no result."""
    text = ""
    for n in range(index * FUNCTIONS_IN_A_MODULE, (index + 1) * FUNCTIONS_IN_A_MODULE):
        rest = f"step{n - 1}(total)" if n % FUNCTIONS_FOR_A_TEST else "total"
        text += function.format(n=n, factor=factor(n), edit=edit if n == 1 else 1, rest=rest)
        if (n + 1) % FUNCTIONS_FOR_A_TEST == 0:
            text += test.format(n=n, expected=step(n, 5))
    return text


def clef_module(index: int, edit: int) -> str:
    return f"module Part{index}\n\n" + module(CLEF_FUNCTION, CLEF_TEST, index, edit)


def rust_module(index: int, edit: int) -> str:
    return module(RUST_FUNCTION, RUST_TEST, index, edit)


def median_ms(path: Path, text_of: Callable[[int, int], str], edits: int, await_results: Callable[[], object]) -> float:
    await_results()
    samples, staged = [], path.with_name("staged")
    for edit in range(2, edits + 2):
        text = text_of(0, edit)
        time.sleep(0.1)
        start = time.perf_counter()
        staged.write_text(text)
        staged.replace(path)
        await_results()
        samples.append(1000 * (time.perf_counter() - start))
    return statistics.median(samples)


def race_cargo(folder: Path, modules: range, edits: int) -> float:
    files = {f"src/part{index}.rs": rust_module(index, 1) for index in modules}
    files["src/lib.rs"] = "".join(f"pub mod part{index};\n" for index in modules)
    files["Cargo.toml"] = '[package]\nname = "twin"\nedition = "2024"\n[workspace]\n'
    write(folder, files)
    command: list[str | Path] = ["cargo", "test", "--lib", "--offline", "--manifest-path", folder / "Cargo.toml"]
    return median_ms(folder / "src/part0.rs", rust_module, edits, lambda: run(command))


def race_clefc(clefc: str, folder: Path, modules: range, edits: int) -> float:
    files = {f"Part{index}.clef": clef_module(index, 1) for index in modules}
    write(folder, files | {"twin.fidproj": f"[build]\nsources = {json.dumps(list(files))}\n"})
    with started([clefc, "test", folder, "--watch", "--message-format", "json"]) as watcher:
        def await_results() -> None:
            for event in map(json.loads, watcher.stdout or []):
                if not event.get("ok", True):
                    raise RaceError(f"clefc failed: {event}")
                if event["event"] == "tested":
                    return
            raise RaceError("the watcher ended")

        return median_ms(folder / "Part0.clef", clef_module, edits, await_results)


def main() -> list[str]:
    parser = cli.parser(__doc__)
    parser.add_argument("--modules", type=cli.positive, default=10, help="each has 200 lines and 5 tests")
    parser.add_argument("--edits", type=cli.positive, default=15)
    args = parser.parse_args()
    with work_folder(None) as work:
        medians = {"cargo test": race_cargo(work / "rust", range(args.modules), args.edits)}
        if args.clefc:
            medians["clefc"] = race_clefc(args.clefc, work / "clef", range(args.modules), args.edits)
    rows = [["", *medians], ["median ms", *(f"{median:.1f}" for median in medians.values())]]
    print(json.dumps(medians) if args.json else cli.table(rows))
    return []


if __name__ == "__main__":
    cli.exit_with(main)
