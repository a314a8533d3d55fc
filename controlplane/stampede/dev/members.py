"""Brings hosts into a running dev cluster's network, and stops those that have left it."""

import os
from dataclasses import replace

from stampede import bundles
from stampede.dev.cluster import DevCluster
from stampede.dev.layout import BERTHS, describe, free_berth
from stampede.dev.namespaces import Network, holder, load_network, namespace_of
from stampede.dev.processes import kill_all
from stampede.directory import replica_name
from stampede.errors import StampedeError
from stampede.files import write_file, write_json
from stampede.spec import ReplicaSpec, load_spec
from stampede.state import State
from stampede_topologies.wiring import EmulationError, Wiring


def add_host(cluster: DevCluster, replica: int) -> ReplicaSpec:
    """Gives a newcomer its place in the network, the cluster file and the spec."""
    directory, name = cluster.directory, replica_name(replica)
    network, spec = load_network(directory), load_spec(directory)
    with State(directory) as state:
        members = {*state.intentions().ids}
    # A place that was made for a newcomer stays its own until that id has been passed over.
    berths = {
        replica_name(id): network.berths[replica_name(id)]
        for id in sorted(int(each.removeprefix("replica-")) for each in network.berths)
        if id in members or max(members) < id < replica or cluster.processes.find(replica_name(id))
    }
    if name not in berths:
        unused = len(network.berths) < len(BERTHS)
        berths[name] = free_berth(name, (network.berths if unused else berths).values())
    network = _occupy(cluster, replace(network, berths=berths), berths[name])
    write_json(directory.network, network, durable=False)
    kind = spec.sequencers[0].kind if spec.sequencers else "none"
    text, spec = describe(directory, cluster.options(), kind, network, spec)
    write_file(directory.cluster_file, text.encode())
    return next(it for it in bundles.reconfigure(directory, spec).replicas if it.id == replica)


def follow_members(cluster: DevCluster) -> None:
    """Starts the members that have never run, and kills the replicas that are members no more."""
    directory = cluster.directory
    with State(directory) as state:
        decisions, started = state.decisions(), state.starts()
        bundles.write_owner_bundle(directory, cluster.spec(), state)
    known = {*decisions.ids, *(member.id for member in decisions.leaving)}
    gone = {replica_name(id) for id in started.keys() - known}
    kill_all(process for name, process in cluster.processes.living().items() if name in gone)
    cluster.start([replica_name(id) for id in decisions.ids if id not in started])


def _occupy(cluster: DevCluster, network: Network, berth: str) -> Network:
    if berth not in network.plan.vacant:
        return network
    plan = replace(network.plan, vacant=tuple(it for it in network.plan.vacant if it != berth))
    namespaces = dict(network.namespaces)
    if berth in plan.nodes:
        namespaces[berth] = _make_namespace(cluster, holder(berth))
    if not plan.on_loopback:
        living = cluster.processes.living()
        if any(holder(node) not in living for node in plan.nodes):
            raise StampedeError("the cluster's network is gone: `dev up` starts the cluster again")
        try:
            Wiring(plan, {node: living[holder(node)].pid for node in plan.nodes}).plug_in(berth)
        except EmulationError as error:
            raise StampedeError(str(error)) from None
    return replace(network, plan=plan, namespaces=namespaces)


def _make_namespace(cluster: DevCluster, name: str) -> str:
    def namespace() -> str | None:
        process = cluster.processes.find(name)
        return namespace_of(process.pid) if process else None

    if cluster.processes.find(name) is None:
        cluster.processes.spawn(name, ["unshare", "--net", "sleep", "infinity"])
    cluster.wait_for(name, lambda: namespace() not in (None, namespace_of(os.getpid())))
    return str(namespace())
