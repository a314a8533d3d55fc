"""Gives an enclave its keys and its incarnation, once its evidence has passed."""

import json
import logging
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from stampede import attestation
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.keys import Keyring
from stampede.programs import find_enclave_image, find_program
from stampede.spec import ClusterSpec
from stampede.state import Admission, State
from stampede.unix_socket import read_line, short_path

HANDSHAKE_SECONDS = 30
MAX_HANDSHAKES = 32

log = logging.getLogger(__name__)


class Provisioner:
    def __init__(self, directory: ClusterDirectory, spec: ClusterSpec) -> None:
        self._directory = directory
        self._spec = spec
        self._room = threading.BoundedSemaphore(MAX_HANDSHAKES)
        self._listener = socket.socket(socket.AF_UNIX)
        path = directory.socket("controlplane")
        path.unlink(missing_ok=True)
        with short_path(path) as address:
            self._listener.bind(address)
        self._listener.listen()

    def serve_forever(self) -> None:
        while self._room.acquire():
            connection, _ = self._listener.accept()
            threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection:
            try:
                self._handshake(connection)
            except attestation.Refused as refusal:
                log.warning("refused a replica: %s", refusal)
                with suppress(OSError):
                    _send(connection, {"error": str(refusal)})
            except (OSError, StampedeError) as error:
                log.warning("a handshake broke off: %s", error)  # The replica starts over.
            except Exception:
                log.exception("a handshake failed")  # No host's message may stop the process.
            finally:
                self._room.release()

    def _handshake(self, connection: socket.socket) -> None:
        deadline = time.monotonic() + HANDSHAKE_SECONDS
        connection.settimeout(HANDSHAKE_SECONDS)
        if not connection.recv(1, socket.MSG_PEEK):
            return  # Someone only checked that we are listening.
        greeting = _receive(connection, deadline)
        with State(self._directory) as state:
            owner = Ed25519PrivateKey.from_private_bytes(state.keyring().owner_seed())
            handshake = attestation.Handshake(owner, self._policy(), state.hosts())
            _send(connection, handshake.challenge(greeting))
            attested = handshake.verify(_receive(connection, deadline))
            admission = state.admit(attested.replica)
            keyring = Keyring(state.root_key, admission.cluster.id)
        _send(connection, attested.seal(self._provision(attested.replica, admission, keyring)))
        log.info(
            "%s is incarnation %d, on %s evidence",
            replica_name(attested.replica),
            admission.incarnations[attested.replica],
            attested.kind,
        )

    def _policy(self) -> attestation.Policy:
        """The code that is installed beside us now, so that a dev cluster survives a rebuild."""
        if self._spec.tee == "openenclave":
            image = find_enclave_image()
            on_hardware = {attestation.read_signed_image(image).measurement}
        else:
            image, on_hardware = find_program("stampede-replica"), set()
        measurements = frozenset({attestation.simulated_measurement(image), *on_hardware})
        return attestation.Policy(allow_simulated=self._spec.dev, measurements=measurements)

    def _provision(
        self, replica: int, admission: Admission, keyring: Keyring
    ) -> attestation.Provision:
        replication = admission.cluster.replication
        store = attestation.StoreSettings
        schedule = replication.sync_schedule.upper().replace("-", "_")
        return attestation.Provision(
            cluster=attestation.ClusterSettings(
                group=self._spec.group,
                max_crashed=replication.max_crashed,
                max_rolled_back=replication.max_rolled_back,
                durability=attestation.Durability[replication.durability.upper()],
                early_ackers=replication.early_ackers,
                sync_schedule=attestation.SyncSchedule[schedule],
                packet_bytes=replication.packet_bytes,
                use_sequencer=bool(self._spec.sequencers),
            ),
            secrets=keyring.secrets(replica),
            replica=replica,
            members=tuple(attestation.Member(*entry) for entry in admission.incarnations.items()),
            first_view=admission.first_view,
            witnessed=admission.cluster.witness,
            store=store.for_heap(replication.heap_bytes) if replication.heap_bytes else store(),
        )


def _send(connection: socket.socket, message: object) -> None:
    connection.settimeout(HANDSHAKE_SECONDS)
    connection.sendall(json.dumps(message).encode() + b"\n")


def _receive(connection: socket.socket, deadline: float) -> Any:
    line = read_line(connection, attestation.MAX_MESSAGE_BYTES, deadline)
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        raise attestation.Refused("its message is not JSON") from None
