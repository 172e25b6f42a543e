"""deploy/kubernetes on a real API server, scheduler, kubelet, kube-proxy and CoreDNS."""

import json
from contextlib import contextmanager

import pytest
import redis

from tests.harness import ROOT, Ledger, run, wait_until

from . import kubernetes
from .docker import SLOW, helper_image
from .kubernetes import IMAGE, Namespace
from .status import host_of, leader_of, primary_of

pytestmark = pytest.mark.timeout(1800)

OVERLAYS = sorted(path.name for path in (ROOT / "deploy/kubernetes/overlays").iterdir())


@pytest.fixture(scope="module")
def machine(image, tmp_path_factory):
    with kubernetes.machine(tmp_path_factory.mktemp("kubernetes")) as machine:
        machine.load(helper_image("pause"), "pause:latest")
        machine.load(image, IMAGE)
        yield machine


@contextmanager
def deployed(space, folder, claims):
    space.machine.add_volumes(claims)
    space.kubectl("apply", "--kustomize", folder)
    try:
        yield space
    finally:
        print(space.describe())
        space.kubectl("delete", "--kustomize", folder, "--wait=false")
        space.kubectl("delete", "namespace", space.name, "--wait=false")


@pytest.mark.parametrize("folder", ["base", *(f"overlays/{name}" for name in OVERLAYS)])
def test_the_api_server_accepts_the_manifests_without_a_warning(machine, folder):
    space = Namespace(machine, "dry-" + folder.split("/")[-1])
    applied = space.kubectl("apply", "--dry-run=server", "--validate=strict", "--kustomize", folder)
    assert "statefulset.apps/picket-node created" in applied


def test_the_api_server_does_object_to_an_unsafe_pod(machine):
    space = Namespace(machine, "unsafe")
    with pytest.raises(AssertionError, match="violate PodSecurity"):
        space.kubectl("create", "deployment", "root", f"--image={IMAGE}", "--dry-run=server")


class TestBase:
    @pytest.fixture(scope="class")
    @classmethod
    def space(cls, machine):
        with deployed(Namespace(machine, "base"), "base", claims=9) as space:
            space.wait_for_rollout()
            space.expose()
            yield space

    @pytest.fixture
    def ledger(self, space, request):
        space.wait_until_whole()
        with Ledger(space.connect, prefix=request.node.name, pause=0.02) as ledger:
            ledger.wait_for_writes()
            yield ledger
            ledger.wait_for_writes()
        ledger.verify()
        print(f"longest pause: {ledger.longest_gap():.2f} s; {len(ledger.acknowledged)} writes")

    def test_ordinals_give_shards_and_the_injected_port_does_no_harm(self, space):
        shards = space.wait_until_whole()["shards"]
        assert {s["name"]: {host_of(n["address"]) for n in s["nodes"]} for s in shards} == {
            f"shard{n}": {f"picket-node-{2 * n}", f"picket-node-{2 * n + 1}"} for n in range(3)
        }
        for pod in space.get("pods")["items"]:
            assert pod["status"]["containerStatuses"][0]["restartCount"] == 0
            injected = space.kubectl(
                "exec", pod["metadata"]["name"], "--", "printenv", "PICKET_PORT"
            )
            assert injected.startswith("tcp://")

    @pytest.mark.parametrize("grace", [120, 1], ids=["gracefully", "in-a-hurry"])
    def test_deleting_a_primary_and_the_leader(self, space, ledger, grace):
        before = space.wait_until_whole()
        victims = (primary_of(before, "shard0"), leader_of(before))
        space.kubectl("delete", "pod", f"--grace-period={grace}", *victims)
        space.wait_for_rollout()
        space.wait_until_whole()
        assert ledger.errors == []

    def test_a_rolling_update_of_nodes_and_sentinels(self, space, ledger):
        def pods():
            found = space.get("pods", "--selector=app.kubernetes.io/component in (node,sentinel)")
            return {pod["metadata"]["uid"] for pod in found["items"]}

        before = pods()
        space.kubectl("rollout", "restart", "sts/picket-sentinel", "sts/picket-node")
        space.wait_for_rollout()
        space.wait_until_whole()
        assert pods().isdisjoint(before)
        assert ledger.errors == []

    @pytest.mark.parametrize(
        ("role", "port", "unready", "first"), [("node", 6379, 4, 5), ("sentinel", 26379, 0, 2)]
    )
    def test_a_rolling_update_waits_for_an_unready_pod(
        self, space, ledger, role, port, unready, first
    ):
        """The controller deletes the last pod first, whatever the state of the others."""
        pod, waiting = f"pod/picket-{role}-{unready}", f"pod/picket-{role}-{first}"
        space.kubectl("set", "image", pod, f"{role}=missing")
        wait_until(lambda: not space.is_ready(pod), f"{pod} to be unready", timeout=SLOW / 2)
        space.kubectl("rollout", "restart", f"sts/picket-{role}")
        wait_until(lambda: "deletionTimestamp" in space.get(waiting)["metadata"], "the update")
        with pytest.raises(AssertionError, match="do not stop"):
            space.picket("may-stop", f"picket-{role}-{first}.picket-{role}:{port}", "--wait", 20)
        ledger.wait_for_writes()
        space.kubectl("delete", pod)
        space.wait_for_rollout()
        space.wait_until_whole()
        assert ledger.errors == []

    def test_a_rolling_update_of_proxies(self, space, ledger):
        space.kubectl("rollout", "restart", "deploy/picket-proxy")
        space.wait_for_rollout()
        space.wait_until_whole()

    def test_scaling_out_and_back_in(self, space, ledger):
        space.machine.add_volumes(2)
        space.kubectl("scale", "sts/picket-node", "--replicas=8")
        space.wait_for_rollout()
        space.picket("rebalance")
        shards = space.wait_until_whole(nodes=8)["shards"]
        assert [sum(b - a + 1 for a, b in shard["slots"]) for shard in shards] == [4096] * 4

        space.picket("drain", "shard3")
        space.kubectl("scale", "sts/picket-node", "--replicas=6")
        space.kubectl(
            "wait", "--for=delete", "--timeout=300s", *(f"pod/picket-node-{n}" for n in (6, 7))
        )
        for ordinal in (6, 7):
            space.picket("forget", f"picket-node-{ordinal}.picket-node:6379")
            space.kubectl("delete", "pvc", f"data-picket-node-{ordinal}")
        assert len(space.wait_until_whole()["shards"]) == 3
        assert ledger.errors == []

    def test_a_sentinel_is_replaced_with_a_blank_one(self, space, ledger):
        before = {sentinel["id"] for sentinel in space.wait_until_whole()["sentinels"]}
        space.machine.add_volumes(1)
        space.kubectl("delete", "pvc/data-picket-sentinel-0", "pod/picket-sentinel-0")
        space.wait_for_rollout()
        assert len(before & {s["id"] for s in space.wait_until_whole()["sentinels"]}) == 2

    def test_nothing_is_restarted_for_want_of_a_quorum(self, space, ledger):
        def probe(pod, port, path):
            address = space.get(f"pod/{pod}")["status"]["podIP"]
            ask = f"exec 3<>/dev/tcp/{address}/{port}; printf 'GET {path} HTTP/1.0\\r\\n\\r\\n' >&3"
            return space.machine.box.shell(f"{ask}; head -n 1 <&3").split()[1]

        space.kubectl("scale", "sts/picket-sentinel", "--replicas=2")
        space.kubectl("wait", "--for=delete", "--timeout=300s", "pod/picket-sentinel-2")
        needed = "picket-sentinel-1"
        may_stop = f"picket may-stop {needed}.picket-sentinel:26379"
        wait_until(lambda: "majority" in space.shell(needed, may_stop), "it to be needed")
        space.kubectl("scale", "sts/picket-sentinel", "--replicas=1")
        processes = "cat /proc/[0-9]*/cmdline"
        wait_until(lambda: "wait-to-stop" in space.shell(needed, processes), "its hook to wait")
        space.shell(needed, "kill 1")
        space.kubectl("wait", "--for=delete", "--timeout=60s", f"pod/{needed}")
        wait_until(lambda: probe("picket-sentinel-0", 30579, "/readyz") == "503", "no quorum")
        assert probe("picket-sentinel-0", 30579, "/healthz") == "200"
        assert probe("picket-node-0", 10579, "/healthz") == "200"
        ledger.wait_for_writes()
        space.kubectl("scale", "sts/picket-sentinel", "--replicas=3")
        space.wait_for_rollout()

    def test_deleting_every_pod_at_once(self, space, ledger):
        space.kubectl("delete", "pods", "--all")
        space.wait_for_rollout()
        space.wait_until_whole()

    def test_the_drill_job_passes(self, space):
        space.wait_until_whole()
        space.kubectl("create", "job", "drill-1", "--from=cronjob/picket-drill")

        def outcome():
            status = space.get("job/drill-1")["status"]
            return {"succeeded", "failed"} & status.keys()

        ended = wait_until(outcome, "the drill to end", timeout=SLOW / 2)
        assert ended == {"succeeded"}, space.kubectl("logs", "job/drill-1")


def test_the_tls_overlay_over_one_shard(machine):
    """As a user's own overlay would combine them."""
    own = machine.folder / "own"
    own.mkdir()
    overlay = {
        "resources": ["../overlays/tls"],
        "replicas": [{"name": "picket-node", "count": 2}],
        "configMapGenerator": [
            {"name": "picket", "behavior": "merge", "literals": ["PICKET_SHARDS=shard0"]}
        ],
    }
    (own / "kustomization.yaml").write_text(json.dumps(overlay))
    files = ("-keyout", own / "tls.key", "-out", own / "tls.crt")
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=picket", *files)
    space = Namespace(machine, "tls")
    sources = ("own/tls.crt", "own/tls.key", "ca.crt=own/tls.crt")
    space.kubectl(
        "create", "secret", "generic", "picket-tls", *(f"--from-file={s}" for s in sources)
    )
    with deployed(space, "own", claims=5):
        space.wait_for_rollout()
        space.wait_until_whole(nodes=2)
        host, port = space.expose()
        trust = {"ssl_ca_certs": str(own / "tls.crt"), "ssl_check_hostname": False}
        with redis.Redis(host, port, password=machine.password, ssl=True, **trust) as client:
            assert client.set("greeting", "hello")
        with pytest.raises((OSError, AssertionError)):
            space.connect()


def test_the_backup_overlay_archives_a_write(machine):
    own = machine.folder / "own-backup"
    own.mkdir()
    overlay = {
        "resources": ["../overlays/backup"],
        "replicas": [{"name": "picket-node", "count": 2}],
        "configMapGenerator": [
            {"name": "picket", "behavior": "merge", "literals": ["PICKET_SHARDS=shard0"]}
        ],
    }
    (own / "kustomization.yaml").write_text(json.dumps(overlay))
    space = Namespace(machine, "backup")
    with deployed(space, "own-backup", claims=6):
        space.wait_until_whole(nodes=2)
        space.kubectl("rollout", "status", "statefulset/picket-backup", "--timeout=300s")
        with redis.Redis(*space.expose(), password=machine.password) as client:
            client.set("greeting", "hello")
        search = ("picket", "check", "/data/archive", "--key", "greeting")
        wait_until(lambda: "hello" in space.kubectl("exec", "picket-backup-0", "--", *search))
