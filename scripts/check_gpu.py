#!/usr/bin/env python3
"""Runs the kernels of `fixtures/kernels` on this computer's GPU, and measures their bandwidth.

It needs the GPU's driver, a C compiler, and the tools that `docs/kernels.md` names. It does not run in CI.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures" / "kernels"
LEAST_SHARE = 0.9


def run(work: Path, *command: str | Path) -> str:
    outcome = subprocess.run(command, cwd=work, capture_output=True, text=True, check=False)
    if outcome.returncode != 0:
        sys.exit(f"{Path(command[0]).name} failed:\n{outcome.stderr}")
    return outcome.stdout


def build_kernel(clefc: Path, work: Path, name: str, board: str, chip: str | None) -> None:
    gallery = (FIXTURES / "Gallery.clef").read_text(encoding="utf-8")
    (work / f"{name}.clef").write_text(f"{gallery}\n[<KernelModule>]\nlet chosen = {name}\n", encoding="utf-8")
    manifest = f'[build]\nsources = ["{name}.clef"]\n'
    if chip:
        manifest += f"[compilation]\nchip = {json.dumps(chip)}\n"
    (work / f"{name}.fidproj").write_text(manifest, encoding="utf-8")
    run(work, clefc, "build", f"{name}.fidproj", "--board", board)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clefc", type=Path)
    parser.add_argument("--board", choices=["gpu-nvidia", "gpu-amd"], default="gpu-nvidia")
    parser.add_argument("--chip", help="as in a manifest; an AMD GPU needs its own")
    parser.add_argument("--elements", type=int, default=1 << 27, help="of 4 bytes, in each of three buffers")
    arguments = parser.parse_args()
    clefc = arguments.clefc.resolve()
    expected = (FIXTURES / "gallery.out").read_text(encoding="utf-8").splitlines()

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for line in expected:
            build_kernel(clefc, work, line.split()[0], arguments.board, arguments.chip)
        for program in ["on-gpu", "bandwidth"]:
            run(work, clefc, "build", FIXTURES / f"{program}.fidproj", "--opt", "speed", "--out", ".")
        printed = run(work, work / "on-gpu").splitlines()
        kernel, copy, device = run(work, work / "bandwidth", str(arguments.elements)).strip().split(" ", 2)

    wrong = [line.split()[0] for line in expected if line not in printed]
    share = float(kernel) / float(copy)
    print(f"{device}: {len(expected) - len(wrong)} of {len(expected)} kernels agree with F#", *wrong)
    print(f"a * b moves {float(kernel) / 1e9:.1f} GB/s, and a copy {float(copy) / 1e9:.1f} GB/s: {share:.0%}")
    return 1 if wrong or share < LEAST_SHARE else 0


if __name__ == "__main__":
    sys.exit(main())
