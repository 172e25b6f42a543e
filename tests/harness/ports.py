"""Ports that no other test run on this machine is using.

Picket also listens 3100 and 4200 above its port. Blocks lie in the first hundred of every five
hundred ports, so those fall in the second and third hundred and never in another block. All are
below the range that the kernel gives to outgoing connections.
"""

import random
import socket

from .waiting import wait_until

CONTROL_DISTANCE = 3100
HTTP_DISTANCE = 4200
BLOCK_SIZE = 50
BLOCK_STARTS = [base + half for base in range(11000, 28500, 500) for half in (0, BLOCK_SIZE)]


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


class Ports:
    def __init__(self) -> None:
        self._locks: list[socket.socket] = []
        self._unused = range(0)

    def take(self, count: int = 1) -> int:
        """Returns the first of `count` consecutive ports, which stay reserved until release()."""
        assert count <= BLOCK_SIZE
        if len(self._unused) < count:
            self._unused = wait_until(self._lock_block, "a free block of ports")
        first, self._unused = self._unused[0], self._unused[count:]
        return first

    def release(self) -> None:
        while self._locks:
            self._locks.pop().close()
        self._unused = range(0)

    def _lock_block(self) -> range | None:
        # The lock is an abstract socket name, which the kernel frees however this process ends.
        for start in random.SystemRandom().sample(BLOCK_STARTS, len(BLOCK_STARTS)):
            block = range(start, start + BLOCK_SIZE)
            lock = socket.socket(socket.AF_UNIX)
            try:
                lock.bind(f"\0picket-test-ports-{start}")
            except OSError:
                lock.close()
                continue
            if all(_is_free(p + d) for p in block for d in (0, CONTROL_DISTANCE, HTTP_DISTANCE)):
                self._locks.append(lock)
                return block
            lock.close()
        return None
