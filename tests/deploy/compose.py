"""One of the shipped Compose files, as a project that disturbs no other on this machine."""

import ipaddress
import json
import random
import shutil
from pathlib import Path
from typing import Self

from tests.harness import ROOT, Connection, run, wait_until
from tests.harness.programs import CACHE

from .docker import SLOW, Container, docker, unique_name
from .status import Status, wait_until_whole

FOLDER = ROOT / "deploy/compose"
DEBIAN_COMPOSE = "/usr/bin/docker-compose"
LATEST_COMPOSE = shutil.which("docker-compose", path=CACHE / "compose/bin") or DEBIAN_COMPOSE


def free_network() -> str:
    """The first three numbers of a /24 that neither Docker nor a route of this machine uses."""
    routes = json.loads(run("ip", "-json", "-4", "route").stdout)
    taken = [ipaddress.ip_network(r["dst"]) for r in routes if r["dst"] != "default"]
    while True:
        prefix = f"172.{random.randrange(24, 32)}.{random.randrange(256)}"
        if not any(ipaddress.ip_network(f"{prefix}.0/24").overlaps(other) for other in taken):
            return prefix


class Project:
    def __init__(self, file: str, image: str, secrets: Path, program: str = LATEST_COMPOSE) -> None:
        self.name = unique_name()
        self.address = f"127.{random.randrange(1, 255)}.{random.randrange(256)}.1"
        """Where the ports are published."""
        self.password = (secrets / "password").read_text()
        self.variables = {
            "CLUSTER_IMAGE": image,
            "CLUSTER_SECRETS": str(secrets),
            "CLUSTER_ADDRESS": self.address,
            "CLUSTER_NETWORK": free_network(),
        }
        self._command = (program, "--project-name", self.name, "--file", FOLDER / file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        print(self.compose("logs", "--no-color", "--tail=40"))
        self.compose("--profile=monitoring", "--profile=backup", "down", "--volumes", "--timeout=1")

    def compose(self, *arguments: object) -> str:
        return run(*self._command, *arguments, env=self.variables, timeout=SLOW).stdout

    def container(self, service: str) -> Container:
        labels = (f"project={self.name}", f"service={service}", "oneoff=False")
        filters = (f"--filter=label=com.docker.compose.{label}" for label in labels)
        (found,) = docker("ps", "--all", "--quiet", *filters).split()
        return Container(found)

    def connect(self, port: int = 6379) -> Connection:
        """From outside the network."""
        return Connection(port, self.address, password=self.password)

    def status(self) -> str:
        return self.container("proxy").attempt("picket", "status", "--json").stdout

    def wait_until_whole(self, nodes: int = 6) -> Status:
        return wait_until_whole(self.status, nodes)

    def wait_until_healthy(self) -> None:
        """By the image's own health check."""
        for service in self.compose("config", "--services").split():
            wait_until(self.container(service).is_healthy, f"{service} to be healthy")
