"""Real Picket and Redis processes on loopback, for the integration tests and the benchmarks."""

from .cluster import Cluster
from .lab import Lab
from .ledger import Ledger
from .programs import PICKET, ROOT, MissingPeer, peer_program, picket, run
from .resp import Connection, Push, ReplyError, encode
from .server import Node, Peer, Process, Proxy, Sentinel, Server
from .waiting import PATIENCE, wait_until

__all__ = [
    "PATIENCE",
    "PICKET",
    "ROOT",
    "Cluster",
    "Connection",
    "Lab",
    "Ledger",
    "MissingPeer",
    "Node",
    "Peer",
    "Process",
    "Proxy",
    "Push",
    "ReplyError",
    "Sentinel",
    "Server",
    "encode",
    "peer_program",
    "picket",
    "run",
    "wait_until",
]
