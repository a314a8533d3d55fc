"""A cluster made by `init`. Its hosts are processes on loopback, each with its bundle's copy."""

import shutil
import socket
import subprocess

from e2e.cluster import Cluster, eventually

from stampede.survey import status_if_known
from stampede_topologies.shapes import loopback


class Deployment(Cluster):
    def __init__(self, home, replicas=3):
        super().__init__(home / "owner")
        self.home = home
        self.file = home / "cluster.toml"
        self.launchers = {}  # What to put before a host's command.
        self._running = {}
        plan = loopback([str(id) for id in range(replicas)])
        self.subnet, self.port = plan.group.ip.rpartition(".")[0], plan.port
        with socket.create_server((f"{self.subnet}.50", 0)) as probe:
            self.address = "{}:{}".format(*probe.getsockname())
        self.file.write_text(
            f'version = 1\ndev = true\ngroup_address = "{plan.group.ip}:{self.port}"\n'
            f'[controlplane]\naddress = "{self.address}"\n[[sequencer]]\nkind = "software"\n'
            + "".join(
                f'[[replica]]\naddress = "{self.subnet}.{id + 1}:{self.port}"\n'
                for id in range(replicas)
            )
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill(*self._running)
        for log in sorted(self.home.glob("*.log")):
            print(f"--- {log}", *log.read_text().splitlines()[-15:], sep="\n")

    def up(self, *options):
        self.run("init", self.file, *options)
        self.start("controlplane", *self.replicas, "sequencer")
        self.settled()

    def start(self, *names):
        for name in names:
            bundle = self.dir if name == "controlplane" else self.home / name
            if not bundle.exists():
                shutil.copytree(self.directory.bundle(name), bundle)
            role = name if name == "controlplane" else name.partition("-")[0]
            with (self.home / f"{name}.log").open("a") as log:
                command = [*self.launchers.get(name, ()), *Cluster(bundle).argv(role)]
                self._running[name] = subprocess.Popen(command, stderr=log)

    def kill(self, *names):
        for name in names:
            process = self._running.pop(name)
            process.kill()
            process.wait()

    def log(self, name):
        return (self.home / f"{name}.log").read_text()

    def edit(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def settled(self):
        return eventually(lambda: status_if_known(self.directory), lambda it: it and it.settled)
