"""Runs each fuzzer in turn, and reports how much it did and what it found.

The corpus in build/fuzz/corpus grows from one run to the next. Once a finding is fixed, give its
input a name that tells its story and move it to tests/fuzz/kept/TARGET for the unit tests.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.harness import ROOT, Lab

from .seeds import Nursery, Seeds

HERE = Path(__file__).parent
BUILD = ROOT / "build/fuzz"
TARGETS = sorted(path.stem for path in (HERE / "targets").glob("*.cpp"))
LONGEST_INPUT = {"hyperloglog": 12400}


def plant(target: str, corpus: Path, dictionary: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        seeds: Seeds = getattr(Nursery(lab), target)()
    corpus.mkdir(parents=True, exist_ok=True)
    for data in seeds.inputs:
        (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in seeds.words)
    dictionary.write_text("".join(f'"{word}"\n' for word in escaped))


def fuzz(target: str, seconds: int) -> bool:
    corpus = BUILD / "corpus" / target
    dictionary, log = corpus.with_suffix(".dict"), corpus.with_suffix(".log")
    if not dictionary.exists():
        plant(target, corpus, dictionary)
    options = {
        "dict": dictionary,
        "max_total_time": seconds,
        "max_len": LONGEST_INPUT.get(target, 2048),
        "timeout": 300,
        "malloc_limit_mb": 600 if target in ("rdb", "archive") else 64,
        "print_final_stats": 1,
        "artifact_prefix": f"{corpus}-",
    }
    flags = [f"-{name}={value}" for name, value in options.items()]
    program = BUILD / f"tests/fuzz/fuzz_{target}"
    started = time.monotonic()
    with log.open("w") as output:
        child = subprocess.Popen([program, *flags, corpus, HERE / "kept" / target], stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    print(
        f"{target}: {time.monotonic() - started:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {int(runs[-1]) if runs else 0:,} inputs, "
        f"{'nothing found' if status == 0 else f'FAILED, see {log}'}",
        flush=True,
    )
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--minutes", type=float, default=10, help="for each target (10)")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no target is named {unknown.pop()}")
    seconds = max(1, round(options.minutes * 60))
    passed = [fuzz(target, seconds) for target in options.targets or TARGETS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
