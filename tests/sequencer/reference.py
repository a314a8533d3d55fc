"""The stamp, written from its specification. It shares no code with any sequencer."""

import struct
import zlib

MASK = 0xFFFFFFFF


def rotated(word, bits):
    return (word << bits | word >> 32 - bits) & MASK


def mixed(v, rounds):
    a, b, c, d = v
    for _ in range(rounds):
        a = a + b & MASK
        b = rotated(b, 5) ^ a
        a = rotated(a, 16)
        c = c + d & MASK
        d = rotated(d, 8) ^ c
        a = a + d & MASK
        d = rotated(d, 7) ^ a
        c = c + b & MASK
        b = rotated(b, 13) ^ c
        c = rotated(c, 16)
    return [a, b, c, d]


def halfsiphash(key, message):
    k0, k1 = struct.unpack("<II", key)
    v = [k0, k1, k0 ^ int.from_bytes(b"lyge"), k1 ^ int.from_bytes(b"tedb")]
    padded = message + bytes(3 - len(message) % 4) + bytes([len(message) % 256])
    for (word,) in struct.iter_unpack("<I", padded):
        v[3] ^= word
        v = mixed(v, 2)
        v[0] ^= word
    v[2] ^= 0xFF
    v = mixed(v, 4)
    return struct.pack("<I", v[1] ^ v[3])


def stamped(packet, key, epoch, number):
    """`packet` is a UDP payload."""
    sequence = number.to_bytes(4)
    stamp = epoch.to_bytes(4) + sequence + halfsiphash(key, sequence + packet[24:32])
    remainder = zlib.crc32(stamp, MASK) ^ MASK  # Undoes zlib's start value and final XOR.
    return packet[:8] + stamp + remainder.to_bytes(4, "little") + packet[24:]
