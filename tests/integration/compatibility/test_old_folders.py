"""Every build opens the data folders of every earlier one. make_fixture.py adds a set."""

import json

import pytest

from tests.harness import run

from .make_fixture import FIXTURES, new_cluster

ARCHIVES = sorted(FIXTURES.glob("*.tar.xz"))


def test_there_is_a_fixture():
    assert ARCHIVES


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_nodes_and_sentinels_start_from_old_folders(lab, archive):
    run("tar", "--no-same-owner", "-xf", archive, "-C", lab.folder)
    answers = json.loads((lab.folder / "answers.json").read_text())
    alone, cluster = lab.node(save=""), new_cluster(lab).start()

    def check(entrance, kind):
        questions, expected = zip(*answers[kind], strict=True)
        with entrance.connect() as connection:
            assert connection.pipeline(questions, batch=1) == list(expected)

    check(alone, "alone")
    check(cluster.proxy, "cluster")
    slots = {shard["name"]: shard["slots"] for shard in cluster.status()["shards"]}
    assert slots == answers["slots"]
    for shard in slots:
        cluster.admin("failover", shard)
    check(cluster.proxy, "cluster")
