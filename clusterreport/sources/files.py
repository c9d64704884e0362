"""Opens files, in whichever format they turn out to be."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from clusterreport.errors import InputError
from clusterreport.options import Reading
from clusterreport.sources.cloud import is_url, local_text, scan_options
from clusterreport.sources.columnar import open_columnar
from clusterreport.sources.delimited import Delimited
from clusterreport.sources.excel import Excel
from clusterreport.sources.jsonlines import JsonLines
from clusterreport.sources.listing import list_files
from clusterreport.sources.secrets import redact
from clusterreport.sources.shards import ARROW, ARROW_STREAM, PARQUET, check_files, open_shard
from clusterreport.sources.source import SCAN_ERRORS, Origin, Skipped, tallied
from clusterreport.sources.spool import open_bytes, open_spooled
from clusterreport.sources.table import (
    ANNDATA_ADVICE,
    Rows,
    Table,
    needing_extra,
    reading_from,
    refuse_options,
)
from clusterreport.text import storable

CSV = "CSV"
JSON_LINES = "JSON Lines"
EXCEL = "Excel"
DELTA = "Delta"

_MAGIC = {
    b"PAR1": PARQUET,
    b"ARROW1": ARROW,
    b"\xff\xff\xff\xff": ARROW_STREAM,
    b"PK\x03\x04": EXCEL,
    b"\xd0\xcf\x11\xe0": EXCEL,
    b"Obj\x01": "Avro",
    b"ORC\n": "ORC",
    b"SQLite format": "SQLite",
    b"\x93NUMPY": "NumPy",
}
_EXTENSIONS = {
    **dict.fromkeys(("parquet", "parq", "pq"), PARQUET),
    **dict.fromkeys(("arrow", "arrows", "feather", "ipc"), ARROW),
    **dict.fromkeys(("csv", "tsv"), CSV),
    **dict.fromkeys(("json", "jsonl", "ndjson"), JSON_LINES),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "ods"), EXCEL),
}
_NOTES = (".json", ".txt", "manifest", "manifest.csv")
_TEXT_READERS = {CSV: Delimited, JSON_LINES: JsonLines, EXCEL: Excel}
_OPTIONS = {
    CSV: {"separator", "quote", "escape", "encoding", "column_names"},
    JSON_LINES: {"encoding"},
    EXCEL: {"sheet", "column_names"},
}


def open_files(paths: Sequence[str], reading: Reading, wanted: Sequence[str]) -> Table:
    """Return the files as one table. The `wanted` column names help to find a header."""
    files, skipped, delta_root = list_files(*paths)
    location = storable(redact(paths[0])) + (f" and {len(paths) - 1:,} more" if paths[1:] else "")
    local_files = tuple(file for file in files if not is_url(file))
    kind = DELTA
    if not delta_root:
        notes = _notes(files, location, named=paths)
        skipped += [Skipped("file", "other_format", 1, note, True) for note in notes]
        files = [file for file in files if file not in notes]
        kind = next(filter(None, (_format(file) for file in files)), CSV)
    origin = Origin(
        name=storable(Path(redact(paths[0])).name) or location,
        location=location,
        format=kind,
        files=len(files),
        skipped=tallied(skipped),
        local_files=local_files,
    )
    _check_options(reading, origin, is_local=not any(map(is_url, files)))
    if delta_root:
        return _open_delta(delta_root, origin)
    if kind in _TEXT_READERS:
        return open_spooled(files, _TEXT_READERS[kind](reading, wanted), origin)
    return open_columnar(files, origin, reading, wanted)


def _by_extension(file: str) -> str | None:
    name = file.partition("?")[0] if file.startswith("http") else file
    name = name.lower().removesuffix(".gz").removesuffix(".zst").removesuffix(".bz2")
    return _EXTENSIONS.get(name.rpartition(".")[2])


def _notes(files: list[str], location: str, named: Sequence[str]) -> list[str]:
    """Return the files of another format that are notes or schemas, and raise for any others."""
    kinds, notes = {_by_extension(file): file for file in files}, []
    if kinds.keys() & {PARQUET, ARROW}:
        notes = [file for file in files if file.lower().endswith(_NOTES) and file not in named]
        kinds = {_by_extension(file): file for file in files if file not in notes}
    examples = [f"{kind} ({redact(file)})" for kind, file in kinds.items() if kind]
    if len(examples) > 1:
        raise InputError(
            f"{location} mixes {' and '.join(examples)}. "
            "Choose one format with a pattern such as '*.parquet'."
        )
    return notes


def _format(file: str) -> str | None:
    """Return the format by the first bytes, as a warehouse's parts have no extension; if any."""
    claimed = _by_extension(file)
    if is_url(file):
        if claimed == EXCEL:
            raise InputError(f"Download {redact(file)} first: Excel is read from local files.")
        if claimed:
            return claimed
        with reading_from(file):
            with suppress(*SCAN_ERRORS):
                return open_shard(file, PARQUET).kind
            with local_text(file, lines=1) as path:
                return _format(path)
    with reading_from(file), Path(file).open("rb") as stream:
        start = stream.read(16)
    if start.startswith(b"\x89HDF"):
        raise InputError(
            f"{file} is in the HDF5 format, which can't be read. Export it as Parquet or CSV. If "
            "it is an .h5ad file, open it in Python with adata = anndata.read_h5ad(path). "
            f"{ANNDATA_ADVICE}"
        )
    for magic, kind in _MAGIC.items():
        if start.startswith(magic):
            if kind in (PARQUET, ARROW, ARROW_STREAM, EXCEL):
                return kind
            raise InputError(f"{file} is in the {kind} format. Export it as Parquet or CSV.")
    if claimed in (PARQUET, ARROW, JSON_LINES):
        return claimed
    with reading_from(file), open_bytes(file) as stream:
        start = stream.read(64)
    return JSON_LINES if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', start) else CSV if start else None


def _check_options(reading: Reading, origin: Origin, is_local: bool) -> None:
    allowed = _OPTIONS.get(origin.format, set())
    refuse_options(reading, origin, allowed if is_local else allowed - {"encoding"})
    try:
        if reading.encoding is not None:
            "".encode(codecs.lookup(reading.encoding).name)
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {reading.encoding!r}. Common ones are cp1252 and utf-16."
        ) from None


def _open_delta(root: str, origin: Origin) -> Table:
    with needing_extra("delta", "Delta tables"):
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    with reading_from(f"the Delta table {root}", DeltaError):
        frame = pl.scan_delta(root, **scan_options(root))
        names = frame.collect_schema().names()

    def check(names: Sequence[str]) -> None:
        check_files(DeltaTable(root).file_uris(), PARQUET, names)

    # Its folder also holds the log and overwritten parts, so a count of files would mislead.
    origin = replace(origin, files=1)
    return Table(origin=origin, names=names, read=lambda _: Rows(frame), check_files=check)
