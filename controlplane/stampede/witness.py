"""The part of a replica's status that its enclave has proved. The rest is its host's word."""

import hmac
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from stampede.decisions import Start
from stampede.keys import Keyring, WriteMark, derive_key
from stampede.replicas import Report
from stampede.state import State

_LAYOUT = struct.Struct(">Q Q16s I I")


@dataclass(frozen=True)
class Testimony:
    """The `Report` of enclave/directive.h, and who gave it. Each fact stays true."""

    start: Start
    directive: int
    witness: WriteMark
    roster: int
    oldest_disk_key: int


def verify(
    keyring: Keyring, replica: int, report: Report, measurements: Iterable[bytes]
) -> Testimony | None:
    """None unless it comes from an enclave that we have started with one of `measurements`."""
    try:
        encoded, proof = bytes.fromhex(report.report), bytes.fromhex(report.report_proof)
        directive, slot, digest, roster, disk_key = _LAYOUT.unpack(encoded)
        for measurement in measurements:
            control = keyring.control_key(replica, report.incarnation, measurement)
            if hmac.compare_digest(derive_key(control, "report", encoded), proof):
                start = Start(report.incarnation, measurement)
                return Testimony(start, directive, WriteMark(slot, digest), roster, disk_key)
    except (ValueError, struct.error):
        pass
    return None


def testimonies(
    state: State, reports: Mapping[int, Report], measurements: Iterable[bytes] = ()
) -> dict[int, Testimony]:
    """From the enclaves whose code is not retired, and is on record or among `measurements`."""
    decisions, keyring = state.decisions(), state.keyring()
    known = {start.measurement for start in state.starts().values()}
    candidates = {*known, *decisions.allowed, *measurements} - set(decisions.retired)
    verified = {id: verify(keyring, id, report, candidates) for id, report in reports.items()}
    return {id: testimony for id, testimony in verified.items() if testimony}


def record_witness(state: State, heard: Mapping[int, Testimony]) -> None:
    """Records the newest commit, so that a rollback of every disk cannot pass unnoticed."""
    cluster = state.cluster()
    newest = max((testimony.witness for testimony in heard.values()), default=WriteMark())
    if newest.slot > cluster.witness.slot:
        state.raise_witness(cluster.id, newest)
