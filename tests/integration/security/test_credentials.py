"""Each port of each role refuses whoever lacks its credentials, and secrets do not leak."""

import base64
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import PICKET, Ledger, picket, run, wait_until
from tests.harness.web import fetch

PASSWORD, SECRET, TOKEN = "client-word", "cluster word", "http:word"


@pytest.fixture(scope="module")
def cluster(module_lab):
    files = {}
    for name, text in [
        ("requirepass", PASSWORD),
        ("cluster_secret", SECRET),
        ("http_password", TOKEN),
    ]:
        files[f"{name}_file"] = module_lab.folder / name
        files[f"{name}_file"].write_text(text + "\n")
    return module_lab.cluster(2, sentinels=1, allow_drills=True, loglevel="debug", **files)


@pytest.fixture
def roles(cluster):
    return [cluster.sentinels[0], cluster.nodes[0], cluster.proxy]


def test_resp_ports_need_the_password(roles):
    for server in roles:
        with server.connect(password=None) as client:
            for command in (["INFO"], ["CONFIG", "GET", "*"], ["SUBSCRIBE", "x"]):
                assert client.error(*command).startswith("NOAUTH")
            assert client.error("AUTH", "wrong").startswith("WRONGPASS")
            assert client.error("AUTH", "picket-cluster", PASSWORD).startswith("WRONGPASS")
            assert client("AUTH", PASSWORD) == "OK"
            assert client("ACL", "WHOAMI") == "default"


INTERNAL = [
    ["FOLLOW", 1],
    ["LINK", "id", 1],
    ["RESUME", "id", 1, 1, 1],
    ["PUBLISH", 1, 1, "channel", "message"],
    ["IMPORT", "x"],
    ["EPOCH", 9, "id", 0],
    ["DRILL", "KILL"],
]


def test_a_client_cannot_pose_as_a_process_or_start_a_drill(cluster):
    for server, commands in [(cluster.primary(), INTERNAL), (cluster.sentinels[0], INTERNAL[-1:])]:
        with server.connect(password=None) as stranger, server.connect() as client:
            for words in commands:
                assert stranger.error("PICKET", *words).startswith("NOAUTH")
                assert "needs the cluster-secret" in client.error("PICKET", *words)
            client("AUTH", SECRET)
            assert client("PICKET", "DRILL", "PAUSE", 1) == "OK"
            client("AUTH", PASSWORD)
            assert "needs the cluster-secret" in client.error("PICKET", "DRILL", "KILL")


def test_grpc_ports_need_the_secret(roles):
    addresses = ",".join(server.address for server in roles)

    def ask(secret):
        env = {"PICKET_CLUSTER_SECRET": secret}
        return picket("status", "--sentinels", addresses, env=env, check=False)

    for done in ThreadPoolExecutor().map(ask, ["", "wrong", PASSWORD]):
        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.count("differ in cluster-secret") == 3, done.stderr


def test_nothing_joins_without_the_secret(lab, cluster):
    sentinel = cluster.sentinels[0]
    before = cluster.status()
    port = lab.ports.take()
    outsiders = [
        lab.node(sentinels=sentinel.address, shard="shard0", cluster_secret="wrong"),
        lab.proxy(sentinels=sentinel.address, masterauth=PASSWORD),
        lab.sentinel(port=port, peers=f"{sentinel.address},127.0.0.1:{port}"),
    ]
    for outsider in outsiders:
        wait_until(lambda o=outsider: "differ in cluster-secret" in o.log(), f"{outsider} refused")
    after = cluster.status()
    assert (len(after["sentinels"]), len(after["proxies"])) == (1, 1)
    assert [len(shard["nodes"]) for shard in after["shards"]] == [2, 2]
    assert after["cluster_id"] == before["cluster_id"]


def test_http_ports_need_their_password_except_for_probes(cluster, roles):
    def basic(pair):
        return "Basic " + base64.b64encode(pair.encode()).decode()

    guarded = [(server, "/metrics") for server in roles]
    guarded += [(cluster.sentinels[0], path) for path in ("/", "/status.json", "/page.js")]
    for server, path in guarded:
        assert fetch(server, path).status == 401
        for wrong in (
            "Bearer",
            f"Bearer {PASSWORD}",
            basic(TOKEN),
            "Basic !!!=",
            f"Digest {TOKEN}",
        ):
            assert fetch(server, path, {"Authorization": wrong}).status == 401
        for right in (
            f"Bearer {TOKEN}",
            *(basic(f"{user}:{TOKEN}") for user in ("a", "ab", "abc")),
        ):
            assert fetch(server, path, {"Authorization": right}).status == 200
    for server in roles:
        assert fetch(server, "/healthz").status == fetch(server, "/readyz").status == 200


def test_the_secret_carries_replication_moves_and_messages(cluster):
    with Ledger(cluster.proxy.connect) as ledger:
        ledger.wait_for_writes()
        cluster.admin("failover", "shard0")
        cluster.admin("move", "--slots", "0-99", "--to", "shard1")
        cluster.admin("rebalance", "--by", "memory", "--dry-run")
        ledger.wait_for_writes()
    ledger.verify()
    with cluster.primary("shard0").connect() as listener:
        listener("SUBSCRIBE", "news")
        cluster.primary("shard1").call("PUBLISH", "news", "hello")
        assert listener.read() == ["message", "news", "hello"]


def test_secrets_show_nowhere(cluster):
    node = cluster.primary()
    node.call("CONFIG", "SET", "slowlog-log-slower-than", 0)
    node.call("CONFIG", "SET", "primaryauth", SECRET, "tls-key-file-pass", SECRET)
    node.call("CONFIG", "SET", "primaryauth", "")
    shown = [str(node.call("SLOWLOG", "GET", -1))]
    for server in cluster.servers:
        commands = (["CONFIG", "GET", "*"], ["INFO", "ALL"], ["ACL", "LIST"], ["ACL", "LOG"])
        shown += [server.log(), *(str(server.call(*command)) for command in commands)]
    for secret in (PASSWORD, SECRET, TOKEN):
        assert not [text for text in shown if secret in text]


def test_config_rewrite_leaves_a_secret_in_its_file(lab):
    (lab.folder / "password").write_text(PASSWORD + "\r\n")
    (lab.folder / "empty.conf").write_text("")
    node = lab.node(start=False, requirepass_file=lab.folder / "password")
    node.config_file = lab.folder / "node.conf"
    node.config_file.write_text(f"include {lab.folder / 'empty.conf'}\n")
    node.start().call("CONFIG", "REWRITE")
    assert PASSWORD not in node.config_file.read_text()
    assert node.restart().call("PING") == "PONG"


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, [], "No such file"),
        ("\n", [], "must hold 1 to 4096 bytes"),
        ("x" * 5000, [], "must hold 1 to 4096 bytes"),
        ("x", ["--cluster-secret", "y"], "both set"),
    ],
    ids=["missing", "empty", "long", "both"],
)
def test_a_bad_secret_file_stops_the_start(lab, content, flags, cause):
    if content is not None:
        (lab.folder / "secret").write_text(content)
    usual = ["--port", lab.ports.take(), "--dir", lab.folder, "--cluster-secret-file", "secret"]
    done = picket("node", *usual, *flags, check=False)
    assert done.returncode == 1 and cause in done.stderr


FAR = "192.0.2.1"
HTTP_STATUS = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1])
connection.request("GET", sys.argv[2])
print(connection.getresponse().status)
"""


def test_protected_mode_guards_every_port_by_default(lab):
    """In a network of the test's own, where an address other than loopback can be had."""
    unshare = ["unshare", "--map-root-user", "--net"]
    if run(*unshare, "true", check=False).returncode != 0:
        pytest.skip("this machine allows no network namespace")
    setup = f"ip link set lo up && ip address add {FAR}/32 dev lo && echo up && exec sleep 600"
    holder = lab.background(*unshare, "sh", "-c", setup)
    wait_until(lambda: holder.log() == "up\n", "a network namespace")
    inside = ["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]
    cluster = lab.cluster(1, 0, sentinels=1, start=False, bind="*")
    for server in cluster.servers:
        server.launcher = inside
        server.spawn()
    run(*inside, PICKET, "status", "--wait", 60, "--sentinels", cluster.sentinel_addresses)

    def http_status(host, server, path):
        address = f"{host}:{server.port + 4200}"
        return run(*inside, sys.executable, "-c", HTTP_STATUS, address, path, check=False).stdout

    for server in cluster.servers:
        wait_until(lambda s=server: http_status("127.0.0.1", s, "/metrics") == "200\n")
        assert http_status(FAR, server, "/metrics") == "403\n"
        assert http_status(FAR, server, "/healthz") == "200\n"
        refused = run(*inside, "redis-cli", "-h", FAR, "-p", server.port, "PING", check=False)
        assert "DENIED" in refused.stdout + refused.stderr
    addresses = ",".join(f"{FAR}:{server.port}" for server in cluster.servers)
    refused = run(*inside, PICKET, "status", "--sentinels", addresses, check=False)
    assert refused.stderr.count("protected mode") == 3, refused.stderr

    for server in cluster.servers:
        for mode, status in (("no", "200\n"), ("yes", "403\n")):
            run(*inside, "redis-cli", "-p", server.port, "CONFIG", "SET", "protected-mode", mode)
            wait_until(lambda s=server, want=status: http_status(FAR, s, "/metrics") == want)
