"""The checker of `./run soak chaos` accepts legal histories and finds each kind of wrong one."""

import pytest

from tests.soak.linearizability import Kind, Operation, violations


def append(value, length, began, ended, kind=Kind.APPENDED):
    return Operation(kind, "k", value, began, ended, length)


def read(value, began, ended):
    return Operation(Kind.READ, "k", value, began, ended)


def test_overlapping_operations_may_take_any_order():
    history = [append("a", 2, 0, 9), append("b", 1, 1, 8), read("b", 2, 7), read(None, 3, 6)]
    assert list(violations(history, ["b", "a"])) == []


@pytest.mark.parametrize("final", [["b"], ["b", "a"]])
def test_an_unanswered_append_may_happen_late_or_never(final):
    history = [append("a", 0, 0, 1, Kind.UNANSWERED), append("b", 1, 2, 3)]
    assert list(violations(history, final)) == []


@pytest.mark.parametrize(
    ("history", "final", "complaint"),
    [
        ([append("a", 1, 0, 1)], [], "lost"),
        ([append("a", 0, 0, 1, Kind.UNANSWERED), read("a", 2, 3)], [], "lost"),
        ([append("a", 1, 0, 1)], ["a", "a"], "applied twice"),
        ([append("a", 0, 0, 1, Kind.REFUSED)], ["a"], "refused, but applied"),
        ([append("a", 2, 0, 1)], ["a"], "not where its reply said"),
        ([], ["a"], "never appended"),
        ([append("a", 1, 0, 1), read(None, 2, 3)], ["a"], "ordered before"),
        ([read("a", 0, 1), append("a", 1, 2, 3)], ["a"], "ordered before"),
        ([append("a", 1, 0, 9), read("a", 1, 2), read(None, 3, 4)], ["a"], "ordered before"),
    ],
)
def test_a_wrong_history_is_found(history, final, complaint):
    [found] = violations(history, final)
    assert complaint in found
