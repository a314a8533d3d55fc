"""The floor: packets through the same sequencer, links and transport, and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.bare_network import REPLICAS, BareNetwork, bare_network
from bench.cases import XDP_MEMORY, Load
from bench.contender import Contender, NotInstalled, Timing, Usage
from bench.running import Command
from stampede.errors import StampedeError
from stampede.programs import find_program
from stampede.spec import load_spec

ANSWERING = 2  # As in a fast set. The third only receives.


@dataclass(frozen=True)
class Echo(Contender):
    network: BareNetwork
    program: Path

    def driver(self, load: Load, timing: Timing) -> Command:
        plan = self.network.plan
        return self.network.on(
            "client",
            *(self.program, "ask", f"{plan.hosts['client'].ip}:0", f"{plan.group.ip}:{plan.port}"),
            *(load_spec(self.network.directory).group, ANSWERING, load.value_size, load.clients),
            *(timing.warmup, timing.seconds),
        )

    def usage(self) -> dict[str, Usage]:
        return self.network.usage(count_packets=False)


@contextmanager
def start_echo(disk: Path) -> Iterator[Echo]:
    try:
        program = find_program("stampede-echo")
    except StampedeError:
        raise NotInstalled("stampede-echo is not built: `make bench` builds it") from None
    with bare_network(disk, XDP_MEMORY) as network:
        for index, name in enumerate(REPLICAS):
            address = f"{network.plan.hosts[name].ip}:{network.plan.port}"
            network.serve(name, program, "answer" if index < ANSWERING else "listen", address)
        yield Echo(network, program)
