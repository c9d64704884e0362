"""Hive partitions: columns whose values are in the folders' names."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import polars as pl

from clusterreport.errors import InputError

_FOLDER = re.compile(r"(?:^|(?<=[/\\]))([^/\\=?]+)=([^/\\]*)(?=[/\\])")
_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition(file: str) -> dict[str, str | None]:
    """Return one file's partition values."""
    folders = _FOLDER.findall(file.partition("?")[0] if file.startswith("http") else file)
    return {unquote(key): None if text in ("", _NULL) else unquote(text) for key, text in folders}


def partitions(files: Sequence[str], keys: Sequence[str]) -> pl.DataFrame:
    """Return a row for each file, with numbers or dates only where that loses nothing."""
    rows = [partition(file) for file in files] if keys else []
    for file, row in zip(files, rows, strict=False):
        if missing := [key for key in keys if key not in row]:
            raise InputError(f"{file} is in no {missing[0]}=... folder, unlike the other files.")
    return pl.DataFrame(
        [_typed(pl.Series(key, [row[key] for row in rows], dtype=pl.String)) for key in keys]
    )


def padded(partitions: pl.DataFrame) -> list[str]:
    """Return the columns that stay strings only to keep their leading zeros."""
    strings = (series for series in partitions if series.dtype == pl.String)
    return [series.name for series in strings if series.str.contains(r"^[0-9]{1,38}$").all()]


def _typed(text: pl.Series) -> pl.Series:
    for typed in (text.cast(pl.Int64, strict=False), text.str.to_date("%Y-%m-%d", strict=False)):
        if typed.cast(pl.String).equals(text):
            return typed
    return text
