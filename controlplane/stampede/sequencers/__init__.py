"""The control plane's one interface to sequencers, and a driver for each kind."""

from pathlib import Path

from stampede.sequencers import bmv2
from stampede.sequencers.bfrt import BfRtTables
from stampede.sequencers.interface import (
    Group,
    GroupStatus,
    Member,
    Sequencer,
    SequencerError,
    Status,
)
from stampede.sequencers.p4_switch import P4Sequencer
from stampede.sequencers.process import ProcessSequencer

__all__ = ["Group", "GroupStatus", "Member", "Sequencer", "SequencerError", "Status", "connect"]


def connect(kind: str, endpoint: str | Path) -> Sequencer:
    """The driver for a sequencer, which need not be running yet.

    The endpoint is HOST:PORT for a Tofino, and the path of a Unix socket for the others.
    """
    if kind in ("xdp", "software"):
        return ProcessSequencer(Path(endpoint))
    if kind == "bmv2":
        return P4Sequencer(lambda: bmv2.connect_tables(Path(endpoint)))
    if kind == "tofino":
        return P4Sequencer(lambda: BfRtTables(str(endpoint)))
    raise SequencerError(f"there is no sequencer of kind {kind!r}")
