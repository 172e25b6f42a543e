"""Sentinels, nodes and proxies that belong together."""

import json
import subprocess
from dataclasses import dataclass
from typing import Any, Self

from .programs import picket
from .server import Node, Proxy, Sentinel, Server
from .waiting import wait_until


@dataclass
class Cluster:
    sentinels: list[Sentinel]
    nodes: list[Node]
    proxies: list[Proxy]

    @property
    def proxy(self) -> Proxy:
        return self.proxies[0]

    @property
    def servers(self) -> list[Server]:
        return [*self.sentinels, *self.nodes, *self.proxies]

    @property
    def sentinel_addresses(self) -> str:
        return ",".join(sentinel.address for sentinel in self.sentinels)

    def start(self) -> Self:
        """Starts whatever is not running, and waits until the cluster is whole."""
        for server in [server.spawn() for server in self.servers if not server.running]:
            server.wait_ready()
        return self.wait_ready()

    def kill(self) -> None:
        for server in self.servers:
            server.kill()

    def admin(self, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs a command such as `picket failover shard0` against this cluster."""
        env = {
            f"PICKET_{name.upper()}": str(value)
            for name, value in self.sentinels[0].settings.items()
            if value and name.startswith(("masterauth", "cluster_secret", "tls_"))
        }
        return picket(*arguments, "--sentinels", self.sentinel_addresses, env=env, **options)

    def status(self) -> dict[str, Any]:
        """The document of `picket status --json`."""
        done = self.admin("status", "--json", check=False)
        if not done.stdout:
            raise ConnectionError(done.stderr)
        document: dict[str, Any] = json.loads(done.stdout)
        return document

    def primary(self, shard: str = "shard0") -> Node:
        """Waits until the sentinels name a running node that itself says it is the primary."""
        return wait_until(lambda: self._agreed_primary(shard), f"a primary of {shard}")

    def replicas(self, shard: str = "shard0") -> list[Node]:
        """The shard's other nodes, running or not."""
        primary = self.primary(shard)
        return [node for node in self.nodes if node.shard == shard and node is not primary]

    def leader(self) -> Sentinel:
        def running_leader() -> Sentinel | None:
            named = [s["address"] for s in self.status()["sentinels"] if s["leader"]]
            return next((s for s in self.sentinels if s.address in named and s.running), None)

        return wait_until(running_leader, "a sentinel leader")

    def wait_ready(self) -> Self:
        """Waits until each running node is a primary or in sync, and each running proxy serves."""
        wait_until(self._check_nodes, "the cluster to settle")
        for proxy in self.proxies:
            if proxy.running:
                proxy.call("DBSIZE")
        return self

    def _agreed_primary(self, shard: str) -> Node | None:
        for sentinel in (s for s in self.sentinels if s.running):
            named = sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", shard)
            for node in self.nodes:
                is_named = named and node.running and node.port == int(named[1])
                if is_named and node.call("ROLE")[0] == "master":
                    return node
        return None

    def _check_nodes(self) -> bool:
        shards = self.status()["shards"]
        listed = {n["address"]: n for shard in shards for n in shard["nodes"]}
        for node in (node for node in self.nodes if node.running):
            seen = next((n for at, n in listed.items() if at.endswith(f":{node.port}")), None)
            if not seen or not (seen["up"] and seen["in_sync"]):
                raise ConnectionError(f"{node} is listed as {seen}")
            if seen["role"] == "primary" and seen["state"] != "serving":
                raise ConnectionError(f"{node} is listed as {seen}")
            # The sentinels may still be describing the node as it was before a restart.
            own = node.info("replication")
            is_primary = own["role"] == "master"
            follows = own.get("master_link_status") == "up"
            if not (is_primary if seen["role"] == "primary" else follows):
                raise ConnectionError(f"{node} is listed as {seen} and says {own}")
        return True
