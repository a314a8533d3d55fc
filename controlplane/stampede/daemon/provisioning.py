"""Gives an enclave its keys and its incarnation, once its evidence has passed."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from stampede import attestation
from stampede.daemon.pacing import Pacing
from stampede.decisions import Decisions
from stampede.directives import directive_for
from stampede.directory import replica_name
from stampede.errors import StampedeError
from stampede.keys import DiskKey, Keyring
from stampede.programs import find_enclave_image, find_program
from stampede.spec import AttestationSpec, ClusterSpec
from stampede.state import HINDRANCES, Admission, State

MAX_OLD_DISK_KEYS = 16

log = logging.getLogger(__name__)


def measure(spec: ClusterSpec, image: Path | None = None) -> list[bytes]:
    """What an enclave that runs `image`, or the code installed beside us, would show."""
    if spec.tee == "simulated":
        return [attestation.simulated_measurement(image or find_program("stampede-replica"))]
    image = image or (Path(spec.enclave_image) if spec.enclave_image else find_enclave_image())
    signed, needed = attestation.read_signed_image(image), spec.replication.heap_bytes or 0
    if signed.heap_bytes < needed:
        raise StampedeError(
            f"{image} has a heap of {signed.heap_bytes >> 20} MiB, and this cluster's store was "
            f"sized for {needed >> 20} MiB"
        )
    on_hardware = signed.measurement
    return [on_hardware, attestation.simulated_measurement(image)] if spec.dev else [on_hardware]


def policy_for(spec: ClusterSpec, state: State) -> attestation.Policy:
    """A dev cluster that lists nothing takes the installed code, and so survives a rebuild."""
    given, cluster, decisions = spec.attestation, state.cluster(), state.decisions()
    listed = [*map(bytes.fromhex, given.measurements), *decisions.allowed]
    signers = list(map(bytes.fromhex, given.signers))
    if cluster.standing == "blind":  # Any enclave that the backup allows may have been retired.
        listed, signers = list(cluster.trusted), []
        if cluster.policy_in_doubt and not spec.dev:  # So may any leniency.
            strict = AttestationSpec()
            given = replace(given, allow_debug=strict.allow_debug, accepted_tcb=strict.accepted_tcb)
    elif spec.dev and not given.measurements and not signers:
        listed += measure(spec)
    return attestation.Policy(
        measurements=frozenset(listed),
        retired=frozenset(decisions.retired),
        signers=frozenset(signers),
        product_id=given.product_id,
        min_security_version=given.min_security_version,
        accepted_tcb=frozenset(attestation.Tcb[each.upper()] for each in given.accepted_tcb),
        allow_debug=given.allow_debug,
        allow_simulated=spec.dev,
    )


def provision(
    spec: ClusterSpec,
    state: State,
    pacing: Pacing,
    hello: Any,
    send: Callable[[object], None],
    receive: Callable[[], Any],
) -> None:
    """The rest of one exchange. Raises Refused for good, and StampedeError to be asked again."""
    if not (cluster := state.cluster()).issues:
        raise StampedeError(HINDRANCES[cluster.standing])
    owner = Ed25519PrivateKey.from_private_bytes(state.keyring().owner_seed())
    handshake = attestation.Handshake(owner, policy_for(spec, state), state.hosts())
    send(handshake.challenge(hello))
    attested = handshake.verify(receive())
    replica = attested.replica
    if hello.get("disk_keys") and state.would_found_afresh(replica):
        raise StampedeError(
            f"{replica_name(replica)} has data, and the control plane has no record of it: restore "
            "the control plane, or empty that data directory if it is another cluster's"
        )
    time.sleep(pacing.take_turn(replica, time.monotonic()))
    admission = state.admit(replica, attested.measurement, attested.kind)
    keyring = Keyring(state.root_key, admission.cluster.id)
    send(attested.seal(_provision(spec, replica, admission, keyring, hello.get("disk_keys"))))
    log.info(
        "%s is incarnation %d, on %s evidence",
        replica_name(replica),
        admission.starts[replica].incarnation,
        attested.kind,
    )


def old_disk_keys(
    keyring: Keyring, decisions: Decisions, replica: int, hint: object
) -> list[DiskKey]:
    """Those that the host says its files are under, unless they have been retired."""
    allowed = range(decisions.member(replica).disk_floor, decisions.keys.current.number)
    asked = {it for it in hint if type(it) is int} if isinstance(hint, list) else set()
    generations = sorted(each for each in asked if each in allowed)[-MAX_OLD_DISK_KEYS:]
    return [keyring.disk_key(replica, generation) for generation in generations]


def _provision(
    spec: ClusterSpec, replica: int, admission: Admission, keyring: Keyring, hint: object
) -> attestation.Provision:
    replication, start = admission.cluster.replication, admission.starts[replica]
    store = attestation.StoreSettings
    schedule = replication.sync_schedule.upper().replace("-", "_")
    return attestation.Provision(
        cluster=attestation.ClusterSettings(
            group=spec.group,
            durability=attestation.Durability[replication.durability.upper()],
            early_ackers=replication.early_ackers,
            sync_schedule=attestation.SyncSchedule[schedule],
            packet_bytes=replication.packet_bytes,
            use_sequencer=bool(spec.sequencers),
            protocol=spec.protocol,
        ),
        replica=replica,
        control=keyring.control_key(replica, start.incarnation, start.measurement),
        directive=directive_for(replica, admission.decisions, admission.starts, spec, keyring),
        old_disk_keys=old_disk_keys(keyring, admission.decisions, replica, hint),
        first_view=admission.first_view,
        witnessed=admission.cluster.witness,
        store=store.for_heap(replication.heap_bytes) if replication.heap_bytes else store(),
    )
