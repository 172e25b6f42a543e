"""Stock job queues, in an unsharded database of a sharded cluster, across a failover and a move."""

import asyncio
import sys
from pathlib import Path

import bullmq
import pytest
import rq
from celery import Celery

from tests.harness import PATIENCE, ROOT, run, wait_until

JOBS = 10
DOUBLED = list(range(0, 6 * JOBS, 2))
MODULE = "tests.integration.proxy.jobs"


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster(2, sentinels=1, proxy={"proxy_hold_milliseconds": 50_000})


@pytest.fixture
def url(cluster, monkeypatch):
    cluster.start().proxy.call("FLUSHALL")
    address = f"redis://{cluster.proxy.address}/1"
    monkeypatch.setenv("QUEUE_URL", address)
    monkeypatch.setenv("REDIS_URL", address)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return address


def holder_and_other(cluster):
    shards = sorted(cluster.status()["shards"], key=lambda shard: 1 not in shard["databases"])
    return [shard["name"] for shard in shards]


def fail_over(cluster):
    cluster.primary(holder_and_other(cluster)[0]).kill()


def move(cluster):
    cluster.admin("move", "--databases", 1, "--to", holder_and_other(cluster)[1])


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
    queue = rq.Queue(connection=cluster.proxy.redis(db=1, decode_responses=False))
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
    redis = cluster.proxy.redis(db=1)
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
