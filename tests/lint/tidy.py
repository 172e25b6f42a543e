"""Runs clang-tidy on each folder of sources, tests too, as one translation unit.

Nearly all of clang-tidy's time goes into library headers, and this way it reads them once for a
folder instead of once for each file.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from .structure import ROLES, ROOT

CHECKED = ("common", *ROLES, "cli", "tests")


@dataclass
class Folder:
    sources: list[Path] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


def preprocessor_flags(command: str) -> list[str]:
    """Leaves out the rest, such as g++'s warnings and its precompiled header."""
    words = shlex.split(command)
    flags = [word for word in words if word.startswith(("-D", "-I", "-std="))]
    return flags + [f"-isystem{words[i + 1]}" for i, w in enumerate(words) if w == "-isystem"]


def sources_of(unit: Path) -> list[Path]:
    """A unit that CMake wrote includes several sources. Any other is a source itself."""
    if unit.parent.name != "Unity":
        return [unit.resolve()]
    return [Path(name).resolve() for name in re.findall(r'#include "(.+)"', unit.read_text())]


def read_folders(build: Path) -> dict[Path, Folder]:
    folders: dict[Path, Folder] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        for source in sources_of(Path(entry["file"])):
            if not any(source.is_relative_to(ROOT / top) for top in CHECKED):
                continue
            folder = folders.setdefault(source.parent.relative_to(ROOT), Folder())
            if source in folder.sources:
                continue  # It is a part of several programs.
            folder.sources.append(source)
            # Where files give one macro different values, the first stands.
            known = {flag.partition("=")[0] for flag in folder.flags}
            flags = preprocessor_flags(entry["command"])
            folder.flags += [flag for flag in flags if flag.partition("=")[0] not in known]
    return folders


def check(build: Path, path: Path, folder: Folder) -> bool:
    unit = build / "tidy" / f"{'_'.join(path.parts)}.cpp"
    unit.parent.mkdir(exist_ok=True)
    unit.write_text("".join(f'#include "{source}"\n' for source in sorted(folder.sources)))
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    done = subprocess.run(
        ["clang-tidy-16", *options, unit, "--", "-w", *folder.flags], capture_output=True, text=True
    )
    if done.returncode != 0:
        print(f"clang-tidy: {path}\n{done.stdout or done.stderr}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("only", type=Path, nargs="*", help="source folders to check (all)")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_intermixed_args()
    folders = read_folders(options.build)
    chosen = [p for p in folders if not options.only or any(map(p.is_relative_to, options.only))]
    if not chosen:
        parser.error("no sources there")
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda path: check(options.build, path, folders[path]), chosen))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
