"""Runs `picket backup --follow` and `picket mirror` beside a test."""

import re
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection
from pathlib import Path

from tests.harness import PICKET, Cluster, Lab, Process, Server, picket, wait_until
from tests.harness.web import parse_samples

TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z"


def start(lab: Lab, cluster: Cluster, *arguments: object) -> Process:
    return lab.background(PICKET, *arguments, "--sentinels", cluster.sentinel_addresses)


def follow(lab: Lab, cluster: Cluster, archive: Path, *more: object) -> Process:
    """Returns once the archive has a whole backup."""
    process = start(lab, cluster, "backup", "--follow", "--to", archive, *more)
    wait_until(lambda: picket("check", archive, check=False).returncode == 0, "a first backup")
    return process


def covered(archive: Path) -> list[tuple[float, float]]:
    spans = re.findall(f"covers ({TIME}) to ({TIME})", picket("check", archive).stdout)
    return [(seconds(first), seconds(last)) for first, last in spans]


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def wait_until_mirrored(source: Server, target: Server) -> None:
    """Writes a key, and waits for it to arrive."""
    count = source.call("INCR", "beacon")
    wait_until(lambda: target.call("GET", "beacon") == str(count), "the mirror to catch up")


def metrics_at(port: int) -> dict[str, float]:
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", "/metrics")
        return parse_samples(connection.getresponse().read().decode())
