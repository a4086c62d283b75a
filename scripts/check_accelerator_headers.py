#!/usr/bin/env python3
"""Holds the stand-ins for XRT, CUDA and HIP against the vendors' headers.

A stand-in that compiles with those has their signatures and, by its assertions, their layouts. Each symbol that the Clef
library names then has to be declared in a header and defined in the stand-in. It needs g++, and does not run in CI.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "fixtures" / "kernels"
LIBRARY = ROOT / "compiler" / "api" / "library" / "host"

# XRT's build generates this header. Nothing that is checked here depends on its numbers.
XRT_VERSION = "#define XRT_VERSION_CODE 0\n#define XRT_MAJOR(code) 0\n#define XRT_MINOR(code) 0\n"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def defined_by(source: str, work: Path, *flags: str) -> set[str]:
    library = work / "stand-in.so"
    output_of("g++", "-std=c++17", "-shared", "-fPIC", *flags, FIXTURES / source, "-o", library)
    rows = (line.split() for line in output_of("nm", "--dynamic", "--defined-only", library).splitlines())
    return {row[2] for row in rows if row[1] == "T"}


def named_in(module: str, pattern: str) -> set[str]:
    return set(re.findall(pattern, (LIBRARY / f"{module}.clef").read_text(encoding="utf-8")))


def report(vendor: str, named: set[str], missing: set[str]) -> bool:
    print(f"{vendor}: {len(named - missing)} of {len(named)} symbols agree", *sorted(missing))
    return bool(named) and not missing


def check_xrt(headers: Path, work: Path) -> bool:
    version = work / "xrt" / "detail" / "version-slim.h"
    version.parent.mkdir(parents=True)
    version.write_text(XRT_VERSION, encoding="utf-8")
    theirs = defined_by("xrt.cpp", work, "-DXRT_HEADERS", f"-I{headers}", f"-I{work}")
    ours = defined_by("xrt.cpp", work)
    named = named_in("Xrt", r'"xrt_coreutil", "(\w+)"')
    return report("XRT", named, (named - theirs) | (theirs ^ ours))


def check_driver(vendor: str, prefix: str, header: Path, work: Path, *flags: str) -> bool:
    defined = defined_by("driver.cpp", work, f"-D{vendor}_HEADER", *flags)
    declared = set(re.findall(r"(\w+)\s*\(", output_of("g++", "-E", "-x", "c++", *flags, header)))
    named = named_in("ClefGpuDriver", rf'"({prefix}[A-Z]\w+)"')
    return report(vendor, named, named - (defined & declared))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xrt", type=Path, help="the folder that has xrt/xrt_kernel.h")
    parser.add_argument("--cuda", type=Path, help="the folder that has cuda.h")
    parser.add_argument("--hip", type=Path, help="the folder that has hip/hip_runtime_api.h")
    arguments = parser.parse_args()
    xrt, cuda, hip = arguments.xrt, arguments.cuda, arguments.hip
    if not (xrt or cuda or hip):
        parser.error("give at least one folder")

    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if xrt:
            outcomes.append(check_xrt(xrt, work))
        if cuda:
            outcomes.append(check_driver("CUDA", "cu", cuda / "cuda.h", work, f"-I{cuda}"))
        if hip:
            header = hip / "hip" / "hip_runtime_api.h"
            outcomes.append(check_driver("HIP", "hip", header, work, f"-I{hip}", "-D__HIP_PLATFORM_AMD__"))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
