"""Servers that die if they allocate what a client only announces, or buffer without end."""

from typing import Any

from .lab import Lab
from .programs import is_sanitized
from .server import Server

MB = 1 << 20
ROLES = ["node", "proxy", "sentinel"]


def capped(server: Server, megabytes: int = 600) -> Server:
    """Takes effect at the server's next start."""
    if is_sanitized():  # A sanitizer maps terabytes, and has a cap of its own.
        limit = f"max_allocation_size_mb={megabytes}:hard_rss_limit_mb={2 * megabytes}"
        server.env["ASAN_OPTIONS"] = limit
    else:
        server.launcher += ["prlimit", f"--data={megabytes * MB}"]
    return server


def capped_cluster(lab: Lab, megabytes: int = 600, **settings: Any) -> dict[str, Server]:
    """One running server of each role."""
    cluster = lab.cluster(replicas=0, sentinels=1, start=False, proxy_threads=1, **settings)
    servers = [cluster.nodes[0], cluster.proxy, cluster.sentinels[0]]
    for server in servers:
        capped(server, megabytes)
    cluster.start()
    return dict(zip(ROLES, servers, strict=True))
