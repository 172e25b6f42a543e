"""The sketches against Redis's documentation, through redis-py's helpers. No peer has them."""

from math import inf, isnan

import pytest
import redis

from tests.harness import ReplyError


@pytest.fixture(scope="module")
def node(module_lab):
    return module_lab.node(save="", appendonly=False)


@pytest.fixture(params=[2, 3])
def stock(node, request):
    node.call("FLUSHALL")
    return node.redis(protocol=request.param, legacy_responses=False)


def test_a_cuckoo_filter_counts_and_deletes(stock):
    cuckoo = stock.cf()
    assert cuckoo.create("seen", 1000, expansion=3, bucket_size=4, max_iterations=5)
    assert [cuckoo.add("seen", "a"), cuckoo.addnx("seen", "a")] == [1, 0]
    assert cuckoo.insert("seen", ["a", "b"]) == [1, 1]
    assert cuckoo.insertnx("seen", ["b", "c"], nocreate=True) == [0, 1]
    assert cuckoo.count("seen", "a") == 2
    assert [cuckoo.delete("seen", "b"), cuckoo.delete("seen", "b")] == [1, 0]
    assert cuckoo.mexists("seen", "a", "b") == [1, 0]
    assert not cuckoo.exists("absent", "a")
    info = cuckoo.info("seen")
    assert (info.bucketNum, info.insertedNum, info.deletedNum, info.expansionRate) == (256, 3, 1, 4)


def test_a_full_cuckoo_filter_says_so(stock):
    cuckoo = stock.cf()
    cuckoo.create("small", 4, expansion=0)
    assert -1 in cuckoo.insertnx("small", list(range(50)))
    with pytest.raises(redis.ResponseError, match="Filter is full"):
        cuckoo.add("small", "more")


def test_a_cuckoo_filter_is_copied_in_chunks(node):
    binary = node.redis(decode_responses=False)
    cuckoo = binary.cf()
    cuckoo.insert("original", list(range(300)), capacity=100)
    iterator, chunks = 0, 0
    while (step := cuckoo.scandump("original", iterator))[0]:
        iterator, chunks = step[0], chunks + 1
        cuckoo.loadchunk("copy", *step)
    assert chunks > 2 and binary.dump("copy") == binary.dump("original")


def test_count_min_sketches_count_and_merge(stock):
    cms = stock.cms()
    assert cms.initbyprob("a", 0.001, 0.01) and cms.initbydim("b", 2000, 7)
    assert cms.incrby("a", ["x", "y", "x"], [5, 3, 1]) == [5, 3, 6]
    assert cms.incrby("b", ["x"], [2]) == [2]
    assert cms.merge("b", 2, ["a", "b"], [3, -1])
    assert cms.query("b", "x", "y", "z") == [16, 9, 0]
    info = cms.info("b")
    assert (info.width, info.depth, info.count) == (2000, 7, 25)


def test_a_top_k_list_names_what_it_expels(stock):
    topk = stock.topk()
    assert topk.reserve("words", 5, 2000, 7, 0.925)
    words = ["store", "seat", "handlebars", "handles", "pedals", "tires", "store", "seat"]
    assert topk.add("words", *words) == [*[None] * 5, "handlebars", None, None]
    assert topk.list("words") == ["store", "seat", "pedals", "tires", "handles"]
    assert topk.query("words", "store", "handlebars") == [1, 0]
    assert topk.incrby("words", ["tires"], [9]) == [None]
    assert topk.list("words", withcount=True)[:2] == ["tires", 10]
    assert stock.execute_command("TOPK.COUNT", "words", "tires", "bell") == [10, 0]
    info = topk.info("words")
    assert (info.k, info.width, info.depth, info.decay) == (5, 2000, 7, 0.925)


def test_a_t_digest_is_exact_while_it_is_small(stock):
    digest = stock.tdigest()
    assert digest.create("t", 1000)
    assert isnan(digest.min("t")) and digest.rank("t", 1) == [-2]
    digest.add("t", [1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 5, 5])
    assert (digest.min("t"), digest.max("t")) == (1, 5)
    tenths = [n / 10 for n in range(11)]
    assert digest.quantile("t", *tenths) == [1, 2, 3, 3, 4, 4, 4, 5, 5, 5, 5]
    assert digest.cdf("t", 0, 1, 2, 2.5, 6) == pytest.approx([0, 1 / 30, 4 / 30, 0.2, 1])
    assert digest.byrank("t", 0, 1, 3, 14, 15) == [1, 2, 3, 5, inf]
    assert digest.byrevrank("t", 0, 5, 14, 15) == [5, 4, 1, -inf]

    digest.reset("t")
    digest.add("t", [10, 20, 30, 40, 50, 60])
    assert digest.rank("t", *range(0, 80, 10)) == [-1, 0, 1, 2, 3, 4, 5, 6]
    assert digest.revrank("t", *range(0, 80, 10)) == [6, 5, 4, 3, 2, 1, 0, -1]
    assert digest.trimmed_mean("t", 0.2, 0.5) == 25


def test_t_digests_merge(stock):
    digest = stock.tdigest()
    for name, compression in (("a", 10), ("b", 50)):
        digest.create(name, compression)
        digest.add(name, [compression, 1])

    def facts(name):
        info = digest.info(name)
        return info.compression, info.merged_weight + info.unmerged_weight

    digest.merge("new", 2, "a", "b")
    assert facts("new") == (50, 4)
    digest.merge("a", 2, "a", "b")
    assert facts("a") == (10, 6)
    digest.merge("a", 1, "b", override=True)
    assert facts("a") == (50, 2)


def test_bad_input_changes_nothing(node):
    complaints = {
        "CF.RESERVE new 3": "at least (BucketSize * 2)",
        "CF.RESERVE new 100 BUCKETSIZE 256": "range",
        "CF.RESERVE new 1000000000": "could not create",
        "CF.INSERT new NOCREATE ITEMS a": "not found",
        "CF.LOADCHUNK new 1 " + "x" * 38: "Invalid header",
        "CF.LOADCHUNK cf 99999 x": "Couldn't load",
        "CF.ADD cms a": "WRONGTYPE",
        "CMS.INITBYDIM new 4294967296 4294967296": "too large",
        "CMS.INITBYPROB new 1e-300 0.5": "too large",
        "CMS.INCRBY cms a 1 b -1": "negative",
        "CMS.MERGE cms 1 cms WEIGHTS -1": "overflow",
        "CMS.MERGE cms 2 cms": "wrong number of keys",
        "CMS.MERGE cms 2 cms new": "does not exist",
        "TOPK.RESERVE new 1 1 1 1.5": "invalid decay",
        "TOPK.INCRBY topk a 1 b 100001": "increment",
        "TDIGEST.CREATE new COMPRESSION 100001": "at most",
        "TDIGEST.ADD td 1 inf": "finite",
        "TDIGEST.MERGE new 2 td new": "does not exist",
        "TDIGEST.QUANTILE td 1.1": "[0,1]",
    }
    making = "FLUSHALL; CF.ADD cf a; CMS.INITBYDIM cms 9 2; CMS.INCRBY cms a 1; TOPK.RESERVE topk 2"
    dumps = [["DUMP", key] for key in ("cf", "cms", "topk", "td", "new")]
    with node.connect() as client:
        client.pipeline(step.split() for step in f"{making}; TDIGEST.CREATE td".split("; "))
        before = client.pipeline(dumps)
        replies = client.pipeline(command.split() for command in complaints)
        for (command, complaint), reply in zip(complaints.items(), replies, strict=True):
            assert isinstance(reply, ReplyError) and complaint in str(reply), command
        assert client.pipeline(dumps) == before
