"""Gateways and real etcds for tests, on Unix sockets and loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from e2e.cluster import eventually
from e2e.etcd.client import Etcd

OLDEST_ETCD = (3, 7)


def free_ports(count):
    servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in servers]
    for server in servers:
        server.close()
    return ports


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@dataclass
class Gateway:
    process: subprocess.Popen
    url: str
    etcd: Etcd

    def peak_mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


@contextmanager
def gateway_of(cluster, *options):
    with tempfile.TemporaryDirectory() as short:  # A socket's address holds only 107 bytes.
        command = cluster.argv("gateway", "--socket", f"{short}/etcd.sock", *options)
        url = f"unix://{short}/etcd.sock"
        with running(command, stderr=subprocess.PIPE, text=True) as process, Etcd(url) as etcd:
            assert url in process.stderr.readline()
            yield Gateway(process, url, etcd)
            assert process.poll() in (None, -9), "the gateway has crashed"


def without(prefix):
    return {name: value for name, value in os.environ.items() if not name.startswith(prefix)}


@contextmanager
def real_etcd(directory):
    """One member. It gives the URL for clients."""
    shown = subprocess.getoutput("etcd --version") if shutil.which("etcd") else "0.0"
    if tuple(map(int, re.search(r"(\d+)\.(\d+)", shown).groups())) < OLDEST_ETCD:
        pytest.skip("etcd 3.7 or later is not installed: https://etcd.io/docs/latest/install/")
    ports = free_ports(2)
    clients, peers = (f"http://127.0.0.1:{port}" for port in ports)
    command = [
        "etcd",
        f"--data-dir={directory}/etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--unsafe-no-fsync",
        "--log-level=panic",
    ]
    with running(command, env=without("ETCD_")):
        eventually(lambda: accepts(ports[0]))
        yield clients


class Etcdctl:
    def __init__(self, url, *options):
        if not shutil.which("etcdctl"):
            pytest.skip("etcdctl is not installed")
        self._command = ["etcdctl", f"--endpoints={url}", "--command-timeout=60s", *options]
        self._options = {"env": without("ETCDCTL_"), "text": True, "stdout": subprocess.PIPE}

    def __call__(self, *args, stdin=""):
        command = [*self._command, *args]
        return subprocess.run(command, input=stdin, check=True, **self._options).stdout

    def start(self, *args):
        """Its standard error goes with its output."""
        return running([*self._command, *args], stderr=subprocess.STDOUT, **self._options)
