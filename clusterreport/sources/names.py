"""From the column names that users type to those that a source has."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from clusterreport.errors import InputError, did_you_mean
from clusterreport.sources.source import Columns
from clusterreport.text import quoted


def resolve(columns: Columns, available: Sequence[str], location: str) -> Columns:
    """Return `columns` as the source `location` spells them, with feature patterns expanded."""

    def one(name: str | None) -> str | None:
        return None if name is None else find(name, available, location)

    def each(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(find(name, available, location) for name in names)

    found = Columns(
        pred=each(columns.pred),
        by=each(columns.by),
        truth=one(columns.truth),
        id=each(columns.id),
        count=one(columns.count),
    )
    taken = set(found.names)
    features: list[str] = []
    for name in columns.features:
        if is_pattern(name) and not spellings(name, available):
            features += _expand(
                name, [other for other in available if other not in taken], location
            )
        else:
            features.append(find(name, available, location))
    return replace(found, features=tuple(dict.fromkeys(features)))


def find(name: str, available: Sequence[str], location: str) -> str:
    """Return the one column that `name` stands for."""
    found = spellings(name, available)
    if len(found) == 1:
        return found[0]
    if len(set(found)) == 1:
        raise InputError(
            f"{len(found)} columns of {location} are named {found[0]!r}. Rename all but one."
        )
    if found:
        raise InputError(
            f"In {location}, {name!r} could be {quoted(found)}. Match its case exactly."
        )
    raise InputError(
        f"There is no column {name!r} in {location}.{did_you_mean(name, available)} "
        f"Its columns are {quoted(available)}."
    )


def spellings(name: str, available: Sequence[str]) -> list[str]:
    """Return the columns named exactly `name` or, failing that, named so in another case."""
    if name in available:
        return [other for other in available if other == name]
    folded = _folded(name)
    return [other for other in available if _folded(other) == folded]


def is_present(name: str, available: Sequence[str]) -> bool:
    """Return whether a name or a pattern stands for any of these columns."""
    return bool(spellings(name, available) or (is_pattern(name) and _matching(name, available)))


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _expand(pattern: str, candidates: Sequence[str], location: str) -> list[str]:
    if found := _matching(pattern, candidates):
        return [find(name, candidates, location) for name in found]
    raise InputError(
        f"No column of {location} matches {pattern!r}. Beside the labels, id and count, "
        f"its columns are {quoted(candidates)}."
    )


def _matching(pattern: str, candidates: Sequence[str]) -> list[str]:
    # Not fnmatch: brackets are common in names, as in "spend[*]".
    regex = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE):
        if found := [name for name in candidates if name and re.fullmatch(regex, name, flags)]:
            return found
    return []
