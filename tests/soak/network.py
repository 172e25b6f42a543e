"""Hosts in network namespaces on one bridge, with nftables between them.

The bridge is in the caller's namespace, which must be a new, empty one. No namespace has a name, so
all of them go when their processes do.
"""

import os
import socket
from collections.abc import Iterable
from dataclasses import dataclass

from tests.harness import Lab, run, wait_until

SUBNET = "10.77.0"
IN_OWN_NAMESPACE = ["unshare", "--net", *([] if os.getuid() == 0 else ["--map-root-user"])]
RULES = """
table ip faults {
  set unheard { type ipv4_addr; }
  chain input { type filter hook input priority 0; ip saddr @unheard drop; }
}
"""


def is_in_empty_namespace() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"] and not run(
        "ip", "-oneline", "link", "show", "up"
    ).stdout


def ip(commands: str, launcher: Iterable[str] = ()) -> None:
    run(*launcher, "ip", "-batch", "-", stdin=commands)


@dataclass
class Host:
    address: str
    launcher: list[str]
    deaf: bool = False

    def stop_hearing(self, others: Iterable["Host"]) -> None:
        """Silently drops what `others` send here. Packets still flow the other way."""
        if addresses := ", ".join(other.address for other in others if other is not self):
            run(*self.launcher, "nft", f"add element ip faults unheard {{ {addresses} }}")
            self.deaf = True

    def heal(self) -> None:
        if self.deaf:
            run(*self.launcher, "nft", "flush set ip faults unheard")
            self.deaf = False


class Network:
    """The caller is on the bridge too, and no fault ever comes between it and a host."""

    def __init__(self, lab: Lab) -> None:
        assert is_in_empty_namespace(), "a test network needs a namespace of its own"
        self._lab = lab
        self._hosts = 0
        ip(
            "link set lo up\nlink add switch type bridge\n"
            f"address add {SUBNET}.1/24 dev switch\nlink set switch up\n"
        )

    def add_host(self) -> Host:
        self._hosts += 1
        address, plug = f"{SUBNET}.{10 + self._hosts}", f"host{self._hosts}"
        holder = self._lab.background("sleep", "infinity", launcher=["unshare", "--net"])
        namespace = f"/proc/{holder.pid}/ns/net"
        wait_until(lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        launcher = ["nsenter", f"--net={namespace}"]
        ip(
            f"link add {plug} type veth peer name wire netns {holder.pid}\n"
            f"link set {plug} master switch up\n"
        )
        ip(f"link set lo up\naddress add {address}/24 dev wire\nlink set wire up\n", launcher)
        run(*launcher, "nft", "-f", "-", stdin=RULES)
        return Host(address, launcher)
