"""Text for a terminal. Much of it comes from hosts that are not trusted."""

import click
from rich.console import Console, RenderableType

UNLIMITED_COLUMNS = 1000


def console() -> Console:
    """It takes no string for markup or emoji, and wraps only lines that a person is reading."""
    made = Console(markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = UNLIMITED_COLUMNS
    return made


def show(on: Console, what: RenderableType) -> None:
    """Prints it without the spaces that pad a table's last column."""
    with on.capture() as captured:
        on.print(what)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))
