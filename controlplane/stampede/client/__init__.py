"""The key-value store's Python client, blocking and asyncio, on the C++ client library."""

from stampede.client.asynchronous import AsyncClient, AsyncWatch
from stampede.client.blocking import Client, Watch
from stampede.client.errors import (
    ClientError,
    CompactedError,
    PermissionDeniedError,
    RolledBackError,
    UndecidedError,
)
from stampede.client.messages import Compare, Delete, Entry, Event, Put, Range, Reply, Txn

__all__ = [
    "AsyncClient",
    "AsyncWatch",
    "Client",
    "ClientError",
    "CompactedError",
    "Compare",
    "Delete",
    "Entry",
    "Event",
    "PermissionDeniedError",
    "Put",
    "Range",
    "Reply",
    "RolledBackError",
    "Txn",
    "UndecidedError",
    "Watch",
]
