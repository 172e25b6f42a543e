"""Where the programs under test and their peers are, and how to run one to its end."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PICKET = (ROOT / os.environ.get("PICKET_BINARY", "build/release/picket")).resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "picket"


@cache
def is_sanitized() -> bool:
    """Whether the program under test was built with ASan or TSan."""
    return re.search(rb"__[at]san_init", PICKET.read_bytes()) is not None


class MissingPeer(Exception):
    """A server to compare with is not installed. It skips a test, except in CI."""


def peer_program(peer: str, program: str = "redis-server") -> Path:
    """`peer` is redis72, redis (8.8, the reference for replies), valkey (9.1) or debian (7.0)."""
    found = shutil.which(program, path=None if peer == "debian" else CACHE / peer / "bin")
    if found is None:
        raise MissingPeer(f"{program} of {peer} is missing; ./run test installs it with micromamba")
    return Path(found)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's variables, without any that would configure Picket."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PICKET_")}
    return inherited | dict(extra or {})


def run(
    *command: object,
    check: bool = True,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    timeout: float = 120,
) -> subprocess.CompletedProcess[str]:
    """With `check`, the exit status must be 0. Death by a signal always fails."""
    done = subprocess.run(
        [str(word) for word in command],
        input=stdin,
        capture_output=True,
        errors="surrogateescape",
        env=environment(env),
        timeout=timeout,
    )
    crashed = done.returncode < 0 or "Sanitizer" in done.stderr
    if crashed or (check and done.returncode != 0):
        raise AssertionError(
            f"{done.args} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return done


def picket(
    *arguments: object,
    check: bool = True,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
) -> subprocess.CompletedProcess[str]:
    return run(PICKET, *arguments, check=check, env=env, timeout=timeout)
