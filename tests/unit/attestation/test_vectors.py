"""Holds the control plane's encodings to the vectors that the enclave's tests read too."""

from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from stampede.attestation import (
    ClusterSettings,
    Durability,
    Provision,
    StoreSettings,
    SyncSchedule,
)
from stampede.attestation.credentials import raw_key
from stampede.attestation.sealing import Claims, Sealer
from stampede.decisions import Roster
from stampede.directives import ClientEntry, Directive
from stampede.keys import DiskKey, Generation, TrafficKeys, WriteMark

VECTORS = Path(__file__).parents[2] / "vectors" / "provision.txt"
STORE_BYTES = 36


def filled(byte):
    return bytes([byte] * 32)


def computed_vectors():
    owner_secret, enclave_secret, sender_secret, nonce = (bytes([n] * 32) for n in b"oesn")
    owner = Ed25519PrivateKey.from_private_bytes(owner_secret)
    enclave_key = X25519PrivateKey.from_private_bytes(enclave_secret).public_key()
    claims = Claims(nonce, raw_key(enclave_key), raw_key(owner.public_key()))
    directive = Directive(
        serial=0x555,
        keys=[TrafficKeys(Generation(2, 3), filled(2), filled(3), filled(4))],
        sending=2,
        disk=DiskKey(2, filled(5)),
        clients=[ClientEntry(1, filled(6), filled(7) + b"\x08".ljust(16, b"\0"))],
        members={9: 1, 8: 3},
        last_replica=10,
        addresses={8: 0x666},
        roster=Roster(1, (8,), 1, 3),
        target=Roster(2, (9,), 2, 0),
        leader=9,
        lineup=(9, 8),
    )
    provision = Provision(
        ClusterSettings(
            7, Durability.MEMORY, 2, SyncSchedule.CONSTANT, 1024, True, 0x111, 0x222, "raft"
        ),
        replica=9,
        control=filled(1),
        directive=directive,
        old_disk_keys=[DiskKey(1, filled(9))],
        first_view=WriteMark(0x333, b"\6".ljust(16, b"\0")),
        witnessed=WriteMark(0x444, b"\7".ljust(16, b"\0")),
        store=StoreSettings(11, 12, 13, 14, 15, 16),
    ).encode()
    sealer = Sealer(claims, owner, X25519PrivateKey.from_private_bytes(sender_secret))
    nothing = Directive(0, [], 0, DiskKey(0, filled(0)), [], {}, 0, {}, Roster(0, (), 0, 0))
    blank = (ClusterSettings(group=0), 0, filled(0), nothing)
    for_heap = Provision(*blank, store=StoreSettings.for_heap(512 << 20))
    return {
        "owner_secret": owner_secret,
        "enclave_secret": enclave_secret,
        "nonce": nonce,
        "claims": claims.encode(),
        "provision": provision,
        "sealed": sealer.seal(provision),
        "defaults": Provision(*blank).encode(),
        "store_for_512_mib": for_heap.encode()[-STORE_BYTES:],
    }


def test_the_control_plane_writes_the_shared_vectors():
    rows = (line.split() for line in VECTORS.read_text().splitlines() if line[0] != "#")
    assert {name: value.hex() for name, value in computed_vectors().items()} == dict(rows)
