"""A dev cluster's network with its replicas gone, so that others run on the very same links."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.cases import Setup
from bench.contender import NotInstalled, Usage, process_cpu_us
from bench.ours import require_installed
from bench.running import Command
from bench.stampede_cluster import stampede_cluster
from stampede.dev.cluster import DevCluster
from stampede.dev.namespaces import enter, load_network
from stampede.dev.options import is_privileged
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError

REPLICAS = [replica_name(id) for id in range(3)]


class BareNetwork:
    def __init__(self, directory: ClusterDirectory, stack: ExitStack) -> None:
        self.directory = directory
        self.plan = load_network(directory).plan
        self._stack = stack
        self._servers: dict[str, subprocess.Popen[bytes]] = {}

    def on(self, node: str, *command: object) -> Command:
        return [*enter(self.directory, node), *command]

    def serve(self, node: str, *command: object) -> None:
        with self.directory.log(f"bare-{node}").open("wb") as log:
            words = list(map(str, self.on(node, *command)))
            server = subprocess.Popen(words, stdout=log, stderr=log)
        self._servers[node] = self._stack.enter_context(server)
        self._stack.callback(server.kill)

    def usage(self, count_packets: bool) -> dict[str, Usage]:
        for node, server in self._servers.items():
            if server.poll() is not None:
                words = DevCluster(self.directory).processes.last_words(f"bare-{node}")
                raise StampedeError(f"the server on {node} exited: {words}")
        pids = {name: self._servers[name].pid for name in REPLICAS}
        return {
            name: Usage(process_cpu_us(pid), _datagrams(pid) if count_packets else None)
            for name, pid in pids.items()
        }


def _datagrams(pid: int) -> int:
    """In and out of the process's namespace. A batch that the kernel segments counts once."""
    lines = Path(f"/proc/{pid}/net/snmp").read_text().splitlines()
    names, values = (line.split() for line in lines if line.startswith("Udp:"))
    return sum(int(values[names.index(name)]) for name in ("InDatagrams", "OutDatagrams"))


@contextmanager
def bare_network(disk: Path, setup: Setup) -> Iterator[BareNetwork]:
    """The sequencer of `setup`, if it has one, goes on stamping."""
    if not is_privileged():
        raise NotInstalled("it needs root's privileges, for network namespaces")
    require_installed(setup)
    with stampede_cluster(disk, setup.base_name) as cluster, ExitStack() as stack:
        directory = ClusterDirectory(cluster.directory)
        DevCluster(directory).kill(["controlplane", *REPLICAS])
        yield BareNetwork(directory, stack)
