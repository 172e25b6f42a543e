"""Fixtures over tests/harness. PICKET_BINARY names the program under test."""

import os
from collections.abc import Generator, Iterator

import pytest

from tests.harness import PICKET, Connection, Lab, MissingPeer, Node, Peer

open_labs: list[Lab] = []


def pytest_sessionstart() -> None:
    if not PICKET.exists():
        pytest.exit(f"{PICKET} is missing: run ./run build, or set PICKET_BINARY")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    call: pytest.CallInfo[None], item: pytest.Item
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingPeer) and not os.environ.get("CI"):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, str(call.excinfo.value))
    elif report.failed:
        report.sections += [("server logs", lab.logs()) for lab in open_labs]
    return report


def open_lab(folders: pytest.TempPathFactory) -> Iterator[Lab]:
    with Lab(folders.mktemp("lab")) as lab:
        open_labs.append(lab)
        yield lab
        open_labs.remove(lab)


@pytest.fixture
def lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    """Starts processes for one test."""
    yield from open_lab(tmp_path_factory)


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    """Starts processes that the tests of one file share."""
    yield from open_lab(tmp_path_factory)


@pytest.fixture
def node(lab: Lab) -> Node:
    """A new standalone node without persistence."""
    return lab.node(save="", appendonly=False)


@pytest.fixture
def client(node: Node) -> Iterator[Connection]:
    with node.connect() as connection:
        yield connection


@pytest.fixture
def reference(lab: Lab) -> Peer:
    """A new Redis 8.8, whose replies Picket's must equal."""
    return lab.peer("redis")
