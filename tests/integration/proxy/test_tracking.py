"""Client-side caches behind the proxy never keep a stale value."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from redis.cache import CacheConfig

from tests.harness import Push, wait_until
from tests.integration.proxy.caches import MODES, PREFIX, Cache
from tests.integration.resharding.moving import IN_MEMORY, keys_within

KEYS = [f"{PREFIX}{n}" for n in range(60)]
HERE, MARK = keys_within(range(8192), 2, PREFIX)
[THERE] = keys_within(range(8192, 16384), 1, PREFIX)


class RedisPyCache:
    """redis-py's own, behind the methods of Cache."""

    def __init__(self, server):
        self.client = server.redis(protocol=3, cache_config=CacheConfig())
        self.close = self.client.close

    def fill(self, keys):
        return {key: self.client.get(key) for key in keys}

    def wait_for(self, truth):
        wait_until(lambda: self.fill(truth) == truth, "redis-py's cache to be current")
        assert self.client.get_cache().size > 0 or not any(truth.values())


class Caches(ExitStack):
    """One of each kind, at the first proxy."""

    def __init__(self, cluster):
        super().__init__()
        kinds = [*(Cache(cluster.proxy, mode) for mode in MODES), RedisPyCache(cluster.proxy)]
        self.all = [self.enter_context(closing(cache)) for cache in kinds]
        self.writer = self.enter_context(cluster.proxies[-1].connect())

    def expect(self, truth):
        for cache in self.all:
            cache.wait_for(truth)

    def set_all(self, value):
        self.writer.pipeline(("SET", key, value) for key in KEYS)
        self.expect(dict.fromkeys(KEYS, value))

    def write_through(self, disturb):
        """Each key changes at most once meanwhile, so no later change hides a missed message."""
        self.set_all("before")
        truth = dict.fromkeys(KEYS, "before")
        with ThreadPoolExecutor(1) as pool:
            disturbance = pool.submit(disturb)
            for key in KEYS[::2]:
                self.writer("SET", key, "during")
                truth[key] = "during"
                for cache in self.all:
                    cache.fill(KEYS)
            disturbance.result()
        self.expect(truth)
        self.set_all("after")


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster(2, 0, sentinels=1, proxies=2, node=IN_MEMORY, proxy_threads=2)


@pytest.fixture
def caches(cluster):
    with Caches(cluster) as caches:
        caches.set_all("old")
        yield caches


def reporting(cluster):
    return [node.info("clients")["tracking_clients"] > 0 for node in cluster.nodes]


@pytest.fixture
def writer(cluster):
    """In an empty cluster, whose flush no later cache hears of."""
    wait_until(lambda: not any(reporting(cluster)))
    with cluster.proxies[1].connect() as connection:
        connection("FLUSHALL")
        assert connection("DBSIZE") == 0  # It waits for the shards that commit after the reply.
        yield connection


def test_no_cache_is_stale_after_failovers(lab):
    cluster = lab.cluster(2, sentinels=1, proxies=2, proxy_threads=2)
    with Caches(cluster) as caches:
        caches.write_through(lambda: cluster.admin("failover", "shard1"))
        caches.write_through(cluster.primary().kill)


def test_no_cache_is_stale_behind_a_frozen_primary(lab):
    cluster = lab.cluster(sentinels=1, down_after_milliseconds=1000)
    with Caches(cluster) as caches:
        caches.write_through(cluster.primary().pause)


def test_a_cache_is_emptied_when_a_primary_falls_silent_and_nobody_replaces_it(lab):
    cluster = lab.cluster(1, 0, sentinels=1, proxy={"down_after_milliseconds": 400})
    with closing(Cache(cluster.proxy, "default")) as cache:
        cache.wait_for({HERE: None})
        cluster.nodes[0].pause()
        assert cache.connection.read() == ["invalidate", None]


def test_no_cache_is_stale_after_moves_to_a_new_shard_and_back(lab):
    cluster = lab.cluster(1, 0, sentinels=1, proxies=2, node=IN_MEMORY, proxy_threads=2)
    with Caches(cluster) as caches:
        caches.set_all("alone")
        lab.add_shard(cluster, 0)
        caches.write_through(lambda: cluster.admin("rebalance"))
        caches.write_through(lambda: cluster.admin("drain", "shard1"))


@pytest.mark.parametrize("flush", [["FLUSHALL"], ["FLUSHDB", "ASYNC"], ["SWAPDB", 0, 7]], ids=str)
def test_no_cache_is_stale_after_a_flush(writer, caches, flush):
    writer(*flush)
    caches.expect(dict.fromkeys(KEYS))
    caches.set_all("new")


def test_no_cache_keeps_an_expired_key(caches):
    caches.writer.pipeline(("SET", key, "brief", "PX", 300) for key in KEYS)
    caches.expect(dict.fromkeys(KEYS))


def test_no_cache_is_stale_after_writes_across_shards(caches):
    write = caches.writer
    write("MSET", *(word for key in KEYS for word in (key, "mset")))
    caches.expect(dict.fromkeys(KEYS, "mset"))
    write.pipeline([["MULTI"], *(["SET", key, "exec"] for key in KEYS), ["EXEC"]])
    caches.expect(dict.fromkeys(KEYS, "exec"))
    write("EVAL", "for _, key in ipairs(ARGV) do redis.call('SET', key, 'lua') end", 0, *KEYS)
    caches.expect(dict.fromkeys(KEYS, "lua"))
    write("DEL", *KEYS)
    caches.expect(dict.fromkeys(KEYS))


@pytest.mark.parametrize(
    "reads",
    [
        [["MGET", HERE, THERE]],
        [["MULTI"], ["GET", HERE], ["GET", THERE], ["EXEC"]],
        [["EVAL", "return redis.call('MGET', KEYS[1], KEYS[2])", 2, HERE, THERE]],
    ],
    ids=["command", "transaction", "script"],
)
def test_reads_across_shards_are_tracked(cluster, writer, reads):
    with closing(Cache(cluster.proxy, "default")) as cache:
        for read in reads:
            cache.call(*read)
        for key in (HERE, THERE):
            writer("SET", key, 1)
            assert cache.heard_before(key) == []


def test_opting_in_covers_a_whole_transaction_and_no_more(cluster, writer):
    with closing(Cache(cluster.proxy, "optin")) as cache:
        cached = [["CLIENT", "CACHING", "YES"], ["MULTI"], ["PTTL", MARK], ["GET", MARK], ["EXEC"]]
        assert cache.connection.pipeline([*cached, ["GET", HERE]])[-2:] == [[-2, None], None]
        writer.pipeline(("SET", key, 1) for key in (HERE, MARK))
        assert cache.heard_before(MARK) == []


@pytest.mark.parametrize(
    ("mode", "word", "inside", "after"),
    [("optin", "YES", MARK, HERE), ("optout", "NO", HERE, MARK)],
)
def test_an_exception_inside_a_transaction_ends_with_it(cluster, writer, mode, word, inside, after):
    with closing(Cache(cluster.proxy, mode)) as cache:
        for words in (["MULTI"], ["CLIENT", "CACHING", word], ["GET", inside], ["EXEC"]):
            cache.call(*words)
        cache.call("GET", after)
        writer.pipeline(("SET", key, 1) for key in (HERE, MARK))
        assert cache.heard_before(MARK) == []


def test_a_client_hears_once_and_only_of_what_it_has_read(cluster, writer):
    with closing(Cache(cluster.proxy, "default")) as cache:
        cache.fill([HERE, MARK])
        writer.pipeline(("SET", key, 1) for key in (HERE, f"{{{HERE}}}unread", HERE, MARK))
        assert cache.heard_before(MARK) == [HERE]
        assert cluster.proxy.info("clients")["tracking_clients"] >= 1
        assert " flags=t " in cache.call("CLIENT", "INFO")


def test_a_broadcast_is_only_about_its_prefix(cluster, writer):
    with closing(Cache(cluster.proxy, "bcast")) as cache:
        writer.pipeline(("SET", key, 1) for key in (HERE, f"{{{HERE}}}other", HERE, MARK))
        assert cache.heard_before(MARK) == [HERE, HERE]


@pytest.mark.parametrize("mode", ["optin", "optout"])
def test_a_read_that_is_not_cached_is_not_tracked(cluster, writer, mode):
    with closing(Cache(cluster.proxy, mode)) as cache:
        if mode == "optout":
            cache.call("CLIENT", "CACHING", "NO")
        cache.call("GET", HERE)
        cache.fill([MARK])
        writer.pipeline(("SET", key, 1) for key in (HERE, MARK))
        assert cache.heard_before(MARK) == []


@pytest.mark.parametrize(
    "writes",
    [
        [["SET", HERE, 1]],
        [["MULTI"], ["SET", HERE, 1], ["EXEC"]],
        [["EVAL", "redis.call('SET', KEYS[1], 1)", 1, HERE]],
    ],
    ids=["command", "transaction", "script"],
)
def test_noloop_hides_only_a_clients_own_changes(cluster, writer, writes):
    with closing(Cache(cluster.proxy, "noloop")) as cache:
        cache.fill([HERE, MARK])
        for write in writes:
            cache.call(*write)
        writer("SET", MARK, 1)
        assert cache.heard_before(MARK) == []
        cache.call("GET", HERE)
        writer("SET", HERE, 2)
        assert cache.heard_before(HERE) == []


def test_noloop_does_not_hide_an_expiry_that_the_client_sets_off(cluster, writer):
    with closing(Cache(cluster.proxy, "noloop")) as cache:
        cache.fill([HERE])
        cache.call("SET", HERE, 1, "PX", 1)
        wait_until(lambda: cache.call("GET", HERE) is None)
        assert cache.heard_before(HERE) == []


def test_noloop_does_not_hide_the_change_by_a_client_that_it_wakes(cluster, writer):
    queue = f"{{{HERE}}}queue"
    with closing(Cache(cluster.proxy, "noloop")) as cache:
        assert cache.call("LLEN", HERE) == 0
        writer.send("BLMOVE", queue, HERE, "LEFT", "LEFT", 0)
        wait_until(lambda: cluster.primary().info("clients")["blocked_clients"] == 1)
        cache.call("RPUSH", queue, "job")
        assert writer.read() == "job"
        assert cache.heard_before(HERE) == []


def test_a_blocked_client_hears_at_once(cluster, writer):
    with closing(Cache(cluster.proxy, "default")) as cache:
        cache.fill([HERE])
        cache.connection.send("BLPOP", "nothing", 0)
        wait_until(lambda: cluster.proxy.info("clients")["blocked_clients"] == 1)
        writer("SET", HERE, 1)
        assert cache.connection.read() == ["invalidate", [HERE]]


def test_a_client_is_told_that_its_redirection_is_broken(cluster, writer):
    with cluster.proxy.connect(protocol=3) as client:
        assert "does not exist" in client.error("CLIENT", "TRACKING", "ON", "REDIRECT", 1 << 50)
        with cluster.proxy.connect() as target:
            number = target("CLIENT", "ID")
            client("CLIENT", "TRACKING", "ON", "REDIRECT", number)
            assert client("CLIENT", "GETREDIR") == number
        wait_until(lambda: not client("CLIENT", "LIST", "ID", number))
        client("GET", HERE)
        writer("SET", HERE, 1)
        assert client.read() == Push(["tracking-redir-broken", number])
        assert "broken_redirect" in client("CLIENT", "TRACKINGINFO")["flags"]


def test_clients_may_leave_before_their_orders_are_confirmed(cluster, writer):
    orders = [
        ["CLIENT", "TRACKING", "ON", "BCAST"],
        ["MONITOR"],
        ["INFO", "all"],
        ["SLOWLOG", "GET"],
    ]
    for order in orders * 10:
        with cluster.proxy.connect(protocol=3) as client:
            client.send(*order)
        writer("INCR", HERE)
    for server in (cluster.proxy, *cluster.nodes):
        wait_until(lambda s=server: s.info("clients")["tracking_clients"] == 0)
        wait_until(lambda s=server: " flags=O " not in s.call("CLIENT", "LIST"))


def test_the_primaries_stop_reporting_when_the_last_client_stops_tracking(cluster):
    with cluster.proxy.connect(protocol=3) as client:
        for stop in (["CLIENT", "TRACKING", "OFF"], ["RESET"]):
            client("CLIENT", "TRACKING", "ON")
            assert all(reporting(cluster))
            client(*stop)
            wait_until(lambda: not any(reporting(cluster)))


def test_a_sentinel_accepts_tracking(cluster):
    with cluster.sentinels[0].connect(protocol=3) as client:
        assert client("CLIENT", "TRACKING", "ON", "OPTIN") == "OK"
        assert client("CLIENT", "CACHING", "YES") == "OK"
        assert "optin" in client("CLIENT", "TRACKINGINFO")["flags"]
        assert "BCAST" in client.error("CLIENT", "TRACKING", "ON", "BCAST")
        client("RESET")
        assert client("CLIENT", "GETREDIR") == -1
