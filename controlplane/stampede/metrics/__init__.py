"""Prometheus metrics of every part. See docs/monitoring.md.

Native programs only count, and tell their counts to a local socket when asked. Another process
turns them into metrics, so nothing that holds keys or moves packets ever parses HTTP.

With no address each `serve_` function does nothing, and loads nothing.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stampede.sequencers.interface import Status


def serve_controlplane(address: str | None, progress: Callable[[], Mapping[str, Any]]) -> None:
    """From threads of this process."""
    if address:
        from stampede.metrics import exporter, families

        exporter.serve(address, "controlplane", lambda: families.controlplane(progress()))


def serve_sequencer(address: str | None, status: Callable[[], "Status"]) -> None:
    """From threads of this process."""
    if address:
        from stampede.metrics import exporter, families

        exporter.serve(address, "sequencer", lambda: families.sequencer(status()))


def serve_replica(address: str | None, config: Path) -> None:
    """From a child that lasts as long as this process, which goes on to become the replica."""
    if address:
        from stampede.metrics import exporter, families

        path = exporter.control_socket_of(config)
        exporter.fork(address, "replica", lambda: families.replica(exporter.ask(path)))


def serve_gateway(address: str | None) -> Path | None:
    """Like `serve_replica`. Returns the socket on which the gateway is to answer."""
    if not address:
        return None
    from stampede.metrics import exporter, families

    path, remove = exporter.private_socket()
    exporter.fork(address, "gateway", lambda: families.gateway(exporter.ask(path)), remove)
    return path
