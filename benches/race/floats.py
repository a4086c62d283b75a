#!/usr/bin/env python3
"""The flash and the instructions of each floating-point operation, as the rows of a Markdown table."""

from pathlib import Path

from racelib import cli
from racelib.boards import M0, M4, Board
from racelib.image import executed_instructions, flash_bytes
from racelib.shell import run, tool, work_folder

OPERATIONS = ["x + y", "x * y", "x / y", "sqrt x", "exp x", "log x", "sin x", "atan2 y x", "x ** y"]
OPERANDS = 20
PROGRAM = """module Main
let operands = Array.init {count} (fun index -> {kind} (0.05 + 0.9 * float index / float ({count} - 1)))
let results: {kind}[] = Array.zeroCreate {count}

[<EntryPoint>]
let main _ =
    for index in 0 .. {count} - 1 do
        let x, y = operands.[index], operands.[{count} - 1 - index]
        results.[index] <- {operation}
    0
"""


def measure(clefc: str, kind: str, operation: str, board: Board, work: Path) -> tuple[int, int]:
    source = work / "program.clef"
    source.write_text(PROGRAM.format(count=OPERANDS, kind=kind, operation=operation))
    run([clefc, "build", source, "--board", board.name, "--out", work])
    return flash_bytes(work / "program.elf"), executed_instructions(work / "program.elf", board)


def main() -> list[str]:
    clefc = tool(cli.parser(__doc__).parse_args().clefc or "clefc")
    columns = [(kind, board) for kind in ("float32", "float") for board in (M0, M4)]
    with work_folder(None) as work:
        copies = [measure(clefc, kind, "x", board, work) for kind, board in columns]
        for operation in OPERATIONS:
            cells = []
            for (kind, board), (base_flash, base_instructions) in zip(columns, copies, strict=True):
                flash, instructions = measure(clefc, kind, operation, board, work)
                cells.append(f"{flash - base_flash} / {round((instructions - base_instructions) / OPERANDS)}")
            print(f"| `{operation}` | {' | '.join(cells)} |")
    return []


if __name__ == "__main__":
    cli.exit_with(main)
