"""Describes a cluster as `init` and `reconfigure` do."""

from stampede import bundles
from stampede.cluster_file import read_cluster
from stampede.cluster_file.tables import Table
from stampede.state import State

SEQUENCER = 'group_address = "10.0.0.9:7000"\nsequencer = [{ kind = "software" }]'
FILE = """
version = 1
enclave_heap_mib = 512
{sequencer}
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


def describe(directory, policy=1, more="", sequencer=True):
    """`policy` tells one description from another."""
    text = FILE.format(
        measurement="aa" * 32, policy=policy, more=more, sequencer=SEQUENCER * sequencer
    )
    spec = read_cluster(Table.parse(directory.cluster_file, text))
    if directory.spec.exists():
        bundles.reconfigure(directory, spec)
    else:
        with State(directory) as state:
            bundles.describe_hosts(directory, spec, state.keyring(), None)
