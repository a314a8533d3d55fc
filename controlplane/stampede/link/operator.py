"""Gives the running control plane a command."""

from collections.abc import Mapping
from typing import Any

from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.link import VERSION
from stampede.link.channel import UNIX, dial, tls_context

COMMAND_SECONDS = 120


class ControlPlaneDown(StampedeError):
    """It could not be reached, or did not finish its answer."""


def call(
    directory: ClusterDirectory,
    name: str,
    arguments: Mapping[str, object] | None = None,
    seconds: float | None = None,
) -> Any:
    """The command's result. `seconds` bounds each wait."""
    if not directory.operator_credential.exists():
        raise StampedeError(
            f"{directory.path} is not the control plane's bundle: only that one gives commands"
        )
    context = tls_context(directory.operator_credential, directory.authority)
    try:
        channel = dial(f"{UNIX}{directory.link_socket}", directory.path, context, seconds)
    except TimeoutError:
        raise ControlPlaneDown("the control plane does not answer") from None
    except OSError:
        start = "dev start controlplane" if directory.is_dev else "stampede controlplane"
        raise ControlPlaneDown(f"the control plane is down: `{start}` starts it") from None
    with channel:
        try:
            hello = {"op": "command", "version": VERSION}
            channel.send(hello | {"name": name, "arguments": dict(arguments or {})})
            message = channel.receive(seconds or COMMAND_SECONDS)
        except OSError as error:
            raise ControlPlaneDown(
                f"the control plane did not finish its answer ({error}): see `status` and its log"
            ) from None
    if "error" in message:
        raise StampedeError(message["error"])
    return message["result"]
