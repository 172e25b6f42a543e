"""Owns the processes, ports and files of one test."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self, TypeVar

from .cluster import Cluster
from .ports import Ports
from .server import Node, Peer, Process, Proxy, Sentinel, Server

ServerType = TypeVar("ServerType", bound=Server)
Settings = dict[str, object]


class Lab:
    """Keyword arguments are settings: `lab.node(maxmemory="10mb", appendonly=False)`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ports = Ports()
        self.processes: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def node(self, *, start: bool = True, **settings: object) -> Node:
        if threads := os.environ.get("IO_THREADS"):
            settings.setdefault("io_threads", threads)
        return self._add(Node(self._name("node"), self.folder, self._with_port(settings)), start)

    def sentinel(self, *, start: bool = True, **settings: object) -> Sentinel:
        name = self._name("sentinel")
        return self._add(Sentinel(name, self.folder, self._with_port(settings)), start)

    def proxy(self, *, start: bool = True, **settings: object) -> Proxy:
        return self._add(Proxy(self._name("proxy"), self.folder, self._with_port(settings)), start)

    def peer(self, kind: str = "redis72", *, start: bool = True, **settings: object) -> Peer:
        """`kind` is redis72, redis (8.8), valkey (9.1) or debian (7.0)."""
        return self._add(
            Peer(self._name(kind), self.folder, kind, self._with_port(settings)), start
        )

    def background(self, *command: object, launcher: Sequence[str] = ()) -> Process:
        """Starts any other program."""
        process = Process(self._name(Path(str(command[0])).name), self.folder, command)
        process.launcher = list(launcher)
        self.processes.append(process)
        return process.spawn()

    def cluster(
        self,
        shards: int = 1,
        replicas: int = 1,
        *,
        sentinels: int = 3,
        proxies: int = 1,
        node: Settings | None = None,
        sentinel: Settings | None = None,
        proxy: Settings | None = None,
        start: bool = True,
        **everywhere: object,
    ) -> Cluster:
        """`node`, `sentinel` and `proxy` hold settings for one role, and the rest go to all.

        The failure detector is slow by default, so that a busy machine causes no failover. A kill
        is noticed at once anyway; a test that freezes a process sets down_after_milliseconds.
        For the same reason a primary is as patient with one slow replica of several.
        """
        names = [f"shard{i}" for i in range(shards)]
        ports = [self.ports.take() for _ in range(sentinels)]
        addresses = ",".join(f"127.0.0.1:{port}" for port in ports)
        common: Settings = {"down_after_milliseconds": 5000} | everywhere

        patience: Settings = {"replica_patience_milliseconds": 5000} if replicas > 1 else {}

        def make_sentinel(port: int) -> Sentinel:
            own: Settings = {"port": port, "peers": addresses, "shards": ",".join(names)}
            return self.sentinel(start=False, **common | own | (sentinel or {}))

        def make_node(shard: str) -> Node:
            own: Settings = {"sentinels": addresses, "shard": shard}
            return self.node(start=False, **patience | common | own | (node or {}))

        def make_proxy() -> Proxy:
            return self.proxy(start=False, **common | {"sentinels": addresses} | (proxy or {}))

        cluster = Cluster(
            [make_sentinel(port) for port in ports],
            [make_node(name) for name in names for _ in range(replicas + 1)],
            [make_proxy() for _ in range(proxies)],
        )
        return cluster.start() if start else cluster

    def add_shard(self, cluster: Cluster, replicas: int = 1, **settings: object) -> str:
        """Starts nodes like the cluster's first, with a new shard name, which it returns."""
        name = f"shard{len({node.shard for node in cluster.nodes})}"
        usual = {k: v for k, v in cluster.nodes[0].settings.items() if k not in ("port", "dir")}
        for _ in range(replicas + 1):
            cluster.nodes.append(self.node(start=False, **usual | {"shard": name} | settings))
        cluster.start()
        return name

    def logs(self) -> str:
        return "\n".join(f"--- {p!r}: {p.log_path}\n{p.log_tail()}" for p in self.processes)

    def close(self) -> None:
        """Kills everything, and fails if any process had crashed or a sanitizer had reported."""
        for process in self.processes:
            process.kill()
        self.ports.release()
        problems = [f"{text}\n{p.log_tail(80)}" for p in self.processes for text in p.problems()]
        assert not problems, "\n".join(problems)

    def _name(self, kind: str) -> str:
        return f"{kind}-{len(self.processes)}"

    def _with_port(self, settings: Settings) -> Settings:
        return settings if "port" in settings else settings | {"port": self.ports.take()}

    def _add(self, server: ServerType, start: bool) -> ServerType:
        self.processes.append(server)
        return server.start() if start else server
