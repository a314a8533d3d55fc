"""What the operator's commands share: giving an order, and waiting until it is carried out."""

import re
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import click
import msgspec

from stampede.cli import cluster_directory
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.link.operator import ControlPlaneDown, call

ANSWER_SECONDS = 30
POLL_SECONDS = 0.03
QUIET_SECONDS = 1.0  # A wait that is shorter than this is not worth a line.
# Nothing is done until these topics of the control plane's progress are.
BASIC_TOPICS = ("control plane", "cluster", "memo", "directive")
GOES_ON = "The control plane carries on with the change, and `status` shows how far it is"

wait_option = click.option(
    "--wait",
    type=click.FloatRange(0, 7 * 86400),
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the end. With 0 it returns once the change is on record.",
)


def replica_id(name: str) -> int:
    """The type of an argument that names a replica."""
    match = re.fullmatch(r"(?:replica-)?([0-9]{1,9})", name.strip())
    if not match:
        raise click.BadParameter(f"{name[:70]!r} is not a replica's name, such as replica-2")
    return int(match[1])


def owner_directory() -> ClusterDirectory:
    directory = cluster_directory()
    if not directory.state.exists():
        raise StampedeError(
            f"{directory.path} does not hold the control plane's state: "
            "run this on the control plane's machine, in its directory"
        )
    return directory


@dataclass(frozen=True)
class Order:
    """One that the control plane has accepted."""

    directory: ClusterDirectory
    serial: int  # From this one on, its progress tells of the order.
    seconds: float

    def enacted(self) -> None:
        """Waits until the cluster's memo holds it, however short the patience for the rest."""
        self._wait(lambda _: True, max(self.seconds, ANSWER_SECONDS))

    def finish(self, *topics: str) -> bool:
        """False if the operator has chosen not to wait."""
        if not self.seconds:
            self.enacted()
            click.echo(f"{GOES_ON}.")
            return False
        awaited = {*BASIC_TOPICS, *topics}
        self._wait(lambda it: awaited.isdisjoint(it["busy"]), self.seconds, topics)
        return True

    def _wait(
        self, done: Callable[[Any], bool], seconds: float, topics: Collection[str] = ()
    ) -> None:
        started = since = time.monotonic()
        last, said = "", set()
        while True:
            try:
                progress = call(self.directory, "progress", seconds=ANSWER_SECONDS)
            except ControlPlaneDown as error:
                raise StampedeError(f"{error}. The change goes on once it is back") from None
            if progress["standing"] == "outdated":
                raise StampedeError(progress["waiting"].get("control plane", "it has stood down"))
            if progress["serial"] >= self.serial and done(progress):
                return
            now, waiting = time.monotonic(), progress["waiting"]
            text = next((waiting[it] for it in (*BASIC_TOPICS, *topics) if it in waiting), "")
            if text != last:
                last, since = text, now
            if now > started + seconds:
                raise StampedeError(f"still waiting for {text or 'the cluster'}. {GOES_ON}")
            if text and text not in said and now > since + QUIET_SECONDS:
                said.add(text)
                click.echo(f"Waiting for {text}.")
            time.sleep(POLL_SECONDS if now < since + QUIET_SECONDS else 10 * POLL_SECONDS)


def give(directory: ClusterDirectory, command: str, seconds: float, /, **arguments: Any) -> Order:
    answer = call(directory, command, msgspec.to_builtins(arguments), seconds=ANSWER_SECONDS)
    return Order(directory, answer["serial"], seconds)
