"""The cluster's certificate authority. Its key derives from the root key, and is never stored.

A certificate says only what role its holder has. None expires, so no clock matters: a host is let
in for as long as the control plane has its public key enrolled.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from stampede.keys import derive_key

Role = Literal["controlplane", "operator", "replica", "sequencer"]


@dataclass(frozen=True)
class Identity:
    role: str
    name: str
    key: bytes  # Its Ed25519 public key.

    @property
    def replica(self) -> int:
        return int(self.name.removeprefix("replica-"))

    @classmethod
    def of(cls, certificate: bytes) -> "Identity":
        """From a certificate that TLS has verified."""
        parsed = x509.load_der_x509_certificate(certificate)
        role, name = (str(attribute.value) for attribute in parsed.subject)
        return cls(role, name, parsed.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw))


class Authority:
    def __init__(self, root_key: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(derive_key(root_key, "authority"))
        self._name = _name("authority", "stampede")

    def certificate(self) -> bytes:
        return self._sign(self._name, self._key, x509.BasicConstraints(ca=True, path_length=0))

    def issue(self, role: Role, name: str) -> tuple[bytes, Identity]:
        """A new private key followed by its certificate, in PEM."""
        key = Ed25519PrivateKey.generate()
        usage = ExtendedKeyUsageOID.CLIENT_AUTH
        extensions: list[x509.ExtensionType] = [x509.BasicConstraints(ca=False, path_length=None)]
        if role == "controlplane":
            usage = ExtendedKeyUsageOID.SERVER_AUTH
            extensions.append(x509.SubjectAlternativeName([x509.DNSName(name)]))
        signed = self._sign(_name(role, name), key, x509.ExtendedKeyUsage([usage]), *extensions)
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        public = key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)
        return private + signed, Identity(role, name, public)

    def _sign(
        self, subject: x509.Name, key: Ed25519PrivateKey, *extensions: x509.ExtensionType
    ) -> bytes:
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=datetime(1970, 1, 1),
            not_valid_after=datetime(9999, 12, 31, 23, 59, 59),  # RFC 5280's "never".
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        return builder.sign(self._key, None).public_bytes(Encoding.PEM)


def _name(role: str, name: str) -> x509.Name:
    return x509.Name(
        [
            x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, role),
            x509.NameAttribute(NameOID.COMMON_NAME, name),
        ]
    )
