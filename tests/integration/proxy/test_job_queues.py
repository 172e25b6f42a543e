"""Stock job queues and Django, on three shards, across a failover and a move."""

import asyncio
import sys
from pathlib import Path

import arq
import bullmq
import dramatiq
import pytest
import rq
from celery import Celery
from channels_redis.core import RedisChannelLayer
from django.conf import settings
from django_redis.cache import RedisCache
from dramatiq.brokers.redis import RedisBroker
from redis.crc import key_slot

from tests.harness import PATIENCE, ROOT, run, wait_until

JOBS = 10
DOUBLED = list(range(0, 6 * JOBS, 2))
MODULE = "tests.integration.proxy.jobs"


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster(3, sentinels=1, proxy={"proxy_hold_milliseconds": 50_000})


@pytest.fixture
def url(cluster, monkeypatch):
    cluster.start().proxy.call("FLUSHALL")
    address = f"redis://{cluster.proxy.address}/0"
    monkeypatch.setenv("QUEUE_URL", address)
    monkeypatch.setenv("REDIS_URL", address)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return address


def busiest_shard(cluster):
    names = [shard["name"] for shard in cluster.status()["shards"]]
    return max(names, key=lambda name: cluster.primary(name).call("DBSIZE"))


def fail_over(cluster):
    cluster.primary(busiest_shard(cluster)).kill()


def move(cluster):
    """Sends the slots of some keys on to the next shard."""
    source = busiest_shard(cluster)
    with cluster.primary(source).connect(binary=True) as connection:
        slots = {key_slot(key) for key in connection.call("KEYS", "*")[:8]} or {0}
    target = f"shard{(int(source[-1]) + 1) % 3}"
    cluster.admin("move", "--slots", ",".join(map(str, slots)), "--to", target)


def enqueue_through_upsets(cluster, enqueue, finished):
    """The worker has started on one lot of jobs when each upset comes, and then gets another."""
    for lot, upset in enumerate([fail_over, move, None]):
        enqueue(range(lot * JOBS, (lot + 1) * JOBS))
        goal = lot * JOBS + (1 if upset else JOBS)
        wait_until(lambda goal=goal: finished() >= goal, f"{goal} jobs")
        if upset:
            upset(cluster)


def test_celery(lab, cluster, url):
    options = ["--pool", "solo", "--without-mingle", "--without-gossip"]
    worker = lab.background(sys.executable, "-m", "celery", "-A", MODULE, "worker", *options)
    results = []
    with Celery(broker=url, backend=url) as app:
        enqueue_through_upsets(
            cluster,
            lambda numbers: results.extend(app.send_task("double", [n]) for n in numbers),
            lambda: sum(result.ready() for result in results),
        )
        assert [result.result for result in results] == DOUBLED
    assert "lost" not in worker.log()


def test_rq(lab, cluster, url):
    options = ["--url", url, "--worker-class", "rq.SimpleWorker"]
    worker = lab.background(sys.executable, "-m", "rq.cli", "worker", *options, "high", "default")
    queue = rq.Queue(connection=cluster.proxy.redis(decode_responses=False))
    jobs = []
    enqueue_through_upsets(
        cluster,
        lambda numbers: jobs.extend(queue.enqueue("operator.mul", 2, n) for n in numbers),
        lambda: sum(job.is_finished for job in jobs),
    )
    assert [job.return_value() for job in jobs] == DOUBLED
    assert "Traceback" not in worker.log()


def test_sidekiq(lab, cluster, url):
    jobs = Path(__file__).with_name("jobs.rb")
    worker = lab.background("sidekiq", "--require", jobs, "--concurrency", 2)
    redis = cluster.proxy.redis()
    enqueue = "ARGV.each { |number| Double.perform_async(number.to_i) }"
    enqueue_through_upsets(
        cluster,
        lambda numbers: run("ruby", "-r", jobs, "-e", enqueue, *numbers),
        lambda: redis.llen("doubled"),
    )
    assert sorted(map(int, redis.lrange("doubled", 0, -1))) == DOUBLED
    assert "ERROR" not in worker.log() and "WARN" not in worker.log()


def test_bullmq(cluster, url):
    seen = []

    async def process(job, _token):
        seen.append(2 * job.data["number"])
        if upset := {JOBS: fail_over, 2 * JOBS: move}.get(len(seen)):
            await asyncio.to_thread(upset, cluster)

    async def work():
        queue = bullmq.Queue("numbers", {"connection": url})
        worker = bullmq.Worker("numbers", process, {"connection": url})
        for number in range(3 * JOBS):
            await queue.add("note", {"number": number})
        while (await queue.getJobCounts("completed"))["completed"] < 3 * JOBS:
            await asyncio.sleep(0.01)
        await worker.close(force=True)
        await queue.close()

    asyncio.run(asyncio.wait_for(work(), PATIENCE))
    assert seen == DOUBLED


def test_arq(cluster, url):
    seen = []

    async def double(_context, number):
        seen.append(2 * number)
        if upset := {JOBS: fail_over, 2 * JOBS: move}.get(len(seen)):
            await asyncio.to_thread(upset, cluster)

    async def work():
        pool = await arq.create_pool(arq.connections.RedisSettings.from_dsn(url))
        for number in range(3 * JOBS):
            await pool.enqueue_job("double", number)
        options = {"burst": True, "handle_signals": False, "max_jobs": 1, "poll_delay": 0.01}
        worker = arq.Worker([arq.func(double, name="double")], redis_pool=pool, **options)
        await worker.main()
        await pool.aclose()
        return worker.jobs_complete, worker.jobs_failed

    assert asyncio.run(asyncio.wait_for(work(), PATIENCE)) == (3 * JOBS, 0)
    assert sorted(seen) == DOUBLED


def test_dramatiq(cluster, url):
    seen = []
    broker = RedisBroker(url=url)
    actor = dramatiq.actor(lambda n: seen.append(2 * n), actor_name="double", broker=broker)
    worker = dramatiq.Worker(broker, worker_threads=2, worker_timeout=50)
    worker.start()
    try:
        enqueue_through_upsets(cluster, lambda ns: list(map(actor.send, ns)), lambda: len(seen))
    finally:
        worker.stop()
    assert sorted(seen) == DOUBLED


def test_djangos_cache(cluster, url):
    if not settings.configured:
        settings.configure()
    cache = RedisCache(url, {})
    values = {f"key{n}": n for n in range(3 * JOBS)}
    for upset in (fail_over, move):
        cache.set_many(values, timeout=600)
        upset(cluster)
        assert cache.get_many(list(values)) == values
        assert cache.incr("key1") == 2
        assert cache.delete_pattern("key*") == len(values)


def test_django_channels(cluster, url):
    async def work():
        layers = [RedisChannelLayer([url]) for _ in range(4)]
        channels = [await layer.new_channel() for layer in layers]
        for channel in channels:
            await layers[0].group_add("room", channel)
        for number, upset in enumerate([fail_over, move]):
            heard = asyncio.gather(*map(RedisChannelLayer.receive, layers, channels))
            await asyncio.to_thread(upset, cluster)
            await layers[0].group_send("room", {"type": "news", "number": number})
            assert [message["number"] for message in await heard] == [number] * len(layers)
        await layers[0].flush()

    asyncio.run(asyncio.wait_for(work(), PATIENCE))
    assert cluster.proxy.call("DBSIZE") == 0
