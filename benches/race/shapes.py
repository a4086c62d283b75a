#!/usr/bin/env python3
"""Time clefc on projects of unusual shapes, at a size and at ten times that size."""

import argparse
import json
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NotRequired, TypedDict

from racelib import cli
from racelib.image import read_elf
from racelib.project import write
from racelib.shapes import SHAPES, ProjectShape
from racelib.shell import RaceError, measure, run, started, work_folder
from racelib.watch import SETTLE_S, next_build


class Times(TypedDict):
    command_ms: float
    peak_rss_mb: float
    watcher_ms: float
    api_ms: NotRequired[float]


def saves(shape: ProjectShape, size: int, pairs: int, project: Path) -> Iterator[tuple[Path, float, bool]]:
    """Save each revision; yield its file, the moment before, and whether it should build."""
    before, staged = shape.files(size, 0), project.parent / "staged"
    for revision in range(1, 2 * pairs + 1):
        after = shape.files(size, revision)
        (name,) = (name for name in after if after[name] != before[name])
        before = after
        time.sleep(SETTLE_S)
        start = time.perf_counter()
        staged.write_text(after[name])
        staged.replace(project / name)
        yield project / name, start, not (shape.odd_revisions_fail and revision % 2)


def typical(samples: list[float]) -> float:
    """Edits count in pairs, as breaking a build and mending it take different times."""
    return statistics.median(map(statistics.mean, zip(samples[::2], samples[1::2], strict=True)))


def expect(is_built: bool, should_build: bool) -> None:
    if is_built != should_build:
        raise RaceError("a build failed" if should_build else "a broken revision built")


def time_watcher(clefc: str, shape: ProjectShape, size: int, pairs: int, project: Path) -> float:
    warm, clean = project.parent / "warm", project.parent / "clean"
    samples = []
    with started([clefc, "watch", project, "--out", warm, "--message-format", "json"], stderr=None) as child:
        assert child.stdout
        expect(next_build(child.stdout), True)
        for _, start, should_build in saves(shape, size, pairs, project):
            expect(next_build(child.stdout), should_build)
            samples.append(1000 * (time.perf_counter() - start))
    run([clefc, "build", project, "--out", clean])
    if read_elf(warm / "firmware.elf") != read_elf(clean / "firmware.elf"):
        raise RaceError("the ELF from watch differs from a clean build of the same sources")
    return typical(samples)


def time_api(edit_loop: str, shape: ProjectShape, size: int, pairs: int, project: Path) -> float:
    samples = []
    with started([edit_loop, project], stderr=None) as child:
        assert child.stdin and child.stdout
        child.stdout.readline()
        for path, _, should_build in saves(shape, size, pairs, project):
            print(path, file=child.stdin, flush=True)
            micros, is_built = child.stdout.readline().split()
            expect(is_built == "true", should_build)
            samples.append(int(micros) / 1000)
    return typical(samples)


def time_shape(args: argparse.Namespace, shape: ProjectShape, size: int, folder: Path) -> Times:
    project = folder / "project"
    shutil.rmtree(folder, ignore_errors=True)
    write(project, shape.files(size, 0))
    cold = measure([args.clefc, "build", project, "--out", folder / "cold"])
    watcher_ms = time_watcher(args.clefc, shape, size, args.pairs, project)
    times = Times(command_ms=1000 * cold.wall_s, peak_rss_mb=cold.peak_rss_mb, watcher_ms=watcher_ms)
    if args.api:
        write(project, shape.files(size, 0))
        times["api_ms"] = time_api(args.api, shape, size, args.pairs, project)
    return times


def show(results: dict[str, dict[int, Times]]) -> None:
    units = {shape.name: shape.unit for shape in SHAPES}
    rows = [["shape", "size", "command ms", "peak MB", "watcher ms", "API ms"]]
    for name, by_size in results.items():
        for size, times in by_size.items():
            api = f"{times['api_ms']:.1f}" if "api_ms" in times else "-"
            cold = [f"{times['command_ms']:.0f}", f"{times['peak_rss_mb']:.0f}"]
            rows.append([name, f"{size} {units[name]}", *cold, f"{times['watcher_ms']:.1f}", api])
    print(cli.table(rows))


def main() -> list[str]:
    parser = cli.parser(__doc__)
    parser.add_argument("--api", metavar="PATH", help="the `edit_loop` example of clef-compiler")
    parser.add_argument("--shape", action="append", choices=[shape.name for shape in SHAPES], help="only this one")
    parser.add_argument("--scale", type=cli.positive, default=1, help="multiply both sizes")
    parser.add_argument("--pairs", type=cli.positive, default=3, metavar="K", help="pairs of edits")
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the projects here")
    args = parser.parse_args()
    if not args.clefc:
        parser.error("no peer runs here, so --clefc is required")

    results: dict[str, dict[int, Times]] = {}
    failures = []
    with work_folder(args.work) as work:
        for shape in (shape for shape in SHAPES if not args.shape or shape.name in args.shape):
            for size in (shape.size * args.scale // 10, shape.size * args.scale):
                try:
                    times = time_shape(args, shape, size, work / f"{shape.name}-{size}")
                    results.setdefault(shape.name, {})[size] = times
                except RaceError as error:
                    failures.append(f"{shape.name} with {size} {shape.unit}: {error}")
    if args.json:
        print(json.dumps({"ok": not failures, "failures": failures, "results": results}, indent=2))
    else:
        show(results)
    return failures


if __name__ == "__main__":
    cli.exit_with(main)
