"""Seals a provision to an enclave's key, as enclave/boundary/provision.h opens it."""

import hmac
import struct
from dataclasses import dataclass
from typing import Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from stampede.attestation.credentials import raw_key
from stampede.attestation.evidence import Refused
from stampede.keys import TAG_BYTES, derive_key

VERSION = 1
_LABEL = "stampede provision"
_CLAIMS = struct.Struct(">B32s32s32s")


@dataclass(frozen=True)
class Claims:
    """What an enclave binds into its evidence."""

    nonce: bytes
    enclave_key: bytes
    owner: bytes

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        if len(encoded) != _CLAIMS.size or encoded[0] != VERSION:
            raise Refused("the evidence holds no claims that this control plane can read")
        return cls(*_CLAIMS.unpack(encoded)[1:])

    def encode(self) -> bytes:
        return _CLAIMS.pack(VERSION, self.nonce, self.enclave_key, self.owner)


class Sealer:
    """Seals one message for the enclave that made `claims`. `sender` is never used again."""

    def __init__(self, claims: Claims, owner: Ed25519PrivateKey, sender: X25519PrivateKey) -> None:
        try:
            shared = sender.exchange(X25519PublicKey.from_public_bytes(claims.enclave_key))
        except ValueError:
            raise Refused("the enclave's key is not a usable X25519 key") from None
        self._claims = claims.encode()
        self._owner = owner
        self._sender = raw_key(sender.public_key())
        extracted = hmac.digest(bytes(32), shared, "sha256")
        self._key: bytes | None = derive_key(extracted, _LABEL, self._claims + self._sender)

    def seal(self, plain: bytes) -> bytes:
        key, self._key = self._key, None
        if key is None:
            raise RuntimeError("one attestation earns one provision")
        sealed = AESGCM(key).encrypt(bytes(12), plain, None)
        envelope = bytes([VERSION]) + self._sender + sealed[-TAG_BYTES:] + sealed[:-TAG_BYTES]
        return envelope + self._owner.sign(_LABEL.encode() + self._claims + envelope)
