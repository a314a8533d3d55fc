"""Status, metrics and logs, of one cluster that is run from its bundles as an operator would."""

import json
import os
import pty
import re
import select
import signal
import socket
import subprocess
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from e2e.cluster import Cluster, eventually
from e2e.etcd.client import Etcd
from e2e.etcd.servers import accepts, free_ports, running
from prometheus_client.parser import text_string_to_metric_families

from stampede.unix_socket import is_listening

REPLICAS = ("replica-0", "replica-1", "replica-2")
# The last replica is not asked for metrics.
METERED = ("controlplane", "sequencer", "replica-0", "replica-1", "gateway")
KEY, VALUE = b"a-secret-key", b"a-secret-value"
CLUSTER_FILE = """
version = 1
dev = true
group_address = "127.0.0.1:{group}"

[controlplane]
address = "127.0.0.1:{link}"
metrics = {controlplane}

[[sequencer]]
kind = "software"
metrics = {sequencer}

[[replica]]
address = "127.0.0.1:{udp-0}"
metrics = {replica-0}

[[replica]]
address = "127.0.0.1:{udp-1}"
metrics = "127.0.0.1:{replica-1}"

[[replica]]
address = "127.0.0.1:{udp-2}"
"""


class Deployment:
    def __init__(self, home, stack):
        self.home, self._stack, self.processes = home, stack, {}
        names = (*METERED, "group", "link", "udp-0", "udp-1", "udp-2")
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        (home / "cluster.toml").write_text(CLUSTER_FILE.format_map(self.ports))
        Cluster(home).run("init", home / "cluster.toml")
        self.owner, self.client = Cluster(home / "controlplane"), Cluster(home / "client")
        self.etcd_socket = self.client.dir / "etcd.sock"

    def bundle(self, name):
        others = {"controlplane": self.owner, "gateway": self.client}
        return others.get(name) or Cluster(self.home / "hosts" / name)

    def start(self, name):
        words = [name.partition("-")[0]]
        if name == "gateway":
            words += ["--metrics", self.ports[name]]
        with (self.home / f"{name}.log").open("a") as log:
            process = running(self.bundle(name).argv(*words), stdout=log, stderr=log)
            self.processes[name] = self._stack.enter_context(process)

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def healthy(self):
        return self.owner.wait_for(lambda status: status.get("waiting_for") == [])

    def table(self):
        return self.owner.run("status").stdout.decode()

    def log(self, name):
        return [json.loads(line) for line in (self.home / f"{name}.log").read_text().splitlines()]

    def scrape(self, name):
        """Each sample's value, by its name and the values of its labels."""
        url = f"http://127.0.0.1:{self.ports[name]}/metrics"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
            families = text_string_to_metric_families(response.read().decode())
        return {
            " ".join([sample.name.removeprefix("stampede_"), *sample.labels.values()]): sample.value
            for family in families
            for sample in family.samples
        }

    def metric_when(self, name, sample, accept=bool):
        return eventually(lambda: self.scrape(name), lambda it: sample in it and accept(it[sample]))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        site = Deployment(tmp_path_factory.mktemp("site"), stack)
        for name in ("controlplane", "sequencer", *REPLICAS, "gateway"):
            site.start(name)
        site.healthy()
        eventually(lambda: is_listening(site.etcd_socket))
        with Etcd(f"unix://{site.etcd_socket}") as etcd:
            for _ in range(20):
                etcd.Put(key=KEY, value=VALUE)
        yield site


def row(table, part):
    return next(line for line in table.splitlines() if line.startswith(f"{part} "))


def test_the_table_of_a_healthy_cluster(site):
    leader, table = site.healthy()["leader"], site.table()
    assert "This is a dev cluster" in table
    assert "F=1 crashed and M=1 rolled back, of 3 replicas" in table
    assert re.match(r"sequencer +running +(stamping|idle) +software", row(table, "sequencer"))
    assert re.match(rf"{leader} +running +\w+ +1 ", row(table, leader))
    assert "\x1b" not in table


def test_any_bundle_tells_what_it_can(site):
    assert site.client.status()["serving"]
    told = site.bundle("replica-2").run("status").stdout.decode()
    assert "replica-2, on this machine, is" in told
    assert "This is a dev cluster" in told


def test_each_part_counts_what_it_does(site):
    gateway = site.scrape("gateway")
    assert gateway["gateway_operations_total fast"] + gateway["gateway_operations_total slow"] >= 20
    assert site.scrape("sequencer")["sequencer_packets_total stamped"] > 0
    assert site.scrape("controlplane")["controlplane_attestations_accepted_total"] == 3

    replica = site.metric_when("replica-1", "replica_operations_applied_total", lambda n: n >= 20)
    assert replica["replica_gaps_queried_total"] >= 0
    assert replica["replica_views_installed_total"] >= 1
    buckets = [count for name, count in replica.items() if "disk_sync_seconds_bucket" in name]
    assert buckets == sorted(buckets)
    assert buckets[-1] == replica["replica_disk_sync_seconds_count"] > 0
    assert replica["replica_disk_sync_seconds_sum"] > 0

    truncated = "replica_rejected_packets_total truncated"
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(b"short", ("127.0.0.1", site.ports["udp-1"]))
    site.metric_when("replica-1", truncated, lambda count: count == replica[truncated] + 1)


def test_the_manual_lists_every_kind_of_metric(site):
    manual = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
    served = {sample.split()[0] for name in METERED for sample in site.scrape(name)}
    assert set(re.findall(r"\bstampede_(\w+)", manual)) <= served


def listening_addresses(pid):
    """The TCP listeners of a process and its children, as /proc/net/tcp writes them."""
    family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    files = {os.path.realpath(fd) for each in family for fd in Path(f"/proc/{each}/fd").iterdir()}
    inodes = {match[1] for file in files if (match := re.search(r"socket:\[(\d+)\]", file))}
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    rows = map(str.split, tables.splitlines())
    return {fields[1] for fields in rows if fields[3] == "0A" and fields[9] in inodes}


def test_metrics_listen_only_where_they_were_asked_for(site):
    for name, process in site.processes.items():
        asked = [name] * (name in METERED) + ["link"] * (name == "controlplane")
        expected = {f"0100007F:{site.ports[each]:04X}" for each in asked}
        assert listening_addresses(process.pid) == expected, name


def test_an_address_that_cannot_be_served_is_named(site):
    gateway = ("gateway", "--socket", site.home / "other.sock", "--metrics")
    assert "Address already in use" in site.client.fails(*gateway, site.ports["gateway"])
    for address in ("everywhere", ":9100", "127.0.0.1:0", "65536"):
        assert "give a port, or IP:PORT" in site.client.fails(*gateway, address)


def test_a_silent_or_senseless_scraper_stops_no_other(site):
    address = ("127.0.0.1", site.ports["replica-0"])
    with socket.create_connection(address), socket.create_connection(address) as senseless:
        senseless.sendall(b"\xff nonsense\r\n\r\n")
        assert site.metric_when("replica-0", "replica_up")


def read_until(descriptor, *texts):
    seen = b""
    while not all(text.encode() in seen for text in texts):
        assert select.select([descriptor], [], [], 60)[0], seen
        seen += (more := os.read(descriptor, 1 << 16))
        assert more, seen
    return seen


def test_a_watch_follows_a_failure_and_the_recovery(site):
    site.healthy()
    watch = site.owner.argv("status", "--watch", "--interval", 0.2)
    with running(watch, stdout=subprocess.PIPE) as watcher:
        read_until(watcher.stdout.fileno(), "Serving")
        site.kill("replica-0")
        read_until(watcher.stdout.fileno(), "replica-0: unreachable")
        eventually(site.table, lambda table: "Now it can lose no more" in table)
        eventually(lambda: not accepts(site.ports["replica-0"]))

        site.processes["replica-1"].send_signal(signal.SIGSTOP)
        # An earlier frame may be of the election, which did not serve either.
        read_until(watcher.stdout.fileno(), "Not serving", "replica-1: no answer")
        site.metric_when("replica-1", "replica_up", lambda up: up == 0)
        site.metric_when("controlplane", "controlplane_cluster_serving", lambda it: it == 0)
        watcher.send_signal(signal.SIGINT)
        assert watcher.wait() == 0

    site.processes["replica-1"].send_signal(signal.SIGCONT)
    site.start("replica-0")
    with running([*watch, "--json"], stdout=subprocess.PIPE) as watcher:
        assert any(json.loads(line)["waiting_for"] == [] for line in watcher.stdout)
    site.metric_when("replica-0", "replica_incarnation", lambda number: number == 2)


def test_a_terminal_is_redrawn_in_place(site):
    ours, theirs = pty.openpty()
    watch = site.owner.argv("status", "--watch", "--interval", 0.1)
    with running(watch, stdout=theirs, env={"TERM": "xterm"}):
        assert b"replica-2" in read_until(ours, "\x1b[1A")  # Cursor up.
    os.close(ours)
    os.close(theirs)


def test_status_without_the_control_plane(site):
    site.kill("controlplane")
    assert "the control plane is down" in site.table()
    site.client.wait_serving()
    site.start("controlplane")
    site.healthy()


def test_logs_are_json_and_hold_no_key_or_value(site):
    assert site.client.get(KEY) == VALUE
    client_key = site.client.directory.client_key.read_text().split()[-1]
    for name in site.processes:
        lines = site.log(name)
        assert lines
        for line in lines:
            assert line["part"] == name
            assert line["level"] in ("info", "warning", "error")
            assert line["message"]
            assert datetime.fromisoformat(line["time"]).tzinfo
        for secret in (KEY.decode(), VALUE.decode(), KEY.hex(), VALUE.hex(), client_key):
            assert secret not in json.dumps(lines)
    assert any(line.get("epoch") for line in site.log("sequencer"))
    eventually(lambda: [line for line in site.log("replica-2") if line.get("view")])
