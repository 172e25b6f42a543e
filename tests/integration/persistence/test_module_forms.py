"""Redis's forms of JSON and the sketches. No peer has these modules, so the payloads are built
here, field by field. A real Redis checks only the framing of a file that holds them."""

import struct

import pytest

from tests.harness import peer_program, run

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"


def length(number):
    if number < 1 << 14:
        return bytes([number]) if number < 64 else struct.pack(">H", 0x4000 | number)
    return b"\x81" + struct.pack(">Q", number)


def field(value):
    if isinstance(value, bytes):
        return b"\5" + length(len(value)) + value
    return b"\4" + struct.pack("<d", value) if isinstance(value, float) else b"\2" + length(value)


def payload(name, version, *fields):
    module = sum(LETTERS.index(c) << 6 * n for n, c in enumerate(reversed(name))) << 10 | version
    body = b"\7" + length(module) + b"".join(map(field, fields)) + b"\0" + struct.pack("<H", 10)
    crc = 0
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x95AC9329AC4BC9B5 if crc & 1 else 0)
    return body + struct.pack("<Q", crc)


HEAP = struct.pack("<IIQI4x", 0, 0, 0, 0) + struct.pack("<IIQI4x", 77, 2, 0, 9)
FORMS = {
    "JSON.GET k $.a": (payload("ReJSON-RL", 3, b'{"a":[1,2.0]}'), "[[1,2.0]]"),
    "CF.SCANDUMP k 1": (
        payload("MBbloomCF", 4, 1, 2, 1, 0, 2, 20, 1, 2, b"\0\0x\0"),
        [5, "\0\0x\0"],
    ),
    "CMS.QUERY k a": (payload("CMSk-TYPE", 0, 1, 2, 7, struct.pack("<2I", 7, 7)), [7]),
    "TOPK.LIST k WITHCOUNT": (
        payload("TopK-TYPE", 0, 2, 1, 1, 0.9, struct.pack("<2I", 77, 9), HEAP, b"\0", b"ab\0"),
        ["ab", 9],
    ),
    "TDIGEST.RANK k 8": (
        payload("TDIS-TYPE", 0, 100.0, 1.0, 8.0, 610, 2, 0, 1, 4.0, 0.0, 2.0, 8.0, 3.0, 1.0),
        [3],
    ),
}


@pytest.mark.parametrize("question", FORMS)
def test_redis_s_form_loads_and_is_written_back_alike(lab, question):
    form, answer = FORMS[question]
    node = lab.node(appendonly=False)
    node.call("RESTORE", "k", 0, form)
    node.call("SAVE")
    checked = run(peer_program("redis", "redis-check-rdb"), node.dir / "dump.rdb")
    assert "RDB looks OK" in checked.stdout
    node.restart()
    assert node.call(*question.split()) == answer
    with node.connect(binary=True) as client:
        assert client("DUMP", "k") == form


def test_redis_s_bloom_filter_loads_unless_it_has_the_old_hashes(client):
    def bloom(options):
        return payload("MBbloom--", 4, 3, 1, options, 2, 5, 0.01, 7, 9.6, 64, 0, b"\xff" * 8, 3)

    client("RESTORE", "k", 0, bloom(5))
    assert (client("BF.CARD", "k"), client("BF.EXISTS", "k", "a")) == (3, 1)
    assert "MBbloom-- with hashes of 32 bits" in client.error("RESTORE", "old", 0, bloom(1))


def test_other_forms_are_refused_by_name(client):
    for name, version in (("ReJSON-RL", 0), ("CMSk-TYPE", 1), ("TSDB-TYPE", 6)):
        assert name in client.error("RESTORE", "k", 0, payload(name, version, 1))
    assert "invalid JSON" in client.error("RESTORE", "k", 0, payload("ReJSON-RL", 3, b"{"))
