"""A dev cluster, driven through the `stampede` command as a user would."""

import json
import shutil
import subprocess
import time
from dataclasses import replace

from e2e.forked import run_forked

from stampede.cli import NATIVE_COMMANDS
from stampede.cli.client import client_command
from stampede.dev.layout import BERTHS
from stampede.dev.namespaces import enter, load_network
from stampede.dev.options import is_privileged
from stampede.dev.processes import ProcessTable
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.programs import find_enclave_image, find_program
from stampede.state import State
from stampede_topologies.soft_roce import has_soft_roce

STAMPEDE = str(find_program("stampede"))
BACKENDS = {
    "xdp-star": ("--sequencer", "xdp", "--topology", "star"),
    "xdp-one-nic": ("--sequencer", "xdp", "--topology", "one-nic"),
    "software": ("--sequencer", "software", "--topology", "loopback"),
    "none": ("--sequencer", "none"),
    "bmv2": ("--sequencer", "bmv2"),
    "openenclave": ("--tee", "openenclave"),
}
RDMA_BACKENDS = {
    f"rdma-{sequencer}": ("--transport", "rdma", "--sequencer", sequencer)
    for sequencer in ("xdp", "none", "bmv2")
}
NOBODY_MAC = "02:00:00:00:de:ad"


def why_unavailable(backend):
    """None if this machine can run the back end."""
    if backend in ("xdp-star", "xdp-one-nic", "bmv2", *RDMA_BACKENDS) and not is_privileged():
        return f"{backend} needs root"
    if backend in ("bmv2", "rdma-bmv2") and not all(
        map(shutil.which, ("p4c-bm2-ss", "simple_switch_grpc"))
    ):
        return "p4c and bmv2 are not installed"
    if backend == "openenclave":
        try:
            find_enclave_image()
        except StampedeError:
            return "the Open Enclave SDK is not installed"
    return None


def eventually(probe, accept=bool, seconds=60):
    """The first result of `probe` that is accepted."""
    deadline = time.monotonic() + seconds
    while not accept(result := probe()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s: {result}"
        time.sleep(0.05)
    return result


def failure(result):
    """The exit code and the one line."""
    assert result.stdout == b""
    (line,) = result.stderr.decode().splitlines()
    return result.returncode, line


class Cluster:
    def __init__(self, path):
        self.dir = path
        self.directory = ClusterDirectory(path)

    def argv(self, *args):
        return [STAMPEDE, "--dir", self.dir, *(a if type(a) is bytes else str(a) for a in args)]

    def run(self, *args, stdin=b"", check=True):
        if has_soft_roce() and args[0] not in NATIVE_COMMANDS:  # As a rule, an emulated guest.
            done = run_forked(self.argv(*args), stdin)
        else:
            done = subprocess.run(self.argv(*args), input=stdin, capture_output=True, check=False)
        assert done.returncode == 0 or not check, f"{args[:2]}: {done.stderr.decode()}"
        return done

    def fails(self, *args, stdin=b""):
        """The one line that a failing command prints."""
        done = self.run(*args, stdin=stdin, check=False)
        (line,) = done.stderr.decode().splitlines()
        assert done.returncode > 0
        assert line.startswith("stampede: ")
        return line

    def up(self, *options):
        return self.run("dev", "up", *options).stdout.decode()

    def down(self):
        self.run("dev", "down")

    def put(self, key, value):
        self.run("put", "--timeout", 30, key, stdin=value.encode() if type(value) is str else value)

    def get(self, key):
        return self.run("get", "--timeout", 30, key).stdout

    def bench(self, *options):
        return json.loads(self.run("bench", "--json", "--timeout", 30, *options).stdout)

    def bench_fast_path(self, *options, seconds=60):
        """A starved process can cost slow commits or a view, so a run that falls short repeats."""

        def run():
            self.wait_serving("sequenced")
            result = self.bench(*options)
            assert result["errors"] == 0
            return result

        return eventually(run, lambda it: it["ops"] > 0 and it["fast_path_share"] >= 0.99, seconds)

    def kill(self, *names):
        self.run("dev", "kill", *names)

    def start(self, *names):
        self.run("dev", "start", *names)

    def pause(self, *names):
        self.run("dev", "pause", *names)

    def resume(self, *names):
        self.run("dev", "resume", *names)

    def status(self):
        return json.loads(self.run("status", "--json").stdout)

    @property
    def replicas(self):
        return [f"replica-{each['id']}" for each in self.spec()["replicas"]]

    def spec(self):
        return json.loads(self.directory.spec.read_text())

    def address_of(self, name):
        return self.spec()["replicas"][self.replicas.index(name)]["address"]

    def plan(self):
        """With only the hosts that are there, each under its replica's name."""
        network = load_network(self.directory)
        hosts = network.plan.hosts
        others = {name: host for name, host in hosts.items() if name not in BERTHS}
        replicas = {name: hosts[berth] for name, berth in network.berths.items()}
        return replace(network.plan, hosts=replicas | others)

    def data_dir(self, name):
        return self.dir / name / "data"

    def pid(self, name):
        return ProcessTable(self.directory).find(name).pid

    def log(self, name):
        return self.directory.log(name).read_text()

    def command(self, node, *argv):
        return [*enter(self.directory, node), *map(str, argv)]

    def client_command(self, *args):
        return [*client_command(self.directory), *map(str, args)]

    def wait_for(self, condition, seconds=60):
        return eventually(self.status, condition, seconds)

    def wait_serving(self, path=None):
        return self.wait_for(lambda status: status["serving"] and path in (None, status["path"]))

    def leader(self):
        return self.wait_serving()["leader"]

    def converged(self):
        """Waits until all running replicas have committed and executed one and the same log."""

        def agree(status):
            running = [name for name in status["replicas"] if status["parts"][name] == "running"]
            reports = [status["replicas"][name] for name in running]
            return status["serving"] and all(
                each is not None
                and each["committed"] == reports[0]["committed"]
                and each["executed"] == each["committed"]["slot"] == each["log_end"]
                for each in reports
            )

        return self.wait_for(agree)

    def await_memo(self):
        """The control plane writes to the log too, soon after each start of a replica."""
        with State(self.directory) as state:
            eventually(lambda: state.proposal() is None)

    def counter(self, name):
        return sum(each["counters"][name] for each in self.status()["replicas"].values() if each)

    def partition(self, some, others):
        """Loses all that the two sides send straight to each other. The sequencer reaches both."""
        for here, there in ((some, others), (others, some)):
            for node in here:
                self._set_neighbours(node, dict.fromkeys(there, NOBODY_MAC))

    def heal(self):
        hosts = self.plan().hosts
        for node in hosts:
            self._set_neighbours(node, {n: host.mac for n, host in hosts.items() if n != node})

    def _set_neighbours(self, node, macs):
        plan = self.plan()
        assert not plan.on_loopback and not plan.rdma, "a partition needs namespaces"
        script = "".join(
            f"neighbour replace {plan.hosts[name].ip} lladdr {mac} dev eth0 nud permanent\n"
            for name, mac in macs.items()
        )
        subprocess.run(self.command(node, "ip", "-batch", "-"), input=script.encode(), check=True)
