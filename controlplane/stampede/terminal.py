"""Text for a terminal. Much of it comes from hosts that are not trusted."""

import time
from collections.abc import Iterable

import click
from rich.console import Console, Group, RenderableType
from rich.live import Live

UNLIMITED_COLUMNS = 1000


def show(what: RenderableType) -> None:
    click.echo(_text(_console(), what))


def follow(frames: Iterable[RenderableType]) -> None:
    """Redraws a terminal. Anywhere else, prints each frame that differs from the last."""
    console = _console()
    if console.is_terminal and not console.is_dumb_terminal:
        with Live(console=console, auto_refresh=False) as live:
            for frame in frames:
                live.update(Group(_now(), frame), refresh=True)
        return
    last = None
    for frame in frames:
        if (text := _text(console, frame)) != last:
            click.echo(f"{_now()}\n{text}\n")
        last = text


def _console() -> Console:
    """It takes no string for markup or emoji, and wraps only lines that a person is reading."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = UNLIMITED_COLUMNS
    return console


def _text(console: Console, what: RenderableType) -> str:
    """Without the spaces that pad a table's last column."""
    with console.capture() as captured:
        console.print(what)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _now() -> str:
    return time.strftime("%F %T")
