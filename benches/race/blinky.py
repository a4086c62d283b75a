#!/usr/bin/env python3
"""Race a one-shot build of a blinky against compiling and linking its C twin."""

import json
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from racelib import cli
from racelib.boards import M4
from racelib.peers import Peer, linker_script
from racelib.project import PEERS
from racelib.shell import Command, run, work_folder

HERE = Path(__file__).resolve().parent
CLEF, C = HERE.parent.parent / "fixtures/examples/blinky", HERE / "blinky/blinky.c"
BOARD = "stm32f4-discovery"  # its core and memories are those of M4


def peer_commands(peer: Peer, work: Path) -> list[Command]:
    script, compiled = work / "link.ld", work / "blinky.o"
    script.write_text(linker_script(M4))
    flags = [*peer.compiler(M4), "-ffreestanding", "-pipe", *([] if peer.level == "-O0" else ["-g"])]
    return [
        [*flags, "-c", C, "-o", compiled],
        [peer.linker(), "-n", "-T", script, "--gc-sections", compiled, "-o", work / f"{peer.slug}.elf"],
    ]


def milliseconds(commands: Sequence[Command]) -> float:
    start = time.perf_counter()
    for command in commands:
        run(command)
    return 1000 * (time.perf_counter() - start)


def main() -> list[str]:
    parser = cli.parser(__doc__)
    parser.add_argument("--runs", type=cli.positive, default=21)
    args = parser.parse_args()
    with work_folder(None) as work:
        contestants = {peer.name: peer_commands(peer, work) for peer in PEERS}
        if args.clefc:
            contestants["clefc"] = [[args.clefc, "build", CLEF, "--board", BOARD, "--out", work]]
        rounds = [{name: milliseconds(commands) for name, commands in contestants.items()} for _ in range(args.runs)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in contestants}
    rows = [["", *medians], ["median ms", *(f"{median:.1f}" for median in medians.values())]]
    print(json.dumps(medians) if args.json else cli.table(rows))
    return []


if __name__ == "__main__":
    cli.exit_with(main)
