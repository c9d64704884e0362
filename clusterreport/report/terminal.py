"""A report for the terminal. Users' text goes in as `Text`, so Rich reads no markup in it."""

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from clusterreport.report.digest import Grid, digest_of
from clusterreport.report.summary import AnyResult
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
    for grid in short.grids:
        parts += ["", _table(grid)]
    if key := ["* best"] * short.marks_best + short.key:
        parts.append(_text(" · ".join(key), "dim"))
    for heading, items in short.lists.items():
        parts += ["", _text(heading, "bold"), _bullets(items)]
    parts += ["", _text(short.footer, "dim")]
    return Group(*parts)


def _text(text: str, style: str = "") -> Text:
    return Text(visible(text), style, overflow="fold")


def _bullets(items: list[str]) -> Table:
    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for item in items:
        table.add_row("•", _text(item))
    return table


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)

    def cell(text: str, row: int, column: int) -> Text:
        return _text(f"*{text}", "bold") if (row, column) in grid.best else _text(text)

    for column, head in enumerate(grid.head):
        table.add_column(_text(head), justify="right" if column else "left", overflow="fold")
    for row, texts in enumerate(grid.rows):
        table.add_row(*(cell(text, row, column) for column, text in enumerate(texts)))
    return table
