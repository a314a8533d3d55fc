"""The control plane's share of the replicated state: its era, its memo and the clients' grants."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stampede.directory import CLIENT_CONFIG
from stampede.errors import StampedeError
from stampede.programs import find_program

# As in enclave/wire/governance.h.
LIMITED = 1 << 31
MAX_MEMO_BYTES = 512 << 10
MAX_GRANTS_BYTES = 256 << 10
MAX_PERMISSIONS = 256

_NO_RESULT_EXITS = (3, 4)  # Of stampede-client: nothing happened, or it is undecided.
_START_SECONDS = 10


@dataclass(frozen=True)
class Permission:
    prefix: bytes
    read: bool
    write: bool


Grants = Mapping[int, Sequence[Permission]]


@dataclass(frozen=True)
class Governed:
    era: int
    version: int
    memo: bytes
    grants: dict[int, tuple[Permission, ...]]
    last_write: int = 0  # A slot at or after every write that was acknowledged before the call.


class FencedError(StampedeError):
    """The cluster is in another era than the caller's."""


class StaleError(StampedeError):
    """The cluster holds this version of the memo, or a later one."""


class UnreachableError(StampedeError):
    """No result came in time. A claim or a write may still take effect."""


def check_grants(grants: Grants) -> None:
    """Refuses a table that the cluster might. Each length is counted at its longest encoding."""
    if any(len(permissions) > MAX_PERMISSIONS for permissions in grants.values()):
        raise StampedeError(f"a client may have at most {MAX_PERMISSIONS} prefixes")
    size = sum(6 + sum(5 + len(each.prefix) for each in grant) for grant in grants.values())
    if size > MAX_GRANTS_BYTES:
        raise StampedeError(
            f"the prefixes of all clients together may take at most {MAX_GRANTS_BYTES >> 10} KiB"
        )


class Governance:
    def __init__(self, bundle: Path, timeout: float, on_host: Sequence[str] = ()) -> None:
        """`bundle` is that of client 0. `on_host` goes before its command, to run it elsewhere."""
        client = [str(find_program("stampede-client")), "--config", str(bundle / CLIENT_CONFIG)]
        self._command = [*on_host, *client, "--timeout", str(timeout), "govern"]
        self._timeout = timeout

    def read(self) -> Governed:
        return self._run(action="read")

    def claim(self, era: int, next_era: int) -> Governed:
        """Raises the era if it is still `era`, and gives the last memo that the old one wrote."""
        return self._run(action="claim", held_era=era, era=next_era)

    def write(self, era: int, version: int, memo: bytes, grants: Grants) -> None:
        """Replaces the memo and the whole table of grants."""
        table = [
            {
                "client": client,
                "permissions": [
                    {"prefix": each.prefix.hex(), "read": each.read, "write": each.write}
                    for each in grants[client]
                ],
            }
            for client in sorted(grants)
        ]
        self._run(action="write", era=era, version=version, memo=memo.hex(), grants=table)

    def _run(self, **request: object) -> Governed:
        try:
            done = subprocess.run(
                self._command,
                input=json.dumps(request),
                capture_output=True,
                text=True,
                timeout=self._timeout + _START_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise UnreachableError("stampede-client did not finish in time") from None
        if done.returncode != 0:
            line = done.stderr.strip().removeprefix("stampede: ")
            unreachable = done.returncode in _NO_RESULT_EXITS or done.returncode < 0
            kind = UnreachableError if unreachable else StampedeError
            raise kind(line or f"stampede-client ended with status {done.returncode}")
        return _governed(json.loads(done.stdout))


def _governed(answer: dict[str, Any]) -> Governed:
    if answer["error"] != "none":
        kinds = {"fenced": FencedError, "stale": StaleError}
        raise kinds.get(answer["error"], StampedeError)(answer["message"])
    grants = {
        grant["client"]: tuple(
            Permission(bytes.fromhex(each["prefix"]), each["read"], each["write"])
            for each in grant["permissions"]
        )
        for grant in answer["grants"]
    }
    memo = bytes.fromhex(answer["memo"])
    return Governed(answer["era"], answer["version"], memo, grants, answer["last_write"])
