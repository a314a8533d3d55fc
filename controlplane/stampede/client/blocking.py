"""The blocking client. Threads may share one, and their operations then share packets."""

import os
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from queue import Empty, SimpleQueue
from typing import Any, Self

from stampede.client.base import BaseClient, BaseWatch, Update
from stampede.client.errors import ClientError
from stampede.client.messages import Data, Event, Reply


class Watch(BaseWatch):
    def __init__(self, connection: Any, *what: object) -> None:
        self._queue: SimpleQueue[Update] = SimpleQueue()
        super().__init__(connection, self._queue, *what)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        return self.next()

    def next(self, timeout: float | None = None) -> Event:
        """Raises TimeoutError if no event comes in `timeout` seconds. The watch goes on."""
        while self._needs_update():
            self._receive(timeout)
        if not self._events:
            raise StopIteration
        return self._events.popleft()

    def _receive(self, timeout: float | None = None) -> None:
        try:
            self._accept(self._queue.get(timeout=timeout))
        except Empty:
            raise TimeoutError("the watch had no event in time") from None


class Client(BaseClient[Reply]):
    """`cluster` is a cluster's directory, or a client.json. Its thread runs until close()."""

    def __init__(self, cluster: str | os.PathLike[str], *, timeout: float = 5) -> None:
        super().__init__(cluster, timeout)
        self._closing = False
        self._thread = threading.Thread(target=self._drive, name="stampede", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Fails the operations and the watches that are still open."""
        self._closing = True
        self._connection.wake()
        self._thread.join()

    @contextmanager
    def watch(
        self, key: Data, *, prefix: bool = False, start: int = 0, previous: bool = False
    ) -> Iterator[Watch]:
        """Every change from revision `start` on, or else every one after the block is entered."""
        with closing(Watch(self._connection, key, prefix, start, previous)) as watch:
            watch._receive()
            yield watch

    def _run_apart(self, callback: Callable[[ClientError], None], why: ClientError) -> None:
        threading.Thread(target=callback, args=[why]).start()

    def _call(self, start: Callable[..., None], *arguments: object) -> Reply:
        outcomes: SimpleQueue[Reply | ClientError] = SimpleQueue()
        start(*arguments, outcomes.put)
        outcome = outcomes.get()
        if isinstance(outcome, ClientError):
            raise outcome
        return outcome

    def _drive(self) -> None:
        readable = select.poll()
        readable.register(self._connection.fd, select.POLLIN)
        try:
            while True:
                away = self._connection.poll()
                self._deliver()
                if self._closing:
                    return
                readable.poll(None if away is None else away * 1000)
        finally:
            self._connection.close()
            self._deliver()
