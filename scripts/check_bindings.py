"""Binds SVD files, checks each package, and compares its addresses with those of the `cmsis-svd` reader. It does not run in CI."""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cmsis_svd.parser import SVDParser  # type: ignore[import-not-found]

MEMBER = re.compile(r"_\.(\w+)(?:\(index: int\))? = (\w+).*?\(origin \+ (\w+)u\)(?: (\d+) (\w+)u index)?")
PERIPHERAL = re.compile(r"let (\w+) = \w+\.Types\.(\w+)\.Registers\((\w+)u\)")

# A peripheral and a register by their letters and digits, with the address.
Place = tuple[str, str, int]


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def registers(blocks: dict[str, str], block: str, origin: int) -> Iterator[tuple[str, int]]:
    for name, maker, offset, count, stride in MEMBER.findall(blocks[block]):
        for index in range(int(count or 1)):
            address = origin + int(offset, 0) + index * int(stride or "0", 0)
            inner = registers(blocks, maker, address) if maker in blocks else [("", address)]
            yield from ((f"{name}{index if count else ''}{rest}", place) for rest, place in inner)


def bound(package: Path) -> set[Place]:
    texts = (file.read_text() for file in package.glob("*.clef"))
    modules = {found[1]: text for text in texts if (found := re.search(r"^module \w+\.Types\.(\w+)", text, re.MULTILINE))}
    places: set[Place] = set()
    for peripheral, module, origin in PERIPHERAL.findall((package / "Peripherals.clef").read_text()):
        blocks = dict(re.findall(r"^type (\w+)\(origin: uint32\) =\n((?: .*\n)*)", modules[module], re.MULTILINE))
        own = registers(blocks, "Registers", int(origin, 0))
        places.update((plain(peripheral), plain(name), address) for name, address in own)
    return places


def described(svd: Path) -> set[Place]:
    return {
        (plain(peripheral.name), plain(register.name), peripheral.base_address + register.address_offset)
        for peripheral in SVDParser.for_xml_file(str(svd)).get_device().get_peripherals()
        for register in peripheral.get_registers()
    }


def compare(ours: set[Place], theirs: set[Place], left_out: set[str]) -> list[str]:
    """The readers name some arrays and clusters differently, so an address counts under any name in its peripheral."""
    our_addresses, their_addresses = ({(place[0], place[2]) for place in places} for places in (ours, theirs))
    their_names = {place[:2] for place in theirs}
    wrong = [place for place in ours - theirs if place[:2] in their_names or (place[0], place[2]) not in their_addresses]
    missing = [place for place in theirs if (place[0], place[2]) not in our_addresses and place[0] not in left_out]
    kinds = (("differs", wrong), ("is missing", missing))
    return [f"{name}.{register} at {address:#x} {kind}" for kind, places in kinds for name, register, address in places]


def check(clefc: str, svd: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder)
        for command in (["bind", str(svd), "--out", folder], ["check", folder, "--board", "qemu-m0"]):
            outcome = subprocess.run([clefc, *command], capture_output=True, text=True, check=False)
            if outcome.returncode != 0:
                print(f"{svd.name}: {outcome.stderr[:1000]}")
                return False
        lines = [line for file in package.glob("left-out.txt") for line in file.read_text().splitlines()[2:]]
        ours = bound(package)
    faults = compare(ours, described(svd), {plain(re.split(r"[.:]", line)[0]) for line in lines})
    print(f"{svd.name}: {len(ours)} registers, {len(lines)} things left out, {len(faults)} faults", *sorted(faults)[:3], sep="; ")
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clefc")
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()
    results = [check(arguments.clefc, svd) for svd in arguments.files]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
