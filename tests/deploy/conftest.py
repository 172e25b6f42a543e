"""The package and the image, both made from the binary that is already built."""

from pathlib import Path

import pytest

from tests.harness import PICKET, ROOT, run
from tests.integration.conftest import pytest_runtest_makereport, pytest_sessionstart

from .docker import SLOW, build

__all__ = ["pytest_runtest_makereport", "pytest_sessionstart"]


@pytest.fixture(scope="session")
def package(tmp_path_factory: pytest.TempPathFactory) -> Path:
    work, folder = tmp_path_factory.mktemp("cpack"), tmp_path_factory.mktemp("package")
    run("cpack", "--config", PICKET.parent / "CPackConfig.cmake", "-B", work, timeout=SLOW)
    (made,) = work.glob("picket_*.deb")
    return made.rename(folder / made.name)


@pytest.fixture(scope="session")
def image(package: Path) -> str:
    return build(ROOT / "deploy/docker/Dockerfile", package.parent, "picket-test")


@pytest.fixture
def secrets(tmp_path: Path) -> Path:
    run(ROOT / "deploy/make-secrets", tmp_path / "secrets")
    return tmp_path / "secrets"
