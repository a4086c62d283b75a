"""Runs a firmware image in Unicorn, answers its register reads from a script, and prints its accesses.

A script and the output have one access a line: `read8 4001E03C 08`, with `x3` after one that is repeated. `#` starts a
comment. A script that has the line `begin` applies from the program's first write to MARKER, and until then every
wait is satisfied. The last line is `exit STATUS`, or `trap`.
"""

import argparse
import itertools
import struct
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import unicorn
from unicorn import arm_const

MARKER = 0x5FFF_0000
DEVICES = [(0x4000_0000, 0x2000_0000), (0xD000_0000, 0x1000), (0xE000_0000, 0x10_0000)]
RAM = (0x2000_0000, 0x10_0000)
MOST_INSTRUCTIONS = 3_000_000


@dataclass(frozen=True)
class Chip:
    core: int
    flash: int
    vectors: int = 0


CHIPS = {
    "pico": Chip(arm_const.UC_CPU_ARM_CORTEX_M0, 0x1000_0000, 0x100),
    "stm32f030": Chip(arm_const.UC_CPU_ARM_CORTEX_M0, 0x0800_0000),
    "stm32f4-discovery": Chip(arm_const.UC_CPU_ARM_CORTEX_M4, 0x0800_0000),
    "ek-ra6m5": Chip(arm_const.UC_CPU_ARM_CORTEX_M33, 0),
}


@dataclass(frozen=True)
class Access:
    kind: str
    size: int
    address: int
    value: int

    def __str__(self) -> str:
        return f"{self.kind}{8 * self.size} {self.address:08X} {self.value:0{2 * self.size}X}"


def address_of_finish(elf: Path) -> int:
    """Every program ends in this function, with its status as the argument."""
    symbols = subprocess.run(["arm-none-eabi-nm", elf], capture_output=True, text=True, check=True).stdout
    return next((int(line[:8], 16) for line in symbols.splitlines() if line.endswith(" ClefStartup.finish")), 0)


def run(chip: Chip, elf: Path, reply: Callable[[list[Access]], int]) -> tuple[list[Access], str]:
    """Gives the accesses and how the program ended. `reply` gives what a read finds, after the accesses so far."""
    accesses: list[Access] = []

    def read(_machine: object, offset: int, size: int, base: int) -> int:
        value = reply(accesses) % (1 << 8 * size)
        accesses.append(Access("read", size, base + offset, value))
        return value

    def write(_machine: object, offset: int, size: int, value: int, base: int) -> None:
        accesses.append(Access("write", size, base + offset, value % (1 << 8 * size)))

    image = elf.with_suffix(".bin").read_bytes()
    # Unicorn's own annotations are incomplete.
    machine: Any = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)  # type: ignore
    machine.ctl_set_cpu_model(chip.core)
    machine.mem_map(chip.flash, 0x20_0000)
    machine.mem_map(*RAM)
    machine.mem_write(chip.flash, image)
    for base, size in DEVICES:
        machine.mmio_map(base, size, read, base, write, base)
    stack, reset = struct.unpack_from("<II", image, chip.vectors)
    machine.reg_write(arm_const.UC_ARM_REG_SP, stack)
    finish = address_of_finish(elf)
    try:
        machine.emu_start(reset, finish, count=MOST_INSTRUCTIONS)
    except unicorn.UcError:  # type: ignore
        return accesses, "trap"
    has_finished = machine.reg_read(arm_const.UC_ARM_REG_PC) == finish
    return accesses, f"exit {machine.reg_read(arm_const.UC_ARM_REG_R0)}" if has_finished else "unfinished"


def scripted_values(lines: list[list[str]]) -> Iterator[int]:
    for words in lines:
        if words[0].startswith("read"):
            yield from itertools.repeat(int(words[2], 16), int(words[3][1:]) if len(words) > 3 else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("board", choices=CHIPS)
    parser.add_argument("elf", type=Path, help="with its .bin beside it")
    parser.add_argument("script", type=Path)
    arguments = parser.parse_args()
    text = arguments.script.read_text(encoding="utf-8")
    lines = [words for line in text.splitlines() if (words := line.split("#")[0].split())]
    scripted, satisfying = scripted_values(lines), itertools.cycle([0xFFFF_FFFF, 0, 8])

    def start_of(accesses: list[Access]) -> int | None:
        if ["begin"] not in lines:
            return 0
        return next((index + 1 for index, access in enumerate(accesses) if access.address == MARKER), None)

    def reply(accesses: list[Access]) -> int:
        return next(satisfying) if start_of(accesses) is None else next(scripted, 0)

    accesses, ending = run(CHIPS[arguments.board], arguments.elf, reply)
    if start := start_of(accesses):
        print("begin")
    for access, repeats in itertools.groupby(accesses[start:]):
        count = len(list(repeats))
        print(f"{access} x{count}" if count > 1 else access)
    print(ending)


if __name__ == "__main__":
    main()
