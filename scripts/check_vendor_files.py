"""Compares the built-in boards with their vendors' files. It does not run in CI.

It checks the names and numbers of the interrupts, that every access of every driver has the address and the width of a
register, and the names in the comments of `fixtures/traces`.
"""

import argparse
import lzma
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from trace_registers import CHIPS, MARKER, Access, run

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
CORE_REGISTERS = 0xE000_0000
RANDOM_RUNS = 40

# Every driver, with the pins that the board has for PWM and the converter.
EVERY_DRIVER = """
[<Interrupt("Timer")>]
let onTick () = ()
let uart = Uart.start 9600<baud>
Uart.listen uart
Uart.tryRead uart |> ignore
printf "."
let led, button = Gpio.output (Gpio.led ()), Gpio.input 5 Gpio.Pull.Up
Gpio.toggle led
Gpio.listen button Gpio.Edge.Both
Gpio.set led (Gpio.isHigh button && Gpio.acknowledge button)
Timer.start 1000<us>
Timer.stop ()
Timer.acknowledge ()
Pwm.setDuty (Pwm.start {pwm} 1000<Hz>) 2500
Spi.exchange (Spi.start 1_000_000<Hz> Spi.Mode.Mode0) 1uy |> ignore
I2c.writeRead (I2c.start 100_000<Hz>) 0x48 [| 1uy |] [| 0uy |] |> ignore
Adc.read (Adc.start {analog}) |> ignore
Cpu.critical (fun () -> Time.idle (Time.microseconds ()))
"""
PINS = {"pico": (2, 26), "stm32f030": (6, 0), "stm32f4-discovery": (6, 0), "ek-ra6m5": (0x4F, 0)}
TRACE_PREFIXES = {"stm32f030": "stm32f030", "stm32f4-discovery": "stm32f4", "ek-ra6m5": "ra6m5", "pico": "pico"}


@dataclass
class Vendor:
    # By address and size.
    registers: dict[tuple[int, int], set[str]] = field(default_factory=dict)
    interrupts: dict[str, int] = field(default_factory=dict)

    def add(self, address: int, size: int, name: str) -> None:
        self.registers.setdefault((address, size), set()).add(name)


def read_svd(path: Path) -> Vendor:
    root = ElementTree.fromstring(lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes())
    vendor = Vendor()
    peripherals = {peripheral.findtext("name", ""): peripheral for peripheral in root.iter("peripheral")}
    for name, peripheral in peripherals.items():
        base = int(peripheral.findtext("baseAddress", ""), 0)
        for register in peripherals[peripheral.get("derivedFrom", name)].iter("register"):
            address = base + int(register.findtext("addressOffset", ""), 0)
            vendor.add(address, int(register.findtext("size", "32"), 0) // 8, f"{name}.{register.findtext('name')}")
            # The STM32s' manuals allow bytes here, and their SVD files have no way to say so.
            if (name, register.findtext("name")) == ("SPI1", "DR"):
                vendor.add(address, 1, "SPI1.DR")
        for interrupt in peripheral.iter("interrupt"):
            vendor.interrupts[interrupt.findtext("name", "")] = int(interrupt.findtext("value", ""))
    return vendor


def read_fsp_header(path: Path) -> Vendor:
    """The header is generated from the SVD file, and gives each register's offset in a comment."""
    text = path.read_text(encoding="utf-8")
    vendor = Vendor()
    structures = re.findall(r"^typedef struct(.*?)^\} (\w+);", text, re.DOTALL | re.MULTILINE)
    bodies = {name: body for body, name in structures}
    bases = {name: int(base, 16) for name, base in re.findall(r"#define R_(\w+)_BASE +(0x[0-9A-F]+)", text)}
    for name, layout in re.findall(r"#define R_(\w+) +\(\((\w+) \*\)", text):
        members = re.findall(r"uint(\d+)_t +(\w+)(?:\[(\d+)\])?; +/\*!< \(@ (\w+)\)", bodies[layout])
        for bits, register, count, offset in members:
            size = int(bits) // 8
            for index in range(int(count or 1)):
                vendor.add(bases[name] + int(offset, 16) + index * size, size, f"{name}.{register}")
    for pin in range(12 * 16):
        vendor.add(bases["PFS"] + 4 * pin, 4, "PFS.PmnPFS")
    lines = [names for names in vendor.registers.values() if "ICU.IELSR" in names]
    vendor.interrupts = {f"IEL{line}": line for line in range(len(lines))}
    return vendor


def build(clefc: Path, board: str, program: str, folder: Path) -> Path:
    (folder / "check.clef").write_text(program, encoding="utf-8")
    command: list[str | Path] = [clefc, "build", folder / "check.clef", "--board", board, "--emit", "bin", "--out", folder]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    if built.returncode != 0:
        sys.exit(f"{board}: {built.stderr}")
    return folder / "check.elf"


def interrupt_problems(clefc: Path, board: str, vendor: Vendor, folder: Path) -> Iterator[str]:
    report = 'Mmio.write32 (Mmio.reg32 {}u) (uint32 (Interrupt.number "{}"))\n'
    elf = build(clefc, board, "".join(report.format(MARKER, name) for name in vendor.interrupts), folder)
    accesses, _ = run(CHIPS[board], elf, lambda _: random.getrandbits(32))
    numbers = [access.value for access in accesses if access.address == MARKER]
    for (name, wanted), number in zip(vendor.interrupts.items(), numbers, strict=True):
        if number != wanted:
            yield f"interrupt {name} is {number}, and the vendor's is {wanted}"


def driver_accesses(clefc: Path, board: str, folder: Path) -> set[tuple[int, int]]:
    """Random answers end every wait, and take the drivers down their different ways."""
    pwm, analog = PINS[board]
    elf = build(clefc, board, EVERY_DRIVER.format(pwm=pwm, analog=analog), folder)
    accesses: list[Access] = []
    for _ in range(RANDOM_RUNS):
        accesses += run(CHIPS[board], elf, lambda _: random.getrandbits(32))[0]
    # The RP2040's peripherals have three aliases of each register, which set, clear and flip bits.
    aliases = 0x3000 if board == "pico" else 0
    return {(access.address & ~aliases, access.size) for access in accesses if access.address < CORE_REGISTERS}


def trace_problems(board: str, vendor: Vendor) -> Iterator[str]:
    for trace in FIXTURES.glob(f"traces/{TRACE_PREFIXES[board]}_*.trace"):
        for bits, address, name in re.findall(r"(\d+) +(\w{8}) .*# (\w+\.\w+)", trace.read_text(encoding="utf-8")):
            if name not in vendor.registers.get((int(address, 16), int(bits) // 8), set()):
                yield f"{trace.name}: {name} does not have {bits} bits at {address}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clefc", type=Path, default=FIXTURES.parent / "target/debug/clefc")
    parser.add_argument("--list", action="store_true", help="name the registers that the drivers reach")
    for board in CHIPS:
        kind = "R7FA6M5BH.h, from the FSP" if board == "ek-ra6m5" else "an SVD file, plain or .xz"
        parser.add_argument(f"--{board}", dest=board, type=Path, metavar="FILE", help=kind)
    arguments = parser.parse_args()
    files: dict[str, Path] = {board: path for board in CHIPS if (path := getattr(arguments, board))}
    if not files:
        parser.error("name a file for at least one board")

    random.seed(1)
    failures = 0
    for board, path in files.items():
        vendor = read_fsp_header(path) if path.suffix == ".h" else read_svd(path)
        with tempfile.TemporaryDirectory() as folder:
            problems = list(interrupt_problems(arguments.clefc, board, vendor, Path(folder)))
            reached = sorted(driver_accesses(arguments.clefc, board, Path(folder)))
        unknown = [place for place in reached if place not in vendor.registers]
        problems += [f"no register has {size} bytes at {address:08X}" for address, size in unknown]
        problems += trace_problems(board, vendor)
        print(f"{board}: {len(vendor.interrupts)} interrupts, {len(reached)} registers, {len(problems)} problems")
        if arguments.list:
            print(" ", *(min(vendor.registers.get(place, {"?"})) for place in reached))
        for problem in problems:
            print(f"  {problem}")
        failures += len(problems)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
