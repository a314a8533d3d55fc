"""Writes what each host is given: a replica's configuration, a client's configuration and key."""

import hashlib
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from stampede.attestation import write_host_credential
from stampede.decisions import OWNER_CLIENT
from stampede.directory import CLIENT_CONFIG, CLIENT_KEY, CLIENT_STATE, ClusterDirectory
from stampede.files import write_file, write_json
from stampede.keys import Keyring
from stampede.spec import ClusterSpec, Replication
from stampede.state import State


def found_cluster(
    directory: ClusterDirectory, replication: Replication, root_key: bytes | None = None
) -> None:
    """Makes the control plane's state, and enrols a new credential for each replica's host."""
    directory.hosts.mkdir(mode=0o700)
    ids = range(replication.replicas)
    for id in ids:
        directory.credential(id).parent.mkdir(mode=0o700)
    hosts = {id: write_host_credential(directory.credential(id)) for id in ids}
    State.create(directory, replication, hosts, root_key)


def write_replica_configs(directory: ClusterDirectory, spec: ClusterSpec, keyring: Keyring) -> None:
    owner = Ed25519PrivateKey.from_private_bytes(keyring.owner_seed()).public_key()
    for replica in spec.replicas:
        config = {
            "replica": replica.id,
            "listen": replica.listen,
            "replicas": {str(peer.id): peer.address for peer in spec.replicas},
            "data_dir": str(directory.data(replica.id)),
            "control_socket": str(directory.socket(replica.name)),
            "controlplane": f"unix:{directory.socket('controlplane')}",
            "owner_key": owner.public_bytes(Encoding.Raw, PublicFormat.Raw).hex(),
            "credential": str(directory.credential(replica.id)),
            "tee": spec.tee,
            **({"allow_simulation": spec.dev} if spec.tee == "openenclave" else {}),
            **_network(spec),
        }
        write_json(directory.replica_config(replica.id), config, durable=False)


def write_owner_bundle(directory: ClusterDirectory, spec: ClusterSpec, keyring: Keyring) -> None:
    key = keyring.identity_key(OWNER_CLIENT)
    write_client_bundle(directory.client, spec, keyring.cluster_id, OWNER_CLIENT, key)


def write_client_bundle(
    into: Path, spec: ClusterSpec, cluster_id: bytes, client: int, key: bytes
) -> None:
    into.mkdir(mode=0o700, exist_ok=True)
    write_file(into / CLIENT_KEY, f"{key.hex()}\n".encode(), durable=False)
    config = {
        "version": 1,
        "cluster_id": cluster_id.hex(),
        "group": spec.group,
        "client": client,
        "packet_bytes": spec.replication.packet_bytes,
        "key_file": CLIENT_KEY,
        "key_sha256": hashlib.sha256(key).hexdigest(),
        "state_dir": CLIENT_STATE,
        "replicas": [{"id": replica.id, "address": replica.address} for replica in spec.replicas],
        **({"bind": f"{spec.client_ip}:0"} if spec.client_ip else {}),
        **_network(spec),
    }
    write_json(into / CLIENT_CONFIG, config, durable=False)


def _network(spec: ClusterSpec) -> dict[str, object]:
    group = {"group_address": spec.group_address} if spec.group_address else {}
    return {**group, **({"rdma": {}} if spec.transport == "rdma" else {})}
