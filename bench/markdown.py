"""Tables that read well in a terminal, and can be pasted into a page."""

import re
from collections.abc import Iterable, Mapping, Sequence

MISSING = "–"  # noqa: RUF001


def holds_numbers(cells: Iterable[str]) -> bool:
    return all(re.fullmatch(rf"[\d.,]+( to [\d.,]+)?|{MISSING}", cell) for cell in cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.3f}" if value < 10 else f"{value:,.1f}"
    if isinstance(value, int):
        return f"{value:,}"
    text = MISSING if value is None else " ".join(str(value).split())
    return re.sub(r"[\\|<\[*`]", r"\\\g<0>", text)


def _column(title: str, values: Iterable[object]) -> list[str]:
    cells = list(map(_cell, values))
    width = max(4, *map(len, [title, *cells]))
    pad, rule = (str.rjust, "---:") if holds_numbers(cells) else (str.ljust, "----")
    return [pad(title, width), rule.rjust(width, "-"), *(pad(cell, width) for cell in cells)]


def markdown_table(rows: Sequence[Mapping[str, object]]) -> str:
    columns = [_column(title, (row[title] for row in rows)) for title in rows[0]]
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
