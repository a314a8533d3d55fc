"""Gives keys only to attested code: checks an enclave's evidence, then seals its provision."""

from stampede.attestation.evidence import Evidence, Kind, Refused, Tcb, simulated_measurement
from stampede.attestation.handshake import MAX_MESSAGE_BYTES, Attested, Handshake
from stampede.attestation.policy import Policy
from stampede.attestation.provision import (
    ClusterSettings,
    Durability,
    Provision,
    StoreSettings,
    SyncSchedule,
)
from stampede.attestation.signed_image import SignedImage, read_signed_image

__all__ = [
    "MAX_MESSAGE_BYTES",
    "Attested",
    "ClusterSettings",
    "Durability",
    "Evidence",
    "Handshake",
    "Kind",
    "Policy",
    "Provision",
    "Refused",
    "SignedImage",
    "StoreSettings",
    "SyncSchedule",
    "Tcb",
    "read_signed_image",
    "simulated_measurement",
]
