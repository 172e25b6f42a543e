"""Every build understands the notes of the last fsync that earlier ones left beside their logs.

A fixture is the log folder of a node that counted `n` to 10, fsynced, counted on to 20 and was
killed. Each count is one record.
"""

import shutil

import pytest

from .make_fixture import FIXTURES

FOLDERS = sorted(FIXTURES.glob("synced-*"))


def test_there_is_a_fixture():
    assert FOLDERS


@pytest.mark.parametrize("fixture", FOLDERS, ids=lambda path: path.name)
def test_damage_is_cut_off_only_after_the_last_fsync(lab, fixture):
    def damaged_at(count):
        node = lab.node(start=False, save="")
        [segment] = shutil.copytree(fixture, node.dir / "appendonlydir").glob("*.log")
        parts = segment.read_bytes().split(b"INCR")
        segment.write_bytes(b"INCR".join(parts[:count]) + bytes(4) + b"INCR".join(parts[count:]))
        return node

    assert damaged_at(11).start().call("GET", "n") == "10"
    refusing = damaged_at(10)
    assert refusing.spawn().wait_exit() == 1
    assert "damaged record" in refusing.log()
