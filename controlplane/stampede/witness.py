"""Records the newest commit, so that a rollback of every disk cannot pass unnoticed."""

import hmac
import struct
from collections.abc import Iterable

from stampede.keys import Keyring, WriteMark
from stampede.replicas import Report
from stampede.state import State


def record_witness(state: State, reports: Iterable[Report]) -> None:
    cluster = state.cluster()
    keyring = Keyring(state.root_key, cluster.id)
    newest = max((_proven(keyring, report) for report in reports), default=WriteMark())
    if newest.slot > cluster.witness.slot:
        state.raise_witness(cluster.id, newest)


def _proven(keyring: Keyring, report: Report) -> WriteMark:
    """The report's witness, or the empty log if no enclave vouches for it."""
    try:
        mark, proof = report.witness.write_mark(), bytes.fromhex(report.witness_proof)
        # The proof covers a digest of fixed length, so padding or a tail would go unnoticed.
        whole = len(mark.digest) == len(WriteMark().digest)
        if whole and hmac.compare_digest(keyring.witness_proof(mark), proof):
            return mark
    except (ValueError, struct.error):
        pass
    return WriteMark()
