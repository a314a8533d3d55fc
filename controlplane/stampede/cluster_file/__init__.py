"""Turns a cluster file into a spec. See docs/cluster-file.md."""

from dataclasses import replace
from ipaddress import IPv4Address
from pathlib import Path
from typing import get_args

from stampede.attestation.evidence import Tcb
from stampede.cluster_file import values
from stampede.cluster_file.hosts import read_controlplane, read_replicas, read_sequencers
from stampede.cluster_file.tables import Table, one_of
from stampede.errors import StampedeError
from stampede.programs import find_enclave_image
from stampede.sequencers.interface import ROCE_PORT
from stampede.spec import (
    MAX_BOUND,
    MAX_REPLICAS,
    PACKET_BYTES,
    AttestationSpec,
    ClusterSpec,
    Durability,
    Replication,
    Schedule,
    Tee,
    Transport,
    crash_bound,
    split_address,
)

VERSION = 1
ROTATE_SECONDS = 30 * 86400
SETTINGS = (
    "version",
    "dev",
    "tee",
    "transport",
    "protocol",
    "durability",
    "max_rolled_back",
    "early_acks",
    "sync_schedule",
    "enclave_heap_mib",
    "enclave_image",
    "group",
    "group_address",
    "group_listen_port",
    "client_ip",
)
TABLES = ("controlplane", "attestation", "keys", "sequencer", "replica")


def read_cluster_file(file: Path, founded: ClusterSpec | None = None) -> ClusterSpec:
    """With `founded`, the file describes that cluster anew, and may not change what is fixed."""
    return read_cluster(Table.read(file), founded)


def read_cluster(top: Table, founded: ClusterSpec | None = None) -> ClusterSpec:
    top.need("version", str(VERSION))
    if top.get("version", int, VERSION) != VERSION:
        top.fail("version", f"this release reads only version = {VERSION}")
    top.allow((*SETTINGS, *TABLES))
    sequencers = read_sequencers(top, SETTINGS)
    group_address = top.get("group_address", str, None, values.address)
    replicas = read_replicas(top, SETTINGS, sequencers, group_address)
    controlplane = read_controlplane(top, SETTINGS)
    keys = top.table("keys")
    keys.allow(("rotate_every",), SETTINGS)
    attestation = _attestation(top.table("attestation"))
    dev = top.get("dev", bool, False)
    tee = top.choice("tee", get_args(Tee), "simulated" if dev else "openenclave")
    transport = top.choice("transport", get_args(Transport), "udp")
    spec = ClusterSpec(
        version=1,
        dev=dev,
        group=top.number("group", 1, 1, 2**32 - 1),
        tee=tee,
        replication=(
            founded.replication if founded else _replication(top, len(replicas), tee, transport)
        ),
        replicas=replicas,
        group_address=group_address,
        sequencers=sequencers,
        controlplane=controlplane,
        transport=transport,
        client_ip=top.get("client_ip", str, None, values.ip_address),
        protocol=top.get("protocol", str, "ordered", values.protocol_name),
        attestation=attestation,
        rotate_seconds=keys.get("rotate_every", str, ROTATE_SECONDS, values.period),
        group_port=top.number("group_listen_port", 0, 0, 65535) or None,
        enclave_image=top.get("enclave_image", str, None, values.whole_path),
    )
    if founded:
        _check_unchanged(top, spec, founded)
        _check_ids(top, spec, founded)
    elif [each.id for each in replicas] != list(range(len(replicas))):
        odd = next(n for n, each in enumerate(replicas) if each.id != n)
        top.tables("replica")[odd].fail("id", "a new cluster counts from 0; remove this line")
    _check_trust(top, spec)
    _check_group(top, spec)
    _check_unused(top, spec)
    _check_reach(top, spec)
    return spec


def _attestation(table: Table) -> AttestationSpec:
    default = AttestationSpec()
    table.allow(vars(default), SETTINGS)
    verdicts = [tcb.name.lower() for tcb in Tcb if tcb is not Tcb.REVOKED]
    accepted = table.texts("accepted_tcb", one_of(verdicts), default.accepted_tcb)
    if not accepted:
        table.fail("accepted_tcb", 'this accepts no machine; list "up_to_date" at least')
    return AttestationSpec(
        measurements=table.texts("measurements", values.digest),
        signers=table.texts("signers", values.digest),
        product_id=table.number("product_id", default.product_id, 0, 65535),
        min_security_version=table.number(
            "min_security_version", default.min_security_version, 0, 65535
        ),
        accepted_tcb=accepted,
        allow_debug=table.get("allow_debug", bool, default.allow_debug),
    )


def _replication(top: Table, count: int, tee: Tee, transport: Transport) -> Replication:
    if count > MAX_REPLICAS:
        top.tables("replica")[MAX_REPLICAS].fail(None, f"there are {count}; use 1, 3, 5 or 7")
    if count % 2 == 0 and "max_rolled_back" not in top.values:
        top.tables("replica")[-1].fail(
            None,
            f"{count} replicas survive no more crashes than {count - 1}; use an odd number, or "
            f"spend the extra one with max_rolled_back = {count // 2}",
        )
    durability = top.choice("durability", get_args(Durability), "disk")
    for key in ("max_rolled_back", "early_acks"):
        if key in top.values and durability == "memory":
            top.fail(key, 'this is about disks, and durability = "memory" has none; remove it')
    bound = top.number("max_rolled_back", count // 2, 0, MAX_BOUND)
    try:
        crashed = crash_bound(count, bound)
    except StampedeError as error:
        top.fail("max_rolled_back", f"{error}; use {count // 2}")
    early = top.number("early_acks", 0, 0, bound)
    if "sync_schedule" in top.values and not early:
        top.fail("sync_schedule", "this has no effect without early_acks; remove it")
    schedule = top.choice("sync_schedule", get_args(Schedule), "round-robin")
    founding = Replication(crashed, bound, durability, early, schedule)
    return replace(founding, heap_bytes=_heap_bytes(top, tee), packet_bytes=PACKET_BYTES[transport])


def _heap_bytes(top: Table, tee: Tee) -> int | None:
    """The store's bounds are cut to it. They decide results, so they outlive any one build."""
    if "enclave_heap_mib" in top.values:
        return top.number("enclave_heap_mib", 0, 64, 1 << 20) << 20
    if tee != "openenclave":
        return None
    from stampede.attestation import read_signed_image

    if image := top.get("enclave_image", str, "", values.whole_path):
        try:
            return read_signed_image(Path(image)).heap_bytes
        except (StampedeError, OSError):
            top.fail("enclave_image", "no signed enclave is there; put it on this machine too")
    try:
        return read_signed_image(find_enclave_image()).heap_bytes
    except StampedeError:
        top.fail(
            "enclave_heap_mib",
            "no signed enclave is installed here to read it from; add enclave_heap_mib = 512, "
            "or for machines without SGX, dev = true",
        )


def _check_unchanged(top: Table, spec: ClusterSpec, founded: ClusterSpec) -> None:
    made = founded.replication
    fixed: dict[str, tuple[object, object]] = {
        "dev": (spec.dev, founded.dev),
        "group": (spec.group, founded.group),
        "protocol": (spec.protocol, founded.protocol),
        "durability": (top.values.get("durability", "disk"), made.durability),
        "early_acks": (top.values.get("early_acks", 0), made.early_ackers),
        "sync_schedule": (top.values.get("sync_schedule", "round-robin"), made.sync_schedule),
    }
    heap_mib = made.heap_bytes and made.heap_bytes >> 20
    for key, old in (("max_rolled_back", made.max_rolled_back), ("enclave_heap_mib", heap_mib)):
        fixed[key] = (top.values.get(key, old), old)
    for key, (now, then) in fixed.items():
        if now != then:
            top.fail(key, f"it was fixed as {str(then).lower()} at `init`; put that back")
    if made.packet_bytes > PACKET_BYTES[spec.transport]:
        top.fail("transport", f"the log's packets of {made.packet_bytes} bytes do not fit; use udp")
    if spec.tee == "openenclave" and made.heap_bytes is None:
        top.fail("tee", "the store was not sized for an enclave; restore a backup in a new cluster")


def _check_ids(top: Table, spec: ClusterSpec, founded: ClusterSpec) -> None:
    """Taking a table out would otherwise move all later replicas to their neighbours' places."""
    before = {each.address: each for each in founded.replicas}
    for table, replica in zip(top.tables("replica"), spec.replicas, strict=True):
        old = before.get(replica.address, replica)
        if old.id != replica.id and "id" not in table.values:
            table.fail("id", f"this address is {old.name}'s; add id = {old.id}, or a new id")


def _check_unused(top: Table, spec: ClusterSpec) -> None:
    if spec.enclave_image and spec.tee != "openenclave":
        top.fail("enclave_image", 'this has no effect without tee = "openenclave"; remove it')
    for table, replica in zip(top.tables("replica"), spec.replicas, strict=True):
        if replica.rdma and spec.transport != "rdma":
            table.fail("rdma", 'this has no effect without transport = "rdma"; remove it')


def _check_reach(top: Table, spec: ClusterSpec) -> None:
    def is_local(address: str) -> bool:
        return address.startswith("127.")

    if all(is_local(replica.address) for replica in spec.replicas):
        return
    tables = [top.table("controlplane"), *top.tables("replica")]
    for table, key in [(top, "group_address"), *((table, "address") for table in tables)]:
        if is_local(table.get(key, str, "").strip()):
            table.fail(key, "other machines cannot reach loopback; give the address that they use")


def _check_trust(top: Table, spec: ClusterSpec) -> None:
    if spec.dev:
        return
    if spec.tee == "simulated":
        top.fail("tee", 'a simulated enclave protects nothing; use "openenclave", or dev = true')
    if not spec.attestation.measurements and not spec.attestation.signers:
        top.table("attestation").fail(
            "measurements",
            "no enclave would be accepted; list measurements or signers under [attestation], "
            "or for machines without SGX, put dev = true at the top",
        )


def _check_group(top: Table, spec: ClusterSpec) -> None:
    if not spec.sequencers:
        if spec.group_address:
            top.fail("group_address", "nothing listens there; add a [[sequencer]], or remove this")
        return
    top.need("group_address", '"10.0.0.100:7000" at the top, where the sequencer listens')
    ip, port = split_address(spec.group_address or "")
    if spec.transport == "udp":
        if port == ROCE_PORT or IPv4Address(ip).is_multicast:
            top.fail("group_address", 'this is for RoCE; use a unicast IP, or transport = "rdma"')
        return
    if port != ROCE_PORT or not IPv4Address(ip).is_multicast:
        top.fail("group_address", f'RoCE needs a multicast group, such as "239.1.1.1:{ROCE_PORT}"')
    for table, sequencer in zip(top.tables("sequencer"), spec.sequencers, strict=True):
        if sequencer.kind == "software":
            table.fail("kind", 'the software sequencer cannot stamp RoCE; use "xdp"')
