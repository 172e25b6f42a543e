"""Holds a conversation with two servers, and requires the same bytes from both."""

import shlex
from collections.abc import Iterable, Sequence

from .resp import Word
from .server import Server


def requests_in(text: str) -> list[list[str]]:
    """One request a line, quoted as in a shell."""
    return [shlex.split(line) for line in text.splitlines() if line.strip()]


def assert_same_replies(
    ours: Server, theirs: Server, requests: Iterable[Sequence[Word]], protocol: int = 2
) -> None:
    differences = []
    with ours.connect(protocol=protocol) as left, theirs.connect(protocol=protocol) as right:
        for request in requests:
            left.send(*request)
            right.send(*request)
            got, wanted = left.read_raw(), right.read_raw()
            if got != wanted:
                differences.append(f"{request}\n  got    {got!r}\n  wanted {wanted!r}")
    assert not differences, "\n".join(differences)
