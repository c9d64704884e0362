"""Where a command's outputs go: checked before the work, and written after it."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from clusterreport.errors import InputError
from clusterreport.outputs import PathLike, Writer, check_outputs, table_writer, write_files

if TYPE_CHECKING:
    import polars as pl

    from clusterreport.api import Facade
    from clusterreport.result.stored import AnyResult

STANDARD_OUTPUT = "-"
GATE_FAILED = 3

_TABLES = ("mapping", "moved")


class Delivery:
    """Takes the output flags out of `flags`, which leaves the options."""

    def __init__(self, flags: dict[str, Any], inputs: Iterable[Path] = ()) -> None:
        page = flags.pop("output")
        given = {"html": None if flags.pop("no_html") else page}
        given |= {kind: flags.pop(kind, None) for kind in ("json", "markdown", *_TABLES)}
        self._paths = {kind: path for kind, path in given.items() if path is not None}
        files = [path for path in self._paths.values() if path != STANDARD_OUTPUT]
        if len(self._paths) - len(files) > 1:
            raise InputError(
                "Only one output can go to standard output (-). Give the others files."
            )
        for kind, path in self._paths.items():
            if kind in _TABLES and path in files:
                table_writer(path)
        check_outputs(files, inputs)

    def send(self, result: "Facade[Any]") -> None:
        files: dict[PathLike, str | Writer] = {}
        piped = None
        for kind, path in self._paths.items():
            content = self._content(result, kind, path)
            if path == STANDARD_OUTPUT:
                piped = str(content)
            else:
                files[path] = content
        write_files(files)
        if piped is not None:
            sys.stdout.buffer.write(piped.encode(errors="replace"))
            sys.stdout.flush()
        conclude(result._result, files, aside=piped is not None)

    @staticmethod
    def _content(result: "Facade[Any]", kind: str, path: str) -> str | Writer:
        if kind not in _TABLES:
            return str(getattr(result, f"to_{kind}")())
        frame: pl.DataFrame = getattr(result, kind)
        if path == STANDARD_OUTPUT:
            return frame.write_csv()
        return partial(table_writer(path), frame)


def conclude(result: "AnyResult", written: Iterable[PathLike], *, aside: bool = False) -> None:
    """Print the summary, on standard error if `aside`; exit with 3 if a gate failed."""
    from rich.console import Console

    from clusterreport.report.terminal import terminal

    Console(stderr=aside).print(terminal(result))
    for path in written:
        print(f"Wrote {path}", file=sys.stderr)
    if not result.passed:
        raise typer.Exit(GATE_FAILED)
