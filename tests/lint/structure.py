"""Checks that includes point one way, that logic stays free of I/O, and that files stay short."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROLES = ("node", "sentinel", "proxy")
MAX_LINES = 600

INCLUDE = re.compile(r'^#include [<"](.+)[>"]', re.MULTILINE)
IO_MODULES = ("common/runtime", "common/control", "common/monitor")
IO_HEADER = re.compile(
    r"common/(runtime|control|monitor)/.*|boost/asio.*|grpc.*|thread|fstream|filesystem|fcntl\.h"
    r"|sys/(socket|file|stat)\.h"
)
# What a simulator could neither steer nor survive.
UNSTEERABLE = re.compile(r"\b(?:from_entropy|_Exit|this_thread|steady_clock|system_clock)\b")
SCOPE_OR_TYPE = re.compile(
    r"^(?:namespace ?(?P<opens>[\w:]*) \{$|(?P<closes>\}  // namespace)"
    r"|(?:struct|class|enum class) (?P<type>\w+)(?: final)? [:{])",
    re.MULTILINE,
)
PREFETCH = "node/store/prefetch.hpp"


def module_of(path: str) -> str:
    """The CMake target's folder: node/store for node/store/types/hash.hpp."""
    return "/".join(path.split("/")[:2])


def parting_folders(source: str, header: str) -> tuple[str, str] | None:
    """The sibling folders in which two paths part. A folder's own files go with all below it."""
    ours, theirs = source.split("/")[:-1], header.split("/")[:-1]
    for depth, (one, other) in enumerate(zip(ours, theirs, strict=False), start=1):
        if one != other:
            return "/".join(ours[:depth]), "/".join(theirs[:depth])
    return None


def may_do_io(module: str) -> bool:
    return module.startswith("cli/") or module.endswith("/server") or module in IO_MODULES


def include_problem(source: str, header: str) -> str | None:
    module = module_of(source)
    top, header_top = source.split("/")[0], header.split("/")[0]
    if header_top in (*ROLES, "cli", "tests") and header_top != top and top != "cli":
        return f"{top} must not depend on {header_top}"
    if header_top == "tests":
        return "the product must not depend on its tests"
    if module_of(header) == f"{top}/server" != module:
        return "a server uses its siblings, never the reverse"
    if IO_HEADER.fullmatch(header) and not may_do_io(module):
        return "only */server, cli and common/{runtime,control,monitor} do I/O"
    return None


def shared_types(text: str) -> Iterator[str]:
    """The full names of the types that a file defines for the whole program."""
    scopes: list[str] = []
    for found in SCOPE_OR_TYPE.finditer(text):
        if found["closes"]:
            scopes.pop()
        elif not found["type"]:
            scopes.append(found["opens"])
        elif all(scopes):
            yield "::".join([*scopes, found["type"]])


def silent_mistakes(sources: dict[str, str]) -> Iterator[str]:
    """What compiles and links without a word, and then does not do what it says."""
    homes: dict[str, str] = {}
    for path, text in sources.items():
        for name in shared_types(text):
            if homes.setdefault(name, path) != path:
                yield f"{path} defines {name}, as {homes[name]} does"
        if "__builtin_prefetch" in text and path != PREFETCH:
            yield f"{path} has a prefetch that the compiler may drop: use {PREFETCH}"


def problems(sources: dict[str, str]) -> Iterator[str]:
    """`sources` maps each path, relative to the repository, to its text."""
    yield from silent_mistakes(sources)
    uses: dict[str, set[str]] = {}
    for path, text in sources.items():
        if text.count("\n") > MAX_LINES:
            yield f"{path} is longer than {MAX_LINES} lines"
        for header in INCLUDE.findall(text):
            if problem := include_problem(path, header):
                yield f"{path} includes {header}: {problem}"
            if header in sources and (folders := parting_folders(path, header)):
                uses.setdefault(folders[0], set()).add(folders[1])
        logic = path.startswith(ROLES) and not may_do_io(module_of(path))
        if logic and (found := UNSTEERABLE.search(text)):
            yield f"{path} uses {found[0]}: logic is handed time, chance and its process"
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as cycle:
        yield f"folders include each other: {' <- '.join(cycle.args[1])}"


def product_sources() -> dict[str, str]:
    paths = (path for top in ("common", *ROLES, "cli") for path in (ROOT / top).rglob("*.[ch]pp"))
    return {str(path.relative_to(ROOT)): path.read_text() for path in sorted(paths)}


if __name__ == "__main__":
    sys.exit("\n".join(problems(product_sources())) or 0)
