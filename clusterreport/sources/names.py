"""From the column names that users type to those that a source has."""

import re
import unicodedata
from collections.abc import Sequence

from clusterreport.errors import InputError, did_you_mean
from clusterreport.sources.source import Columns
from clusterreport.text import quoted


def resolve(columns: Columns, available: Sequence[str], where: str) -> Columns:
    """Spell `columns` as the source does, and expand feature patterns.

    `where` names the source in messages.
    """
    labels = tuple(find(name, available, where) for name in columns.labels)
    keys = tuple(find(name, available, where) for name in columns.id)
    count = None if columns.count is None else find(columns.count, available, where)
    taken = {*labels, *keys, count}
    features: list[str] = []
    for name in columns.features:
        if is_pattern(name) and not spellings(name, available):
            features += _expand(name, [other for other in available if other not in taken], where)
        else:
            features.append(find(name, available, where))
    return Columns(labels=labels, id=keys, features=tuple(dict.fromkeys(features)), count=count)


def find(name: str, available: Sequence[str], where: str) -> str:
    """The one column that `name` stands for."""
    found = spellings(name, available)
    if len(found) == 1:
        return found[0]
    if len(set(found)) == 1:
        raise InputError(
            f"{len(found)} columns of {where} are named {found[0]!r}. Rename all but one."
        )
    if found:
        raise InputError(f"In {where}, {name!r} could be {quoted(found)}. Match its case exactly.")
    raise InputError(
        f"There is no column {name!r} in {where}.{did_you_mean(name, available)} "
        f"Its columns are {quoted(available)}."
    )


def spellings(name: str, available: Sequence[str]) -> list[str]:
    """The columns named exactly `name` or, failing that, named so in another case."""
    if name in available:
        return [other for other in available if other == name]
    folded = _folded(name)
    return [other for other in available if _folded(other) == folded]


def is_present(name: str, available: Sequence[str]) -> bool:
    """Whether a name or a pattern stands for any of these columns."""
    return bool(spellings(name, available) or (is_pattern(name) and _matching(name, available)))


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _expand(pattern: str, candidates: Sequence[str], where: str) -> list[str]:
    if found := _matching(pattern, candidates):
        return [find(name, candidates, where) for name in found]
    raise InputError(
        f"No column of {where} matches {pattern!r}. Beside the labels, id and count, "
        f"its columns are {quoted(candidates)}."
    )


def _matching(pattern: str, candidates: Sequence[str]) -> list[str]:
    # Not fnmatch: brackets are common in names, as in "spend[*]".
    regex = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE):
        if found := [name for name in candidates if name and re.fullmatch(regex, name, flags)]:
            return found
    return []
