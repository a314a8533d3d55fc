"""Disks that are really full: each replica's is a small tmpfs that only the cluster can see."""

import errno
import subprocess
from pathlib import Path

import pytest
from e2e.cluster import eventually
from e2e.disks import settle
from e2e.ledger import Ledger

from stampede.dev.options import is_privileged

MOVE_TO_TMPFS = """
for data in "$0"/replica-*/data; do
    mv "$data" "$data.old" && mkdir "$data" && mount -t tmpfs -o size=8m,mode=700 none "$data" &&
        mv "$data.old"/* "$data" || exit 1
done
exec "$@"
"""


def filler(cluster, name):
    root = Path(f"/proc/{cluster.pid(name)}/root")
    return root / cluster.data_dir(name).relative_to("/") / "filler"


def fill(cluster, name):
    with pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}\]"):
        filler(cluster, name).write_bytes(bytes(9 << 20))


def wait_until_full(cluster, *names):
    """It takes some writes to use up the room that a replica has set aside."""

    def problems():
        cluster.run("put", "--timeout", 1, "large", stdin=bytes(200_000), check=False)
        replicas = cluster.status()["replicas"]
        return [replicas[name] and replicas[name]["problem"] for name in names]

    eventually(problems, lambda all_of_them: all("disk is full" in str(p) for p in all_of_them))


@pytest.mark.skipif(not is_privileged(), reason="mounting a tmpfs needs root")
def test_a_full_disk_stops_acknowledging_and_recovers_with_room(new_cluster):
    cluster = new_cluster()
    ledger = Ledger(cluster)
    ledger.write()
    cluster.down()
    private = ["unshare", "--mount", "--propagation", "private", "sh", "-c", MOVE_TO_TMPFS]
    subprocess.run([*private, cluster.dir, *cluster.argv("dev", "up")], check=True)

    first = cluster.leader()
    fill(cluster, first)
    wait_until_full(cluster, first)
    ledger.write()
    assert "disk is full" in cluster.run("status", check=False).stdout.decode()

    second = cluster.leader()
    assert second != first
    fill(cluster, second)
    wait_until_full(cluster, first, second)
    assert not ledger.try_write(seconds=1)

    for name in (first, second):
        filler(cluster, name).unlink()
    ledger.write()
    assert not any(each["problem"] for each in settle(cluster)["replicas"].values())
    ledger.check()
