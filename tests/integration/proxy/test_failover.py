"""A client of the proxy sees a failover as a pause. PROXY_FAILOVERS sets the number of rounds."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from redis.sentinel import Sentinel

from tests.harness import Ledger, ReplyError, encode, wait_until

ROUNDS = int(os.environ.get("PROXY_FAILOVERS", "1"))


@contextmanager
def counting(proxy, key):
    """Pipelines reads and increments, and checks that each reply is the only possible one."""
    stop = threading.Event()
    wrong = []

    def work():
        batch = [["INCR", key]] * 20 + [["GET", key], ["MULTI"], ["INCR", key], ["EXEC"]]
        with proxy.connect() as connection:
            total = 0
            while not wrong and not stop.wait(0.001):
                expected = [*range(total + 1, total + 21), str(total + 20), "OK", "QUEUED"]
                total += 21
                try:
                    replies = connection.pipeline(batch)
                except OSError as problem:
                    replies = [problem]
                if replies != [*expected, [total]]:
                    wrong.append((total, replies))

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert not wrong


def kill(cluster, victim, ledger):
    victim.kill()
    ledger.wait_for_writes()


def freeze(cluster, victim, ledger):
    victim.pause()
    ledger.wait_for_writes()
    victim.resume()
    wait_until(lambda: victim.call("ROLE")[0] == "slave", "the thawed primary to step down")


def terminate(cluster, victim, ledger):
    victim.stop()


def hand_over(cluster, victim, ledger):
    cluster.admin("failover", victim.shard)


@pytest.mark.parametrize("fault", [kill, freeze, terminate, hand_over])
def test_no_error_no_loss_and_no_double_write(lab, fault):
    cluster = lab.cluster(
        2,
        sentinels=1,
        down_after_milliseconds=1000 if fault is freeze else 5000,
        proxy={"proxy_hold_milliseconds": 50_000},
    )
    proxy = cluster.proxy
    with Ledger(proxy.connect) as ledger, counting(proxy, "a"), counting(proxy, "b"):
        for number in range(2 * ROUNDS):
            ledger.wait_for_writes()
            fault(cluster, cluster.primary(f"shard{number // 2 % 2}"), ledger)
            cluster.start()
        ledger.wait_for_writes()
    assert ledger.errors == []
    assert ledger.counts == list(range(1, len(ledger.counts) + 1))
    ledger.verify()


def test_a_lone_node_that_restarts_answers_from_its_snapshot_and_log(lab):
    cluster = lab.cluster(1, 0, sentinels=1, proxy={"proxy_hold_milliseconds": 50_000})
    with Ledger(cluster.proxy.connect) as ledger, counting(cluster.proxy, "a"):
        for _ in range(2 * ROUNDS):
            ledger.wait_for_writes(10)
            cluster.proxy.call("SAVE")
            cluster.nodes[0].restart(kill=True)
        ledger.wait_for_writes(10)
    assert ledger.errors == []
    ledger.verify()


def test_waiters_subscribers_and_scripts_outlast_a_frozen_primary(lab):
    cluster = lab.cluster(sentinels=1, proxies=2, down_after_milliseconds=1000)
    first, second = cluster.proxies
    sha = second.call("SCRIPT", "LOAD", "return redis.call('rpush', KEYS[1], 'job')")
    with first.connect() as worker, first.connect() as reader, first.connect() as listener:
        worker.send("BRPOP", "jobs", 0)
        reader.send("XREAD", "BLOCK", 0, "STREAMS", "events", "$")
        listener("PSUBSCRIBE", "n*")
        old = cluster.primary()
        wait_until(lambda: old.info("clients")["blocked_clients"] == 2)
        with old.connect() as direct:
            old.pause()
            direct.send("SET", "stale", 1)
            assert first.call("EVALSHA", sha, 1, "jobs") == 1
            second.call("XADD", "events", "1-1", "f", "v")
            wait_until(lambda: second.call("PUBLISH", "news", "text") == 1, "the subscription")
            assert worker.read() == ["jobs", "job"]
            assert reader.read() == [["events", [["1-1", ["f", "v"]]]]]
            assert listener.read() == ["pmessage", "n*", "news", "text"]

            old.resume()
            assert direct.is_closed() or isinstance(direct.read(), ReplyError)
    assert first.call("EXISTS", "stale", "jobs") == 0


def test_a_silent_shard_gives_bounded_errors_and_holds_up_no_other(lab):
    cluster = lab.cluster(2, 0, sentinels=1, proxy={"proxy_hold_milliseconds": 60_000})
    proxy = cluster.proxy
    with proxy.connect() as stuck, proxy.connect() as other:
        stuck("SET", "b", 1)
        other("SET", "a", 1)
        silent = cluster.primary("shard0")
        silent.pause()
        other("CONFIG", "SET", "proxy-hold-milliseconds", 1000)
        stuck.send_raw(b"INCR b\r\nGET b\r\n")
        wait_until(lambda: proxy.call("CLIENT", "LIST").count("cmd=get") == 1)
        other("CONFIG", "SET", "proxy-hold-milliseconds", 60_000)
        assert other.pipeline([["INCR", "a"]] * 100)[-1] == 101
        other("CONFIG", "SET", "proxy-hold-milliseconds", 1000)
        assert str(stuck.read()).startswith("ERR outcome unknown: no reply from shard shard0")
        assert str(stuck.read()).startswith("CLUSTERDOWN no reply from shard shard0")
        other("CONFIG", "SET", "proxy-hold-milliseconds", 60_000)
        silent.resume()
        assert stuck("GET", "b") in ("1", "2")


def test_an_exec_that_is_refused_for_want_of_a_topology_ends_its_transaction(lab):
    proxy = lab.cluster(start=False, proxy={"proxy_hold_milliseconds": 100}).proxy.start()
    with proxy.connect() as client:
        client("MULTI")
        assert client.error("EXEC").startswith("CLUSTERDOWN")
        assert client("PING") == "PONG"


def test_a_flood_towards_a_silent_shard_is_not_read_and_then_applied_once(lab):
    cluster = lab.cluster(2, 0, sentinels=1, proxy={"proxy_hold_milliseconds": 100_000})
    proxy, silent = cluster.proxy, cluster.primary("shard0")
    request, requests = encode("APPEND", "b", "x" * 10_000), 5000
    with proxy.connect() as flooding, ThreadPoolExecutor(1) as pool:
        silent.pause()
        sending = pool.submit(flooding.send_raw, request * requests)

        def unread():
            return max(int(client["qbuf"]) for client in proxy.redis().client_list())

        wait_until(lambda: unread() > 1 << 20, "the proxy to stop taking requests")
        assert [proxy.call("INCR", "a") for _ in range(100)][-1] == 100
        assert unread() < 2 << 20 and not sending.done()
        silent.resume()
        assert [flooding.read() for _ in range(requests)][-1] == 10_000 * requests


def test_reads_go_to_a_replica_on_request_and_to_the_primary_without_one(lab):
    cluster = lab.cluster(sentinels=1)
    [replica] = cluster.replicas()
    with cluster.proxy.connect() as client:
        client("SET", "k", 1)
        assert client("WAIT", 1, 0) == 1
        client("READONLY")
        wait_until(lambda: client("GET", "k") and replica.info("stats")["keyspace_hits"] > 0)
        assert client("INCR", "k") == 2
        replica.kill()
        assert client("GET", "k") == "2"


def test_sentinels_hand_out_a_live_proxy_and_a_stopping_one_finishes_its_requests(lab):
    cluster = lab.cluster(1, 0, sentinels=1, proxies=2)
    sentinel = cluster.sentinels[0]

    def handed_out():
        named = sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "picket")
        return next((p for p in cluster.proxies if named and p.port == int(named[1])), None)

    first = wait_until(handed_out, "a proxy to register")
    node = cluster.primary()
    with first.connect() as client:
        node.pause()
        client.send("INCR", "n")
        wait_until(lambda: "cmd=incr" in first.call("CLIENT", "LIST"))
        first.signal(signal.SIGTERM)
        wait_until(lambda: handed_out() not in (first, None), "the other proxy")
        node.resume()
        assert client.read() == 1
    assert first.wait_exit() == 0
    assert Sentinel([(sentinel.host, sentinel.port)]).master_for("picket").incr("n") == 2
