#!/usr/bin/env python3
"""Draw the results of `rebuild.py --json` as an SVG chart, and print them as the Markdown table beside it."""

import argparse
import json
import math
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from racelib.loops import Result

EDITS = {
    "comment": "A comment",
    "leaf-body": "A leaf function's body",
    "add-function": "A new function",
    "hot-body": "A body that every module calls",
    "constant": "A constant that every module uses",
}
WIDTH, LEFT, RIGHT, ROW, MARGIN = 760, 250, 690, 22, 16
TICKS = [0.1, 1, 10, 100]
WIN, LOSS, INK, GRID = "#2a78b5", "#d1603d", "#222222", "#cccccc"


@dataclass(frozen=True)
class Row:
    label: str
    unit: str
    ours: float
    peers: dict[str, float]
    rival: str  # the peer that the ratio is taken over

    @property
    def ratio(self) -> float:
        return self.peers[self.rival] / self.ours


def rows(results: dict[str, Result]) -> list[Row]:
    def row(label: str, unit: str, figures: dict[str, float], rival: str | None = None) -> Row:
        peers = {name: figure for name, figure in figures.items() if name != "clefc"}
        return Row(label, unit, figures["clefc"], peers, rival or min(peers, key=lambda name: peers[name]))

    def edit(kind: str) -> dict[str, float]:
        return {name: result["edits"][kind]["median_ms"] for name, result in results.items()}

    named = results.items()
    return [
        *(row(label, "ms", edit(kind)) for kind, label in EDITS.items()),
        row("A cold build", "ms", {name: 1000 * result["cold_s"] for name, result in named}, "gcc -Os"),
        row("Peak memory of a cold build", "MB", {name: result["peak_rss_mb"] for name, result in named}),
        row("Flash", "bytes", {name: result["flash_bytes"] for name, result in named}, "gcc -Os"),
    ]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def table(title: str, section: list[Row]) -> str:
    peers = list(section[0].peers)
    lines = [[title, "clefc", *(f"`{name}`" for name in peers), "Ratio"], ["---"] * (len(peers) + 3)]
    for row in section:
        cells = (f"{figure(value)} {row.unit}" for value in [row.ours, *row.peers.values()])
        lines.append([row.label, *cells, figure(row.ratio)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def position(ratio: float) -> float:
    return LEFT + (RIGHT - LEFT) * math.log(max(ratio, TICKS[0]) / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}">{escape(words)}</text>'


def bar(row: Row, y: float) -> list[str]:
    start, end = sorted([position(1), position(row.ratio)])
    colour = WIN if row.ratio >= 1 else LOSS
    return [
        text(LEFT - 8, y, row.label, "end"),
        f'<rect x="{start:.0f}" y="{y - 12:.0f}" width="{max(end - start, 2):.0f}" height="15" fill="{colour}"/>',
        text(end + 6, y, f"{figure(row.ratio)}  ({row.rival})"),
    ]


def chart(sections: dict[str, list[Row]]) -> str:
    heading = "The C tool chain's figure over clefc's. Left of 1, clefc loses."
    shapes, y = [text(MARGIN, ROW + 2, heading, weight="bold")], 2 * ROW
    for title, section in sections.items():
        y += ROW
        shapes.append(text(LEFT - 8, y, title, "end", "bold"))
        for row in section:
            y += ROW
            shapes += bar(row, y)
    grid = []
    for tick in TICKS:
        grid.append(f'<path d="M{position(tick):.0f} {2 * ROW}V{y + 10}" stroke="{INK if tick == 1 else GRID}"/>')
        grid.append(text(position(tick), y + 26, f"{tick:g}", "middle"))
    size = f'width="{WIDTH + 40}" height="{y + 2 * ROW}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{INK}">'
    return "\n".join([start, f'<rect {size} fill="white"/>', *grid, *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="JSON", help="the output of one run of rebuild.py")
    parser.add_argument("--out", type=Path, required=True, metavar="SVG")
    args = parser.parse_args()
    runs = [json.loads(path.read_text()) for path in args.runs]
    if not all(run["ok"] and "clefc" in run["results"] for run in runs):
        parser.error("every run needs --clefc, and must have no failure")
    sections = {f"{run['clef_lines']:,} lines": rows(run["results"]) for run in runs}
    args.out.write_text(chart(sections))
    print("\n".join(table(title, section) for title, section in sections.items()), end="")


if __name__ == "__main__":
    main()
