"""Stock job queues, in an unsharded database of a sharded cluster, across a failover."""

import asyncio
import sys

import bullmq
import pytest
import rq
from celery import Celery

from tests.harness import PATIENCE, ROOT, wait_until

JOBS = 10
MODULE = "tests.integration.proxy.jobs"


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster(2, sentinels=1, proxy={"proxy_hold_milliseconds": 50_000})


@pytest.fixture
def url(cluster, monkeypatch):
    cluster.start().proxy.call("FLUSHALL")
    address = f"redis://{cluster.proxy.address}/1"
    monkeypatch.setenv("QUEUE_URL", address)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return address


def kill_the_primary_of_the_queues(cluster):
    primaries = [cluster.primary(shard) for shard in ("shard0", "shard1")]
    [holder] = [node for node in primaries if "db1" in node.info("keyspace")]
    holder.kill()


def test_celery(lab, cluster, url):
    options = ["--pool", "solo", "--without-mingle", "--without-gossip"]
    worker = lab.background(sys.executable, "-m", "celery", "-A", MODULE, "worker", *options)
    with Celery(broker=url, backend=url) as app:
        results = [app.send_task("double", [n]) for n in range(JOBS)]
        results[0].get(PATIENCE)
        kill_the_primary_of_the_queues(cluster)
        results += [app.send_task("double", [n]) for n in range(JOBS, 2 * JOBS)]
        wait_until(lambda: all(result.ready() for result in results), "every task")
        assert [result.result for result in results] == list(range(0, 4 * JOBS, 2))
    assert "lost" not in worker.log()


def test_rq(lab, cluster, url):
    options = ["--url", url, "--worker-class", "rq.SimpleWorker"]
    worker = lab.background(sys.executable, "-m", "rq.cli", "worker", *options, "high", "default")
    queue = rq.Queue(connection=cluster.proxy.redis(db=1, decode_responses=False))
    jobs = [queue.enqueue("operator.mul", 2, n) for n in range(JOBS)]
    wait_until(lambda: jobs[0].is_finished, "a first job")
    kill_the_primary_of_the_queues(cluster)
    jobs += [queue.enqueue("operator.mul", 2, n) for n in range(JOBS, 2 * JOBS)]
    wait_until(lambda: all(job.is_finished for job in jobs), "every job")
    assert [job.return_value() for job in jobs] == list(range(0, 4 * JOBS, 2))
    assert "Traceback" not in worker.log()


def test_bullmq(cluster, url):
    seen = []

    async def process(job, _token):
        seen.append(job.data["number"])
        if len(seen) == JOBS // 2:
            kill_the_primary_of_the_queues(cluster)

    async def work():
        queue = bullmq.Queue("numbers", {"connection": url})
        worker = bullmq.Worker("numbers", process, {"connection": url})
        for number in range(2 * JOBS):
            await queue.add("note", {"number": number})
        while (await queue.getJobCounts("completed"))["completed"] < 2 * JOBS:
            await asyncio.sleep(0.01)
        await worker.close(force=True)
        await queue.close()

    asyncio.run(asyncio.wait_for(work(), PATIENCE))
    assert seen == list(range(2 * JOBS))
