"""What the tests of slot moves share."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, islice
from threading import Event

from redis.crc import key_slot

from tests.harness import PICKET, Cluster, Connection, Lab, Node, Process, Server, wait_until

IN_MEMORY: dict[str, object] = {"save": "", "appendonly": False}

Step = Callable[[Connection, int], None]


def slot_of(key: str) -> int:
    return key_slot(key.encode())


def keys_within(slots: range, how_many: int, prefix: str = "key") -> list[str]:
    names = (f"{prefix}:{n}" for n in count())
    return list(islice((name for name in names if slot_of(name) in slots), how_many))


def store(server: Server, keys: Iterable[str], value: str = "v") -> None:
    with server.connect() as client:
        assert set(client.pipeline(("SET", key, value) for key in keys)) == {"OK"}


def owned(cluster: Cluster) -> dict[str, list[list[int]]]:
    return {shard["name"]: shard["slots"] for shard in cluster.status()["shards"]}


def stored_keys(node: Node) -> int:
    """Hidden keys too."""
    databases = node.info("keyspace").values()
    return sum(int(text.split(",")[0].removeprefix("keys=")) for text in databases)


def wait_for_phase(node: Node, phase: str) -> None:
    wait_until(lambda: node.info("cluster").get("move_phase") == phase, f"{node} to be {phase}")


def wait_for_moves(cluster: Cluster) -> None:
    wait_until(lambda: not cluster.status()["moves"], "the moves to end")


def begin_move(lab: Lab, cluster: Cluster, *arguments: object) -> Process:
    return lab.background(PICKET, "move", *arguments, "--sentinels", cluster.sentinel_addresses)


@contextmanager
def moving(lab: Lab, cluster: Cluster, *arguments: object) -> Iterator[Process]:
    """Runs `picket move` beside the block, and requires that it succeeds."""
    command = begin_move(lab, cluster, *arguments)
    yield command
    assert command.wait_exit(240) == 0, command.log()


@contextmanager
def repeating(server: Server, *steps: Step) -> Iterator[None]:
    """Calls each step over and over during the block, with a connection and the round's number."""
    stop = Event()

    def repeat(step: Step) -> None:
        with server.connect() as client:
            for number in count():
                step(client, number)
                if stop.wait(0.001):
                    return

    with ThreadPoolExecutor(len(steps)) as pool:
        runs = [pool.submit(repeat, step) for step in steps]
        try:
            yield
        finally:
            stop.set()
        for run in runs:
            run.result()
