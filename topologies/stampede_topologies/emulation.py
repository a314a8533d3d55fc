"""Builds a plan in Mininet, with every node in a network namespace of its own.

Nothing is pinned, and only Soft-RoCE puts anything in the caller's namespace. Each namespace is
held by a shell that exits with the calling process, so the kernel frees it all however that ends.
"""

from typing import Any

from mininet.net import Mininet

from stampede_topologies.plan import Plan
from stampede_topologies.wiring import Wiring


class Emulation:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        Mininet.inited = True  # Skips fixLimits(), which changes sysctls of the whole machine.
        self._net: Any = Mininet(controller=None, build=False)
        for node in plan.nodes:
            self._net.addHost(node, ip=None)
        Wiring(plan, self.shells()).build(self._cable)

    def shells(self) -> dict[str, int]:
        """The process that holds each node's namespace."""
        return {node: self._net[node].pid for node in self._plan.nodes}

    def _cable(self, node: str, end: str, peer: str, peer_end: str, mac: str | None) -> None:
        self._net.addLink(
            node, peer, intfName1=end, intfName2=peer_end, addr1=mac or self._net.randMac()
        )
