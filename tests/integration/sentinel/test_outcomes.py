"""An operator's command claims neither failure nor success unless that is settled."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import PICKET, ReplyError, wait_until


def reply_of(server, *words):
    try:
        return str(server.call(*words))
    except ReplyError as error:
        return str(error)


def is_agreed_down(sentinel, shard):
    return "s_down" in str(sentinel.call("SENTINEL", "REPLICAS", shard))


def test_without_a_majority_every_outcome_is_unknown(lab):
    cluster = lab.cluster(shards=2, proxies=0, sentinel={"quorum": 1})
    primary, [replica], [dead] = cluster.primary(), cluster.replicas(), cluster.replicas("shard1")
    survivor = cluster.leader()
    dead.kill()
    wait_until(lambda: is_agreed_down(survivor, "shard1"), "the replica to be down")
    # While the set names it, forgetting it is refused at once, which needs no majority.
    wait_until(lambda: not cluster.status()["shards"][1]["nodes"][1]["in_sync"], "it to be dropped")
    for sentinel in cluster.sentinels:
        if sentinel is not survivor:
            sentinel.pause()

    def admin(*arguments):
        done = cluster.admin(*arguments, check=False)
        return done.stderr if done.returncode == 1 else f"status {done.returncode}: {done.stdout}"

    requests = [
        (admin, "failover", "shard0"),
        (admin, "forget", dead.address),
        (admin, "move", "--slots", "0", "--to", "shard1"),
        (admin, "move", "--cancel"),
        (reply_of, survivor, "SENTINEL", "FAILOVER", "shard0"),
        (reply_of, survivor, "SENTINEL", "RESET", "shard1"),
        (reply_of, primary, "FAILOVER"),
        (reply_of, replica, "CLUSTER", "FAILOVER"),
        (reply_of, primary, "CLUSTER", "FORGET", dead.address),
    ]
    with ThreadPoolExecutor(len(requests) + 1) as pool:
        answers = [pool.submit(*request) for request in requests]
        wait_until(lambda: not any(s["leader"] for s in cluster.status()["sentinels"]), "no leader")
        nothing_to_move = pool.submit(admin, "move", "--slots", "1", "--to", "shard0")
    assert [a.result() for a in answers if "outcome unknown" not in a.result()] == []
    assert "may be out of date" in nothing_to_move.result()


def test_a_refusal_is_not_final_while_a_frozen_sentinel_has_the_request(lab):
    cluster = lab.cluster(proxies=0)
    primary, leader = cluster.primary(), cluster.leader()
    refused = ("FAILOVER", "TO", "127.0.0.1", 1)
    assert reply_of(primary, *refused).startswith("ERR shard shard0 has no node")
    # The node asks one of them first. The leader comes last, since an election may change which.
    for sentinel in sorted(cluster.sentinels, key=lambda it: it is leader):
        sentinel.pause()
        reply = reply_of(primary, *refused)
        sentinel.resume()
        if reply.startswith("ERR outcome unknown"):
            return
    pytest.fail("every refusal was given as final")


def test_slots_that_are_on_their_way_out_are_not_said_to_be_in_place(lab):
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1, node={"move_rate_limit": 1024})
    with cluster.proxy.connect() as client:
        client.pipeline(("SET", f"{{b}}{n}", f"{n}" * 2000) for n in range(1000))
    moving = ["--slots", 3300, "--to", "shard1", "--sentinels", cluster.sentinel_addresses]
    lab.background(PICKET, "move", *moving)
    wait_until(lambda: cluster.status()["moves"], "the move to begin")
    done = cluster.admin("move", "--slots", 3300, "--to", "shard0", check=False)
    assert done.returncode == 1 and "shard0 is giving" in done.stderr


def test_a_setting_that_was_changed_but_not_saved_says_so(lab):
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0, start=False)
    [sentinel] = cluster.sentinels
    folder = lab.folder / "settings"
    folder.mkdir()
    sentinel.config_file = folder / "sentinel.conf"
    sentinel.config_file.write_text("")
    cluster.start()
    folder.rename(lab.folder / "elsewhere")
    with pytest.raises(ReplyError, match="The change is in force"):
        sentinel.call("SENTINEL", "SET", "shard0", "failover-timeout", 4321)
    assert sentinel.call("CONFIG", "GET", "failover-timeout")[1] == "4321"
