"""The control plane's one interface to sequencers, and a driver for each kind."""

from pathlib import Path

from stampede.sequencers.interface import (
    Group,
    GroupStatus,
    Member,
    Sequencer,
    SequencerError,
    Status,
)
from stampede.sequencers.process import ProcessSequencer

__all__ = ["Group", "GroupStatus", "Member", "Sequencer", "SequencerError", "Status", "connect"]


def connect(kind: str, endpoint: str | Path) -> Sequencer:
    """The driver for a sequencer, which need not be running yet."""
    if kind in ("xdp", "software"):
        return ProcessSequencer(Path(endpoint))
    raise SequencerError(f"there is no sequencer of kind {kind!r}")
