"""Describes a cluster as `init` and `reconfigure` do."""

from stampede import bundles
from stampede.cluster_file import read_cluster
from stampede.cluster_file.tables import Table
from stampede.spec import save_spec

FILE = """
version = 1
enclave_heap_mib = 512
controlplane.address = "10.0.0.50:7443"
replica = [
    {{ address = "10.0.0.1:7000" }},
    {{ address = "10.0.0.2:7000" }},
    {{ address = "10.0.0.3:7000" }},
]

[attestation]
measurements = ["{measurement}"]
min_security_version = {policy}
{more}
"""


def describe(directory, policy=1, more=""):
    """`policy` tells one description from another."""
    text = FILE.format(measurement="aa" * 32, policy=policy, more=more)
    spec = read_cluster(Table.parse(directory.cluster_file, text))
    if directory.spec.exists():
        bundles.reconfigure(directory, spec)
    else:
        save_spec(directory, spec)
