"""Writes the plots, one self-contained HTML page, and the same as Markdown."""

import base64
import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.markdown import MISSING, holds_numbers, markdown_table
from bench.plots import draw
from bench.results import Results
from bench.sections import DEPLOYED_SECTIONS, SECTIONS
from bench.tables import (
    Table,
    absent_table,
    ratio_table,
    search_table,
    section_table,
    settings_table,
)
from bench.targets import CONTEXT, COSTS, TARGETS

TITLE = "Stampede benchmark"
COLUMNS = (
    "Figures are medians over the rounds, and whiskers their range. CPU and packets are for one "
    "operation: the whole machine's CPU, the busiest replica's, and the packets that all replicas "
    "send and receive. Projected ops/s is a projection, not a measurement: what one core would "
    "serve at the busiest replica's cost, on a machine of its own behind a hardware switch, if "
    "clients, disk and links kept up. Simulated enclaves, Open Enclave's included, pay none of "
    "SGX's costs."
)
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: white;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem } img { max-width: 100% } nav a { margin-right: 1em; white-space: nowrap }
div { overflow-x: auto } table { border-collapse: collapse; font-size: 13px; width: 100% }
th, td { padding: .3em .6em; border-bottom: 1px solid #ddd; text-align: left; vertical-align: top }
.number { text-align: right; font-variant-numeric: tabular-nums } td.number { white-space: nowrap }
.met { color: #006644; font-weight: bold } .missed, .failed { color: #b03a00; font-weight: bold }
"""


@dataclass(frozen=True)
class Part:
    name: str
    title: str
    text: str
    table: Table
    image: bytes | None = None

    @property
    def image_name(self) -> str:
        return "headline.png" if self.name == "targets" else f"{self.name}.png"


def _parts(results: Results) -> Iterator[Part]:
    if "targets" in results.sections:
        text = "Each is a ratio within this run, with encryption on."
        yield Part("goals", "Targets", text, ratio_table(results, TARGETS))
    ratios = [row for row in ratio_table(results, (*CONTEXT, *COSTS)) if row["Ratio"] != MISSING]
    yield Part("ratios", "Other ratios", "", ratios)
    yield Part("settings", "Hardware and settings", COLUMNS, settings_table(results))
    for name, section in (DEPLOYED_SECTIONS if results.deployed else SECTIONS).items():
        if name in results.sections:
            table = section_table(results, section)
            yield Part(name, section.title, section.text, table, draw(results, section))
    text = "Short runs, after which etcd was measured at the best of them."
    yield Part("search", "etcd's best concurrency", text, search_table(results))
    yield Part("absent", "Not measured", "", absent_table(results))


def write_report(results: Results, directory: Path) -> list[Part]:
    parts = [part for part in _parts(results) if part.table]
    for part in parts:
        if part.image:
            (directory / part.image_name).write_bytes(part.image)
    (directory / "report.html").write_text(_page(parts), encoding="utf-8")
    (directory / "report.md").write_text("\n".join(map(_markdown, parts)), encoding="utf-8")
    return parts


def _markdown(part: Part) -> str:
    image = f"![{part.title}]({part.image_name})" if part.image else ""
    blocks = [f"## {part.title}", part.text, image, markdown_table(part.table)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _html_table(table: Table) -> str:
    kinds = {name: "number" * holds_numbers(row[name] for row in table) for name in table[0]}

    def cell(tag: str, column: str, text: str) -> str:
        kind = text.partition(",")[0] if (tag, column) == ("td", "Result") else kinds[column]
        return f'<{tag} class="{html.escape(kind)}">{html.escape(text)}</{tag}>'

    rows = ["".join(cell("th", name, name) for name in kinds)]
    rows += ["".join(cell("td", name, text) for name, text in row.items()) for row in table]
    return "<div><table>\n" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table></div>"


def _page(parts: Sequence[Part]) -> str:
    links = " ".join(f'<a href="#{part.name}">{html.escape(part.title)}</a>' for part in parts)
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{TITLE}</title><style>{STYLE}</style><h1>{TITLE}</h1><nav>{links}</nav>",
    ]
    for part in parts:
        title = html.escape(part.title)
        lines.append(f'<h2 id="{part.name}">{title}</h2><p>{html.escape(part.text)}</p>')
        if part.image:
            source = "data:image/png;base64," + base64.b64encode(part.image).decode()
            lines.append(f'<img alt="{title}: a plot of the table below" src="{source}">')
        lines.append(_html_table(part.table))
    return "\n".join(lines) + "\n</html>\n"
