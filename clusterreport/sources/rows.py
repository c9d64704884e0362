"""Which rows of a sheet or a delimited file are data. Each other one is counted."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from clusterreport.errors import InputError
from clusterreport.sources.header import Header
from clusterreport.sources.source import Skipped
from clusterreport.sources.spool import NULL_VALUES, TextReader
from clusterreport.sources.text import NOT_A_NUMBER

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_WHOLE = "-?[0-9]+"
_FIGURE = r"(?i)^\W*(\d[\W\de]*|inf)$"
"""A number, an amount such as $5, or a date."""


class RowReader(TextReader):
    """What the readers of sheets and of delimited files have in common."""

    _has_seen_a_row = False

    def data_columns(
        self, batch: Any, header: Sequence[str], indices: Sequence[int], file: str
    ) -> list[Any]:
        """Return the columns at `indices`, trimmed, and without the rows that are not data."""
        batch = _data_rows(batch, header, self.skipped)
        if batch.num_rows and not self._has_seen_a_row:
            missing = [*NULL_VALUES, *NOT_A_NUMBER, *(self.reading.null_values or ())]
            _refuse_second_header(batch, header, missing, file)
            self._has_seen_a_row = True
        return [_trimmed(batch.column(index)) for index in indices]


def above_header(header: Header, rows: Sequence[list[str]]) -> list[Skipped]:
    """Return the rows before the header. One that fills most of the columns could be data."""
    width, skipped = len(header.names), []
    for row in rows[: max(header.skip - 1, 0)]:
        cells = [cell for cell in row if cell]
        is_full = len(row) == width and 2 * len(cells) > width > 1
        reason = "above_header" if cells else "blank"
        skipped.append(Skipped("row", reason, 1, ", ".join(cells)[:80], is_full))
    return skipped


def _data_rows(batch: Any, header: Sequence[str], skipped: list[Skipped]) -> Any:
    """Return the batch without its blank rows and repeated headers, which go to `skipped`.

    Where each name could be a value of its column, as in "0,1", a row that repeats them is data.
    """
    import pyarrow.compute as pc

    if (blank := _equal_to(batch, [""] * len(header))) is not None:
        skipped.append(Skipped("row", "blank", blank.true_count))
        batch = batch.filter(pc.invert(blank))
    if (repeats := _equal_to(batch, header)) is not None:
        others = batch.filter(pc.invert(repeats))
        fit = [_could_be(name, values) for name, values in zip(header, others.columns, strict=True)]
        if not all(fit):
            named = any(fits for name, fits in zip(header, fit, strict=True) if name)
            example = ", ".join(header)[:80]
            skipped.append(Skipped("row", "repeated_header", repeats.true_count, example, named))
            batch = others
    return batch


def _equal_to(batch: Any, row: Sequence[str]) -> Any:
    """Return which rows of the batch equal `row`, or None if none does."""
    import pyarrow.compute as pc

    same = None
    for values, text in zip(batch.columns, row, strict=True):
        equal = pc.equal(pc.utf8_trim_whitespace(values), text)
        same = equal if same is None else pc.and_(same, equal)
        if not same.true_count:
            return None
    return same


def _could_be(name: str, values: Any) -> bool:
    cells = pl.Series(values).str.strip_chars()
    if re.fullmatch(_WHOLE, name) and cells.str.contains(f"^({_WHOLE})?$").all():
        return True
    return name in cells


def _refuse_second_header(
    batch: Any, header: Sequence[str], missing: Sequence[str], file: str
) -> None:
    """Refuse a first row of units or descriptions, which would be scored as one more item.

    Such a row has no number, and has a word above a column of numbers. A label such as "noise" can
    stand there too, so a row is taken for data if any of its cells comes again in this batch.
    """
    first = [column[0].as_py().strip() for column in batch.columns]
    if any(re.match(_FIGURE, cell) for cell in first):
        return
    above_numbers = []
    for name, cell, column in zip(header, first, batch.columns, strict=True):
        if cell in missing:
            continue
        below = pl.Series(column[1:]).str.strip_chars()
        if cell in below:
            return
        # The first value below is not tested, since a survey may have two rows of descriptions.
        values = below.filter(~below.is_in(missing))[1:]
        if len(values) > 2 and values.str.contains(_FIGURE).all():
            above_numbers.append(f"{cell[:40]!r} in the column {name!r}")
    if above_numbers:
        raise InputError(
            f"The first row under the header of {file} looks like a row of units or descriptions: "
            f"it has {above_numbers[0]}, where the other rows have numbers. Remove every such row. "
            "If it is an ordinary row, move it down so that it is not the first."
        )


def refuse_totals(first_column: pl.Series, file: str) -> None:
    """Refuse a closing row of sums, which would be scored as one more item."""
    cells = first_column.str.strip_chars()
    cells = cells.filter(cells != "")
    if len(cells) > 2 and _TOTAL.fullmatch(cells[-1]) and (cells == cells[-1]).sum() == 1:
        raise InputError(
            f"The last row of {file} starts with {cells[-1]!r}, so it looks like a row of totals. "
            "Remove it. If it is an ordinary row, move it up so that it is not the last."
        )


def _trimmed(values: Any) -> Any:
    import pyarrow.compute as pc

    # The parser keeps the quotes of a field that follows a comma and a space.
    if pc.starts_with(values, ' "').true_count:
        values = pc.replace_substring_regex(values, r'^ "([^"]*)" *$', r"\1")
    return pc.utf8_trim_whitespace(values)
