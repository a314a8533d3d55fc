"""Operations and their answers. docs/store.md says what they mean. Text is sent as UTF-8."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

Data: TypeAlias = bytes | str


class Range(Struct, frozen=True):
    """`key` alone, or [key, end), or with `prefix` every key that starts with `key`."""

    key: Data
    end: Data = b""
    prefix: bool = False
    limit: int = 0
    revision: int = 0
    keys_only: bool = False
    count_only: bool = False
    sort_by: Literal["key", "version", "create", "mod", "value"] = "key"
    descending: bool = False


class Put(Struct, frozen=True):
    key: Data
    value: Data
    lease: int = 0
    previous: bool = False


class Delete(Struct, frozen=True):
    key: Data
    end: Data = b""
    prefix: bool = False
    previous: bool = False


class Compare(Struct, frozen=True):
    """Such as Compare("k", "value", "==", "v"). A missing key has version 0."""

    key: Data
    target: Literal["version", "create", "mod", "value", "lease"]
    relation: Literal["==", ">", "<", "!="]
    operand: int | Data


class Txn(Struct, frozen=True):
    compares: Sequence[Compare] = ()
    success: Sequence["Operation"] = ()
    failure: Sequence["Operation"] = ()


Operation: TypeAlias = Range | Put | Delete | Txn


class Entry(Struct, frozen=True):
    key: bytes
    value: bytes
    create_revision: int
    mod_revision: int
    version: int
    lease: int


class Reply(Struct, frozen=True):
    revision: int  # The store's, after the operation.
    entries: list[Entry]  # What a read found, or what `previous` asked for.
    count: int  # Keys in a range before its limit, or keys deleted.
    more: bool  # A range's limit left some out.
    succeeded: bool  # A transaction's comparisons held.
    replies: list["Reply"]  # One for each operation of the branch that a transaction took.
    lease: int
    ttl: int  # In seconds.

    @property
    def value(self) -> bytes | None:
        """Of the first entry. None if there is none."""
        return self.entries[0].value if self.entries else None


class Event(Struct, frozen=True):
    deleted: bool
    entry: Entry  # Of a delete, only `key` and `mod_revision` are set.
    previous: Entry | None
