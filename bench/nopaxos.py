"""An installed copy of the NOPaxos reference code, on the links of a dev cluster.

Its clients broadcast, and its software sequencer stamps each broadcast and sends it again. That
sequencer runs in the switch, as ours does, so it adds no hop.
"""

import array
import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Interface
from pathlib import Path

from bench.bare_network import REPLICAS, BareNetwork, bare_network
from bench.cases import HOST_MEMORY, Load
from bench.contender import Contender, NotInstalled, Timing, Usage
from bench.running import Command, Figures, Job, percentiles, run
from stampede_topologies.wiring import BRIDGE

UPSTREAM = "https://github.com/UWSysLab/NOPaxos"
PROGRAMS = ("bench/client", "bench/replica", "sequencer/sequencer")
SWITCH = "switch"
START_SECONDS = 0.5  # A stamp that no replica hears would cost them a round of gap agreement.

# Its clients stop after a number of requests, not a time. These rates turn one into the other.
GUESSED_PER_CLIENT = 12_000
GUESSED_IN_ALL = 40_000


@dataclass(frozen=True)
class Nopaxos(Contender):
    marker = "Completed warmup period"

    network: BareNetwork
    home: Path
    config: Path

    def driver(self, load: Load, timing: Timing) -> Command:
        rate = min(GUESSED_PER_CLIENT, GUESSED_IN_ALL / load.clients)
        return self.network.on(
            "client",
            *(self.home / "bench/client", "-c", self.config, "-m", "nopaxos", "-t", load.clients),
            *("-n", math.ceil(rate * timing.seconds), "-w", max(1, math.ceil(timing.warmup))),
            *("-l", self.config.with_name("latencies")),
        )

    def figures(self, driver: Job) -> Figures:
        """Each client times itself, and keeps up its load while the others finish."""
        driver.output()
        clients = re.findall(
            r"Completed (\d+) requests in ([\d.]+) seconds", "\n".join(driver.said)
        )
        nanoseconds = array.array("Q", self.config.with_name("latencies.raw").read_bytes())
        return {
            "clients": len(clients),
            "ops_per_s": sum(int(requests) / float(seconds) for requests, seconds in clients),
            "errors": 0,  # It sends a request again for as long as it takes.
            "retries": sum("resending request" in line for line in driver.said),
            **percentiles(each / 1e9 for each in nanoseconds),
        }

    def usage(self) -> dict[str, Usage]:
        return self.network.usage(count_packets=True)


@contextmanager
def start_nopaxos(disk: Path) -> Iterator[Nopaxos]:
    home = Path(os.environ.get("NOPAXOS_DIR", "/opt/nopaxos")).absolute()
    if not all((home / program).is_file() for program in PROGRAMS):
        raise NotInstalled(f"no built copy of {UPSTREAM} is in {home}, or in $NOPAXOS_DIR")
    with bare_network(disk, HOST_MEMORY) as network:
        plan = network.plan
        broadcast = IPv4Interface(f"{plan.group.ip}/24").network.broadcast_address
        # The bridge then floods only its own broadcasts, so no request passes it unstamped.
        for port in plan.hosts.keys() - plan.vacant:
            run(*network.on(SWITCH, "bridge", "link", "set", "dev", port, "bcast_flood", "off"))
        config = network.directory.run / "nopaxos.conf"
        members = "".join(f"replica {plan.hosts[name].ip}:{plan.port}\n" for name in REPLICAS)
        config.write_text(f"f 1\n{members}multicast {broadcast}:{plan.port + 1}\n")
        sequencer_config = config.with_name("nopaxos-sequencer.conf")
        sequencer_config.write_text(f"interface {BRIDGE}\ngroupaddr {broadcast}\n")
        network.serve(SWITCH, home / "sequencer/sequencer", "-c", sequencer_config)
        for index, name in enumerate(REPLICAS):
            network.serve(name, home / "bench/replica", "-c", config, "-i", index, "-m", "nopaxos")
        time.sleep(START_SECONDS)
        yield Nopaxos(network, home, config)
