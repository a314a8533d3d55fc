"""Accepts connections, and lets each do only what the role in its certificate allows."""

import logging
import os
import selectors
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from stampede.attestation import MAX_MESSAGE_BYTES, Refused
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.link import VERSION
from stampede.link.certificates import Identity
from stampede.link.channel import Channel, tls_context
from stampede.link.hosts import LinkedHosts
from stampede.link.limits import Lobby, Rate, Seats
from stampede.spec import split_address
from stampede.unix_socket import short_path

GREETING_SECONDS = 10
HOST_CONNECTIONS = 4
OPERATOR_CONNECTIONS = 64
MAX_COMMAND_BYTES = 4 << 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Duties:
    """Each is called on its connection's own thread."""

    enrolled: Callable[[Identity], bool]
    attest: Callable[[Callable[[object], None], Callable[[], Any]], None]  # Given send, receive.
    record_refusal: Callable[[str], None]
    operate: Callable[[str, dict[str, Any]], object]


class LinkServer:
    """Listens on its own machine, and if there is an `address`, there too."""

    def __init__(
        self, directory: ClusterDirectory, address: str | None, hosts: LinkedHosts, duties: Duties
    ) -> None:
        self._hosts = hosts
        self._duties = duties
        self._tls = tls_context(directory.server_credential, directory.authority, server=True)
        self._lobby = Lobby(per_source=16, total=256)
        self._source_rate = Rate(per_second=100, burst=200)
        self._host_rate = Rate(per_second=10, burst=40)
        self._log_rate = Rate(per_second=0.1, burst=10)
        self._audit_rate = Rate(per_second=1 / 600, burst=5)  # A removed host may dial for ever.
        self._seats = Seats()
        self._listeners = [*_listen_on(address), _listen_locally(directory.link_socket)]

    def serve_forever(self) -> NoReturn:
        listeners = selectors.DefaultSelector()
        for listener in self._listeners:
            listener.setblocking(False)
            listeners.register(listener, selectors.EVENT_READ, listener)
        while True:
            for ready, _ in listeners.select():
                try:
                    self._accept(ready.data)
                except OSError:
                    time.sleep(0.001)  # The caller has gone, or descriptors have run out for now.

    def _accept(self, listener: socket.socket) -> None:
        plain, address = listener.accept()
        with plain:
            local = listener.family == socket.AF_UNIX  # Only the owner can open that one.
            source = "this machine" if local else address[0]
            if not local and not self._source_rate.allows(source):
                return
            channel = Channel(
                self._tls.wrap_socket(plain, server_side=True, do_handshake_on_connect=False)
            )
        if not local:
            self._lobby.enter(source, channel)
        threading.Thread(target=self._serve, args=(channel, source), daemon=True).start()

    def _serve(self, channel: Channel, source: str) -> None:
        with channel:
            try:
                channel.connection.settimeout(GREETING_SECONDS)
                channel.connection.do_handshake()
                who = Identity.of(channel.connection.getpeercert(binary_form=True) or b"")
            except OSError as error:
                if "CERTIFICATE" in str(error):
                    self._warn("strangers", f"refused a connection from {source}: {error}")
                return
            finally:
                self._lobby.leave(channel)
            try:
                self._serve_known(who, channel)
            except Refused as refusal:
                self._warn(who, f"refused {who.name}: {refusal}")
                with suppress(OSError):
                    channel.send({"error": str(refusal)})
            except (OSError, StampedeError) as error:
                self._warn(who, f"the connection of {who.name} ended: {error}")
            except Exception:
                if self._log_rate.allows(who):  # No host's message may stop the process.
                    log.exception("the connection of %s failed", who.name)

    def _serve_known(self, who: Identity, channel: Channel) -> None:
        operator = who.role == "operator"
        if not operator and not self._host_rate.allows(who):
            raise ConnectionError("it dials too often")
        with self._seats.take(who, OPERATOR_CONNECTIONS if operator else HOST_CONNECTIONS):
            channel.limit = MAX_COMMAND_BYTES if operator else MAX_MESSAGE_BYTES
            hello = channel.receive(GREETING_SECONDS)
            if not isinstance(hello, dict) or hello.get("version") != VERSION:
                self._refuse(who, f"{who.name} and the control plane differ in version")
            if not operator:
                self._require_enrolled(who)
            match who.role, hello.get("op"):
                case "operator", "command":
                    self._run(hello["name"], hello["arguments"], channel)
                case "replica", "attest":
                    if hello.get("replica") != who.replica:
                        self._refuse(who, f"the host of {who.name} cannot act as another replica")
                    self._attest(hello, channel)
                case "replica" | "sequencer", "link":
                    channel.send({"ok": True})
                    log.info("%s is connected", who.name)
                    self._hosts.carry(who.name, channel, lambda: self._require_enrolled(who))
                case _:
                    self._refuse(who, f"the role of {who.name} does not allow that")

    def _attest(self, hello: object, channel: Channel) -> None:
        unread = [hello]
        try:
            self._duties.attest(channel.send, lambda: unread.pop() if unread else channel.receive())
        except Refused:
            raise
        except StampedeError as error:
            channel.send({"later": str(error)})
            raise

    def _require_enrolled(self, who: Identity) -> None:
        if who.role not in ("replica", "sequencer") or not self._duties.enrolled(who):
            self._refuse(
                who, f"this host is not enrolled as {who.name}: it was removed or replaced"
            )

    def _refuse(self, who: Identity, reason: str) -> NoReturn:
        if self._audit_rate.allows(who):
            self._duties.record_refusal(f"{who.name}: {reason}")
        raise Refused(reason)

    def _run(self, name: str, arguments: dict[str, Any], channel: Channel) -> None:
        try:
            outcome = {"result": self._duties.operate(name, arguments)}
        except (StampedeError, OSError) as error:
            outcome = {"error": str(error)}
        channel.send(outcome)

    def _warn(self, about: object, text: str) -> None:
        if self._log_rate.allows(about):
            log.warning("%s", text)


def _listen_on(address: str | None) -> list[socket.socket]:
    if address is None:
        return []
    try:
        listener = socket.create_server(split_address(address), backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise StampedeError(f"cannot listen on {address}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return [listener]


def _listen_locally(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    os.fchmod(listener.fileno(), 0o600)  # bind() gives the file this mode.
    path.unlink(missing_ok=True)
    with short_path(path) as address:
        listener.bind(address)
    listener.listen()
    return listener
