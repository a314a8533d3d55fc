"""Reads what `oesign` wrote into an enclave's image."""

import struct
from dataclasses import dataclass
from pathlib import Path

from stampede.errors import StampedeError

_PAGE_BYTES = 4096
# The SDK's oe_sgx_enclave_properties_t starts with its size, the enclave's type and the heap's
# pages. It ends with SGX's SIGSTRUCT, which has MRENCLAVE at 960 of its 1,808 bytes, and a marker.
_HEAD = struct.Struct("<IIQ")
_TAIL = struct.Struct("<960x32s816x8x")


@dataclass(frozen=True)
class SignedImage:
    measurement: bytes  # As SGX hardware reports it.
    heap_bytes: int


def read_signed_image(path: Path) -> SignedImage:
    try:
        properties = _elf_section(path.read_bytes(), b".oeinfo")
        size, _, heap_pages = _HEAD.unpack_from(properties)
        (measurement,) = _TAIL.unpack_from(properties, size - _TAIL.size)
        if any(measurement):
            return SignedImage(measurement, heap_pages * _PAGE_BYTES)
    except (struct.error, LookupError, OverflowError):
        pass
    raise StampedeError(f"{path} is not a signed Open Enclave image")


def _elf_section(elf: bytes, wanted: bytes) -> bytes:
    table, entry_bytes, count, names_index = struct.unpack_from("<40xQ10xHHH", elf)
    sections = [struct.unpack_from("<I20xQQ", elf, table + i * entry_bytes) for i in range(count)]
    names = sections[names_index][1]
    for name, offset, size in sections:
        if elf.startswith(wanted + b"\0", names + name):
            return elf[offset : offset + size]
    raise KeyError(wanted)
