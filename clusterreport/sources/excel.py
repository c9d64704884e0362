"""Excel workbooks, with every cell read as text so that none is lost to a guessed type."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from clusterreport.errors import InputError, did_you_mean
from clusterreport.sources import header as headers
from clusterreport.sources.names import find
from clusterreport.sources.rows import RowReader, above_header, refuse_totals
from clusterreport.sources.table import needing_extra, reading_from
from clusterreport.text import quoted


class Excel(RowReader):
    def names(self, path: str, file: str) -> list[str]:
        return self._load(path, file, rows=0)[0]

    def batches(self, path: str, file: str, names: Sequence[str]) -> Iterator[Any]:
        header, cells = self._load(path, file)
        indices = [header.index(find(name, header, file)) for name in names]
        refuse_totals(cells.to_series(), file)
        for batch in cells.to_arrow().to_batches():
            yield self.data_columns(batch, header, indices, file)

    def _load(
        self, path: str, file: str, rows: int | None = None
    ) -> tuple[list[str], pl.DataFrame]:
        with needing_extra("excel", "Excel workbooks"):
            import fastexcel
        with reading_from(f"{file} as an Excel workbook", fastexcel.FastExcelError):
            book = fastexcel.read_excel(Path(path).read_bytes())
            sheet, header = self._choose(book, file)
            cells = pl.DataFrame() if rows == 0 else _cells(book, sheet)
        self.skipped += above_header(header, list(map(list, cells.head(header.skip).rows())))
        return header.names, cells.slice(header.skip)

    def _choose(self, book: Any, file: str) -> tuple[str, headers.Header]:
        """Return the sheet asked for, or the only one with the wanted columns, and its header."""
        given, names = self.reading.sheet, self.reading.column_names
        found = {}
        for sheet in book.sheet_names if given is None else [_sheet(given, book.sheet_names, file)]:
            rows = [
                [cell.strip() for cell in row]
                for row in _cells(book, sheet, 2 * headers.HEADER_WITHIN).rows()
            ]
            if rows:
                found[sheet] = headers.find_header(rows, self.wanted, names), rows
        if not found:
            raise InputError(f"There are no rows in {file}.")
        most = max(header.fit[0] for header, _ in found.values())
        best = [sheet for sheet, (header, _) in found.items() if header.fit[0] == most]
        if len(found if names else best) > 1:
            raise InputError(
                f"{file} has the sheets {quoted(list(found))}. Choose one with the option 'sheet'."
            )
        header, rows = found[best[0]]
        if len(header.names) != len(rows[0]):
            raise InputError(
                f"{file} has {len(rows[0])} columns, not {len(header.names)}. If you set "
                "'column_names', give one name for each column."
            )
        headers.check_header(header, rows, self.wanted, file)
        return best[0], header


def _sheet(given: str | int, sheets: Sequence[str], file: str) -> str:
    if isinstance(given, str) and given in sheets:
        return given
    if str(given).isdecimal() and 1 <= int(given) <= len(sheets):
        return sheets[int(given) - 1]
    raise InputError(
        f"There is no sheet {given!r} in {file}.{did_you_mean(str(given), sheets)} "
        f"Its sheets, numbered from 1, are {quoted(sheets)}."
    )


def _cells(book: Any, sheet: str, rows: int | None = None) -> pl.DataFrame:
    text, numbers = (
        book.load_sheet(sheet, header_row=None, n_rows=rows, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )
    # As text, fastexcel rounds numbers to nine decimals.
    exact = (
        number.cast(pl.String).zip_with(
            (cell.cast(pl.Float64, strict=False) != number).fill_null(False), cell
        )
        for cell, number in zip(text, numbers, strict=True)
    )
    return pl.DataFrame([cell.fill_null("") for cell in exact])
