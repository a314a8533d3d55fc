"""Holds the control plane's encodings to the vectors that the enclave's tests read too."""

from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from stampede.attestation import (
    ClusterSettings,
    Durability,
    Member,
    Provision,
    Secrets,
    StoreSettings,
    SyncSchedule,
    WriteMark,
)
from stampede.attestation.credentials import raw_key
from stampede.attestation.sealing import Claims, Sealer

VECTORS = Path(__file__).parents[2] / "vectors" / "provision.txt"
STORE_BYTES = 36


def computed_vectors():
    owner_secret, enclave_secret, sender_secret, nonce = (bytes([n] * 32) for n in b"oesn")
    owner = Ed25519PrivateKey.from_private_bytes(owner_secret)
    enclave_key = X25519PrivateKey.from_private_bytes(enclave_secret).public_key()
    claims = Claims(nonce, raw_key(enclave_key), raw_key(owner.public_key()))
    provision = Provision(
        ClusterSettings(
            7, 1, 3, Durability.MEMORY, 2, SyncSchedule.CONSTANT, 1024, True, 0x111, 0x222
        ),
        Secrets(*(bytes([n] * 32) for n in range(1, 6))),
        replica=9,
        members=(Member(9, 1), Member(8, 3)),
        first_view=WriteMark(0x333, b"\6".ljust(16, b"\0")),
        witnessed=WriteMark(0x444, b"\7".ljust(16, b"\0")),
        store=StoreSettings(11, 12, 13, 14, 15, 16),
    ).encode()
    sealer = Sealer(claims, owner, X25519PrivateKey.from_private_bytes(sender_secret))
    blank = (ClusterSettings(group=0), Secrets(*[bytes(32)] * 5), 0, ())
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
