"""Installs one package of conda-forge into a folder of its own: install_from_conda.py NAME=VERSION FOLDER."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def install_package(package: str, folder: str) -> None:
    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_package(*sys.argv[1:]))
