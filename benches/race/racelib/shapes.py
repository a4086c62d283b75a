"""Projects of shapes that the twin projects lack. Each revision differs from the one before in one file."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .boards import M33
from .project import Files

# The optimiser cannot know this value, so no shape is computed at compile time.
INPUT = "int (Mmio.read32 (Mmio.reg32 0x3800_0100u))"


@dataclass(frozen=True)
class ProjectShape:
    name: str
    unit: str
    size: int
    files: Callable[[int, int], Files]  # of a size and a revision
    odd_revisions_fail: bool = False


def _project(sources: Files, result: str, board: str = M33.name) -> Files:
    main = f"module Main\n\n[<EntryPoint>]\nlet main _ =\n    let input = {INPUT}\n    {result}\n"
    sources = sources | {"Main.clef": main}
    listed = "".join(f'    "{name}",\n' for name in sources)
    manifest = f'[platform]\nboard = "{board}"\n\n[build]\noutput = "firmware"\nsources = [\n{listed}]\n'
    return sources | {"firmware.fidproj": manifest}


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _step(name: str, index: int, callees: list[str], constant: int = 0) -> str:
    """A function of ten lines."""
    calls = "".join(f" + {callee} (sum >>> {shift + 1})" for shift, callee in enumerate(callees))
    return _lines([
        f"let {name} (seed: int) =",
        f"    let mutable sum = seed + {index + constant}",
        f"    for round in 1 .. (seed &&& {index % 13 + 2}) do",
        f"        sum <- sum * {2 * index + 3} + round",
        f"        if sum > {1000 + index} then",
        f"            sum <- sum ^^^ (sum >>> {index % 7 + 1})",
        "        else",
        f"            sum <- sum - {index % 97}",
        f"    sum{calls}",
        "",
    ])


def _children(index: int, count: int) -> list[int]:
    """Functions call each other as a binary tree."""
    return [child for child in (2 * index + 1, 2 * index + 2) if child < count]


def one_file(lines: int, revision: int) -> Files:
    count = lines // 10
    steps = (
        _step(f"step{index}", index, [f"step{child}" for child in _children(index, count)],
              revision if index == count // 2 else 0)
        for index in reversed(range(count))
    )
    return _project({"Steps.clef": "module Steps\n\n" + "".join(steps)}, "Steps.step0 input")


def one_function(lines: int, revision: int) -> Files:
    rng = random.Random(1)
    body = [f"    let mutable {name} = seed + {revision}" for name in "abcd"]
    while len(body) < lines:
        first, second, third = rng.sample("abcd", 3)
        body += [
            f"    let part{len(body)} = {first} * {rng.randrange(3, 999)} + ({second} >>> {rng.randrange(1, 9)})",
            f"    if part{len(body)} > {third} then",
            f"        {second} <- {second} ^^^ part{len(body)}",
            "    else",
            f"        {third} <- {third} + table.[{first} &&& 15]",
        ]
    head = ["module Long", "let table = Array.init 16 (fun index -> index * index)", "let run (seed: int) ="]
    return _project({"Long.clef": _lines([*head, *body, "    a + b + c + d"])}, "Long.run input")


def _modules(count: int, edit: Callable[[int, str], str] = lambda _, text: text) -> Files:
    def module(index: int) -> str:
        callees = [f"Part{child}.step" for child in _children(index, count)]
        return edit(index, f"module Part{index}\n\n" + _step("step", index, callees))

    return {f"Part{index}.clef": module(index) for index in reversed(range(count))}


def many_files(count: int, revision: int) -> Files:
    def edit(index: int, text: str) -> str:
        return text.replace("= seed +", f"= seed + {revision} +") if index == count // 2 else text

    return _project(_modules(count, edit), "Part0.step input")


def deep_generics(depth: int, revision: int) -> Files:
    """Each level calls the one below at a type that is one level deeper."""
    lines = ["module Layers", "type Layer<'T> = { Inner: 'T }"]
    lines.append(f"let level0 (value: 'T) (seed: int) = seed * 31 + {revision}")
    for level in range(1, depth + 1):
        call = f"level{level - 1} {{ Inner = value }}"
        lines.append(f"let level{level} (value: 'T) (seed: int) = if seed > {level} then {call} (seed / 3) else seed")
    return _project({"Layers.clef": _lines(lines)}, f"Layers.level{depth} input input + Layers.level{depth} true input")


def constant_table(size: int, revision: int) -> Files:
    cells = [f"0x{byte:02X}uy" for byte in bytes([revision % 256]) + random.Random(1).randbytes(size - 1)]
    rows = ("    " + "; ".join(cells[start : start + 16]) for start in range(0, size, 16))
    text = _lines(["module Table", "let bytes = [|", *rows, "|]"])
    return _project({"Table.clef": text}, "int Table.bytes.[input]")


def wide_match(count: int, revision: int) -> Files:
    cases = (f"    | Code{index} of int" for index in range(count))
    decode = (f"    | {3 * index} -> Code{index} (word + {index})" for index in range(1, count))
    execute = (f"    | Code{index} value -> value * {2 * index + 3} + {index}" for index in range(1, count))
    text = _lines([
        "module Codes", "type Code =", *cases,
        "let decode (word: int) =", "    match word >>> 8 with", *decode, "    | _ -> Code0 word",
        "let execute (code: Code) =", "    match code with", f"    | Code0 value -> value + {revision}", *execute,
    ])
    return _project({"Codes.clef": text}, "Codes.execute (Codes.decode input) + Codes.execute (Codes.decode (-input))")


def type_edit(count: int, revision: int) -> Files:
    """Every file uses a record that gains a field, and the function that returns it."""
    fields = [f"Spare{index}" for index in range(revision % 3)]
    declared, given = ("".join(f"; {field}{end}" for field in fields) for end in (": int", " = 0"))
    shared = _lines([
        "module Shared",
        f"type Reading = {{ Value: int{declared} }}",
        f"let read (seed: int) = {{ Value = seed * 7 + (seed >>> 3) + {revision}{given} }}",
    ])
    modules = _modules(count, lambda _, text: text.replace("= seed +", "= (Shared.read seed).Value +"))
    return _project({"Shared.clef": shared} | modules, "Part0.step input")


def break_and_mend(count: int, revision: int) -> Files:
    """A function that every file calls loses a bracket, and gets it back."""
    closing = "" if revision % 2 else ")"
    shared = _lines([
        "module Shared",
        "let mix (seed: int) =",
        f"    let mixed = seed * 16777619 + (seed >>> 3{closing}",
        "    mixed ^^^ ((mixed >>> 15) &&& 0x1ffff)",
    ])
    modules = _modules(count, lambda _, text: text.replace("= seed +", "= Shared.mix seed +"))
    return _project({"Shared.clef": shared} | modules, "Part0.step input")


def board_edit(count: int, revision: int) -> Files:
    board = _lines([
        "module MyBoard",
        "let board : Board.Descriptor =",
        f"    {{ Qemu.m33 with Ram = {{ Qemu.m33.Ram with Size = {64 + revision} * 1024 }} }}",
    ])
    return _project(_modules(count), "Part0.step input", "Board.clef") | {"Board.clef": board}


SHAPES = [
    ProjectShape("one-file", "lines", 20_000, one_file),
    ProjectShape("one-function", "lines", 5_000, one_function),
    ProjectShape("many-files", "files", 2_000, many_files),
    ProjectShape("deep-generics", "levels", 100, deep_generics),
    ProjectShape("constant-table", "bytes", 65_536, constant_table),
    ProjectShape("wide-match", "cases", 1_000, wide_match),
    ProjectShape("type-edit", "files", 2_000, type_edit),
    ProjectShape("break-and-mend", "files", 2_000, break_and_mend, odd_revisions_fail=True),
    ProjectShape("board-edit", "files", 2_000, board_edit),
]
