"""An archive of each version, as the build that introduced it wrote it, must restore.

Each was taken of two shards that had BASE, while CHANGES ran."""

from pathlib import Path

import pytest

from tests.harness import picket
from tests.integration.persistence.samples import LIBRARY, assert_same, contents, run_all

YEAR_2200 = 7_258_118_400_000
BASE = [
    ("SET", "string", "text", "PXAT", YEAR_2200),
    ("RPUSH", "list", *range(1000)),
    ("SADD", "set", "a", "b"),
    ("ZADD", "zset", 1.5, "a"),
    ("HSETEX", "hash", "PXAT", YEAR_2200, "FIELDS", 1, "field", "value"),
    ("XADD", "stream", "1-1", "field", "value"),
    ("JSON.SET", "document", "$", '{"a":[1]}'),
    ("FUNCTION", "LOAD", LIBRARY),
    ("SELECT", 9),
    ("SET", "before", "the flush"),
]
CHANGES = [
    ("MSET", "a", 1, "b", 2),
    ("RENAME", "list", "renamed"),
    ("SELECT", 9),
    ("FLUSHDB",),
    ("SET", "after", "the flush"),
]


@pytest.mark.parametrize("archive", sorted(Path(__file__).with_name("archives").iterdir()))
def test_an_old_archive_restores(lab, node, archive):
    expected = lab.node(save="", appendonly=False)
    run_all(expected, BASE)
    run_all(expected, CHANGES)
    picket("restore", "--from", archive, "--to", node.address)
    assert_same(contents(node), contents(expected))
