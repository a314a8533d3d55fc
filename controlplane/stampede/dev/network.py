"""Builds a dev cluster's network and holds it: `python -m stampede.dev.network DIR`."""

import signal
import sys
from dataclasses import replace
from pathlib import Path

from stampede.dev.namespaces import holder, load_network, namespace_of
from stampede.dev.processes import ProcessTable
from stampede.directory import ClusterDirectory
from stampede.files import write_json
from stampede_topologies.emulation import Emulation
from stampede_topologies.wiring import EmulationError


def main() -> None:
    directory = ClusterDirectory(Path(sys.argv[1]))
    network = load_network(directory)
    try:
        emulation = Emulation(network.plan)
    except EmulationError as error:
        sys.exit(str(error))
    namespaces = {}
    for node, pid in emulation.shells().items():
        ProcessTable(directory).record(holder(node), pid)
        namespaces[node] = str(namespace_of(pid))
    write_json(directory.network, replace(network, namespaces=namespaces), durable=False)
    signal.pause()


if __name__ == "__main__":
    main()
