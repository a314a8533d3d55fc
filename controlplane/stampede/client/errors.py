"""Why an operation failed, and what that means for a write."""

from typing import Literal

from stampede.errors import StampedeError

Cause = Literal[
    "too-large",
    "overloaded",
    "no-answer",
    "unavailable",
    "rolled-back",
    "closed",
    "refused",
    "bad-reply",
    "denied",
]
Effect = Literal["none", "undecided", "applied"]


class ClientError(StampedeError):
    """`effect` is "none" if nothing was written and nothing will be."""

    def __init__(self, message: str, cause: Cause = "refused", effect: Effect = "none") -> None:
        super().__init__(message)
        self.cause = cause
        self.effect = effect


class UndecidedError(ClientError):
    """The write may have taken effect, or still may, at most once."""


class RolledBackError(ClientError):
    """The cluster lacks a write that this client saw committed."""


class CompactedError(ClientError):
    """The store no longer has the revision that a read or a watch needs."""


class PermissionDeniedError(ClientError):
    """The client's grant does not cover the operation, and none of it ran."""


def make_error(message: str, cause: Cause, effect: Effect, compacted: bool) -> ClientError:
    kind = ClientError
    if compacted:
        kind = CompactedError
    elif cause == "rolled-back":
        kind = RolledBackError
    elif cause == "denied":
        kind = PermissionDeniedError
    elif effect == "undecided":
        kind = UndecidedError
    return kind(message, cause, effect)
