"""What grows with the number of keys and of connections, and what comes back after deletion."""

import resource
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack

from tests.harness import Server, wait_until

from .frame import (
    KEY,
    TITLES,
    VALUE,
    Bench,
    Case,
    Subject,
    Table,
    fill,
    load,
    measure,
    progress,
    resident_bytes,
    start,
)

ALL_DIFFERENT = 2_000_000_000
"""A range of random keys so wide that nearly every SET makes a new one."""
RETURN_SECONDS = 10
"""How long a server is given to return freed memory."""


def more_keys(bench: Bench) -> Table:
    table = Table(
        "Filling an empty server over one connection at pipeline 32; one run.",
        ["Keys", "Server", "CPU ns for a key", "Bytes for a key", "Longest wait ms"],
    )
    for keys in (1_000_000, 10_000_000):
        case = Case("fill", ["SET", KEY, VALUE], keys, keys=ALL_DIFFERENT, connections=1)
        for contender in bench.contenders:
            progress(f"{bench.scaled(keys):,} keys: {contender}")
            with bench.lab() as lab:
                server = start(lab, contender)
                empty = resident_bytes(server)
                speed = measure(bench, case, Subject(contender, server, [server]))
                size = (resident_bytes(server) - empty) / server.call("DBSIZE")
            cells = f"{1e9 / speed.per_cpu_second:.0f}", f"{size:.0f}", f"{speed.longest:.1f}"
            table.add(f"{bench.scaled(keys):,}", TITLES[contender], *cells)
    return table


def bytes_for_a_connection(server: Server, count: int) -> float:
    empty = resident_bytes(server)
    with ExitStack() as connections:
        for _ in range(count):
            client = connections.enter_context(socket.create_connection((server.host, server.port)))
            client.sendall(b"PING\r\n")
            assert client.recv(16) == b"+PONG\r\n"
        size = (resident_bytes(server) - empty) / count
    wait_until(lambda: int(server.info("clients")["connected_clients"]) < 3, "clients to leave")
    return size


def more_connections(bench: Bench) -> Table:
    count = bench.scaled(10_000)
    _, allowed = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, allowed))
    table = Table(
        f"Unpipelined GET over {count:,} connections; one run.",
        ["Server", "Bytes for a connection", "Per CPU second"],
    )
    for contender in bench.contenders:
        progress(f"{count:,} connections: {contender}")
        with bench.lab() as lab:
            server = start(lab, contender, maxclients=count + 100)
            size = bytes_for_a_connection(server, count)
            server.call("SET", "key", VALUE)
            case = Case("GET", ["GET", "key"], 200_000, pipeline=1, connections=count)
            speed = measure(bench, case, Subject(contender, server, [server]))
        table.add(TITLES[contender], f"{size:,.0f}", f"{speed.per_cpu_second / 1000:.0f}k")
    return table


def mass_deletion(bench: Bench) -> Table:
    table = Table(
        f"Resident MB above an empty server's, {RETURN_SECONDS} s after DEL of every key; one run.",
        ["Keys", "Server", "Full", "Afterwards"],
    )
    for count, length in (bench.scaled(1_000_000), 64), (bench.scaled(50_000), 4000):
        progress(f"deleting {count:,} keys")
        with bench.lab() as lab:
            servers = {name: start(lab, name) for name in bench.contenders}
            empty = {name: resident_bytes(server) for name, server in servers.items()}
            full = {}
            for name, server in servers.items():
                fill(server, count, "v" * length)
                full[name] = resident_bytes(server)
                load(server, (("DEL", f"key:{n:012}") for n in range(count)))
            time.sleep(RETURN_SECONDS)
            for name, server in servers.items():
                sizes = (
                    (size - empty[name]) >> 20 for size in (full[name], resident_bytes(server))
                )
                table.add(f"{count:,} of {length} bytes", TITLES[name], *sizes)
    return table


def run(bench: Bench) -> Iterator[Table]:
    parts = {"keys": more_keys, "connections": more_connections, "deletion": mass_deletion}
    for name in filter(bench.wants, parts):
        yield parts[name](bench)
