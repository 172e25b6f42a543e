"""Memory that is freed between live values goes back to the system."""

import pytest

from tests.harness import wait_until
from tests.harness.programs import is_sanitized

KEYS = 60_000
FILL = "for n = ARGV[1], ARGV[1] + 999 do redis.call('set', n, ARGV[2]) end"
THIN = "for n = ARGV[1], ARGV[1] + 999 do if n % 10 > 0 then redis.call('del', n) end end"


def test_deleting_nine_keys_in_ten_gives_most_of_the_memory_back(lab):
    if is_sanitized():
        pytest.skip("a sanitizer has an allocator of its own")
    node = lab.node(save="", appendonly=False)
    empty = node.info("memory")["used_memory_rss"]

    def taken():
        return node.info("memory")["used_memory_rss"] - empty

    for first in range(0, KEYS, 1000):
        node.call("EVAL", FILL, 0, first, "v" * 900)
    full = taken()
    for first in range(0, KEYS, 1000):
        node.call("EVAL", THIN, 0, first)

    wait_until(lambda: taken() < full / 3, "the memory to go back")
    assert node.call("MGET", *range(0, KEYS, 10)) == ["v" * 900] * (KEYS // 10)
    assert node.info("stats")["active_defrag_hits"] > 0
