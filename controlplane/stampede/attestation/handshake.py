"""The control plane's side of one replica's attestation. The caller carries the messages."""

import secrets
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from stampede.attestation.credentials import raw_key
from stampede.attestation.evidence import Evidence, Kind, Refused, read_simulated
from stampede.attestation.policy import Policy
from stampede.attestation.provision import Provision
from stampede.attestation.sealing import Claims, Sealer
from stampede.attestation.sgx import verify_sgx

VERSION = 1
MAX_MESSAGE_BYTES = 129 << 10  # The largest evidence that an enclave gives, in hex, and framing.


def host_statement(replica: int, nonce: bytes, enclave_key: bytes, evidence: bytes) -> bytes:
    """What a host signs to say that this enclave is the one that it runs as `replica`."""
    return b"stampede host" + struct.pack(">I32s32s", replica, nonce, enclave_key) + evidence


@dataclass(frozen=True)
class Attested:
    """An enclave that has passed. Only this can seal a provision."""

    replica: int
    kind: Kind
    measurement: bytes
    _sealer: Sealer = field(repr=False)

    def seal(self, provision: Provision) -> dict[str, str]:
        if provision.replica != self.replica:
            raise ValueError(f"replica {self.replica} attested, not {provision.replica}")
        return {"provision": self._sealer.seal(provision.encode()).hex()}


class Handshake:
    """Messages are parsed JSON, and may be anything. Each failure raises Refused."""

    def __init__(
        self,
        owner: Ed25519PrivateKey,
        policy: Policy,
        hosts: Mapping[int, bytes],
        sgx_verifier: Callable[[bytes], Evidence] = verify_sgx,
    ) -> None:
        self._owner = owner
        self._policy = policy
        self._hosts = hosts
        self._sgx_verifier = sgx_verifier
        self._challenge: tuple[int, bytes] | None = None

    def challenge(self, hello: object) -> dict[str, str]:
        if _field(hello, "op") != "attest" or _field(hello, "version") != VERSION:
            raise Refused("the replica and the control plane differ in version")
        replica = _field(hello, "replica")
        if type(replica) is not int:
            raise Refused("the message names no replica")
        if replica not in self._hosts:
            raise Refused(f"no host is enrolled as replica {replica}")
        nonce = secrets.token_bytes(32)
        self._challenge = replica, nonce
        return {"nonce": nonce.hex()}

    def verify(self, message: object) -> Attested:
        """Spends the challenge, whether the evidence passes or not."""
        challenge, self._challenge = self._challenge, None
        if challenge is None:
            raise Refused("no challenge is open: evidence counts once")
        replica, nonce = challenge
        kind = _kind(message)
        self._policy.check_kind(kind)
        presented, enclave_key = _bytes(message, "evidence"), _bytes(message, "enclave_key")

        # First, so that only an enrolled host can make us parse a quote or fetch collateral.
        try:
            Ed25519PublicKey.from_public_bytes(self._hosts[replica]).verify(
                _bytes(message, "host_signature"),
                host_statement(replica, nonce, enclave_key, presented),
            )
        except InvalidSignature:
            raise Refused(
                f"the host enrolled as replica {replica} did not sign this answer to this challenge"
            ) from None

        evidence = read_simulated(presented) if kind.is_simulated else self._sgx_verifier(presented)
        claims = Claims.decode(evidence.claims)
        if claims.nonce != nonce:
            raise Refused("the evidence holds the wrong nonce: it is replayed, or not for us")
        if claims.enclave_key != enclave_key:
            raise Refused("the evidence vouches for another key than the one presented")
        if claims.owner != raw_key(self._owner.public_key()):
            raise Refused("the enclave was started for another owner: check its owner_key")
        self._policy.check(evidence)
        sealer = Sealer(claims, self._owner, X25519PrivateKey.generate())
        return Attested(replica, kind, evidence.measurement, sealer)


def _field(message: object, name: str) -> object:
    return message.get(name) if isinstance(message, dict) else None


def _kind(message: object) -> Kind:
    name = _field(message, "kind")
    for kind in Kind:
        if kind == name:
            return kind
    raise Refused("the evidence is of an unknown kind")


def _bytes(message: object, name: str) -> bytes:
    text = _field(message, name)
    try:
        if isinstance(text, str) and len(text) <= MAX_MESSAGE_BYTES:
            return bytes.fromhex(text)
    except ValueError:
        pass
    raise Refused(f"the message's {name} is missing, too large or not hexadecimal")
