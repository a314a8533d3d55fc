"""Accepts connections, and lets each do only what the role in its certificate allows."""

import logging
import selectors
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from stampede.attestation import MAX_MESSAGE_BYTES, Refused
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.link import VERSION
from stampede.link.certificates import Identity
from stampede.link.channel import Channel, tls_context
from stampede.link.hosts import LinkedHosts
from stampede.link.limits import Lobby, Rate, Seats
from stampede.spec import ClusterSpec, split_address
from stampede.unix_socket import short_path

GREETING_SECONDS = 10
HOST_CONNECTIONS = 4
OPERATOR_CONNECTIONS = 64
MAX_COMMAND_BYTES = 4 << 20

Say = Callable[[str], None]
Command = Callable[[dict[str, Any], Say], object]

log = logging.getLogger(__name__)


class Greeted:
    """A channel whose first message has been looked at, and is received once more."""

    def __init__(self, channel: Channel, hello: object) -> None:
        self.send = channel.send
        self._channel = channel
        self._unread = [hello]

    def receive(self) -> Any:
        return self._unread.pop() if self._unread else self._channel.receive()


class LinkServer(LinkedHosts):
    """Calls `enrolled`, `attest` and `commands` on each connection's own thread."""

    def __init__(
        self,
        directory: ClusterDirectory,
        spec: ClusterSpec,
        *,
        enrolled: Callable[[Identity], bool],
        attest: Callable[[Identity, Greeted], None],
        commands: Mapping[str, Command],
    ) -> None:
        super().__init__()
        self._directory = directory
        self._listen = spec.controlplane.listen
        self._enrolled = enrolled
        self._attest = attest
        self._commands = commands
        self._own_commands: dict[str, Command] = {
            "hosts.ask": self._ask_for_operator,
            "hosts.connected": lambda _arguments, _say: sorted(self.connected()),
            "hosts.hang_up": lambda arguments, _say: self.hang_up(arguments["name"]),
        }
        self._tls = tls_context(directory.server_credential, directory.authority, server=True)
        self._lobby = Lobby(per_source=16, total=256)
        self._source_rate = Rate(per_second=100, burst=200)
        self._host_rate = Rate(per_second=10, burst=40)
        self._log_rate = Rate(per_second=0.1, burst=10)
        self._seats = Seats()

    def serve_forever(self) -> None:
        listeners = selectors.DefaultSelector()
        for listener in self._open_listeners():
            listener.setblocking(False)
            listeners.register(listener, selectors.EVENT_READ, listener)
        while True:
            for ready, _ in listeners.select():
                try:
                    self._accept(ready.data)
                except OSError:
                    time.sleep(0.001)  # The caller has gone, or descriptors have run out for now.

    def _open_listeners(self) -> list[socket.socket]:
        listeners = []
        if self._listen:
            try:
                listeners.append(socket.create_server(split_address(self._listen), backlog=1024))
            except OSError as error:
                raise StampedeError(f"cannot listen on {self._listen}: {error.strerror}") from None
            listeners[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        local, path = socket.socket(socket.AF_UNIX), self._directory.link_socket
        path.unlink(missing_ok=True)
        with short_path(path) as address:
            local.bind(address)
        path.chmod(0o600)
        local.listen()
        return [*listeners, local]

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
                raise Refused(f"{who.name} and the control plane differ in version")
            if not operator:
                self._require_enrolled(who)
            match who.role, hello.get("op"):
                case "operator", "command":
                    self._run(hello["name"], hello["arguments"], channel)
                case "replica", "attest":
                    if hello.get("replica") != who.replica:
                        raise Refused(f"the host of {who.name} cannot act as another replica")
                    self._attest(who, Greeted(channel, hello))
                case "replica" | "sequencer", "link":
                    channel.send({"ok": True})
                    log.info("%s is connected", who.name)
                    self.carry(who.name, channel, lambda: self._require_enrolled(who))
                case _:
                    raise Refused(f"the role of {who.name} does not allow that")

    def _require_enrolled(self, who: Identity) -> None:
        if who.role not in ("replica", "sequencer") or not self._enrolled(who):
            raise Refused(f"this host is not enrolled as {who.name}: it was removed or replaced")

    def _run(self, name: str, arguments: dict[str, Any], channel: Channel) -> None:
        def say(text: str) -> None:
            with suppress(OSError):  # A command goes on if its operator leaves.
                channel.send({"say": text})

        command = self._own_commands.get(name) or self._commands.get(name)
        try:
            if command is None:
                raise StampedeError(f"the control plane has no command {name}: restart it")
            outcome = {"result": command(arguments, say)}
        except (StampedeError, OSError) as error:
            outcome = {"error": str(error)}
        channel.send(outcome)

    def _ask_for_operator(self, arguments: dict[str, Any], _say: Say) -> dict[str, str]:
        return {name: it.decode(errors="replace") for name, it in self.ask(**arguments).items()}

    def _warn(self, about: object, text: str) -> None:
        if self._log_rate.allows(about):
            log.warning("%s", text)
