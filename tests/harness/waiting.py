"""Tests wait for conditions, never for a length of time."""

import time
from collections.abc import Callable
from typing import TypeVar

from .resp import ReplyError

T = TypeVar("T")

PATIENCE = 60.0
"""Seconds. Only a failing test waits this long, so it can be generous."""


def wait_until(condition: Callable[[], T | None], what: str = "", timeout: float = PATIENCE) -> T:
    """Returns the first true value of `condition`.

    A broken connection or an error reply counts as "not yet".
    """
    deadline = time.monotonic() + timeout
    pause = 0.005
    while True:
        last: object
        try:
            if value := condition():
                return value
            last = value
        except (OSError, ReplyError) as problem:
            last = problem
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what or condition}; last: {last!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
