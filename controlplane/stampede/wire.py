"""The parts of enclave/wire/codec.h that `struct` lacks."""

from collections.abc import Iterable


def vector(items: Iterable[bytes]) -> bytes:
    encoded = list(items)
    return _varint(len(encoded)) + b"".join(encoded)


def optional(item: bytes | None) -> bytes:
    return b"\0" if item is None else b"\1" + item


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
