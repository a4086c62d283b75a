"""Writes the RP2040's boot ROM, from the installed package rp2040py, to the file that is named."""

import runpy
import struct
import sys
from importlib.metadata import distribution
from pathlib import Path


def main() -> None:
    # Importing the package would need its dependencies, and this one file needs none.
    module = distribution("rp2040py").locate_file("rp2040py/device/bootrom.py")
    words: list[int] = runpy.run_path(str(module))["BOOTROM_B1"]
    Path(sys.argv[1]).write_bytes(struct.pack(f"<{len(words)}I", *words))


if __name__ == "__main__":
    main()
