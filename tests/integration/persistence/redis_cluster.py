"""A real Redis Cluster, to import from and to compare with."""

from collections.abc import Iterator, Sequence

from tests.harness import Lab, Peer, ReplyError, peer_program, run, wait_until
from tests.harness.resp import Word, parse_info

SLOTS = 16384


class RedisCluster:
    def __init__(self, lab: Lab, kind: str = "redis72", primaries: int = 3) -> None:
        self._lab = lab
        self._kind = kind
        self.primaries: list[Peer] = []
        for n in range(primaries):
            first, last = SLOTS * n // primaries, SLOTS * (n + 1) // primaries - 1
            self.add_primary().call("CLUSTER", "ADDSLOTSRANGE", first, last)
        self.wait_ready()

    def add_primary(self) -> Peer:
        """It has no slots."""
        bus = self._lab.ports.take()
        settings = {"cluster_enabled": True, "cluster_port": bus, "repl_diskless_sync_delay": 0}
        peer = self._lab.peer(self._kind, start=True, **settings)
        peer.call("CLUSTER", "SET-CONFIG-EPOCH", len(self.primaries) + 1)
        for other in self.primaries:
            other.call("CLUSTER", "MEET", peer.host, peer.port, bus)
        self.primaries.append(peer)
        return peer

    def wait_ready(self) -> None:
        def agree() -> bool:
            states = [parse_info(p.call("CLUSTER", "INFO")) for p in self.primaries]
            maps = {str([(a, b, at[1]) for a, b, at in p.call("CLUSTER", "SLOTS")]) for p in self}
            known = all(s["cluster_known_nodes"] == len(self.primaries) for s in states)
            return known and len(maps) == 1 and all(s["cluster_state"] == "ok" for s in states)

        wait_until(agree, "the Redis Cluster to agree")

    def __iter__(self) -> Iterator[Peer]:
        return iter(self.primaries)

    def run_all(self, commands: Sequence[Sequence[Word]]) -> None:
        """Sends each command to every primary; exactly one must take it."""
        taken = 0
        for primary in self.primaries:
            with primary.connect() as connection:
                taken += sum(not isinstance(r, ReplyError) for r in connection.pipeline(commands))
        assert taken == len(commands)

    def reshard(self, source: Peer, target: Peer, slots: int) -> None:
        ids = [peer.call("CLUSTER", "MYID") for peer in (source, target)]
        order = ["--cluster-from", ids[0], "--cluster-to", ids[1], "--cluster-slots", slots]
        tool = peer_program(self._kind, "redis-cli")
        run(tool, "--cluster", "reshard", source.address, *order, "--cluster-yes")
        self.wait_ready()
