"""Secrets change under load, with no restart and no failed request."""

from tests.harness import Ledger, picket, wait_until


def accepts(server, *login):
    with server.connect(password=None) as connection:
        return connection.pipeline([["AUTH", *login]]) == ["OK"]


def test_a_users_password_rotates_with_two_commands(lab):
    cluster = lab.cluster(sentinels=1, proxies=2)
    admin, other = cluster.proxies
    admin.call("ACL", "SETUSER", "app", "on", ">old", "+@all", "~*")

    def login(password):
        connection = other.connect()
        connection.call("AUTH", "app", password)
        return connection

    with Ledger(lambda: login("old"), "before") as before:
        before.wait_for_writes(5)
        admin.call("ACL", "SETUSER", "app", ">new")
        with Ledger(lambda: login("new"), "after") as after:
            after.wait_for_writes(5)
            admin.call("ACL", "SETUSER", "app", "<old")
            after.wait_for_writes(5)
        before.wait_for_writes(5)
    assert before.errors == after.errors == []
    assert [server for server in cluster.servers if accepts(server, "app", "old")] == []


def test_the_cluster_secret_rotates_one_process_at_a_time(lab):
    cluster = lab.cluster(sentinels=1, start=False)
    files = {server: lab.folder / f"{server.name}.secret" for server in cluster.servers}
    for server, file in files.items():
        file.write_text("old\n")
        server.settings["cluster_secret_file"] = file
    cluster.start()
    [sentinel] = cluster.sentinels

    def rotate(*servers):
        for server in servers:
            files[server].write_text("new\n")
        for server in servers:
            wait_until(lambda s=server: "holds a new secret" in s.log(), f"{server} to read it")

    def hand_over():
        """The proxy and the old primary log in anew."""
        heir = cluster.wait_ready().replicas()[0]
        cluster.admin("failover", "shard0")
        ledger.wait_for_writes(5)
        assert cluster.primary() is heir

    with Ledger(cluster.proxy.connect) as ledger:
        rotate(cluster.nodes[0], cluster.proxy)
        hand_over()
        hand_over()
        rotate(cluster.nodes[1], sentinel)
        cluster.admin("config", "set", "secret-grace-seconds", 0)
        for server in cluster.servers:
            wait_until(lambda s=server: not accepts(s, "picket-cluster", "old"), "the grace to end")
        hand_over()
        # Every control connection is made again.
        sentinel.restart()
        wait_until(lambda: cluster.status()["healthy"] and cluster.status()["proxies"][0]["up"])
        ledger.wait_for_writes(5)
    ledger.verify()
    assert ledger.errors == []
    stale = ["--sentinels", sentinel.address, "--cluster-secret", "old", "--wait", 3]
    assert "differ in cluster-secret" in picket("status", *stale, check=False).stderr


def test_a_password_file_that_the_processes_also_use_rotates(lab):
    file = lab.folder / "password"
    file.write_text("old")
    cluster = lab.cluster(sentinels=1, requirepass_file=file, masterauth_file=file)
    with Ledger(cluster.proxy.connect) as ledger:
        ledger.wait_for_writes(5)
        file.write_text("new")
        wait_until(lambda: all(accepts(server, "new") for server in cluster.servers))
        assert all(accepts(server, "old") for server in cluster.servers)
        cluster.admin("config", "set", "secret-grace-seconds", 0)
        wait_until(lambda: not any(accepts(server, "old") for server in cluster.servers))
        cluster.admin("failover", "shard0")
        ledger.wait_for_writes(5)
    ledger.verify()
    assert ledger.errors == []
