"""Files are checked before the work, and replaced whole or not at all after it."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from clusterreport.errors import InputError
from clusterreport.scratch import clear_abandoned, scratch_in

if TYPE_CHECKING:
    import polars as pl

PathLike = str | os.PathLike[str]
Writer = Callable[[Path], object]

OF_COMPARISON = ("mapping", "moved")
TABLES = (*OF_COMPARISON, "records")
"""The outputs that are frames."""

_FORMULA = r"(?s)^(=|[-+@].*[(|!])"

Batches = Iterable["pl.DataFrame"]


def write_text_table(batches: Batches, file: BinaryIO, separator: str = ",") -> None:
    for index, batch in enumerate(batches):
        text = _for_a_spreadsheet(batch).write_csv(separator=separator, include_header=not index)
        file.write(text.encode())


def _for_a_spreadsheet(table: "pl.DataFrame") -> "pl.DataFrame":
    """Return the table with an apostrophe before each cell that a spreadsheet would run."""
    import polars as pl

    from clusterreport.spelling import label_text, leaves_calendar

    def inert(cells: pl.Series) -> pl.Series:
        if cells.dtype in (pl.Binary, pl.Duration) or leaves_calendar(cells):
            return label_text(cells)
        return cells.str.replace(_FORMULA, "'$0") if cells.dtype == pl.String else cells

    return pl.DataFrame(list(map(inert, table)), schema=inert(pl.Series(table.columns)).to_list())


def table_writer(path: PathLike) -> Callable[[Batches, Path], object]:
    """Return a function that writes one or more frames, as they come, in the format of `path`."""

    def text(separator: str, batches: Batches, file: Path) -> None:
        with file.open("wb") as opened:
            write_text_table(batches, opened, separator)

    def columnar(parquet: bool, batches: Batches, file: Path) -> None:
        import pyarrow.ipc
        import pyarrow.parquet

        tables = (batch.to_arrow() for batch in batches)
        first = next(tables)
        writer = pyarrow.parquet.ParquetWriter if parquet else pyarrow.ipc.new_file
        with file.open("wb") as opened, writer(opened, first.schema) as stream:
            for table in chain([first], tables):
                stream.write_table(table)

    writers = {
        ".csv": partial(text, ","),
        ".tsv": partial(text, "\t"),
        ".parquet": partial(columnar, True),
        ".arrow": partial(columnar, False),
    }
    if writer := writers.get(Path(path).suffix.lower()):
        return writer
    raise InputError(
        f"Can't tell the format of {path}. End its name in one of {', '.join(writers)}."
    )


def check_outputs(paths: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that can't be written, is an input, or is given twice."""
    read = {_identity(Path(path)) for path in inputs}
    seen = set()
    for given in paths:
        path = _target(given)
        if _is_device(path):
            continue
        if path.is_dir() or str(given).endswith(("/", os.sep)):
            raise InputError(f"Can't write {given}: it is a folder. Name a file in it.")
        if _identity(path) in read:
            raise InputError(f"Won't write {given}: it is one of the inputs. Name another file.")
        if path in seen:
            raise InputError(
                f"Two outputs would both be written to {given}. Give each its own file name."
            )
        if not path.parent.is_dir():
            folder = Path(given).parent
            raise InputError(f"Can't write {given}: there is no folder {folder}. Create it first.")
        seen.add(path)
        with writing(given), scratch_in(path.parent):
            clear_abandoned(path.parent)


def write_files(files: Mapping[PathLike, str | Writer]) -> None:
    """Write each text, or have each function write its file; replace them once all are whole."""
    with ExitStack() as stack:
        finished = []
        for given, content in files.items():
            path = _target(given)
            with writing(given):
                if _is_device(path):
                    _fill(path, content)
                    continue
                scratch = stack.enter_context(scratch_in(path.parent))
                _fill(scratch, content)
                sync(scratch)
                if path.exists():
                    scratch.chmod(stat.S_IMODE(path.stat().st_mode))
                finished.append((given, scratch, path))
        for given, scratch, path in finished:
            with writing(given):
                scratch.replace(path)


def sync(path: Path) -> None:
    """Flush a file or a folder to the disk."""
    if path.is_dir() and os.name != "posix":
        return  # Windows can't open a folder.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _fill(path: Path, content: str | Writer) -> None:
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8", errors="replace", newline="\n")
    else:
        content(path)


def _target(given: PathLike) -> Path:
    """Return the file to write: a link is written through, not replaced."""
    if "://" in str(given):
        raise InputError(
            "Only a scheduled job can write its outputs to a URL. Write to a local file, then "
            "upload it."
        )
    path = Path(given).expanduser()
    with writing(given):
        return path if _is_device(path) else path.resolve()


def _is_device(path: Path) -> bool:
    """Return whether it is like /dev/null or a pipe, which must not be renamed over."""
    return path.is_char_device() or path.is_fifo()


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino


@contextmanager
def writing(given: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Can't write {given}: {error.strerror or error}.") from None
