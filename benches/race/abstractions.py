#!/usr/bin/env python3
"""What pipelines, builders and printing cost beside the same work written by hand in Clef."""

from pathlib import Path

from racelib import cli
from racelib.boards import BOARDS, Board
from racelib.image import executed_instructions, flash_bytes, output_of
from racelib.shell import run, tool, work_folder

PROGRAMS = Path(__file__).parent / "abstractions"
PAIRS = ["array_pipeline", "range_pipeline", "result_builder"]


def build(clefc: str, name: str, board: Board, goal: str, work: Path) -> Path:
    """Under the model `static`, so that a program which allocates fails."""
    folder = work / board.name / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "Main.clef").write_text((PROGRAMS / f"{name}.clef").read_text())
    manifest = '[package]\nname = "program"\n[compilation]\nmemory_model = "static"\n[build]\nsources = ["Main.clef"]\n'
    (folder / "program.fidproj").write_text(manifest)
    run([clefc, "build", folder, "--board", board.name, "--opt", goal, "--out", folder])
    return folder / "program.elf"


def main() -> list[str]:
    args = cli.parser(__doc__).parse_args()
    clefc = tool(args.clefc or "clefc")
    rows: list[list[object]] = [["", *PAIRS, "print_number"]]
    failures = []
    with work_folder(None) as work:
        for board in BOARDS.values():
            row: list[object] = [board.name]
            for name in PAIRS:
                elf, by_hand = (build(clefc, twin, board, "speed", work) for twin in (name, f"{name}_by_hand"))
                if output_of(elf, board) != output_of(by_hand, board):
                    failures.append(f"{name} on {board.name} prints something else than its twin")
                row.append(f"{executed_instructions(elf, board) / executed_instructions(by_hand, board):.2f}")
            printing, empty = (build(clefc, name, board, "size", work) for name in ("print_number", "empty"))
            rows.append([*row, f"+{flash_bytes(printing) - flash_bytes(empty)} bytes"])
    print(cli.table(rows))
    return failures


if __name__ == "__main__":
    cli.exit_with(main)
