"""Reports how many lines of the folders that keep the promises the simulator runs.

It needs an up-to-date build. Only those folders are compiled anew, by GCC, with counters.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness import ROOT
from tests.sim.relink import BUILD, compile_folder, link_with

FOLDERS = (
    "node/core",
    "node/txn",
    "node/storage",
    "node/links",
    "node/replication",
    "node/migration",
    "proxy/relay",
)
GOAL = 85
"""Percent of each folder."""

WORK = BUILD / "coverage"

Lines = dict[int, bool]
"""Whether each line that has code has run."""


def instrument(folder: Path) -> Path:
    name = str(folder.relative_to(ROOT))
    output = WORK / f"{name.replace('/', '_')}.o"
    compile_folder(name, output, "--coverage", compiler="g++")
    return output


def read_counters(objects: list[Path]) -> dict[str, Lines]:
    """By path in the repository. A header's lines count if they ran in any source."""
    files: dict[str, Lines] = defaultdict(dict)
    reports = subprocess.check_output(["gcov", "--json-format", "--stdout", *objects], cwd=BUILD)
    for report in reports.splitlines():
        for file in json.loads(report)["files"]:
            lines = files[os.path.relpath((BUILD / file["file"]).resolve(), ROOT)]
            for line in file["lines"]:
                number = line["line_number"]
                lines[number] = lines.get(number, False) or line["count"] > 0
    return files


def report(folder: str, files: dict[str, Lines], show_missed: bool) -> bool:
    """Returns whether the folder meets the goal."""
    own = {path: lines for path, lines in sorted(files.items()) if path.startswith(f"{folder}/")}
    ran = sum(sum(lines.values()) for lines in own.values())
    total = sum(map(len, own.values()))
    print(f"{folder:18}{100 * ran / total:5.1f}% of {total} lines")
    for path, lines in own.items():
        missed = [number for number, has_run in sorted(lines.items()) if not has_run]
        if show_missed and missed:
            print(f"  {path}: {' '.join(map(str, missed))}")
    return 100 * ran >= GOAL * total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=300, help="beside the scenarios (300)")
    parser.add_argument("--missed", action="store_true", help="list the lines that did not run")
    parser.add_argument("tests", nargs="*", metavar="TEST", help="as sim_test takes them (all)")
    options = parser.parse_args()

    WORK.mkdir(exist_ok=True)
    for counters in WORK.glob("*.gcda"):
        counters.unlink()
    folders = {source.parent for folder in FOLDERS for source in (ROOT / folder).rglob("*.cpp")}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(instrument, sorted(folders)))
    link_with(objects, WORK / "sim_test", "-lgcov")
    environment = os.environ | {"PICKET_SIM_SEEDS": str(options.seeds)}
    passed = subprocess.run([WORK / "sim_test", *options.tests], env=environment).returncode == 0

    files = read_counters(objects)
    if short := [folder for folder in FOLDERS if not report(folder, files, options.missed)]:
        sys.exit(f"under {GOAL}%: {', '.join(short)}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
