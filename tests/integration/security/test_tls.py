"""TLS for clients and between processes, and the rotation of certificates."""

import os
import shutil
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import PICKET, Connection, Ledger, picket, run, wait_until
from tests.harness.certificates import Authority, Identity
from tests.harness.ports import CONTROL_DISTANCE
from tests.harness.server import as_flags
from tests.harness.web import fetch, metrics


@pytest.fixture
def authority(lab):
    return Authority(lab.folder)


@pytest.fixture
def identity(authority):
    return authority.issue("server")


def encrypt(server, identity, **settings):
    """Makes a server that has not started speak only TLS, on the port that it was given."""
    server.settings |= {"port": 0, "tls_port": server.port} | identity.settings() | settings
    server.tls = identity.context()
    return server


def tls_node(lab, identity, **settings):
    return encrypt(lab.node(start=False, save=""), identity, **settings).start()


def tls_cluster(lab, identity, *shape, **options):
    cluster = lab.cluster(*shape, start=False, tls_cluster=True, **options)
    for server in cluster.servers:
        encrypt(server, identity)
    return cluster.start()


def admits(port, context):
    """Whether the port says anything in TLS. gRPC speaks first, and RESP answers the PING."""
    try:
        with socket.create_connection(("127.0.0.1", port), 60) as raw:
            context.set_alpn_protocols(["h2"])
            with context.wrap_socket(raw, server_hostname="127.0.0.1") as connection:
                connection.sendall(b"PING\r\n")
                return bool(connection.recv(1))
    except (ssl.SSLError, ConnectionError):
        return False


def shown_certificate(port, context):
    context.set_alpn_protocols(["h2"])
    raw = socket.create_connection(("127.0.0.1", port), 60)
    with context.wrap_socket(raw, server_hostname="127.0.0.1") as connection:
        return connection.getpeercert(binary_form=True)


def ports_of(cluster):
    return [
        server.port + distance for server in cluster.servers for distance in (0, CONTROL_DISTANCE)
    ]


def test_plain_and_encrypted_clients_share_a_node(lab, identity):
    port = lab.ports.take()
    node = lab.node(tls_port=port, **identity.settings())
    node.call("SET", "key", "value")
    files = ["--cacert", identity.trusted, "--cert", identity.certificate, "--key", identity.key]
    assert run("redis-cli", "--tls", *files, "-p", port, "GET", "key").stdout == "value\n"


def test_large_values_and_long_pipelines_arrive_whole(lab, identity):
    node = tls_node(lab, identity)
    value = os.urandom(20_000_003)
    with node.connect(binary=True) as client:
        client("SET", "large", value)
        assert client.pipeline([("GET", "large")] * 3) == [value] * 3
        assert client.pipeline([("INCR", "n")] * 20_000) == list(range(1, 20_001))
        assert client("QUIT") == "OK"
        assert client.socket.recv(1) == b""


def test_a_request_may_come_with_the_handshake_and_be_cut_anywhere(lab, identity):
    node = tls_node(lab, identity)
    for piece in (1 << 20, 7):
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        session = identity.context().wrap_bio(incoming, outgoing, server_hostname="127.0.0.1")
        with socket.create_connection((node.host, node.port), 60) as raw:
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

            def complete(step, raw=raw, incoming=incoming, outgoing=outgoing, piece=piece):
                while True:
                    try:
                        return step()
                    except ssl.SSLWantReadError:
                        while outgoing.pending:
                            raw.sendall(outgoing.read(piece))
                        incoming.write(received := raw.recv(65536))
                        assert received, "the node closed the connection"

            complete(session.do_handshake)
            session.write(b"ECHO " + b"x" * 20_000 + b"\r\n")
            assert complete(session.read).startswith(b"$20000\r\nxxx")


def test_every_port_refuses_a_missing_or_foreign_certificate_and_plain_text(lab, identity):
    cluster = tls_cluster(lab, identity, 1, 0, sentinels=1)
    foreign = Authority(lab.folder, "foreign").issue("client")
    trusting_foreigner = Identity(foreign.certificate, foreign.key, identity.trusted)
    for port in ports_of(cluster):
        assert admits(port, identity.context())
        assert not admits(port, identity.context(anonymous=True))
        assert not admits(port, trusting_foreigner.context())
    for server in cluster.servers:
        with pytest.raises((ConnectionError, AssertionError)), Connection(server.port) as plain:
            plain("PING")
        assert "peer did not return a certificate" in server.log()

    def ask(settings):
        flags = ["--sentinels", cluster.sentinel_addresses, *as_flags(settings)]
        return picket("status", *flags, check=False)

    with_tls = {"tls_cluster": True}
    attempts = [
        {},
        with_tls | {"tls_ca_cert_file": identity.trusted},
        with_tls | trusting_foreigner.settings(),
        with_tls | identity.settings() | {"tls_ca_cert_file": foreign.trusted},
    ]
    for done in ThreadPoolExecutor().map(ask, attempts):
        assert (done.returncode, done.stdout) == (1, "")


def test_certificates_can_be_optional_for_clients_and_stay_required_for_grpc(lab, identity):
    cluster = tls_cluster(lab, identity, 1, 0, sentinels=1, tls_auth_clients="optional")
    for server in cluster.servers:
        assert admits(server.port, identity.context(anonymous=True))
        assert not admits(server.port + CONTROL_DISTANCE, identity.context(anonymous=True))


def test_a_replica_checks_its_primarys_authority_and_on_request_its_name(lab, authority):
    elsewhere = authority.issue("elsewhere", "DNS:elsewhere.invalid")
    primary = encrypt(lab.node(start=False), elsewhere)
    primary.tls.check_hostname = False
    primary.start().call("SET", "key", "value")

    def replica(**settings):
        usual = elsewhere.settings() | {"tls_replication": True}
        return lab.node(replicaof=[primary.host, primary.port], **usual | settings)

    def problem(node):
        return node.info("replication").get("master_link_error", "")

    trusting = replica()
    wait_until(lambda: trusting.call("GET", "key") == "value")
    strict = replica(tls_verify_hosts=True)
    wait_until(lambda: "mismatch" in problem(strict))
    distrusting = replica(tls_ca_cert_file=Authority(lab.folder, "foreign").certificate)
    wait_until(lambda: "issuer" in problem(distrusting) or "self-signed" in problem(distrusting))


def test_grpc_checks_names_on_request(lab, authority):
    elsewhere = authority.issue("elsewhere", "DNS:elsewhere.invalid")
    cluster = lab.cluster(1, 0, sentinels=1, proxies=0, start=False, tls_cluster=True)
    for server in cluster.servers:
        encrypt(server, elsewhere).tls.check_hostname = False
    cluster.start()
    assert cluster.admin("status", "--tls-verify-hosts", "yes", check=False).stdout == ""


def test_an_encrypted_cluster_fails_over_moves_slots_and_is_drilled(lab, identity):
    options = {"cluster_secret": "s", "tls_verify_hosts": True, "allow_drills": True}
    cluster = tls_cluster(lab, identity, 2, **options)
    with Ledger(cluster.proxy.connect) as ledger:
        ledger.wait_for_writes()
        old = cluster.primary()
        old.kill()
        ledger.wait_for_writes()
        old.wipe()
        cluster.start()
        cluster.admin("move", "--slots", "0-999", "--to", "shard1")
        ledger.wait_for_writes()
    ledger.verify()
    assert ledger.errors == []
    assert {slots[2][1] for slots in old.call("CLUSTER", "SLOTS")} <= {
        n.port for n in cluster.nodes
    }

    with cluster.primary("shard0").connect() as listener:
        listener("SUBSCRIBE", "news")
        cluster.primary("shard1").call("PUBLISH", "news", "hello")
        assert listener.read() == ["message", "news", "hello"]
    cluster.admin("drill", "switchover", "--rounds", 1)


def test_a_whole_cluster_changes_its_authority_without_a_restart(lab, identity):
    live = Identity(*(lab.folder / name for name in ("tls.crt", "tls.key", "ca.crt")))
    fresh = Authority(lab.folder, "next").issue("server", days=90)

    def install(source, target):
        shutil.copy(source, target.with_suffix(".new"))
        target.with_suffix(".new").replace(target)

    both = lab.folder / "both.crt"
    both.write_text(identity.trusted.read_text() + fresh.trusted.read_text())
    for source, target in [
        (identity.certificate, live.certificate),
        (identity.key, live.key),
        (both, live.trusted),
    ]:
        install(source, target)
    cluster = tls_cluster(lab, live, 1, sentinels=1)
    for server in cluster.servers:
        server.tls = Identity(fresh.certificate, fresh.key, both).context()
    expiry = metrics(cluster.proxy)["picket_tls_certificate_expiry_seconds"]

    def shown():
        return {shown_certificate(port, cluster.proxy.tls) for port in ports_of(cluster)}

    with Ledger(cluster.proxy.connect) as ledger:
        ledger.wait_for_writes()
        install(fresh.certificate, live.certificate)
        wait_until(lambda: shown() and all("keeping the old" in s.log() for s in cluster.servers))
        assert shown() == {identity.der()}
        assert cluster.proxy.call("CONFIG", "SET", "timeout", 900) == "OK"

        install(fresh.key, live.key)
        wait_until(lambda: shown() == {fresh.der()})
        install(fresh.trusted, live.trusted)
        former = Identity(identity.certificate, identity.key, both).context()
        wait_until(lambda: not any(admits(port, former) for port in ports_of(cluster)))

        cluster.primary().kill()
        cluster.start()
        ledger.wait_for_writes()
    ledger.verify()
    assert ledger.errors == []
    assert metrics(cluster.proxy)["picket_tls_certificate_expiry_seconds"] > expiry + 59 * 86400


def test_config_set_changes_the_certificate_or_refuses_with_the_cause(lab, authority, identity):
    cluster = tls_cluster(lab, identity, 1, 0, sentinels=1)
    fresh = authority.issue("fresh")
    for server in cluster.servers:
        with server.connect() as client:
            assert "mismatch" in client.error("CONFIG", "SET", "tls-key-file", str(fresh.key))
            assert shown_certificate(server.port, server.tls) == identity.der()
            files = ["tls-cert-file", fresh.certificate, "tls-key-file", fresh.key]
            client("CONFIG", "SET", *map(str, files), "tls-protocols", "TLSv1.3")
        assert shown_certificate(server.port, server.tls) == fresh.der()
        older = identity.context()
        older.maximum_version = ssl.TLSVersion.TLSv1_2
        assert not admits(server.port, older)


def test_an_encrypted_key_and_https(lab, identity):
    locked = lab.folder / "locked.key"
    run("openssl", "pkey", "-in", identity.key, "-aes256", "-passout", "pass:word", "-out", locked)
    options = {"tls_key_file": locked, "tls_key_file_pass": "word"}
    node = tls_node(lab, identity, http_port=lab.ports.take(), http_tls=True, **options)
    assert fetch(node, "/healthz", tls=identity.context(anonymous=True)).text == "ok\n"


def test_unusable_settings_stop_the_start_and_say_why(lab, authority, identity):
    usual = identity.settings() | {"port": 0, "tls_port": lab.ports.take(), "dir": lab.folder}
    cases = {
        "port 0 needs a tls-port": {"tls_port": None},
        "needs tls-cert-file": {"tls_cert_file": None, "tls_key_file": None},
        "needs tls-ca-cert-file": {"tls_ca_cert_file": None},
        "tls-key-file: cannot": {"tls_key_file": "missing"},
        "not a list of PEM certificates": {"tls_ca_cert_file": identity.key},
        "the key is not PEM": {"tls_key_file": identity.certificate},
        "cannot be used: key values mismatch": {"tls_key_file": authority.issue("other").key},
        "tls-protocols takes": {"tls_protocols": "TLSv1"},
        "tls-ciphers": {"tls_ciphers": "nonsense"},
    }
    for cause, change in cases.items():
        done = picket("node", "--bind", "127.0.0.1", *as_flags(usual | change), check=False)
        assert done.returncode == 1 and cause in done.stderr, done.stderr


def test_import_and_replicaof_speak_tls_to_redis(lab, identity):
    redis = encrypt(lab.peer("debian", start=False, repl_diskless_sync_delay=0), identity).start()
    redis.call("SET", "key", "value")
    files = as_flags(identity.settings())
    plain, encrypted = lab.node(), tls_node(lab, identity)
    picket(
        "import", f"rediss://{redis.address}", "--to", plain.address, "--until-idle", 0.1, *files
    )
    plain.call("SAVE")
    picket("import", plain.dir / "dump.rdb", "--to", f"rediss://{encrypted.address}", *files)
    assert encrypted.call("GET", "key") == "value"
    for ours in (plain.address, f"rediss://{encrypted.address}"):
        picket("verify", "--against", f"rediss://{redis.address}", "--node", ours, *files)

    encrypted.call("REPLICAOF", redis.host, redis.port)
    redis.call("SET", "key", "later")
    wait_until(lambda: encrypted.call("GET", "key") == "later")


def test_an_encrypted_cluster_is_verified_against_a_plain_redis(lab, identity, reference):
    cluster = tls_cluster(lab, identity, 2, 0, sentinels=1, cluster_secret="s")
    for server in (cluster.proxy, reference):
        server.call("MSET", "a", 1, "b", 2)
    assert "the same 2 keys" in cluster.admin("verify", "--against", reference.address).stdout


def test_picket_up_runs_an_encrypted_cluster(lab, identity):
    port = lab.ports.take(6)
    (lab.folder / "password").write_text("word")
    security = identity.settings() | {"tls_cluster": True, "requirepass_file": "password"}
    place = ["--port", port, "--dir", lab.folder / "up", "--shards", 1]
    up = lab.background(PICKET, "up", *place, *as_flags(security))
    wait_until(lambda: "cluster is ready" in up.log(), "the welcome")
    with Connection(port, tls=identity.context(), password="word") as client:
        assert client("SET", "key", "value") == "OK"
    up.stop()
