"""A report to paste in a chat or a pull request."""

import re

from clusterreport.report.digest import Column, digest_of
from clusterreport.result.stored import AnyResult
from clusterreport.text import visible

# Only what could start markup is escaped, so that the source stays readable: `kmeans_10`, `ari>=1`.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+>=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")


def markdown(result: AnyResult) -> str:
    short = digest_of(result)
    summary = short.summary
    blocks = []
    if short.failures:
        blocks += [f"**{summary.alarm}**", _bullets(short.failures)]
    blocks.append(f"**{_escape(summary.answer)}** {_escape(summary.support)}".rstrip())
    blocks += map(_table, short.tables)
    if key := ["Bold: best"] * short.marks_best + short.key:
        blocks.append(" · ".join(key))
    for heading, items in short.lists.items():
        blocks += [f"**{heading}**", _bullets(items)]
    blocks.append(_escape(short.footer))
    return "\n\n".join(blocks) + "\n"


def _escape(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", visible(text).strip())
    text = re.sub(r"&(?=\S)", "&amp;", _LIST_NUMBER.sub(r"\1\\\2", text))
    return re.sub(r"<(?!=?[\d.]*(?:\s|$))", "&lt;", text)


def _bullets(items: list[str]) -> str:
    return "\n".join(f"- {_escape(item)}" for item in items)


def _table(table: list[Column]) -> str:
    columns: list[list[str]] = []
    for texts, best, prose in table:
        right = bool(columns) and not prose
        cells = [f"**{_escape(t)}**" if i in best else _escape(t) for i, t in enumerate(texts)]
        width = max(3, *map(len, cells))
        cells.insert(1, "-" * (width - 1) + (":" if right else "-"))
        columns.append([cell.rjust(width) if right else cell.ljust(width) for cell in cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
