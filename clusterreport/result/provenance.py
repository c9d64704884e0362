"""What it takes to repeat a run."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

import polars as pl

from clusterreport.options import Scoring
from clusterreport.result.base import Provenance, SourceInfo
from clusterreport.sources.secrets import redact
from clusterreport.sources.source import Origin
from clusterreport.version import __version__


def source_info(
    role: Literal["data", "truth", "before", "after"], origin: Origin, rows: int
) -> SourceInfo:
    return SourceInfo(
        role=role, location=origin.location, format=origin.format, files=origin.files, rows=rows
    )


def provenance(
    verb: str, arguments: Sequence[object], sources: Sequence[SourceInfo], options: Scoring
) -> Provenance:
    """Return the provenance. `arguments` are the command's data, as they were passed in."""
    values = {name: _plain(name, value, sources) for name, value in options}
    named = [
        *arguments,
        *([data] if (data := getattr(options, "truth_data", None)) is not None else []),
    ]
    typed = all(map(_locations, named)) and not any(isinstance(v, pl.Expr) for _, v in options)
    command = None
    if typed:
        words = ["clusterreport", verb, *(text for data in arguments for text in _locations(data))]
        for name, field in type(options).model_fields.items():
            if values[name] != _plain(name, field.default, sources):
                words += _flag(name, values[name])
        command = shlex.join(words)
    return Provenance(
        version=__version__,
        created=datetime.now(UTC).replace(microsecond=0),
        sources=tuple(sources),
        options=values,
        command=command,
    )


def _locations(data: object) -> list[str]:
    """Return the paths or URLs that `data` is; none if it is in memory."""
    parts = data if isinstance(data, list | tuple) else [data]
    named = all(isinstance(part, str) or hasattr(part, "__fspath__") for part in parts)
    return [redact(str(part)) for part in parts] if named else []


def _plain(name: str, value: Any, sources: Sequence[SourceInfo]) -> Any:
    if value is None or (isinstance(value, str | int | float) and name != "truth_data"):
        return value
    if name == "truth_data":
        return next(source.location for source in sources if source.role == "truth")
    return list(value) if isinstance(value, tuple) else str(value)


def _flag(name: str, value: Any) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    text = (
        ",".join(part.replace(",", r"\,") for part in value)
        if isinstance(value, list)
        else str(value)
    )
    return [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
