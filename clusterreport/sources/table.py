"""What each reader returns: users' columns, before they are resolved and typed."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

import polars as pl

from clusterreport.errors import InputError
from clusterreport.options import Reading
from clusterreport.sources.secrets import redact
from clusterreport.sources.source import Origin, diagnosed

_APPLIES_TO = {
    "table": "database URLs",
    "separator": "CSV and TSV files",
    "encoding": "local text files",
    "column_names": "CSV, TSV and Excel files",
    "null_values": "CSV, TSV and Excel files",
    "sheet": "Excel workbooks",
}


class UnusedOption(InputError):
    """A reading option that this source has no use for, though another source might."""

    option: str


@dataclass(frozen=True)
class Rows:
    frame: pl.LazyFrame
    text: Collection[str] = ()
    """The columns that are strings only because the format has no types, or its shards disagree."""
    padded: Collection[str] = ()
    """String columns known to hold only digits, such as the partition month=07."""
    seekable_files: Sequence[str] = ()
    semicolons: bool = False
    """Separated by semicolons, as in the countries where 1.234 is a thousand and more."""


@dataclass(frozen=True, kw_only=True)
class Table:
    origin: Origin
    names: Sequence[str]
    read: Callable[[Sequence[str]], Rows]
    """Gives rows that hold at least the named columns. It is called once."""
    check_files: Callable[[Sequence[str]], None] = lambda names: None
    """Reads these columns file by file, and raises an `InputError` for the first that fails."""


def column(name: str) -> pl.Expr:
    """`pl.col`, except that `*` and `^a$` are names and not patterns."""
    if name == "*" or name.startswith("^"):
        return pl.selectors.by_name(name).as_expr()
    return pl.col(name)


def refuse_options(reading: Reading, origin: Origin, allowed: Collection[str] = ()) -> None:
    """An option that a reader can't honour is an error, so that none is ignored in silence."""
    for option, sources in _APPLIES_TO.items():
        if option not in allowed and getattr(reading, option) != getattr(Reading(), option):
            error = UnusedOption(
                f"The option {option!r} is for {sources}, not for {origin.location} "
                f"({origin.format}). Leave it out."
            )
            error.option = option
            raise error


def unreadable(location: str, error: BaseException) -> InputError:
    return InputError(f"Can't read {redact(location)}: {cause(error)}.")


def cause(error: BaseException) -> str:
    """The first line of a library's message, without the query plan that Polars appends."""
    return redact(str(error).strip().split("\n")[0]).rstrip(".")


def reading_from(location: str) -> AbstractContextManager[None]:
    """Turn a failed read into an `InputError` that names `location`."""
    return diagnosed(partial(unreadable, location))


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(f"Reading {purpose} needs an extra: pip install 'clusterreport[{extra}]'")
