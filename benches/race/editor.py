#!/usr/bin/env python3
"""Race `clefc lsp` against clangd, from a keystroke to its diagnostics and to its completions."""

import json
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from racelib import cli
from racelib.boards import M33
from racelib.lsp import Editor, editing
from racelib.modules import Shape, module_name
from racelib.peers import Peer
from racelib.project import SIZES, Project, write
from racelib.shell import Command, RaceError, resident_mb, tool, work_folder

# Long enough for a server's own work in the background to be under way at the next key.
SECONDS_BETWEEN_KEYS = 0.15
SOAK_SAMPLES = 10

Times = dict[str, list[float]]


@dataclass(frozen=True)
class Typing:
    """A statement that is typed on a new line after the first that matches `after`, and a word that it must be offered."""

    file: str
    after: str
    statement: str
    offered: str


def typings(shape: Shape, language: str) -> dict[str, Typing]:
    leaf = module_name(shape.modules - 1)
    if language == "c":
        return {
            "leaf": Typing(f"{leaf.lower()}.c", "int acc =", "acc = util_mix(acc, util_clamp(0, 9, b));", "util_clamp"),
            "hub": Typing("util.c", "int acc =", "acc = acc * CONFIG_GAIN + (b & CONFIG_LIMIT);", "CONFIG_LIMIT"),
        }
    return {
        "leaf": Typing(f"{leaf}.clef", "let mutable acc =", "acc <- Util.mix acc (Util.clamp 0 9 b)", "clamp"),
        "hub": Typing("Util.clef", "let mutable acc =", "acc <- acc * Config.Gain + (b &&& Config.Limit)", "Limit"),
    }


def write_twin(shape: Shape, language: str, folder: Path) -> None:
    files = Project(shape).c_files() if language == "c" else Project(shape).clef_files()
    flags = [*Peer("clang", "-Os").compiler(M33), "-ffreestanding", "-fwrapv"]
    sources = [name for name in files if name.endswith(".c")]
    commands = [{"directory": str(folder), "file": name, "arguments": [*flags, "-c", name]} for name in sources]
    write(folder, files | ({"compile_commands.json": json.dumps(commands)} if commands else {}))


def open_at(editor: Editor, path: Path, language: str, after: str) -> None:
    """Leave the cursor on a new line, and the server idle."""
    editor.open(path, language)
    lines = path.read_text().split("\n")
    line = next(number for number, text in enumerate(lines) if after in text)
    editor.cursor = (line, len(lines[line]))
    editor.type("\n    ")
    require_no_errors(editor, language)


def require_no_errors(editor: Editor, language: str) -> None:
    if errors := [found["message"] for found in editor.diagnostics() if found["severity"] == 1]:
        raise RaceError(f"{editor.uri}: {errors}")
    if language == "clef":
        editor.ask_here("textDocument/codeLens")


def time_typing(editor: Editor, typing: Typing, language: str) -> Times:
    """Type the statement twice: waiting for diagnostics, then asking for completions within words and after dots."""
    times: Times = {"diagnostics": [], "completion": []}
    start, offered, has_had_error = editor.cursor, set(), False
    for key in typing.statement:
        time.sleep(SECONDS_BETWEEN_KEYS)
        began = time.perf_counter()
        editor.type(key)
        has_had_error |= bool(editor.diagnostics())
        times["diagnostics"].append(1000 * (time.perf_counter() - began))
    require_no_errors(editor, language)
    editor.replace_from(start, "")
    for key in typing.statement:
        time.sleep(SECONDS_BETWEEN_KEYS)
        completes = key.isalpha() or key in "._"
        began = time.perf_counter()
        editor.type(key, wants_diagnostics=not completes)
        if completes:
            items = editor.ask_here("textDocument/completion")["items"]
            times["completion"].append(1000 * (time.perf_counter() - began))
            offered |= {re.split(r"[ (]", item["label"].strip())[0] for item in items}
    editor.replace_from(start, "")
    if not has_had_error or typing.offered not in offered:
        raise RaceError(f"{typing.file}: no error on the way, or `{typing.offered}` was never offered")
    return times


def race(command: Command, shape: Shape, language: str, folder: Path, rounds: int) -> dict[str, dict[str, float]]:
    write_twin(shape, language, folder)
    figures = {}
    with editing(command, folder) as editor:
        for place, typing in typings(shape, language).items():
            open_at(editor, folder / "src" / typing.file, language, typing.after)
            runs = [time_typing(editor, typing, language) for _ in range(rounds)]
            for kind in runs[0]:
                times = sorted(duration for run in runs for duration in run[kind])
                figures[f"{place} {kind}"] = {"median_ms": statistics.median(times), "p95_ms": times[len(times) * 95 // 100]}
    return figures


def soak(command: Command, shape: Shape, folder: Path, keystrokes: int) -> list[float]:
    """Resident megabytes, as functions of new names are typed and deleted, with hover and completion at each key."""
    write_twin(shape, "clef", folder)
    path, samples, typed = folder / "src" / f"{module_name(shape.modules // 2)}.clef", list[float](), 0
    with editing(command, folder) as editor:
        editor.open(path, "clef")
        start = editor.cursor = (path.read_text().count("\n"), 0)
        require_no_errors(editor, "clef")
        while typed < keystrokes:
            for key in f"\nlet added{typed} (value{typed}: int) =\n    Util.mix value{typed} {typed}\n":
                editor.type(key)
                editor.diagnostics()
                editor.ask_here("textDocument/hover")
                editor.ask_here("textDocument/completion")
                typed += 1
            require_no_errors(editor, "clef")
            editor.replace_from(start, "")
            if typed * SOAK_SAMPLES >= keystrokes * (len(samples) + 1):
                samples.append(resident_mb(editor.pid))
    return samples


def main() -> list[str]:
    parser = cli.parser(__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=cli.positive, default=1, help="how often each statement is typed")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["medium", "large"], help="clangd gets the first")
    parser.add_argument("--keystrokes", type=int, default=10_000, help="for the memory; 0 leaves that out")
    args = parser.parse_args()

    shapes = {size: Shape(args.seed, *SIZES[size]) for size in args.sizes}
    first, memory = args.sizes[0], list[float]()
    with work_folder(None) as work:
        clangd = [tool("clangd-19", "clangd"), "--background-index=false", "--pch-storage=memory", "--log=error"]
        results = {f"clangd {first}": race(clangd, shapes[first], "c", work / "c", args.rounds)}
        for size in args.sizes if args.clefc else []:
            results[f"clefc {size}"] = race([args.clefc, "lsp"], shapes[size], "clef", work / size, args.rounds)
        if args.clefc and args.keystrokes:
            memory = soak([args.clefc, "lsp"], shapes[first], work / "soak", args.keystrokes)

    if args.json:
        print(json.dumps({"results": results, "resident_mb": memory}, indent=2))
        return []
    columns = list(results.values())
    rows = [["median (p95) ms", *results, *(["clangd over clefc"] if args.clefc else [])]]
    for row in columns[0]:
        ratio = [f"{columns[0][row]['median_ms'] / ours[row]['median_ms']:.1f}" for ours in columns[1:2]]
        rows.append([row, *(f"{column[row]['median_ms']:.2f} ({column[row]['p95_ms']:.2f})" for column in columns), *ratio])
    print(cli.table(rows))
    if memory:
        print(f"\nresident MB over {args.keystrokes} keystrokes: {' '.join(f'{sample:.0f}' for sample in memory)}")
    return []


if __name__ == "__main__":
    cli.exit_with(main)
