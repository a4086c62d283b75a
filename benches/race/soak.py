#!/usr/bin/env python3
"""Follow a watcher's memory over many edits. The project keeps its size, and no text of it repeats."""

import json
import random
import re
from pathlib import Path

from racelib import cli
from racelib.modules import Shape
from racelib.project import SIZES, Project, write
from racelib.shell import RaceError, resident_mb, started, work_folder
from racelib.watch import next_build

SAMPLES = 10


def edited(text: str, number: int, rng: random.Random) -> str:
    """The original text with a comment, a changed function, a function of a new name, or a mistake."""
    binding = rng.choice(list(re.finditer(r"^    let mutable acc = .*$", text, re.MULTILINE)))
    before, after = text[: binding.end()], text[binding.end() :]
    match number % 4:
        case 0:
            return f"// Edit {number}.\n{text}"
        case 1:
            return f"{before} + {number}{after}"
        case 2:
            return f"{before} + unknown{number}{after}"
        case _:
            header, body = f"{before} + added{number} 1{after}".split("\n", 1)
            return f"{header}\nlet private added{number} (x: int) = x * {number}\n{body}"


def soak(clefc: str, shape: Shape, edits: int, folder: Path) -> dict[int, float]:
    files, rng = Project(shape).clef_files(), random.Random(shape.seed)
    write(folder / "project", files)
    modules = [name for name, text in files.items() if "let poll" in text]
    with started([clefc, "watch", folder / "project", "--message-format", "json"], stderr=None) as child:
        assert child.stdout
        next_build(child.stdout)
        samples = {0: resident_mb(child.pid)}
        for number in range(1, edits + 1):
            # Four edits in a row go to one file, so that each mistake is mended.
            name = modules[(number - 1) // 4 % len(modules)]
            (folder / "staged").write_text(edited(files[name], number, rng))
            (folder / "staged").replace(folder / "project" / name)
            if next_build(child.stdout) != (number % 4 != 2):
                raise RaceError(f"edit {number} of {name} had the wrong outcome")
            if number % max(edits // SAMPLES, 1) == 0:
                samples[number] = resident_mb(child.pid)
    return samples


def main() -> list[str]:
    parser = cli.parser(__doc__)
    parser.add_argument("--size", choices=SIZES, default="medium")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--edits", type=cli.positive, default=10_000)
    args = parser.parse_args()
    if not args.clefc:
        parser.error("no peer runs here, so --clefc is required")
    with work_folder(None) as work:
        samples = soak(args.clefc, Shape(args.seed, *SIZES[args.size]), args.edits, work)
    rows = [["edits", *map(str, samples)], ["resident MB", *(f"{size:.0f}" for size in samples.values())]]
    print(json.dumps(samples) if args.json else cli.table(rows))
    return []


if __name__ == "__main__":
    cli.exit_with(main)
