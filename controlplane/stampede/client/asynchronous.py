"""The client for asyncio. It starts no thread: the event loop drives the connection."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from typing import Any, Self

from stampede.client.base import BaseClient, BaseWatch, Update
from stampede.client.errors import ClientError
from stampede.client.messages import Data, Event, Reply


class AsyncWatch(BaseWatch):
    def __init__(self, connection: Any, *what: object) -> None:
        self._queue: asyncio.Queue[Update] = asyncio.Queue()
        super().__init__(connection, self._queue, *what)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while self._needs_update():
            await self._receive()
        if not self._events:
            raise StopAsyncIteration
        return self._events.popleft()

    async def _receive(self) -> None:
        self._accept(await self._queue.get())


class AsyncClient(BaseClient[asyncio.Future[Reply]]):
    """Belongs to the running loop. An operation starts when it is called, awaited or not.

    `cluster` is a cluster's directory, or a client.json.
    """

    def __init__(self, cluster: str | os.PathLike[str], *, timeout: float = 5) -> None:
        self._loop = asyncio.get_running_loop()
        super().__init__(cluster, timeout)
        self._timer: asyncio.TimerHandle | None = None
        self._loop.add_reader(self._connection.fd, self._poll)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Fails the operations and the watches that are still open."""
        if self._connection.usable():
            self._loop.remove_reader(self._connection.fd)
            if self._timer:
                self._timer.cancel()
            self._connection.close()
            self._deliver()

    @asynccontextmanager
    async def watch(
        self, key: Data, *, prefix: bool = False, start: int = 0, previous: bool = False
    ) -> AsyncIterator[AsyncWatch]:
        """Every change from revision `start` on, or else every one after the block is entered."""
        with closing(AsyncWatch(self._connection, key, prefix, start, previous)) as watch:
            await watch._receive()
            yield watch

    def _run_apart(self, callback: Callable[[ClientError], None], why: ClientError) -> None:
        self._loop.call_soon(callback, why)

    def _call(self, start: Callable[..., None], *arguments: object) -> asyncio.Future[Reply]:
        future: asyncio.Future[Reply] = self._loop.create_future()
        start(*arguments, future)
        return future

    def _deliver(self) -> None:
        """An operation's outcome goes straight to its future, which saves a call for each."""
        for taker, outcome in self._connection.finished():
            if callable(taker):
                taker(outcome)
            elif taker.cancelled():
                continue
            elif isinstance(outcome, Reply):
                taker.set_result(outcome)
            else:
                taker.set_exception(outcome)

    def _poll(self) -> None:
        away = self._connection.poll()
        if away is not None:
            due = self._loop.time() + away
            if self._timer is None or due < self._timer.when():
                if self._timer:
                    self._timer.cancel()
                self._timer = self._loop.call_at(due, self._on_timer)
        self._deliver()

    def _on_timer(self) -> None:
        self._timer = None
        self._poll()
