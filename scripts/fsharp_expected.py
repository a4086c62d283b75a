#!/usr/bin/env python3
"""Runs the fixtures as F#, and compares what they print with their `.out` files.

With `--write` it makes those files. It needs `dotnet` on PATH, and does not run in CI.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"

# What Clef's library has and F#'s lacks.
SHIM = """[<AutoOpen>]
module ClefShim

type NoCyclesAttribute() =
    inherit System.Attribute()

module Console =
    let write (text: string) = System.Console.Out.Write text
    let writeln (text: string) = System.Console.Out.Write(text + "\\n")

type ResultBuilder() =
    member _.Return value = Ok value
    member _.ReturnFrom(outcome: Result<_, _>) = outcome
    member _.Zero() = Ok()
    member _.Delay(rest: unit -> Result<_, _>) = rest
    member _.Run(rest: unit -> Result<_, _>) = rest ()
    member _.Bind(outcome, rest) = Result.bind rest outcome
    member _.Combine(first: Result<unit, _>, rest) = Result.bind rest first
    member _.Using(resource, body) = using resource body
    member _.For(items, body) = items |> Seq.map body |> Seq.tryFind Result.isError |> Option.defaultValue (Ok())

type OptionBuilder() =
    member _.Return value = Some value
    member _.Bind(outcome, rest) = Option.bind rest outcome

let result = ResultBuilder()
let option = OptionBuilder()

module Memory =
    let regionUsed () = 0

module Async =
    let rec Until condition =
        async {
            if not (condition ()) then
                do! Async.Sleep 1
                return! Until condition
        }

    let Race (first: Async<'T>, second: Async<'U>) =
        async {
            let source = new System.Threading.CancellationTokenSource()
            let start case work =
                Async.StartImmediateAsTask(async.Bind(work, case >> async.Return), source.Token)
            let both = [| start Choice1Of2 first; start Choice2Of2 second |]
            do! Until(fun () -> both |> Array.exists _.IsCompleted)
            let winner = both |> Array.find _.IsCompleted
            source.Cancel()
            do! Until(fun () -> both |> Array.forall _.IsCompleted)
            return winner.Result
        }

    let WithTimeout (milliseconds: int, work) =
        async.Bind(Race(work, Async.Sleep milliseconds), (function Choice1Of2 x -> Some x | _ -> None) >> async.Return)

    type Signal() =
        let mutable isRaised = false
        member _.Raise() = isRaised <- true
        member _.Wait() = async.Bind(Until(fun () -> isRaised), fun () -> async { isRaised <- false })

module Parse =
    let float (text: string) =
        let parts = text.TrimStart('-').Split '.'
        let fraction = if parts.Length > 1 then float parts[1] / pown 10.0 parts[1].Length else 0.0
        (float parts[0] + fraction) * (if text.StartsWith '-' then -1.0 else 1.0)
    let int (text: string) = System.Int32.Parse text
    let int64 (text: string) = System.Int64.Parse text

module Format =
    let float (value: float) =
        let next (rest: float) = Some(int (rest * 10.0), rest * 10.0 % 1.0)
        let digits = Seq.unfold next (abs value % 1.0) |> Seq.take 15 |> Seq.map string |> String.concat ""
        let text = sprintf "%s%.0f.%s" (if value < 0.0 then "-" else "") (truncate (abs value)) digits
        text.TrimEnd('0').TrimEnd '.'
    let int (value: int) = string value
    let int64 (value: int64) = string value
    let bool (value: bool) = if value then "true" else "false"
"""

# fsi runs the top-level bindings of a file that it loads, but never its entry point.
RUNNER = """
open System.IO
open System.Reflection

let seen = System.Collections.Generic.HashSet<MethodInfo>()

let start (path: string) =
    System.Console.SetOut(new StreamWriter(path, AutoFlush = true))

let finish (path: string) =
    let anyStatic = BindingFlags.Static ||| BindingFlags.Public ||| BindingFlags.NonPublic
    let entryPoints =
        [ for assembly in System.AppDomain.CurrentDomain.GetAssemblies() do
            if assembly.GetName().Name.StartsWith "FSI-ASSEMBLY" then
                for container in assembly.GetTypes() do
                    for entry in container.GetMethods anyStatic do
                        if entry.IsDefined(typeof<EntryPointAttribute>, false) && seen.Add entry then
                            entry ]
    let outcome =
        try
            let status = entryPoints |> List.sumBy (fun main -> main.Invoke(null, [| box Array.empty<string> |]) :?> int)
            $"status {status}"
        with :? TargetInvocationException -> "trap"
    File.WriteAllText(path, outcome)
"""


def sources_of(program: Path) -> list[Path]:
    """The files of a program or a project, in compile order."""
    if program.suffix != ".fidproj":
        return [program]
    manifest = tomllib.loads(program.read_text(encoding="utf-8"))
    sources: list[Path] = []
    for dependency in manifest.get("dependencies", {}).values():
        package = (program.parent / dependency["path"]).resolve()
        sources += sources_of(next(package.glob("*.fidproj")))
    sources += [program.parent / name for name in manifest["build"]["sources"]]
    return list(dict.fromkeys(sources))


def as_fsharp(source: Path) -> str:
    """F# wants a header on every file. The line directive keeps the places in its messages."""
    text = source.read_text(encoding="utf-8-sig")
    has_header = re.search(r"^(module|namespace) [^=\n]*$", text, flags=re.MULTILINE)
    header = "" if has_header else "module Program\n"
    return f'{header}# 1 "{source.name}"\n{text}'


def run_all(programs: list[Path], work: Path) -> None:
    """Leaves `N.out` in `work` for each program, and `N.outcome` for each that F# accepts."""
    (work / "shim.fs").write_text(SHIM, encoding="utf-8")
    steps = ['#load "shim.fs"', RUNNER]
    for number, program in enumerate(programs):
        names = []
        for index, source in enumerate(sources_of(program)):
            name = f"{number}_{index}.fs"
            (work / name).write_text(as_fsharp(source), encoding="utf-8")
            names.append(json.dumps(name))
        steps.append(f'start "{number}.out"')
        steps.append(f'#load {" ".join(names)}\nfinish "{number}.outcome"')
    subprocess.run(
        ["dotnet", "fsi", "--quiet", "--nowarn:2304,25,1104", "--tailcalls+", "--optimize+"],
        input="".join(f"{step};;\n" for step in steps).encode(),
        stdout=subprocess.DEVNULL,
        cwd=work,
        env=os.environ | {"DOTNET_NOLOGO": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
        check=False,
    )


def problem_with(program: Path, result: Path, write: bool) -> str | None:
    outcome_file = result.with_suffix(".outcome")
    if not outcome_file.exists():
        return "F# rejects it"
    outcome = outcome_file.read_text(encoding="utf-8")
    wanted = "trap" if program.parent.name == "traps" else "status 0"
    if outcome != wanted:
        return f"it ends with {outcome}, not {wanted}"
    printed = result.read_bytes()
    expected = program.with_suffix(".out")
    if write:
        expected.write_bytes(printed)
    if not expected.exists() or expected.read_bytes() != printed:
        return f"{expected.name} is not what F# prints"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="write the .out files")
    parser.add_argument("programs", nargs="*", type=Path, help="by default, every fixture")
    arguments = parser.parse_args()
    patterns = ["programs/*.clef", "programs/*/*.fidproj", "traps/*.clef", "async/**/*.clef", "kernels/gallery.fidproj"]
    every_fixture = [path for pattern in patterns for path in sorted(FIXTURES.glob(pattern))]
    programs = [path.resolve() for path in arguments.programs or every_fixture]

    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        run_all(programs, work)
        for number, program in enumerate(programs):
            if problem := problem_with(program, work / f"{number}.out", arguments.write):
                print(f"{program.name}: {problem}")
                failures += 1
    print(f"{len(programs) - failures} of {len(programs)} programs agree with F#")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
