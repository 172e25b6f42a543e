"""The jobs of test_job_queues.py, which their workers import. QUEUE_URL names the proxy."""

import os

from celery import Celery  # type: ignore[import-untyped]

URL = os.environ.get("QUEUE_URL")
app = Celery("jobs", broker=URL, backend=URL)


def double(number: int) -> int:
    return 2 * number


app.task(double, name="double")
