"""Reads what `picket status --json` prints."""

import json
from collections.abc import Callable
from typing import Any

from tests.harness import wait_until

from .docker import SLOW

Status = dict[str, Any]


def wait_until_whole(ask: Callable[[], str], nodes: int, proxies: int = 1) -> Status:
    """Waits until that many processes, and three sentinels, are up and in sync."""

    def whole() -> Status:
        printed = ask()
        if not printed:
            raise ConnectionError("no sentinel answers")
        status: Status = json.loads(printed)
        members = [node for shard in status["shards"] for node in shard["nodes"]]
        groups = (members, status["sentinels"], status["proxies"])
        counts = [sum(process["up"] for process in group) for group in groups]
        if not status["healthy"] or counts != [nodes, 3, proxies]:
            raise ConnectionError(f"{counts} are up; {status['problems']}")
        return status

    return wait_until(whole, "a whole cluster", timeout=SLOW / 4)


def host_of(address: str) -> str:
    """The service's, pod's or machine's name in an announced address."""
    return address.split(":")[0].split(".")[0]


def primary_of(status: Status, shard: str) -> str:
    return next(host_of(found["primary"]) for found in status["shards"] if found["name"] == shard)


def leader_of(status: Status) -> str:
    return next(host_of(found["address"]) for found in status["sentinels"] if found["leader"])
