"""A cluster that `init` makes from a file as docs/rdma.md describes it, on Soft-RoCE devices."""

import json
import socket
import subprocess
from pathlib import Path

from e2e.deployment import Deployment
from e2e.roce import device_counter, device_of, on_soft_roce, serve_ycsb

pytestmark = on_soft_roce

TOP = """
version = 1
dev = true
transport = "rdma"
group_address = "239.1.1.1:4791"
client_ip = "{owner}"

[controlplane]
address = "{owner}:7443"

[[sequencer]]
kind = "xdp"
interfaces = ["client", "replica-0", "replica-1", "replica-2"]
"""
REPLICA = """
[[replica]]
address = "{host.ip}:7000"
mac = "{host.mac}"
links.sequencer = "{name}"
"""
SETTINGS = 'rdma = {{ device = "{}", port = 1, gid_index = {}, mtu = 1024, poll_us = 0 }}\n'


def gid_index(device, ip):
    ending = f"ffff:{socket.inet_aton(ip).hex(':', 2)}"
    gids = Path("/sys/class/infiniband", device, "ports/1/gids")
    return next(n for n in range(16) if (gids / str(n)).read_text().strip().endswith(ending))


def test_a_deployment_serves_on_the_fast_path_and_survives_its_leader(new_cluster, tmp_path):
    wires = new_cluster("rdma-xdp", "--durability", "memory")  # For its switch and its devices.
    wires.kill("controlplane", "sequencer", *wires.replicas)
    hosts = wires.plan().hosts
    owner = hosts["client"].ip
    management = ("ip", "address", "add", f"{owner.rpartition('.')[0]}.100/24", "dev", "br0")
    subprocess.run(wires.command("switch", *management), check=True)
    # The switch carries 1,500 bytes, so these two work together only if the MTU that is set holds.
    *_, other, device = (device_of(wires, name) for name in wires.replicas)
    for each in (other, device):
        subprocess.run(["ip", "link", "set", each, "mtu", "2200"], check=True)

    with Deployment(tmp_path) as cluster:
        cluster.launchers["sequencer"] = wires.command("switch")
        cluster.file.write_text(
            TOP.format(owner=owner)
            + "".join(REPLICA.format(name=name, host=hosts[name]) for name in wires.replicas)
            + SETTINGS.format(device, gid_index(device, hosts["replica-2"].ip))
        )
        cluster.up()
        before = {name: device_counter(wires, name, "rcvd_pkts") for name in hosts}
        result = serve_ycsb(cluster)
        for name in hosts:
            assert device_counter(wires, name, "rcvd_pkts") - before[name] >= result["ops"] / 8

        cluster.run("leader", "move", "replica-0")
        cluster.kill("replica-0")
        cluster.put("key", "large" * 2000)
        assert cluster.get("key") == b"large" * 2000
        cluster.start("replica-0")
        cluster.settled()

        config = json.loads(cluster.directory.client_config.read_text())
        cluster.directory.client_config.write_text(json.dumps(config | {"rdma": {"device": other}}))
        assert f"no RoCEv2 GID of {other} is the address {owner}" in cluster.fails("get", "key")
