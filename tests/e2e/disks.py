"""What tests do to replicas' data directories."""

import shutil
import subprocess
from contextlib import contextmanager

from stampede.replicas import ask


def copy_disk(cluster, name, destination):
    shutil.copytree(cluster.data_dir(name), destination)
    return destination


def replace_disk(cluster, name, source):
    shutil.rmtree(cluster.data_dir(name))
    shutil.copytree(source, cluster.data_dir(name))


def stored_bytes(directory):
    return b"".join(file.read_bytes() for file in directory.rglob("*") if file.is_file())


def store_snapshots(cluster):
    """Has every replica store a snapshot of all that is written, which must have stopped."""
    cluster.await_memo()
    replicas = cluster.converged()["replicas"].values()
    ask(cluster.directory, [each["replica"] for each in replicas], "snapshot", 30)
    cluster.wait_for(
        lambda status: all(
            each and each["stored_snapshot"] == each["witness"]
            for each in status["replicas"].values()
        )
    )


def settle(cluster):
    """Waits until every replica has installed the serving view, and so holds the state again."""
    cluster.wait_for(
        lambda status: all(each and not each["suspicious"] for each in status["replicas"].values())
    )
    return cluster.converged()


@contextmanager
def write_load(cluster, *options):
    """Overwrites the benchmark's keys throughout the block, whatever fails."""
    arguments = ("--workload", "write", "--no-load", "--seconds", 3600, *options)
    command = cluster.client_command("bench", *arguments)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as load:
        try:
            yield
            assert load.poll() is None, "the load ended early"
        finally:
            load.kill()
