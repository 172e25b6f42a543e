"""What BGSAVE costs clients and memory, and how long its file takes to load."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

from tests.harness import Connection, Server, encode
from tests.harness.resp import parse_info

from .frame import CORES, ON_CLIENT_CORE, TITLES, Bench, Table, progress, start


def saving(client: Connection) -> bool:
    return bool(parse_info(client("INFO", "persistence"))["rdb_bgsave_in_progress"])


def worst_pause(server: Server) -> float:
    """The longest wait for a reply from BGSAVE to its end, BGSAVE's own included. In seconds."""
    affinity = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {CORES[-1]})
    with server.connect() as client:
        began = time.perf_counter()
        client("BGSAVE")
        worst = time.perf_counter() - began
        while saving(client):
            for _ in range(20):
                began = time.perf_counter()
                client("GET", "key:000000000000")
                worst = max(worst, time.perf_counter() - began)
    os.sched_setaffinity(0, affinity)
    return worst


def memory_with_children(server: Server) -> int:
    """Kilobytes, counting once the pages that a forked child shares."""
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    total = 0
    for pid in [server.pid, *children]:
        with suppress(OSError, IndexError):  # A child may just have ended.
            total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total


def pipe(server: Server, requests: Path) -> subprocess.Popen[bytes]:
    command = [*ON_CLIENT_CORE, "redis-cli", "-p", str(server.port), "--pipe"]
    with requests.open("rb") as source:
        return subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL)


def growth(server: Server, requests: Path) -> float:
    """Overwrites every key, with some snapshot running all the while."""
    before = peak = memory_with_children(server)
    with server.connect() as client:
        client("BGSAVE")
        writer = pipe(server, requests)
        while writer.poll() is None or saving(client):
            if writer.returncode is None and not saving(client):
                client("BGSAVE")
            peak = max(peak, memory_with_children(server))
            time.sleep(0.05)
    assert writer.returncode == 0
    return peak / before - 1


def load_time(server: Server) -> float:
    """From starting the process to its first answer that is not LOADING."""
    server.kill()
    began = time.perf_counter()
    server.start()
    return time.perf_counter() - began


def run(bench: Bench) -> Iterator[Table]:
    keys = bench.scaled(4_000_000)
    table = Table(
        f"BGSAVE of {keys:,} keys of 16 bytes with 64-byte values: medians of {bench.repeat} runs.",
        ["Server", "Worst pause ms", "Growth while overwritten", "Loading s"],
    )
    requests = bench.folder / "snapshot.resp"
    with requests.open("wb") as file:
        # Random values, so that compression favours nobody.
        file.writelines(encode("SET", f"key:{n:012}", os.urandom(64)) for n in range(keys))
    for contender in bench.contenders:
        progress(f"snapshot: {contender}")
        with bench.lab() as lab:
            server = start(lab, contender)
            assert pipe(server, requests).wait() == 0
            runs = [
                (worst_pause(server), growth(server, requests), load_time(server))
                for _ in range(bench.repeat)
            ]
            assert server.call("DBSIZE") == keys
        pause, grown, loading = map(median, zip(*runs, strict=True))
        table.add(TITLES[contender], f"{pause * 1000:.1f}", f"{grown:.1%}", f"{loading:.2f}")
    requests.unlink()
    yield table
