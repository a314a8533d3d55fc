"""Drives a sequencer on another machine. Its host's agent holds the driver for its kind."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import msgspec

from stampede.errors import StampedeError
from stampede.sequencers.interface import (
    TIMEOUT_SECONDS,
    Group,
    Sequencer,
    SequencerError,
    Status,
)

PROGRAM_SECONDS = 20  # A P4 switch takes several writes, and may need its pipeline first.
MAX_ANSWER_BYTES = 1 << 19  # A status lists every group that shares the sequencer.
MAX_ERROR_CHARACTERS = 300

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Answer:
    status: Status | None = None
    error: str | None = None


class RemoteSequencer:
    def __init__(
        self, ask: Callable[[Iterable[str], str, float, int], dict[str, bytes]], name: str
    ) -> None:
        self._ask = ask
        self._name = name

    def program(self, group: Group) -> None:
        self._call(f"program {msgspec.json.encode(group).decode()}", PROGRAM_SECONDS)

    def remove(self, group: int) -> None:
        self._call(f"remove {group}", TIMEOUT_SECONDS)

    def status(self) -> Status:
        if status := self._call("status", TIMEOUT_SECONDS).status:
            return status
        raise SequencerError("its host gave no status")

    def close(self) -> None:
        """The link is not ours to close."""

    def _call(self, request: str, seconds: float) -> _Answer:
        line = self._ask([self._name], request, seconds, MAX_ANSWER_BYTES).get(self._name)
        if line is None:
            raise SequencerError("its host is not connected, or does not answer")
        try:
            answer = msgspec.json.decode(line, type=_Answer)
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise SequencerError("its host's answer makes no sense") from None
        if answer.error is not None:
            raise SequencerError(
                "".join(filter(str.isprintable, answer.error[:MAX_ERROR_CHARACTERS]))
            )
        return answer


def answer(driver: Sequencer, request: bytes) -> bytes:
    """The agent's half of the exchange."""
    verb, _, operand = request.partition(b" ")
    outcome = _Answer()
    try:
        if verb == b"status":
            outcome = _Answer(status=driver.status())
        elif verb == b"program":
            group = msgspec.json.decode(operand, type=Group)
            driver.program(group)
            log.info("stamping a new epoch", extra={"group": group.id, "epoch": group.epoch})
        elif verb == b"remove":
            driver.remove(msgspec.json.decode(operand, type=int))
        elif verb != b"ping":
            raise SequencerError("the requests are status, program and remove")
    except (StampedeError, msgspec.DecodeError) as error:
        outcome = _Answer(error=str(error))
    return msgspec.json.encode(outcome)
