"""Requirements on scores, such as `ari>=0.8` or `gmm:ari>=0.8`."""

import math
import operator
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from clusterreport.catalog import METRICS, lookup
from clusterreport.errors import InputError, did_you_mean
from clusterreport.result.base import Gate
from clusterreport.text import figure, shortened

_RULE = re.compile(r"(?:(.+):)?\s*([\w -]+?)\s*(>=|<=|>|<)\s*([^\s<>=]+)\s*", re.DOTALL)
_COMPARISONS = {
    ">=": (operator.ge, "at least"),
    "<=": (operator.le, "at most"),
    ">": (operator.gt, "above"),
    "<": (operator.lt, "below"),
}


class Requirement(NamedTuple):
    rule: str
    clustering: str | None
    metric: str
    sign: str
    limit: float


def parse_requirements(rules: Iterable[str]) -> list[Requirement]:
    requirements = []
    for rule in rules:
        match = _RULE.fullmatch(rule)
        try:
            limit = float(match[4]) if match else math.nan
        except ValueError:
            limit = math.nan
        if not match or not math.isfinite(limit):
            raise InputError(
                f"Can't read the requirement {rule!r}. Write it as 'ari>=0.8', or as "
                "'gmm:ari>=0.8' for one clustering, in quotes if a shell reads it."
            )
        clustering = match[1].strip() if match[1] else None
        requirements.append(Requirement(rule, clustering, lookup(match[2]).key, match[3], limit))
    return requirements


def clustering_named(name: str, names: Collection[str], asker: str) -> str:
    """The clustering that `name` means, in any letter case where that is unambiguous."""
    alike = [known for known in names if known.casefold() == name.casefold()]
    if name in names or len(alike) == 1:
        return name if name in names else alike[0]
    raise InputError(
        f"{asker} names {name!r}, which is not among the clusterings "
        f"({', '.join(map(repr, names))}).{did_you_mean(name, names)}"
    )


def for_clusterings(requirements: Iterable[Requirement], names: Sequence[str]) -> list[Requirement]:
    """One requirement for each clustering that a rule covers."""
    return [
        wanted._replace(clustering=name)
        for wanted in requirements
        for name in (
            names
            if wanted.clustering is None
            else [clustering_named(wanted.clustering, names, f"The requirement {wanted.rule!r}")]
        )
    ]


def check_requirements(requirements: Iterable[Requirement], scores: pl.DataFrame) -> list[Gate]:
    gates = []
    for wanted in requirements:
        row = scores.filter(clustering=wanted.clustering, metric=wanted.metric).row(0, named=True)
        subject = f"The {METRICS[wanted.metric].name} for {shortened(row['clustering'])}"
        gates.append(
            gate(
                wanted.rule,
                subject,
                row["value"],
                wanted.sign,
                wanted.limit,
                clustering=wanted.clustering,
                why_undefined=row["note"],
            )
        )
    return gates


def gate(
    rule: str,
    subject: str,
    value: float | None,
    sign: str,
    limit: float,
    *,
    clustering: str | None = None,
    why_undefined: str | None = None,
) -> Gate:
    """Hold `value` to `limit`. An undefined value fails."""
    holds, bound = _COMPARISONS[sign]
    passed = value is not None and holds(value, limit)
    demand = f"{bound} {limit:,.12g}"
    if value is None:
        text = f"{subject} is undefined; it must be {demand}. {why_undefined or ''}".rstrip()
    else:
        shown = f"{value:,}" if isinstance(value, int) else figure(value)
        # Rounded, a failing value must not look as if it passed, nor the other way round.
        if holds(float(shown.replace(",", "")), limit) != passed:
            shown = repr(value)
        text = f"{subject} is {shown}" + (
            f", which is {demand}." if passed else f"; it must be {demand}."
        )
    return Gate(
        rule=rule, clustering=clustering, value=value, limit=limit, passed=passed, text=text
    )
