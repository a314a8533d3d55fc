"""Writes what each host is given. A replica's or a sequencer's bundle holds no cluster secret."""

import hashlib
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from stampede import directory as names
from stampede.attestation.credentials import raw_key
from stampede.decisions import CONTROL_CLIENT, OWNER_NAME
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.files import read_json, write_file, write_json
from stampede.keys import KEY_BYTES, Keyring
from stampede.link import SERVER_NAME
from stampede.link.certificates import Authority, Role
from stampede.programs import DATA
from stampede.spec import ClusterSpec, ReplicaSpec, SequencerSpec, load_spec, save_spec
from stampede.state import State


def found_cluster(
    directory: ClusterDirectory, spec: ClusterSpec, root_key: bytes | None = None
) -> None:
    """Makes the bundle of the control plane, and one for each host."""
    root_key = root_key or secrets.token_bytes(KEY_BYTES)
    directory.hosts.mkdir(mode=0o700)
    hosts = {
        replica.id: _issue(directory.bundle(replica.name), root_key, "replica", replica.name)
        for replica in spec.replicas
    }
    State.create(directory, spec.replication, hosts, root_key)
    write_own_credentials(directory, root_key)
    with State(directory) as state:
        describe_hosts(directory, spec, state.keyring(), None)


def reconfigure(directory: ClusterDirectory, spec: ClusterSpec) -> ClusterSpec:
    """Makes `spec` the cluster's. Each sequencer that is new in it is enrolled."""
    with State(directory) as state, state.transaction():  # Which the daemon holds to write it too.
        spec = describe_hosts(directory, spec, state.keyring(), load_spec(directory))
        state.update(policy_in_doubt=False)
        state.renew_memo()
    return spec


def describe_hosts(
    directory: ClusterDirectory, spec: ClusterSpec, keyring: Keyring, old: ClusterSpec | None
) -> ClusterSpec:
    """Writes the settings in hosts/, for new sequencers their credentials too, and then the spec.

    Settings and credentials are separate files, so copying new settings over a bundle is safe.
    """
    edition = max(old.edition + 1 if old else 0, time.time_ns() // 1000)
    enrolled = {each.name: each for each in (old.sequencers if old else ()) if each.host_key}

    def enrol(sequencer: SequencerSpec) -> SequencerSpec:
        if sequencer.name in enrolled:
            return sequencer.enrolled_as(enrolled[sequencer.name])
        key = _issue(directory.bundle(sequencer.name), keyring.root, "sequencer", sequencer.name)
        return replace(sequencer, host_key=key.hex(), enrolled_in=edition)

    directory.hosts.mkdir(mode=0o700, exist_ok=True)
    sequencers = tuple(map(enrol, spec.sequencers))
    spec = replace(spec, sequencers=sequencers, edition=edition)
    for each in sequencers:
        _describe(directory.bundle(each.name), spec, "sequencer", each.name, each.metrics)
    for replica in spec.replicas:
        _describe_replica(directory, spec, replica, keyring, directory.bundle(replica.name))
    save_spec(directory, spec)
    return spec


def write_replica_bundle(
    directory: ClusterDirectory,
    spec: ClusterSpec,
    replica: ReplicaSpec,
    keyring: Keyring,
    into: Path | None = None,
) -> bytes:
    """For a newcomer. Returns the public key to enrol."""
    into = into or directory.bundle(replica.name)
    host_key = _issue(into, keyring.root, "replica", replica.name)
    _describe_replica(directory, spec, replica, keyring, into)
    return host_key


def write_own_credentials(directory: ClusterDirectory, root_key: bytes) -> None:
    authority = Authority(root_key)
    write_file(directory.authority, authority.certificate())
    write_file(directory.server_credential, authority.issue("controlplane", SERVER_NAME)[0])
    write_file(directory.operator_credential, authority.issue("operator", "operator")[0])
    _write_unit(directory.controlplane, "controlplane")


def write_owner_bundle(directory: ClusterDirectory, spec: ClusterSpec, state: State) -> None:
    """Also renews the bundles under clients/. One that has been revoked is left as it is."""
    keyring = state.keyring()
    for client in state.decisions().clients:
        own = client.name == OWNER_NAME
        into = directory.client if own else directory.clients / client.name
        if own or _holder(into) == client.id:
            key = keyring.identity_key(client.id)
            write_client_bundle(into, spec, keyring.cluster_id, client.id, key)


def write_control_bundle(into: Path, spec: ClusterSpec, keyring: Keyring) -> None:
    """For the control plane's own client."""
    key = keyring.identity_key(CONTROL_CLIENT)
    write_client_bundle(into, spec, keyring.cluster_id, CONTROL_CLIENT, key)


def write_client_bundle(
    into: Path, spec: ClusterSpec, cluster_id: bytes, client: int, key: bytes
) -> None:
    into.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_file(into / names.CLIENT_KEY, f"{key.hex()}\n".encode())
    config = {
        "version": 1,
        "cluster_id": cluster_id.hex(),
        "group": spec.group,
        "client": client,
        "packet_bytes": spec.replication.packet_bytes,
        "key_file": names.CLIENT_KEY,
        "key_sha256": hashlib.sha256(key).hexdigest(),
        "state_dir": names.CLIENT_STATE,
        "replicas": [{"id": replica.id, "address": replica.address} for replica in spec.replicas],
        **({"bind": f"{spec.client_ip}:0"} if spec.client_ip else {}),
        **_network(spec),
    }
    write_json(into / names.CLIENT_CONFIG, config)


@dataclass(frozen=True)
class _ClientConfig:
    client: int


def _holder(bundle: Path) -> int | None:
    """A name can be issued again after a revocation, so a bundle is known by its id."""
    with suppress(OSError, StampedeError):
        return read_json(bundle / names.CLIENT_CONFIG, _ClientConfig).client
    return None


def _issue(bundle: Path, root_key: bytes, role: Role, name: str) -> bytes:
    if bundle.exists() and not bundle.is_dir():
        raise StampedeError(f"{bundle} is not a directory")
    bundle.mkdir(mode=0o700, parents=True, exist_ok=True)
    authority = Authority(root_key)
    credential, identity = authority.issue(role, name)
    write_file(bundle / names.CREDENTIAL, credential)
    write_file(bundle / names.AUTHORITY, authority.certificate())
    _write_unit(bundle, role)
    return identity.key


def _write_unit(into: Path, role: Role) -> None:
    name = f"stampede-{role}.service"
    write_file(into / name, (DATA / "systemd" / name).read_bytes(), durable=False)


def _describe(bundle: Path, spec: ClusterSpec, role: Role, name: str, metrics: str | None) -> None:
    bundle.mkdir(mode=0o700, exist_ok=True)
    host = {"version": 1, "role": role, "name": name, "metrics": metrics}
    write_json(bundle / names.HOST_CONFIG, host, durable=False)
    write_json(bundle / names.SPEC, spec, durable=False)


def _describe_replica(
    directory: ClusterDirectory,
    spec: ClusterSpec,
    replica: ReplicaSpec,
    keyring: Keyring,
    bundle: Path,
) -> None:
    _describe(bundle, spec, "replica", replica.name, replica.metrics)
    owner = Ed25519PrivateKey.from_private_bytes(keyring.owner_seed()).public_key()
    control_socket = f"../../run/{replica.name}.sock" if directory.is_dev else "control.sock"
    config = {
        "replica": replica.id,
        "listen": replica.listen,
        "replicas": {str(peer.id): peer.address for peer in spec.replicas},
        "data_dir": replica.data,
        "control_socket": control_socket,
        "controlplane": spec.controlplane.address,
        "owner_key": raw_key(owner).hex(),
        "credential": names.CREDENTIAL,
        "authority": names.AUTHORITY,
        "tee": spec.tee,
        **({"allow_simulation": spec.dev} if spec.tee == "openenclave" else {}),
        **({"enclave_image": spec.enclave_image} if spec.enclave_image else {}),
        **_network(spec),
        **({"rdma": replica.rdma} if replica.rdma else {}),
    }
    write_json(bundle / names.REPLICA_CONFIG, config, durable=False)


def _network(spec: ClusterSpec) -> dict[str, object]:
    group = {"group_address": spec.group_address} if spec.group_address else {}
    return {**group, **({"rdma": {}} if spec.transport == "rdma" else {})}
