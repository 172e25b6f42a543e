"""A power cut may lose any page that was not fsynced, whatever became of the later ones."""

import pytest

from tests.harness import picket, wait_until

from .test_log import segments, start_fails

PAGE = 4096


def count_up(node, times):
    with node.connect() as call:
        for _ in range(times):
            call.pipeline([("MULTI",), ("INCR", "n"), ("SET", "filler", "x" * 1000), ("EXEC",)])


def zero_page(path, position):
    with path.open("r+b") as file:
        file.seek(position // PAGE * PAGE)
        file.write(bytes(min(PAGE, path.stat().st_size - file.tell())))


@pytest.fixture
def cut(lab):
    """A killed node that has counted to 100 and fsynced, and then to 200."""
    node = lab.node(save="", appendfsync="no")
    count_up(node, 100)
    with node.connect() as call:
        call("SET", "k", 1)
        assert call("WAITAOF", 1, 0, 0) == [1, 0]
    synced_size = segments(node)[0].stat().st_size
    count_up(node, 100)
    node.kill()
    return node, segments(node)[0], synced_size


def test_waitaof_gets_its_fsync_in_a_pipeline_behind_the_write(lab):
    with lab.node(save="", appendfsync="no").connect() as connection:
        assert connection.pipeline([("SET", "k", 1), ("WAITAOF", 1, 0, 0)]) == ["OK", [1, 0]]


def test_a_node_starts_from_before_a_hole_in_the_unsynced_tail(cut):
    node, segment, synced_size = cut
    zero_page(segment, synced_size + 10 * PAGE)
    assert "had not been fsynced" in picket("check", node.dir).stdout
    node.settings["aof_load_truncated"] = False
    assert "had not been fsynced" in start_fails(node)

    reached = int(node.start(aof_load_truncated=True).call("GET", "n"))
    assert 130 < reached < 140
    # What lay beyond the hole does not come back, even where new records end at its start.
    count_up(node, 10)
    assert int(node.restart(kill=True).call("GET", "n")) == reached + 10


def test_a_hole_in_the_synced_part_stops_start_up(cut):
    node, segment, synced_size = cut
    zero_page(segment, synced_size - PAGE)
    assert "damaged record" in start_fails(node)
    assert picket("check", node.dir, check=False).returncode == 1


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_the_last_page_counts_as_damage_if_it_was_synced(lab, end):
    node = lab.node(save="", appendfsync="always")
    count_up(node, 20)
    getattr(node, end)()
    [segment] = segments(node)
    zero_page(segment, segment.stat().st_size - 1)
    assert "damaged record" in start_fails(node)


def test_a_log_that_is_shorter_than_what_was_synced_is_reported(cut):
    node, segment, synced_size = cut
    segment.write_bytes(segment.read_bytes()[: synced_size // 2])
    assert int(node.start().call("GET", "n")) < 100
    assert "had been fsynced up to" in node.log()


@pytest.mark.parametrize("mark", ["missing", "damaged"])
def test_without_a_record_of_the_last_fsync_any_hole_stops_start_up(cut, mark):
    node, segment, synced_size = cut
    path = segment.with_name("synced")
    path.unlink() if mark == "missing" else path.write_bytes(bytes(path.stat().st_size))
    whole = segment.read_bytes()
    zero_page(segment, synced_size + 10 * PAGE)
    assert "damaged record" in start_fails(node)
    segment.write_bytes(whole)
    assert node.start().call("GET", "n") == "200"


def test_a_log_that_an_older_version_went_on_with_counts_as_synced(lab):
    node = lab.node(save="", appendfsync="no")
    node.stop()
    mark = node.dir / "appendonlydir" / "synced"
    left_behind = mark.read_bytes()
    count_up(node.start(), 100)
    node.kill()
    mark.write_bytes(left_behind)
    zero_page(segments(node)[0], 10 * PAGE)
    assert "damaged record" in start_fails(node)


def test_a_new_segment_may_lose_its_header_and_keep_later_pages(lab):
    node = lab.node(save="", appendfsync="no", aof_segment_size=50_000)
    count_up(node, 70)
    wait_until(lambda: [path.suffix for path in segments(node)] == [".log", ".log"])
    node.kill()
    last = segments(node)[1]
    zero_page(last, 0)
    assert "no segment header" in start_fails(node)
    last.rename(f"{last}.new")
    assert 40 < int(node.start().call("GET", "n")) < 50


def test_a_copy_that_cut_its_tail_does_not_outrank_one_that_kept_it(lab):
    cluster = lab.cluster(sentinels=1, node={"save": "", "appendfsync": "no"})
    holed, [whole] = cluster.primary(), cluster.replicas()
    count_up(holed, 100)
    cluster.kill()
    zero_page(segments(holed)[0], 10 * PAGE)
    assert cluster.start().primary() is whole
    assert cluster.proxy.call("GET", "n") == "100"
    assert wait_until(lambda: holed.call("GET", "n")) == "100"
