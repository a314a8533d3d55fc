"""Drives `stampede-sequencer`, XDP or software, through its control socket."""

import json
import socket
from pathlib import Path
from typing import Any

from stampede.sequencers.interface import (
    TIMEOUT_SECONDS,
    Group,
    GroupStatus,
    SequencerError,
    Status,
    parse_mac,
)
from stampede.unix_socket import short_path


class ProcessSequencer:
    def __init__(self, control_socket: Path) -> None:
        self._path = control_socket

    def program(self, group: Group) -> None:
        self._call(
            op="program",
            group=group.id,
            epoch=group.epoch,
            key=list(group.key),
            first_number=group.first_number,
            address=f"{group.ip}:{group.port}",
            members=[
                {
                    "address": f"{each.ip}:{each.port}",
                    "mac": list(parse_mac(each.mac)),
                    "link": each.link,
                }
                for each in group.members
            ],
        )

    def remove(self, group: int) -> None:
        self._call(op="remove", group=group)

    def status(self) -> Status:
        reply = self._call(op="status")
        groups = {
            each["group"]: GroupStatus(each["epoch"], each["next_number"])
            for each in reply["groups"]
        }
        return Status(groups, reply["counters"])

    def close(self) -> None:
        """Each call has a connection of its own, so nothing is left open."""

    def _call(self, **request: object) -> Any:
        try:
            with socket.socket(socket.AF_UNIX) as connection, short_path(self._path) as address:
                connection.settimeout(TIMEOUT_SECONDS)
                connection.connect(address)
                connection.sendall(json.dumps(request).encode() + b"\n")
                with connection.makefile("rb") as replies:
                    reply = json.loads(replies.readline())
        except (OSError, ValueError) as error:
            raise SequencerError(f"the sequencer at {self._path} does not answer") from error
        if "error" in reply:
            raise SequencerError(f"the sequencer refused: {reply['error']}")
        return reply
