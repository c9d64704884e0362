"""A report for the terminal. Users' text goes in as `Text`, so Rich reads no markup in it."""

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from clusterreport.report.digest import Column, digest_of
from clusterreport.result.stored import AnyResult
from clusterreport.text import visible


def terminal(result: AnyResult) -> RenderableType:
    short = digest_of(result)
    summary = short.summary
    parts: list[RenderableType] = []
    if short.failures:
        parts += [_text(summary.alarm, "bold red"), _bullets(short.failures), ""]
    parts.append(_text(summary.answer, "bold"))
    if summary.support:
        parts.append(_text(summary.support))
    for columns in short.tables:
        parts += ["", _table(columns)]
    if key := ["* best"] * short.marks_best + short.key:
        parts.append(_text(" · ".join(key), "dim"))
    for heading, items in short.lists.items():
        parts += ["", _text(heading, "bold"), _bullets(items)]
    parts += ["", _text(short.footer, "dim")]
    return Group(*parts)


def _text(text: str, style: str = "") -> Text:
    return Text(visible(text), style, overflow="fold")


def _bullets(items: list[str]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True)
    for item in items:
        table.add_row("•", _text(item))
    return table


def _table(columns: list[Column]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, (texts, _, prose) in enumerate(columns):
        table.add_column(
            _text(texts[0]), justify="right" if index and not prose else "left", overflow="fold"
        )
    for row in range(1, len(columns[0].texts)):
        cells = [(texts[row], row in best) for texts, best, _ in columns]
        table.add_row(*(_text(f"*{text}", "bold") if best else _text(text) for text, best in cells))
    return table
