"""Stock job queues against one node: results, retries and delays."""

import asyncio
import sys

import bullmq
import pytest
import rq
from celery import Celery, chord

from tests.harness import PATIENCE, wait_until


@pytest.fixture
def url(node):
    return f"redis://{node.address}/0"


def test_celery_finishes_a_chord(lab, url):
    celery = [sys.executable, "-m", "celery", "--broker", url, "--result-backend", url]
    lab.background(*celery, "worker", "--pool", "solo", "--without-mingle")
    with Celery(broker=url, backend=url) as app:
        # A built-in task that returns its arguments.
        parts = [app.signature("celery.accumulate", [number]) for number in range(3)]
        gathered = chord(parts, app=app)(app.signature("celery.accumulate"))
        assert gathered.get(PATIENCE) == [[[0], [1], [2]]]


def test_rq_runs_dependent_jobs_and_keeps_failures(lab, node, url):
    queue = rq.Queue(connection=node.redis(decode_responses=False))
    failing = queue.enqueue("operator.truediv", 1, 0, retry=rq.Retry(max=1))
    first = queue.enqueue("operator.mul", 6, 7)
    second = queue.enqueue("operator.add", 1, 2, depends_on=first)
    lab.background(sys.executable, "-m", "rq.cli", "worker", "--url", url)
    wait_until(lambda: second.is_finished and failing.is_failed, "the jobs")
    assert (first.return_value(), second.return_value()) == (42, 3)
    assert queue.failed_job_registry.get_job_ids() == [failing.id]


def test_bullmq_honours_priorities_delays_and_retries(url):
    started = []

    async def process(job, _token):
        started.append(job.name)
        if started.count("flaky") == 1 and job.name == "flaky":
            raise RuntimeError("the first attempt fails")
        return job.data["n"] * 2

    async def work():
        queue = bullmq.Queue("work", {"connection": url})
        await queue.add("low", {"n": 1}, {"priority": 9})
        urgent = await queue.add("high", {"n": 21}, {"priority": 1})
        await queue.add("delayed", {"n": 1}, {"delay": 50})
        await queue.add("flaky", {"n": 1}, {"attempts": 2})
        worker = bullmq.Worker("work", process, {"connection": url})
        while (await queue.getJobCounts("completed"))["completed"] < 4:
            await asyncio.sleep(0.01)
        assert (await bullmq.Job.fromId(queue, urgent.id)).returnvalue == 42
        await worker.close(force=True)
        await queue.close()

    asyncio.run(asyncio.wait_for(work(), PATIENCE))
    assert sorted(started) == ["delayed", "flaky", "flaky", "high", "low"]
    assert started.index("high") < started.index("low")
