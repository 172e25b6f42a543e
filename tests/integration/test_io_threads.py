"""A node with I/O threads. `./run soak threads` runs every other test with them too."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness import Ledger, encode, wait_until
from tests.harness.certificates import Authority


def io_threads_of(node):
    names = Path(f"/proc/{node.pid}/task").glob("*/comm")
    return sum(name.read_text() == "picket-io\n" for name in names)


def test_the_number_of_threads_follows_the_setting_or_else_the_cores(lab):
    node = lab.node(io_threads=3)
    assert node.info("server")["io_threads"] == 3
    wait_until(lambda: io_threads_of(node) == 2, "two threads beside the keyspace thread")
    node.launcher = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    node.restart(io_threads=0)
    assert node.info("server")["io_threads_active"] == 0
    assert io_threads_of(node) == 0


def test_clients_on_several_threads_get_their_own_replies_in_order(lab):
    identity = Authority(lab.folder).issue("server")
    port = lab.ports.take()
    node = lab.node(start=False, io_threads=3, port=0, tls_port=port, **identity.settings())
    node.tls = identity.context()
    node.start()

    def converse(number):
        value = str(number) * 700_000
        with node.connect() as client:
            client("SET", f"large{number}", value)
            replies = client.pipeline([["INCR", f"count{number}"]] * 2000)
            assert replies == list(range(1, 2001))
            assert client.pipeline([["GET", f"large{number}"]] * 5) == [value] * 5

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(converse, range(6)))
    wait_until(lambda: node.info("clients")["connected_clients"] == 1, "the clients to be gone")


def test_a_client_that_never_reads_is_closed_at_its_limit(lab):
    node = lab.node(io_threads=2, client_output_buffer_limit="normal 20mb 0 0")
    node.call("SET", "large", "v" * 1_000_000)
    with node.connect() as client:
        client.send_raw(encode("GET", "large") * 100)
        wait_until(lambda: "closing client" in node.log(), "the node to close it")
    assert node.call("PING") == "PONG"


def test_a_failover_loses_nothing(lab):
    cluster = lab.cluster(sentinels=1, node={"io_threads": 2})
    with Ledger(cluster.proxy.connect) as ledger:
        ledger.wait_for_writes()
        cluster.primary().kill()
        ledger.wait_for_writes()
    assert ledger.errors == []
    assert ledger.counts == list(range(1, len(ledger.counts) + 1))
    ledger.verify()
