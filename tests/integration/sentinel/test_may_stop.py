"""`picket may-stop`, and the hook with which a Kubernetes pod waits for it."""

import os

import pytest

from tests.harness import PICKET, ROOT, wait_until
from tests.harness.web import http_port


def objection(cluster, server):
    return cluster.admin("may-stop", server.address, check=False).stderr


def test_the_last_working_copy_must_wait_for_another(lab):
    cluster = lab.cluster(sentinels=1)
    primary, [replica] = cluster.primary(), cluster.replicas()
    for server in cluster.servers:
        cluster.admin("may-stop", server.address, "--wait", 60)
    replica.kill()
    wait_until(lambda: "no other node of shard0 is in sync" in objection(cluster, primary))
    assert objection(cluster, replica) == ""
    replica.spawn()
    cluster.admin("may-stop", primary.address, "--wait", 60)
    assert "is known as" in cluster.admin("may-stop", "nobody", check=False).stderr


def test_the_majority_must_wait_and_so_must_a_node_without_it(lab):
    cluster = lab.cluster(proxies=0)
    first, second, _ = cluster.sentinels
    cluster.admin("may-stop", second.address, "--wait", 60)
    first.kill()
    wait_until(lambda: "would lose their majority" in objection(cluster, second))
    assert objection(cluster, first) == ""
    cluster.admin("may-stop", cluster.nodes[0].address, "--wait", 60)
    second.kill()
    wait_until(lambda: "no sentinel leads" in objection(cluster, cluster.nodes[0]))

    # A sentinel that is cut off sees the same of a node that is well.
    cluster.nodes[0].kill()
    wait_until(lambda: not cluster.status()["whole"], "the node to seem down")
    assert "do not stop" in objection(cluster, cluster.nodes[0])


def test_nothing_waits_for_a_stand_in_that_will_never_come(lab):
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0)
    lab.add_shard(cluster)
    empty_primary, [its_replica] = cluster.primary("shard1"), cluster.replicas("shard1")
    its_replica.kill()
    wait_until(lambda: not cluster.status()["healthy"])
    assert objection(cluster, cluster.nodes[0]) == objection(cluster, empty_primary) == ""


class TestHook:
    @pytest.fixture
    def cluster(self, lab):
        """Its replica is down."""
        cluster = lab.cluster(sentinels=1, proxies=0)
        cluster.replicas()[0].kill()
        wait_until(lambda: objection(cluster, cluster.primary()))
        return cluster

    @staticmethod
    def hook(lab, cluster, node, seconds=600, names="*"):
        """`names` is a shell pattern of those that the pod's name server knows."""
        programs = lab.folder / "programs"
        programs.mkdir(exist_ok=True)
        (programs / "getent").write_text(f"#!/bin/bash\n[[ $2 == {names} ]]\n")
        (programs / "getent").chmod(0o755)
        variables = [
            f"PATH={programs}:{PICKET.parent}:{os.environ['PATH']}",
            f"PICKET_SENTINELS={cluster.sentinel_addresses}",
            f"PICKET_ANNOUNCE_HOST={node.host}",
            f"PICKET_PORT={node.port}",
            f"PICKET_HTTP_PORT={http_port(node)}",
        ]
        script = ROOT / "deploy/docker/wait-to-stop"
        return lab.background(script, node.port, seconds, launcher=["env", *variables])

    def test_it_returns_once_the_other_copy_is_back(self, lab, cluster):
        hook = self.hook(lab, cluster, cluster.primary())
        wait_until(lambda: hook.log().count("do not stop") >= 2, "the hook to ask again")
        cluster.start()
        assert hook.wait_exit() == 0 and "may stop" in hook.log()

    def test_it_gives_up_in_the_end(self, lab, cluster):
        assert self.hook(lab, cluster, cluster.primary(), seconds=1).wait_exit() == 1

    def test_it_does_not_hold_up_the_removal_of_everything(self, lab, cluster):
        assert self.hook(lab, cluster, cluster.primary(), names="kubernetes.*").wait_exit() == 0

    def test_it_does_not_keep_a_node_that_never_joined(self, lab, cluster):
        stranger = lab.node(sentinels=f"127.0.0.1:{lab.ports.take()}", shard="shard0")
        assert self.hook(lab, cluster, stranger).wait_exit() == 0
