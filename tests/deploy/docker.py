"""Images and containers on the machine's Docker engine. Nothing is pulled from a registry."""

import platform
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.harness import run

IMAGES = Path(__file__).parent / "images"
SLOW = 1200
"""Seconds for a step that installs packages or starts a cluster."""

NESTED = (
    "--cgroupns=private",
    "--security-opt=apparmor=unconfined",
    "--security-opt=seccomp=unconfined",
    "--tmpfs=/run:exec",
)
"""Options for a container that runs services in cgroups and namespaces."""


def docker(*arguments: object, stdin: str = "") -> str:
    return run("docker", *arguments, stdin=stdin, timeout=SLOW).stdout.strip()


def unique_name() -> str:
    return f"picket-test-{secrets.token_hex(4)}"


def debian_image() -> str:
    """A minimal image of this machine's Debian release, which is kept for later runs."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    image = f"picket-test-base:{release}"
    if not docker("images", "--quiet", image):
        unwanted = (f"--dpkgopt=path-exclude=/usr/share/{d}/*" for d in ("doc", "man", "locale"))
        with tempfile.TemporaryDirectory() as folder:
            archive = Path(folder) / "root.tar"
            run("mmdebstrap", "--variant=apt", *unwanted, release, archive, timeout=SLOW)
            docker("import", archive, image)
    return image


def build(dockerfile: Path, context: Path, tag: str) -> str:
    base = f"--build-arg=BASE={debian_image()}"
    docker("build", "--force-rm", base, "--file", dockerfile, "--tag", tag, context)
    return tag


def helper_image(name: str) -> str:
    return build(IMAGES / f"Dockerfile.{name}", IMAGES, f"picket-test-{name}")


class Container:
    def __init__(self, name: str) -> None:
        self.name = name

    def run(self, *command: object, stdin: str = "") -> str:
        return docker("exec", "--interactive", self.name, *command, stdin=stdin)

    def shell(self, script: str) -> str:
        return self.run("bash", "-euo", "pipefail", "-c", script)

    def attempt(self, *command: object) -> subprocess.CompletedProcess[str]:
        return run("docker", "exec", self.name, *command, check=False, timeout=SLOW)

    def succeeds(self, *command: object) -> bool:
        return self.attempt(*command).returncode == 0

    def inspect(self, template: str) -> str:
        return docker("inspect", "--format", template, self.name)

    def address(self) -> str:
        return self.inspect("{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}")

    def is_healthy(self) -> bool:
        return self.inspect("{{.State.Health.Status}}") == "healthy"

    def logs(self) -> str:
        done = run("docker", "logs", "--tail=60", self.name)
        return done.stdout + done.stderr


@contextmanager
def container(*arguments: object) -> Iterator[Container]:
    """Takes the arguments of `docker run`. Its output is printed, for pytest to show on failure."""
    started = Container(docker("run", "--detach", *arguments))
    try:
        yield started
    finally:
        print(started.logs())
        docker("rm", "--force", "--volumes", started.name)


@contextmanager
def network(*options: str) -> Iterator[str]:
    name = unique_name()
    docker("network", "create", *options, name)
    try:
        yield name
    finally:
        docker("network", "rm", name)
