"""What evidence says about an enclave, whatever its kind."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from pathlib import Path

from stampede.errors import StampedeError

MEASUREMENT_BYTES = 32


class Refused(StampedeError):
    """A replica gets no keys, for the reason given."""


class Kind(StrEnum):
    SIMULATED = "simulated"
    OPENENCLAVE_SIMULATION = "openenclave-simulation"
    SGX = "sgx"

    @property
    def is_simulated(self) -> bool:
        return self is not Kind.SGX


class Tcb(IntEnum):
    """Intel's verdict on a platform's microcode and settings, numbered as in Open Enclave."""

    UP_TO_DATE = 0
    OUT_OF_DATE = 1
    REVOKED = 2
    CONFIGURATION_NEEDED = 3
    OUT_OF_DATE_CONFIGURATION_NEEDED = 4
    SW_HARDENING_NEEDED = 5
    CONFIGURATION_AND_SW_HARDENING_NEEDED = 6


@dataclass(frozen=True)
class SgxIdentity:
    signer: bytes
    product_id: int
    security_version: int
    debug: bool
    tcb: Tcb


@dataclass(frozen=True)
class Evidence:
    measurement: bytes
    claims: bytes  # As the enclave encoded them.
    sgx: SgxIdentity | None = None  # None if simulated: then all of this is the host's bare word.


def simulated_measurement(image: Path) -> bytes:
    """What an honest host reports for the file that holds the trusted code."""
    with image.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def read_simulated(evidence: bytes) -> Evidence:
    return Evidence(evidence[:MEASUREMENT_BYTES], evidence[MEASUREMENT_BYTES:])
