"""Builds a variant of the simulator from an up-to-date build, which is left as it is.

The variant's objects are linked ahead of the libraries, so they take the place of the originals.
"""

import functools
import re
import shlex
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tests.harness import PICKET, ROOT

BUILD = PICKET.parent
SIMULATOR = BUILD / "tests/sim_test"


@functools.cache
def build_commands() -> list[str]:
    """What Ninja runs to make the simulator, the link last."""
    listing = subprocess.check_output(["ninja", "-t", "commands", "sim_test"], cwd=BUILD, text=True)
    return [line.removeprefix(": && ").removesuffix(" && :") for line in listing.splitlines()]


def compile_folder(folder: str, output: Path, *flags: str, compiler: str | None = None) -> None:
    """Compiles the sources that are right in `folder` as one unit, without optimising.

    `flags` come first, so an -I among them can put other files in the place of the checkout's.
    """
    unit = output.with_suffix(".cpp")
    sources = sorted(path.relative_to(ROOT) for path in (ROOT / folder).glob("*.cpp"))
    unit.write_text("".join(f'#include "{source}"\n' for source in sources))
    paths_and_macros = re.findall(r" (-[DI]\S+|-isystem \S+)", "\n".join(build_commands()))
    shared = shlex.split(" ".join(dict.fromkeys(paths_and_macros)))
    command = [compiler or build_commands()[-1].split()[0], "-std=gnu++20", "-w", *flags, *shared]
    subprocess.run(["ccache", *command, "-c", unit, "-o", output], cwd=BUILD, check=True)


def link_with(objects: Iterable[Path], program: Path, *flags: str) -> None:
    link = shlex.split(build_commands()[-1])
    output = link.index("-o")
    link[output : output + 2] = [*map(str, objects), *flags, "-o", str(program)]
    subprocess.run(link, cwd=BUILD, check=True)
