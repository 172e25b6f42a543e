"""Disks that are small or slow, and other machines than the one that runs the tests."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from .lab import Lab
from .programs import CACHE, is_sanitized, run
from .server import Server
from .waiting import wait_until

MB = 1 << 20
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def require_mounts() -> None:
    if run(*OWN_MOUNTS, "true", check=False).returncode != 0:
        pytest.skip("this machine allows no mount namespace")


class SmallDisk:
    """A file system of its own for a server's data, from its next start and across restarts."""

    def __init__(self, lab: Lab, server: Server, megabytes: int) -> None:
        require_mounts()
        script = 'mount -t tmpfs -o "size=$1m" small "$2" && mkdir "$2/data" && exec sleep infinity'
        holder = lab.background(*OWN_MOUNTS, "sh", "-c", script, "sh", megabytes, server.dir)
        self._root = Path(f"/proc/{holder.pid}/root{server.dir}")
        wait_until((self._root / "data").exists, "the disk to be mounted")
        server.settings["dir"] = server.dir / "data"
        inside = ["--target", str(holder.pid), "--user", "--mount", "--preserve-credentials"]
        server.launcher += ["nsenter", *inside]

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._root).free

    def fill(self, leaving: int = 0) -> None:
        """Something else takes the room that is free."""
        with (self._root / "filler").open("ab", buffering=0) as filler, suppress(OSError):
            while (excess := self.free_bytes() - leaving) > 0:
                filler.write(bytes(min(excess, MB)))

    def make_room(self) -> None:
        (self._root / "filler").unlink()


def in_container(server: Server, memory_limit: int) -> Server:
    """From its next start the server finds this limit in its cgroup. Nothing enforces it."""
    require_mounts()
    script = (
        "mount -t tmpfs cgroup /sys/fs/cgroup && "
        'echo "$1" >/sys/fs/cgroup/memory.max && shift && exec "$@"'
    )
    server.launcher += [*OWN_MOUNTS, "sh", "-c", script, "sh", str(memory_limit)]
    return server


def preload_odd_machine(server: Server) -> None:
    if is_sanitized():
        pytest.skip("a sanitizer replaces the same functions")
    source = Path(__file__).with_name("odd_machine.cpp")
    library = CACHE / f"odd-machine-{hashlib.sha256(source.read_bytes()).hexdigest()[:16]}.so"
    if not library.exists():
        draft = library.with_suffix(f".{os.getpid()}")
        run("c++", "-std=c++20", "-shared", "-fPIC", source, "-o", draft)
        draft.rename(library)
    server.env["LD_PRELOAD"] = str(library)


def with_page_size(server: Server, size: int) -> Server:
    """From its next start, sysconf and madvise act for the server as with pages of that size."""
    preload_odd_machine(server)
    server.env["ODD_PAGE_SIZE"] = str(size)
    return server


def with_network_locks(server: Server) -> Server:
    """From its next start, flock acts for the server as its manual says that it does on NFS."""
    preload_odd_machine(server)
    server.env["ODD_LOCKS"] = "nfs"
    return server


class SlowDisk:
    """Can hold up a server's reads or writes, from its next start."""

    def __init__(self, server: Server) -> None:
        preload_odd_machine(server)
        self._server = server
        self._order = server.log_path.with_suffix(".stall")
        self._earlier_stalls = 0
        server.env["ODD_STALL"] = str(self._order)

    @contextmanager
    def stalling(self, call: str, part_of_path: str) -> Iterator[None]:
        """No `call`, "read", "write" or "map", on such a file returns before the block ends."""
        self.move_stall(call, part_of_path)
        try:
            yield
        finally:
            self._order.unlink()

    def move_stall(self, call: str, part_of_path: str) -> None:
        self._earlier_stalls = self._stalls()
        draft = self._order.with_suffix(".draft")
        draft.symlink_to(f"{call} {part_of_path}")
        draft.rename(self._order)

    def wait_for_stall(self) -> None:
        wait_until(lambda: self._stalls() > self._earlier_stalls, "a call to meet the stall")

    def _stalls(self) -> int:
        return self._server.log().count("the disk stalls")
