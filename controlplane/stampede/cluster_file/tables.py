"""Reads typed values out of a TOML file, and reports a mistake with its place and a suggestion."""

import bisect
import difflib
import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from stampede.cluster_file.values import listen_address
from stampede.errors import StampedeError

D = TypeVar("D")
KeyPath = tuple[str | int, ...]

MAX_FILE_BYTES = 32 << 10
_KINDS: dict[type, str] = {
    str: "text in quotes",
    int: "a whole number without quotes",
    bool: "true or false, without quotes",
    list: "a list in [brackets]",
    dict: "a table",
}


def suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"


class Table:
    """A getter's `check` raises ValueError, with words for the user, or gives the value to keep."""

    def __init__(self, file: Path, text: str, values: dict[str, Any], path: KeyPath = ()) -> None:
        self.values = values
        self._file = file
        self._text = text
        self._path = path

    @classmethod
    def read(cls, file: Path) -> "Table":
        try:
            with file.open(encoding="utf-8-sig") as stream:
                text = stream.read(MAX_FILE_BYTES + 1)
        except UnicodeDecodeError:
            raise StampedeError(f"{file} is not UTF-8 text: save it as UTF-8") from None
        if len(text) > MAX_FILE_BYTES:
            raise StampedeError(f"{file} is over {MAX_FILE_BYTES >> 10} KiB: no cluster file is")
        return cls.parse(file, text)

    @classmethod
    def parse(cls, file: Path, text: str) -> "Table":
        try:
            return cls(file, text, tomllib.loads(text))
        except RecursionError:
            raise StampedeError(f"{file} is nested too deeply for a cluster file") from None
        except ValueError as error:
            raise StampedeError(_syntax_error(file, text, str(error))) from None

    def fail(self, key: str | None, problem: str) -> NoReturn:
        path = self._path if key is None else (*self._path, key)
        line = _line_of(self._text, path) or _line_of(self._text, self._path)
        name = ".".join(part for part in path if isinstance(part, str))
        name = name if name.isprintable() else ascii(name)
        raise StampedeError(f"{self._file}{f':{line}' if line else ''}: {name}: {problem}")

    def allow(self, known: Collection[str], outer: Collection[str] = ()) -> None:
        for key in self.values:
            if key in outer and key not in known:
                self.fail(key, "this belongs at the top of the file, above the first [table]")
            if key not in known:
                self.fail(key, f"there is no such setting; {suggestion(key, known)}")

    def need(self, key: str, example: str) -> None:
        if key not in self.values:
            self.fail(key, f"this is missing; add a line such as {key} = {example}")

    def get(self, key: str, kind: type, default: D, check: Callable[[Any], Any] | None = None) -> D:
        if key not in self.values:
            return default
        if type(self.values[key]) is not kind:
            self.fail(key, f"expected {_KINDS[kind]}")
        try:
            kept: D = check(self.values[key]) if check else self.values[key]
        except ValueError as error:
            self.fail(key, str(error))
        return kept

    def number(self, key: str, default: int, least: int, most: int) -> int:
        value = self.get(key, int, default)
        if not least <= value <= most:
            self.fail(key, f"{value} is out of range; use {least} to {most}")
        return value

    def metrics(self) -> str | None:
        """A bare port is on loopback, since metrics are served to anyone who can connect."""
        if type(self.values.get("metrics")) is int:
            return f"127.0.0.1:{self.number('metrics', 0, 1, 65535)}"
        return self.get("metrics", str, None, listen_address)

    def choice(self, key: str, choices: Collection[str], default: str) -> Any:
        return self.get(key, str, default, one_of(choices))

    def texts(
        self, key: str, check: Callable[[str], str], default: Iterable[str] = ()
    ) -> tuple[str, ...]:
        def each(items: list[object]) -> tuple[str, ...]:
            if not all(isinstance(item, str) for item in items):
                raise ValueError("expected a list of texts, each in quotes")
            return tuple(check(str(item)) for item in items)

        return self.get(key, list, tuple(default), each)

    def table(self, key: str) -> "Table":
        if type(self.values.get(key)) is list:
            self.fail(key, f"there is only one: write [{key}] with single brackets")
        return Table(self._file, self._text, self.get(key, dict, {}), (*self._path, key))

    def tables(self, key: str) -> list["Table"]:
        found = self.values.get(key, [])
        if type(found) is not list or not all(type(each) is dict for each in found):
            self.fail(key, f"write each as a table of its own, under [[{key}]]")
        return [
            Table(self._file, self._text, each, (*self._path, key, index))
            for index, each in enumerate(found)
        ]


def one_of(choices: Collection[str]) -> Callable[[str], str]:
    def check(word: str) -> str:
        if word not in choices:
            raise ValueError(f"{word!r} is not known; {suggestion(word, choices)}")
        return word

    return check


def _syntax_error(file: Path, text: str, error: str) -> str:
    place = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", error, re.DOTALL)
    if not place:
        return f"{file}: this is not TOML: {error}; look for a bracket or a quote left open"
    line = text.split("\n")[int(place[2]) - 1]
    if "twice" in error or "overwrite" in error:
        advice = "give each setting once, and each replica a [[replica]] in double brackets"
    elif re.search(r"= *(True|False|TRUE|FALSE|yes|no|on|off)\b", line):
        advice = "write true and false in small letters"
    elif not line.isascii():
        advice = "type the line again with straight quotes and plain spaces"
    else:
        advice = 'a line is key = "text in quotes", a [table] or a # comment'
    return f"{file}:{place[2]}: this is not TOML at column {place[3]}: {place[1]}; {advice}"


def _line_of(text: str, path: KeyPath) -> int | None:
    """tomllib keeps no positions. So this finds the shortest start of the file that has `path`."""
    lines = text.split("\n")

    def has(count: int) -> bool:
        for end in range(count, len(lines) + 1):  # On to the end of a value of several lines.
            with suppress(tomllib.TOMLDecodeError):
                found: Any = tomllib.loads("\n".join(lines[:end]))
                try:
                    for part in path:
                        found = found[part]
                except LookupError:
                    return False
                return True
        return False

    first = bisect.bisect_left(range(len(lines) + 1), True, key=has)
    return first if 0 < first <= len(lines) else None
