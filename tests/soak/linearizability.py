"""Decides exactly whether a history of appends to lists, and reads of their ends, is linearizable.

Every appended value is unique, so a list's final content is the only order that its appends can
have had, and a read's value says between which two it belongs. What is left to check, with no
search, is that this order explains every reply and agrees with real time.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Kind(Enum):
    APPENDED = auto()
    REFUSED = auto()
    """An append that was answered with an error that means "not executed"."""
    UNANSWERED = auto()
    """An append that may take effect at any later time, or never."""
    READ = auto()


@dataclass(frozen=True)
class Operation:
    kind: Kind
    key: str
    value: str | None
    """What was appended or read. None is a read of an empty list."""
    began: float
    ended: float
    length: int = 0
    """The reply to an append."""
    server: str = ""


def violations(history: Sequence[Operation], final: Sequence[str]) -> Iterator[str]:
    """`history` is everything done to one list, and `final` its content afterwards."""
    length_after: dict[str | None, int] = {None: 0}
    for length, value in enumerate(final, 1):
        if length_after.setdefault(value, length) != length:
            yield f"{value} was applied twice"
    for stranger in set(final) - {op.value for op in history if op.kind is not Kind.READ}:
        yield f"{stranger} was never appended"

    # Each operation's place in the order: the n-th append, then the reads that saw it.
    placed: list[tuple[tuple[int, bool], Operation]] = []
    for op in history:
        if op.value not in length_after:
            if op.kind in (Kind.APPENDED, Kind.READ):
                yield f"lost: {op}"
        elif op.kind is Kind.REFUSED:
            yield f"refused, but applied: {op}"
        elif op.kind is Kind.APPENDED and op.length != length_after[op.value]:
            yield f"is at {length_after[op.value]}, not where its reply said: {op}"
        else:
            placed.append(((length_after[op.value], op.kind is Kind.READ), op))

    latest: Operation | None = None
    for _, op in sorted(placed, key=lambda entry: (entry[0], entry[1].began)):
        ended = math.inf if op.kind is Kind.UNANSWERED else op.ended
        if latest and ended < latest.began:
            yield f"{latest} is ordered before {op}, which had already ended"
        if not latest or op.began > latest.began:
            latest = op
