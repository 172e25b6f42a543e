"""Redis 7.2 has no Bloom filters to compare with, so these use redis-py's client for RedisBloom."""

import pytest

from tests.harness import ReplyError


def test_a_stock_client_fills_and_inspects_a_filter(node):
    bloom = node.redis(protocol=2).bf()
    assert bloom.create("seen", 0.001, 2, expansion=4)
    assert bloom.madd("seen", "a", "b", "a", "c") == [1, 1, 0, 1]
    assert bloom.mexists("seen", "c", "d") == [1, 0]
    assert bloom.card("seen") == 3
    info = bloom.info("seen")
    assert (info.capacity, info.filterNum, info.insertedNum, info.expansionRate) == (10, 2, 3, 4)


def test_resp3_has_booleans_and_maps(node):
    with node.connect(protocol=3) as client:
        assert client("BF.ADD", "seen", "a") is True
        assert client("BF.EXISTS", "absent", "a") is False
        assert client("BF.INFO", "seen", "capacity") == {"Capacity": 100}


def test_a_full_filter_refuses_each_new_item_and_keeps_the_rest(client):
    options = ["CAPACITY", 1, "ERROR", 1e-9, "NONSCALING"]
    replies = client("BF.INSERT", "seen", *options, "ITEMS", "a", "b", "a")
    assert replies == [1, ReplyError("ERR non scaling filter is full"), 0]
    assert client("BF.INFO", "seen", "EXPANSION") == [None]
    assert client.error("BF.RESERVE", "seen", 0.1, 10) == "ERR item exists"


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("BF.RESERVE k nan 10", "bad error rate"),
        ("BF.RESERVE k 0.1 0", "capacity must be in the range"),
        ("BF.RESERVE k 0.1 10 NONSCALING EXPANSION 2", "cannot expand"),
        ("BF.RESERVE k 1e-300 1000000000", "could not create filter"),
        ("BF.INSERT k NOCREATE ITEMS a", "not found"),
        ("BF.INSERT k CAPACITY 5 ITEMS", "wrong number of arguments"),
        ("CL.THROTTLE k 1 0 1", "Zero rates"),
    ],
)
def test_bad_arguments_create_nothing(client, command, complaint):
    assert complaint in client.error(*command.split())
    assert client("DBSIZE") == 0
