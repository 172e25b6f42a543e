"""A one-node Kubernetes in a container, and the shipped manifests in a namespace of it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.harness import ROOT, Connection, MissingPeer, run, wait_until
from tests.harness.programs import CACHE

from .docker import NESTED, SLOW, Container, container, helper_image, network
from .status import Status, wait_until_whole

PROGRAMS = CACHE / "kubernetes"
IMAGE = "picket:0.1.0"


class Machine:
    """`folder` is its /work, with a copy of the manifests and their secrets."""

    def __init__(self, box: Container, folder: Path) -> None:
        self.box = box
        self.folder = folder
        self.password = (folder / "base/secrets/password").read_text()

    def load(self, image: str, name: str) -> None:
        run("docker", "save", "--output", self.folder / "image.tar", image, timeout=SLOW)
        self.box.run("ctr", "--namespace=k8s.io", "image", "import", "/work/image.tar")
        names = (f"docker.io/library/{image}:latest", f"docker.io/library/{name}")
        self.box.run("ctr", "--namespace=k8s.io", "image", "tag", "--force", *names)

    def add_volumes(self, count: int) -> None:
        """Folders, in place of the storage that a real cluster provides."""
        for _ in range(count):
            path = self.box.shell("folder=$(mktemp -d -p /volumes); echo $folder")
            spec = {
                "capacity": {"storage": "50Gi"},
                "accessModes": ["ReadWriteOnce"],
                "local": {"path": path},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [_THIS_NODE]}},
            }
            self.create("PersistentVolume", {"generateName": "disk-"}, spec)

    def create(self, kind: str, metadata: dict[str, str], spec: dict[str, Any]) -> None:
        text = json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec})
        self.box.run("kubectl", "create", "--filename=-", stdin=text)


_THIS_NODE = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}


class Namespace:
    """It admits only pods that meet the restricted security standard."""

    def __init__(self, machine: Machine, name: str) -> None:
        self.machine = machine
        self.name = name
        self.kubectl("create", "namespace", name)
        labels = (f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn"))
        self.kubectl("label", "namespace", name, *labels)

    def kubectl(self, *arguments: object) -> str:
        """A warning, such as one about a deprecated field or an unsafe pod, is a failure."""
        options = (f"--namespace={self.name}", "--warnings-as-errors")
        return self.machine.box.run("kubectl", *options, *arguments)

    def get(self, *what: str) -> Any:
        return json.loads(self.kubectl("get", "--output=json", *what))

    def picket(self, *arguments: object) -> str:
        return self.kubectl("exec", "deploy/picket-proxy", "--", "picket", *arguments)

    def shell(self, pod: str, script: str) -> str:
        """All that the script prints, whether or not it succeeds."""
        command = ("kubectl", "-n", self.name, "exec", pod, "--", "sh", "-c", script)
        result = self.machine.box.attempt(*command)
        return result.stdout + result.stderr

    def is_ready(self, pod: str) -> bool:
        return bool(self.get(pod)["status"]["containerStatuses"][0]["ready"])

    def wait_for_rollout(self) -> None:
        for workload in ("sts/picket-sentinel", "sts/picket-node", "deploy/picket-proxy"):
            self.kubectl("rollout", "status", f"--timeout={SLOW // 2}s", workload)

    def wait_until_whole(self, nodes: int = 6) -> Status:
        command = ("kubectl", "-n", self.name, "exec", "deploy/picket-proxy", "--", "picket")
        box = self.machine.box
        return wait_until_whole(lambda: box.attempt(*command, "status", "--json").stdout, nodes, 2)

    def expose(self) -> tuple[str, int]:
        """Opens the Service named picket on the machine's address."""
        self.kubectl("patch", "service/picket", '--patch={"spec": {"type": "NodePort"}}')
        port = self.get("service/picket")["spec"]["ports"][0]["nodePort"]
        self._exposed = (self.machine.box.address(), port)
        return self._exposed

    def connect(self) -> Connection:
        host, port = self._exposed
        return Connection(port, host, password=self.machine.password)

    def describe(self) -> str:
        script = f"""
            kubectl -n {self.name} get pods --output=wide
            kubectl -n {self.name} get events --field-selector=type=Warning | tail -n 20
            kubectl -n {self.name} logs -l app.kubernetes.io/name=picket --prefix --tail=25"""
        return self.machine.box.attempt("sh", "-c", script).stdout


@contextmanager
def machine(folder: Path) -> Iterator[Machine]:
    if not (PROGRAMS / "bin/kubelet").exists():
        raise MissingPeer("Kubernetes is missing; ./run test deploy installs it with micromamba")
    secrets = shutil.ignore_patterns("secrets")
    shutil.copytree(ROOT / "deploy/kubernetes", folder, ignore=secrets, dirs_exist_ok=True)
    run(ROOT / "deploy/make-secrets", folder / "base/secrets")
    mounts = (f"--volume={PROGRAMS}:/opt/kubernetes:ro", f"--volume={folder}:/work:ro")
    rights = (f"--cap-add={right}" for right in ("SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE"))
    options = (*NESTED, *rights, "--sysctl=net.ipv4.ip_forward=1", "--workdir=/work")
    with (
        network("--internal") as private,
        container(*options, *mounts, f"--network={private}", helper_image("kubernetes")) as box,
    ):

        def is_ready() -> bool:
            assert box.inspect("{{.State.Running}}") == "true", box.logs()
            return box.succeeds("kubectl", "wait", "--for=condition=Ready", "node/localhost")

        wait_until(is_ready, "the kubelet to be ready", timeout=SLOW / 2)
        yield Machine(box, folder)
