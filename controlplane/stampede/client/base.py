"""What the blocking and the asyncio client share: the operations, and the native connection."""

import functools
import importlib.machinery
import importlib.util
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from stampede.client import messages
from stampede.client.errors import ClientError, make_error
from stampede.client.messages import Compare, Data, Delete, Event, Operation, Put, Range, Txn
from stampede.errors import StampedeError
from stampede.programs import find_program

NATIVE_MODULE = "stampede_native"

Answer = TypeVar("Answer")  # A Reply, or a future of one.
Item = TypeVar("Item", contravariant=True)
# A watch's creation revision, some of its events, its error, or None for its end.
Update: TypeAlias = int | list[Event] | ClientError | None


class Inbox(Protocol[Item]):
    def put_nowait(self, item: Item, /) -> None: ...
    def empty(self) -> bool: ...


@functools.cache
def native() -> Any:
    path = find_program(NATIVE_MODULE + importlib.machinery.EXTENSION_SUFFIXES[0])
    spec = importlib.util.spec_from_file_location(NATIVE_MODULE, path)
    assert spec is not None
    return importlib.util.module_from_spec(spec)


class BaseClient(ABC, Generic[Answer]):
    def __init__(self, cluster: str | os.PathLike[str], timeout: float) -> None:
        if not 0 < timeout < 1e9:
            raise ValueError("the timeout must be a positive number of seconds")
        path = Path(cluster)
        config = os.fsencode(path / "client.json" if path.is_dir() else path)
        try:
            self._connection = native().Connection(config, timeout, messages, make_error)
        except RuntimeError as error:
            raise StampedeError(str(error)) from None

    @abstractmethod
    def _call(self, start: Callable[..., None], *arguments: object) -> Answer:
        """Calls `start` with the arguments, and with what is to take its Reply or error."""

    @abstractmethod
    def _run_apart(self, callback: Callable[[ClientError], None], why: ClientError) -> None:
        """Runs the user's callback where it can raise, or use this client, without harm."""

    def _deliver(self) -> None:
        for take, outcome in self._connection.finished():
            take(outcome)

    def execute(self, operation: Operation) -> Answer:
        return self._call(self._connection.execute, operation)

    def get(self, key: Data) -> Answer:
        """The reply's `value` is None if there is no such key."""
        return self._call(self._connection.get, key)

    def put(self, key: Data, value: Data, *, lease: int = 0, previous: bool = False) -> Answer:
        return self.execute(Put(key, value, lease, previous))

    def delete(self, key: Data, *, prefix: bool = False, previous: bool = False) -> Answer:
        return self.execute(Delete(key, prefix=prefix, previous=previous))

    def list(self, prefix: Data, *, limit: int = 0, keys_only: bool = False) -> Answer:
        return self.execute(Range(prefix, prefix=True, limit=limit, keys_only=keys_only))

    def txn(
        self,
        compares: Sequence[Compare],
        success: Sequence[Operation] = (),
        failure: Sequence[Operation] = (),
    ) -> Answer:
        return self.execute(Txn(compares, success, failure))

    def compact(self, revision: int) -> Answer:
        return self._call(self._connection.compact, revision)

    def grant(self, ttl: int) -> Answer:
        """Makes a lease of `ttl` seconds. The reply's `lease` is its id."""
        return self._call(self._connection.grant, ttl)

    def renew(self, lease: int) -> Answer:
        return self._call(self._connection.renew, lease)

    def revoke(self, lease: int) -> Answer:
        """Ends the lease, and deletes its keys."""
        return self._call(self._connection.revoke, lease)

    def keep_alive(self, lease: int, on_end: Callable[[ClientError], None]) -> None:
        """Renews the lease until it is gone, or may be, and then calls `on_end`."""
        self._connection.keep_alive(lease, functools.partial(self._run_apart, on_end))


class BaseWatch:
    """Holds about 1 MiB of unread events at most. Later ones wait in the store's history."""

    revision = 0  # The store's when the watch began.

    def __init__(self, connection: Any, inbox: Inbox[Update], *what: object) -> None:
        self._connection = connection
        self._inbox = inbox
        self._events: deque[Event] = deque()
        self._ended = False
        self._id = connection.watch(*what, inbox.put_nowait)

    def close(self) -> None:
        self._connection.cancel(self._id)
        self._inbox.put_nowait(None)

    def _needs_update(self) -> bool:
        if self._events or self._ended:
            return False
        if self._inbox.empty():
            self._connection.drained(self._id)
        return True

    def _accept(self, update: Update) -> None:
        if isinstance(update, int):
            self.revision = update
        elif isinstance(update, list):
            self._events.extend(update)
        else:
            self._ended = True
            if update is not None:
                raise update
