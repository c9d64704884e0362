"""JSON Lines, with every value read as text so that no type is guessed from the first rows."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from clusterreport.errors import InputError
from clusterreport.sources.names import is_present
from clusterreport.sources.spool import TextReader, open_text

_BLOCK_CHARACTERS = 2**23
_LINES_FOR_NAMES = 1_000


class JsonLines(TextReader):
    is_json = True

    def names(self, path: str, file: str) -> list[str]:
        """Return the keys of the first lines, and of any later line that may hold a wanted one.

        Spark and BigQuery leave a key out where its value is null.
        """
        names: dict[str, Any] = {}
        missing = list(self.wanted)
        for first, lines in self._blocks(path):
            for number, line in enumerate(lines, first):
                if number <= _LINES_FOR_NAMES or any(name in line for name in missing):
                    names |= _record(line, number, file)
                    missing = [name for name in missing if not is_present(name, list(names))]
                elif not missing:
                    return list(names)
        return list(names)

    def batches(self, path: str, file: str, names: Sequence[str]) -> Iterator[Any]:
        schema = dict.fromkeys(names, pl.String)
        for first, lines in self._blocks(path):
            try:
                frame = pl.read_ndjson("".join(lines).encode(), schema=schema)
            except pl.exceptions.PolarsError:
                # Names the line, or mends the NaN that Python's json module writes.
                records = (_record(line, number, file) for number, line in enumerate(lines, first))
                text = "\n".join(json.dumps(record) for record in records if record)
                frame = pl.read_ndjson(text.encode(), schema=schema)
            yield [series.to_arrow() for series in frame]

    def _blocks(self, path: str) -> Iterator[tuple[int, list[str]]]:
        first = 1
        with open_text(path, self.reading.encoding) as text:
            while lines := text.readlines(_BLOCK_CHARACTERS):
                lines[0] = lines[0].removeprefix("\ufeff")
                yield first, lines
                first += len(lines)


def _record(line: str, number: int, file: str) -> dict[str, Any]:
    try:
        record = json.loads(line, parse_constant=lambda _: None) if line.strip() else {}
    except ValueError:
        record = None
    if not isinstance(record, dict):
        raise InputError(
            f"Line {number:,} of {file} is not a whole JSON object: {line.strip()[:80]!r}. "
            "JSON is read as JSON Lines, with one object on each line."
        )
    return record
