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
from clusterreport.sources.names import find
from clusterreport.sources.spool import TextReader, not_text, open_bytes, open_text
from clusterreport.sources.table import reading_from

_BLOCK_BYTES = 2**21
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    separator: str
    preamble: list[str]
    """The lines before the first row of data."""


class Delimited(TextReader):
    """Each file has its own header, though most repeat the last one."""

    layout = Layout([], ",", [])

    def names(self, path: str, file: str) -> list[str]:
        self._find_layout(path, file)
        return self.layout.names

    def batches(self, path: str, file: str, names: Sequence[str]) -> Iterator[Any]:
        if not self._find_layout(path, file):
            return
        layout = self.layout
        indices = [layout.names.index(find(name, layout.names, file)) for name in names]
        last, closing = "", None
        for batch in self._parsed(path, file):
            if batch.num_rows:
                last, closing = batch.columns[-1][-1].as_py(), batch.column(0)
            yield trimmed_rows(batch, layout.names, indices)
        if closing is not None:
            refuse_totals(pl.Series(closing), file)
        # pyarrow lets a quote that never closes swallow the rest of the file.
        if "\n" in last or "\r" in last:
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
        self._check_lines(path, file)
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
            if not self.layout.names or lines[: len(known)] != known:
                lines += islice(text, 2 * headers.HEADER_WITHIN)
                if any("\0" in line for line in lines):
                    raise not_text(f"{file} holds NUL bytes, so it", self.reading.encoding)
                self.layout = _layout(lines, self.reading, self.wanted, file)
                self.semicolons = self.layout.separator == ";"
        return bool(self.layout.names) and len(lines) > len(self.layout.preamble)

    def _parse(self, stream: Any, misfit: Callable[[Any], str] | None = None) -> Any:
        from pyarrow import csv as arrow

        layout = self.layout
        numbered = [str(index) for index in range(len(layout.names))]
        return arrow.open_csv(
            stream,
            arrow.ReadOptions(
                column_names=numbered,
                skip_rows=len(layout.preamble),
                encoding=self.reading.encoding or "utf8",
                block_size=_BLOCK_BYTES,
                use_threads=False,
            ),
            arrow.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                invalid_row_handler=misfit,
            ),
            arrow.ConvertOptions(column_types=dict.fromkeys(numbered, "string")),
        )

    def _check_lines(self, path: str, file: str, strict: bool = False) -> None:
        """Raise for the line at fault, which pyarrow doesn't name."""
        layout = self.layout
        skipped, width = len(layout.preamble), len(layout.names)
        with open_text(path, self.reading.encoding) as text:
            reader = csv.reader(
                islice(text, skipped, None), delimiter=layout.separator, strict=strict
            )
            line = skipped + 1
            try:
                for row in reader:
                    if len(row) != width and "".join(row).strip():
                        raise InputError(
                            f"Line {line:,} of {file} has {len(row)} "
                            f"field{'' if len(row) == 1 else 's'} where the table has {width} "
                            f"columns: {layout.separator.join(row)[:80]!r}. Mend or remove it."
                        )
                    line = skipped + reader.line_num + 1
            except csv.Error:
                raise InputError(
                    f"Line {line:,} of {file} has a quote that is not closed. Mend or remove it."
                ) from None


def trimmed_rows(batch: Any, header: Sequence[str], indices: Sequence[int]) -> list[Any]:
    """Return the columns at `indices`, trimmed, without blank rows and repeats of the header."""
    import pyarrow.compute as pc

    for unwanted in ([""] * len(header), header):
        same = None
        for values, text in zip(batch.columns, unwanted, strict=True):
            equal = pc.equal(pc.utf8_trim_whitespace(values), text)
            same = equal if same is None else pc.and_(same, equal)
            if not same.true_count:
                break
        else:
            batch = batch.filter(pc.invert(same))
    return [_trimmed(batch.column(index)) for index in indices]


def refuse_totals(first_column: pl.Series, file: str) -> None:
    """Refuse a closing row of sums, which would be scored as one more item."""
    cells = first_column.str.strip_chars()
    cells = cells.filter(cells != "")
    if len(cells) > 2 and _TOTAL.fullmatch(cells[-1]) and (cells == cells[-1]).sum() == 1:
        raise InputError(
            f"The last row of {file} starts with {cells[-1]!r}, so it looks like a row of totals. "
            "Remove it or, if it is an item like the others, move it up."
        )


def _trimmed(values: Any) -> Any:
    import pyarrow.compute as pc

    # The parser keeps the quotes of a field that follows a comma and a space.
    if pc.starts_with(values, ' "').true_count:
        values = pc.replace_substring_regex(values, r'^ "([^"]*)" *$', r"\1")
    return pc.utf8_trim_whitespace(values)


def _layout(lines: list[str], reading: Reading, wanted: Sequence[str], file: str) -> Layout:
    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0], re.IGNORECASE) if lines else None
    separator = _separator(reading.separator) or (declared and declared[1])
    start = 1 if declared else 0
    layouts = []
    for candidate in [separator] if separator else headers.SEPARATORS:
        rows, ends = headers.records(lines[start:], candidate)
        header = headers.find_header(rows, wanted, reading.column_names)
        layouts.append((header, candidate, rows, ends))
    header, candidate, rows, ends = max(layouts, key=lambda layout: layout[0].fit)
    headers.check_header(header, rows, wanted, file)
    return Layout(header.names, candidate, lines[: start + [0, *ends][header.skip]])


def _separator(given: str | None) -> str | None:
    if given in (r"\t", "tab"):
        return "\t"
    if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n\0'):
        raise InputError(f"The 'separator' must be one ASCII character or 'tab', not {given!r}.")
    return given
