"""A watcher is sent patches only if it asks for them."""

import pytest

from tests.harness.control import ControlStream

# An Envelope begins with its kind's field number.
PUBLISH, PATCH = 2, 8
PLAIN_WATCH = b"\x0a\x00"
WATCH_TAKING_PATCHES = b"\x0a\x02\x08\x01"


@pytest.mark.parametrize(("watch", "kind"), [(PLAIN_WATCH, PUBLISH), (WATCH_TAKING_PATCHES, PATCH)])
def test_the_greeting_is_whole_and_a_commit_is_as_asked(lab, watch, kind):
    cluster = lab.cluster(sentinels=1, proxies=0)
    with ControlStream(cluster.sentinels[0]) as stream:
        stream.start_reading()
        stream.send(watch)
        assert stream.receive()[0] >> 3 == PUBLISH
        cluster.admin("failover", "shard0")
        assert stream.receive()[0] >> 3 == kind
