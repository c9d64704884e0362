"""CSV and TSV. pyarrow parses them, because Polars pads a short row and cuts a long one."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl

from clusterreport.errors import InputError
from clusterreport.options import Reading
from clusterreport.sources import header as headers
from clusterreport.sources.dialect import REMEDY, Dialect, dialect_of, swallowed
from clusterreport.sources.names import find
from clusterreport.sources.rows import RowReader, above_header, refuse_totals
from clusterreport.sources.source import Skipped
from clusterreport.sources.spool import not_text, open_bytes, open_text
from clusterreport.sources.table import reading_from

_BLOCK_BYTES = 2**21


@dataclass(frozen=True)
class Layout:
    names: list[str]
    dialect: Dialect
    preamble: list[str]
    """The lines before the first row of data."""
    above: Sequence[Skipped] = ()


class Delimited(RowReader):
    """Each file has its own header, though most repeat the last one."""

    layout = Layout([], Dialect(",", "", ""), [])

    def names(self, path: str, file: str) -> list[str]:
        self._find_layout(path, file)
        return self.layout.names

    def batches(self, path: str, file: str, names: Sequence[str]) -> Iterator[Any]:
        has_rows = self._find_layout(path, file)
        layout = self.layout
        self.skipped += layout.above
        if not has_rows:
            return
        indices = [layout.names.index(find(name, layout.names, file)) for name in names]
        last, closing, unsure = "", None, self.reading.quote is None
        broken, doubtful = 0, list[Skipped]()
        for batch in self._parsed(path, file):
            if batch.num_rows:
                last, closing = batch.columns[-1][-1].as_py(), batch.column(0)
            for lines in swallowed(batch, layout.dialect.separator) if unsure else ():
                broken += 1
                if lines:
                    doubtful.append(Skipped("row", "inside_quotes", len(lines) - 1, lines[0], True))
            yield self.data_columns(batch, layout.names, indices, file)
        # A tool that quotes line breaks properly writes no stray quote.
        if 2 * len(doubtful) > broken:
            raise InputError(
                f"Line {self._line_of(path, doubtful[0].example):,} of {file} has a quote that "
                "makes the lines after it part of one value, although they look like rows. "
                f"{REMEDY} If those lines really are one value, set 'quote' to '\"'."
            )
        self.skipped += doubtful
        if closing is not None:
            refuse_totals(pl.Series(closing), file)
        # pyarrow lets a quote that never closes swallow the rest of the file.
        if doubtful or "\n" in last or "\r" in last:
            self._check_lines(path, file, strict=True)

    def _parsed(self, path: str, file: str) -> Iterator[Any]:
        import pyarrow as pa

        done = 0
        with suppress(pa.ArrowInvalid), open_bytes(path) as stream:
            for batch in self._parse(stream):
                done += batch.num_rows
                yield batch
            return
        # Unless this raises, the lines that didn't fit are blank, and the rest can be read.
        self.skipped.append(Skipped("row", "blank", self._check_lines(path, file)))
        with reading_from(file, pa.ArrowInvalid), open_bytes(path) as stream:
            for batch in self._parse(stream, misfit=lambda row: "skip"):
                yield batch.slice(min(done, batch.num_rows))
                done = max(done - batch.num_rows, 0)

    def _find_layout(self, path: str, file: str) -> bool:
        """Set `layout` for this file, and return whether a row follows its header."""
        known = self.layout.preamble
        with open_text(path, self.reading.encoding) as text:
            lines = list(islice(text, len(known) + 1))
            if lines:
                lines[0] = lines[0].removeprefix("\ufeff")
            if not lines:
                self.layout = Delimited.layout
            elif not self.layout.names or lines[: len(known)] != known:
                lines += islice(text, 2 * headers.HEADER_WITHIN)
                if any("\0" in line for line in lines):
                    raise not_text(f"{file} holds NUL bytes, so it", self.reading.encoding)
                self.layout = _layout(lines, self.reading, self.wanted, file)
                self.semicolons = self.layout.dialect.separator == ";"
        return bool(self.layout.names) and len(lines) > len(self.layout.preamble)

    def _parse(self, stream: Any, misfit: Callable[[Any], str] | None = None) -> Any:
        from pyarrow import csv as arrow
        from pyarrow import transcoding_input_stream

        layout, dialect = self.layout, self.layout.dialect
        numbered = [str(index) for index in range(len(layout.names))]
        text = transcoding_input_stream(stream, self.reading.encoding or "utf8", "utf8")
        return arrow.open_csv(
            dialect.with_literal_escapes(text),
            arrow.ReadOptions(
                column_names=numbered,
                skip_rows=len(layout.preamble),
                block_size=_BLOCK_BYTES,
                use_threads=False,
            ),
            arrow.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quote or False,
                escape_char=dialect.escape or False,
                ignore_empty_lines=False,
                newlines_in_values=True,
                invalid_row_handler=misfit,
            ),
            arrow.ConvertOptions(column_types=dict.fromkeys(numbered, "string")),
        )

    def _line_of(self, path: str, start: str) -> int:
        """Return the line that opens the record of several lines that begins with `start`."""
        line = skipped = len(self.layout.preamble)
        with open_text(path, self.reading.encoding) as text, suppress(csv.Error):
            reader = self.layout.dialect.reader(islice(text, skipped, None))
            for row in reader:
                if skipped + reader.line_num > line + 1 and start[:1] == "".join(row)[:1]:
                    break
                line = skipped + reader.line_num
        return line + 1

    def _check_lines(self, path: str, file: str, strict: bool = False) -> int:
        """Raise for the line at fault, which pyarrow doesn't name, or return how many are blank."""
        layout = self.layout
        skipped, width = len(layout.preamble), len(layout.names)
        with open_text(path, self.reading.encoding) as text:
            reader = layout.dialect.reader(islice(text, skipped, None), strict=strict)
            line, blank = skipped + 1, 0
            try:
                for row in reader:
                    if len(row) != width and "".join(row).strip():
                        raise InputError(
                            f"Line {line:,} of {file} has {len(row)} "
                            f"field{'' if len(row) == 1 else 's'} where the table has {width} "
                            f"columns: {layout.dialect.separator.join(row)[:80]!r}. Fix or remove "
                            f"that line. {REMEDY}"
                        )
                    blank += len(row) not in (0, width)
                    line = skipped + reader.line_num + 1
            except csv.Error:
                raise InputError(
                    f"Line {line:,} of {file} has a quote that is not closed. Fix or remove that "
                    "line. " + REMEDY
                ) from None
        return blank


def _layout(lines: list[str], reading: Reading, wanted: Sequence[str], file: str) -> Layout:
    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0], re.IGNORECASE) if lines else None
    separator = _separator(reading.separator) or (declared and declared[1])
    start = 1 if declared else 0
    layouts = []
    for candidate in [separator] if separator else headers.SEPARATORS:
        dialect = dialect_of(reading, candidate)
        rows, ends = headers.records(lines[start:], dialect)
        header = headers.find_header(rows, wanted, reading.column_names)
        layouts.append((header, dialect, rows, ends))
    header, dialect, rows, ends = max(layouts, key=lambda layout: layout[0].fit)
    headers.check_header(header, rows, wanted, file)
    end, names = start + [0, *ends][header.skip], header.names
    # Unless R quoted it, the extra field after a comma could be the decimals of a number.
    if headers.has_row_names(header, rows) and (dialect.separator != "," or lines[end][0] == '"'):
        names = ["", *names]
    return Layout(names, dialect, lines[:end], above_header(header, rows))


def _separator(given: str | None) -> str | None:
    if given in (r"\t", "tab"):
        return "\t"
    if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n\0'):
        raise InputError(f"The 'separator' must be one ASCII character or 'tab', not {given!r}.")
    return given
