"""Replies and statistics that clients and dashboards expect of Redis 8."""

import pytest

from tests.harness import wait_until


@pytest.fixture(scope="module")
def servers(module_lab):
    cluster = module_lab.cluster(replicas=0, sentinels=1)
    return {"node": cluster.primary(), "proxy": cluster.proxy, "redis": module_lab.peer("redis")}


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("role", ["node", "proxy"])
def test_subscriptions_are_confirmed_while_replies_are_off(servers, role, protocol):
    def conversation(server):
        with server.connect(protocol=protocol) as client:
            client.send_raw(
                b"CLIENT REPLY SKIP\r\nPSUBSCRIBE a*\r\nPUNSUBSCRIBE\r\nCLIENT REPLY OFF\r\n"
                b"SUBSCRIBE a b\r\nPING\r\nSUBSCRIBE\r\nUNSUBSCRIBE a b\r\nSUNSUBSCRIBE\r\n"
                b"ECHO muted\r\nCLIENT REPLY ON\r\n"
            )
            return list(iter(client.read_raw, b"+OK\r\n"))

    assert conversation(servers[role]) == conversation(servers["redis"])


@pytest.mark.parametrize("role", ["node", "proxy"])
def test_long_patterns_match(servers, role):
    long = "ab" * 1000
    keys = [long, f"x{long}", f"x{long}y", f"x{long[1:]}y", f"{long}*{long}", "short"]
    patterns = [f"*{long}", f"*{long}*", f"x*{long}?", f"*{long}*{long}", f"*{long}\\**"]
    patterns += ["*" + "?" * 2001, f"*[x-y]*{long}*[^a]", f"**{long}**", "*a" * 600 + "*y"]

    def matches(server):
        with server.connect() as client:
            client.pipeline(["SET", key, 1] for key in keys)
            return [sorted(client("KEYS", pattern)) for pattern in patterns]

    assert matches(servers[role]) == matches(servers["redis"])


def test_waits_that_end_without_an_element_are_counted(lab, node):
    def story(server):
        with server.connect() as popper, server.connect() as reader, server.connect() as admin:
            popper_id = popper("CLIENT", "ID")
            admin("XGROUP", "CREATE", "s", "g", "$", "MKSTREAM")
            admin("WATCH", "w")
            assert popper("BLPOP", "list", 0.01) is None
            popper.send("BZPOPMIN", "x", "y", 600)
            reader.send("XREADGROUP", "GROUP", "g", "c", "BLOCK", 0, "STREAMS", "s", ">")
            waiting = wait_until(lambda: (now := server.info())["blocked_clients"] == 2 and now)
            admin("CLIENT", "UNBLOCK", popper_id, "ERROR")
            admin("DEL", "s")
            popper.read(), reader.read()
        after = server.info("all")
        gauges = ["total_blocking_keys", "total_blocking_keys_on_nokey", "total_watched_keys"]
        gauges += ["clients_in_timeout_table", "watching_clients"]
        counts = [after.get(f"cmdstat_{name}", "") for name in ("blpop", "bzpopmin", "xreadgroup")]
        return (
            {name: waiting.get(name) for name in gauges},
            [[part for part in line.split(",") if "usec" not in part] for line in counts],
            {name: value for name, value in after.items() if name.startswith("errorstat_")},
        )

    assert story(node) == story(lab.peer("redis"))


def test_the_event_loop_is_measured(node, client):
    before = node.info("stats")
    for _ in range(50):
        client("EVAL", "for i = 1, 10000 do end", 0)
    after = node.info("stats")
    assert after["eventloop_cycles"] >= before["eventloop_cycles"] + 50
    for name in ("eventloop_duration_sum", "eventloop_duration_cmd_sum"):
        assert after[name] > before[name]
    for name in ("cycles_per_sec", "duration_usec"):
        wait_until(lambda n=name: node.info("stats")[f"instantaneous_eventloop_{n}"] > 0)
