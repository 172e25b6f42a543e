"""What the settings, signals and tools of a Redis operator do."""

import shutil
import signal

import pytest

from tests.harness import peer_program, run, wait_until
from tests.harness.certificates import Authority
from tests.harness.disks import with_network_locks

LIBRARY = "#!lua name=lib\nredis.register_function('one', function() return 1 end)"


def test_sighup_opens_the_log_file_again(lab):
    for server in lab.cluster(replicas=0, sentinels=1, logfile="log").servers:
        log = server.dir / "log"
        log.rename(server.dir / "log.1")
        server.signal(signal.SIGHUP)
        wait_until(lambda s=server, f=log: f.exists() or not s.running)
        assert server.running
        wait_until(
            lambda s=server, f=log: s.call("CONFIG", "SET", "hz", 5) and "hz" in f.read_text()
        )


def test_sighup_does_not_end_a_process_without_a_log_file(node):
    node.signal(signal.SIGHUP)
    assert node.call("PING") == "PONG"
    node.stop()


@pytest.mark.parametrize(
    ("number", "option", "rules", "kept"),
    [(signal.SIGTERM, "SAVE", "", "v"), (signal.SIGINT, "nosave now", "3600 1", None)],
)
def test_a_signal_stands_for_the_chosen_shutdown(lab, number, option, rules, kept):
    node = lab.node(appendonly=False, save=rules, **{f"shutdown_on_{number.name.lower()}": option})
    node.call("SET", "k", "v")
    node.signal(number)
    assert node.wait_exit() == 0
    assert node.start().call("GET", "k") == kept


def test_a_setting_whose_loss_matters_says_what_to_do_instead(lab):
    node = lab.node(cluster_port=4, daemonize=False)
    assert "cluster-port has no effect: the gRPC port" in node.log()
    assert "daemonize has" not in node.log()
    node.call("CONFIG", "SET", "replica-ignore-maxmemory", "no")
    assert "a replica never evicts by itself" in node.log()


def test_a_bad_value_of_a_setting_that_was_once_ignored_stops_nothing(lab):
    node = lab.node(tcp_backlog="many", unixsocket="s", unixsocketperm="rw")
    assert 'tcp-backlog "many"' in node.log() and "the line is skipped" in node.log()
    assert (node.dir / "s").stat().st_mode & 0o777 == 0o700


def test_user_data_can_be_kept_out_of_the_log(lab):
    for hide in (False, True):
        node = lab.node(start=False, hide_user_data_from_log=hide, logfile="log", appendonly=True)
        (node.dir / "appendonly.aof").write_bytes(b"*2\r\n$4\r\nNOPE\r\n$7\r\nprivate\r\n")
        assert node.spawn().wait_exit() == 1
        log = (node.dir / "log").read_text()
        assert "unknown command" in log and ("private" in log) != hide


def test_authorities_come_from_a_folder_and_the_client_key_has_its_own_passphrase(lab):
    authority = Authority(lab.folder)
    identity = authority.issue("server")
    folder, sealed = lab.folder / "trusted", lab.folder / "sealed.key"
    folder.mkdir()
    shutil.copy(authority.certificate, folder)
    run("openssl", "rehash", folder)
    run("openssl", "pkey", "-in", identity.key, "-aes128", "-passout", "pass:pw", "-out", sealed)

    def start(**settings):
        tls = identity.settings() | {"tls_ca_cert_file": None, "tls_ca_cert_dir": folder}
        node = lab.node(start=False, port=0, tls_port=lab.ports.take(), **tls, **settings)
        node.tls = identity.context()
        return node.start()

    primary = start()
    primary.call("SET", "k", "v")
    replica = start(
        replicaof=["127.0.0.1", primary.port],
        tls_client_cert_file=identity.certificate,
        tls_client_key_file=sealed,
        tls_client_key_file_pass="pw",
    )
    wait_until(lambda: replica.call("GET", "k") == "v")
    stranger = Authority(lab.folder, "other").issue("stranger")
    stranger.trusted = authority.certificate
    with pytest.raises(OSError), primary.connect(tls=stranger.context()) as client:
        client("PING")


def test_functions_rdb_holds_no_keys(lab, node):
    node.call("SET", "k", "v")
    node.call("FUNCTION", "LOAD", LIBRARY)
    for option, keys in (("--functions-rdb", 0), ("--rdb", 1)):
        redis = lab.peer(start=False)
        run(peer_program("redis", "redis-cli"), "-p", node.port, option, redis.dir / "dump.rdb")
        assert (redis.start().call("FCALL", "one", 0), redis.call("DBSIZE")) == (1, keys)


def test_a_primary_lists_the_address_that_a_replica_announces(lab, node):
    follows = ["127.0.0.1", node.port]
    lab.node(replicaof=follows, replica_announce_ip="copy.example", replica_announce_port=7000)
    [listed] = wait_until(lambda: node.call("ROLE")[2])
    assert listed[:2] == ["copy.example", "7000"]
    assert node.info("replication")["slave0"].startswith("ip=copy.example,port=7000,")


def test_a_folder_is_locked_where_only_a_written_file_can_be(lab):
    first = with_network_locks(lab.node(start=False)).start()
    second = with_network_locks(lab.node(start=False, dir=first.dir))
    assert second.spawn().wait_exit() == 1
    assert "another" in second.log()
    first.restart(kill=True)
