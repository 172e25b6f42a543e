"""An archive of each version, as the build that introduced it wrote it, must restore.

It was taken of two shards that had `fill(field_deadlines=True)`, while CHANGES ran."""

from pathlib import Path

import pytest

from tests.harness import picket
from tests.integration.persistence.samples import assert_same, contents, fill, run_all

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
    fill(expected, field_deadlines=True)
    run_all(expected, CHANGES)
    picket("restore", "--from", archive, "--to", node.address)
    assert_same(contents(node), contents(expected))
