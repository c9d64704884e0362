"""A job's gates: from `[[gates]]` tables to limits, and from limits to outcomes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from clusterreport.catalog import INTRINSIC_METRICS, METRICS
from clusterreport.errors import InputError, did_you_mean
from clusterreport.gates import clustering_named, gate, parse_requirements
from clusterreport.options import Options
from clusterreport.result.base import Gate, Result
from clusterreport.result.run import Reference, RunRecord
from clusterreport.text import figure, listed, shortened

Against = Literal["previous", "baseline"]
Number = Annotated[float, Field(strict=True)]

FIRST_RUN = "There is no earlier run."

_COUNTS = ("rows", "null_share", "disappeared")
_OF_A_COMPARISON = ("moved_share", "disappeared")


class GateTable(Options):
    metric: str
    clustering: str | None = None
    against: Against | None = None
    min: Number | None = None
    max: Number | None = None
    max_drop: Annotated[Number, Field(ge=0)] | None = None
    max_change: Annotated[Number, Field(ge=0)] | None = None


class Limit(NamedTuple):
    """A bound on a figure of this run, of its comparison `against` another, or on its `step`."""

    metric: str
    sign: str
    bound: float
    clustering: str | None = None
    against: Against | None = None
    step: Literal["drop", "change"] | None = None

    @property
    def is_score(self) -> bool:
        return self.metric in METRICS

    @property
    def rule(self) -> str:
        named = "" if self.clustering is None else f"{self.clustering}:"
        implied = self.against == "previous" and self.metric in _OF_A_COMPARISON
        aspect = self.step or (self.against and not implied and f"against {self.against}")
        subject = f"{self.metric} {aspect}" if aspect else self.metric
        return f"{named}{subject}{self.sign}{self.bound:.12g}"


def limits_of(table: GateTable) -> list[Limit]:
    key, known = table.metric.strip().casefold().replace("-", "_"), [*_COUNTS, *METRICS]
    if key not in known:
        raise InputError(
            f"Unknown metric {table.metric!r}.{did_you_mean(key, known)} "
            f"A gate takes {', '.join(known)}."
        )
    against = table.against or ("previous" if key in _OF_A_COMPARISON else None)
    if against and key in ("rows", "null_share", *INTRINSIC_METRICS):
        raise InputError(f"{key!r} is a figure of one run, so it takes no 'against'.")
    if table.clustering is not None and (against or key == "rows"):
        raise InputError("This gate takes no 'clustering': it is not a figure of each clustering.")
    if table.max_drop is not None and (against or key not in METRICS):
        raise InputError(
            "'max_drop' is for a run's own scores. Use 'max_change' for rows, else 'min' or 'max'."
        )
    if table.max_change is not None and key != "rows":
        raise InputError("'max_change' is for rows. Use 'max_drop' for a score.")
    for share in (table.max_change, *((table.min, table.max) if key.endswith("_share") else ())):
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"A share runs from 0 to 1, so it can't be {share:g}. 10% is 0.1.")
    if table.min is not None and table.max is not None and table.min > table.max:
        raise InputError("'min' is above 'max', so the gate could never pass.")
    bounds: list[tuple[str, float | None, Literal["drop", "change"] | None]] = [
        (">=", table.min, None),
        ("<=", table.max, None),
        ("<=", table.max_drop, "drop"),
        ("<=", table.max_change, "change"),
    ]
    limits = [
        Limit(key, sign, bound, table.clustering, against, step)
        for sign, bound, step in bounds
        if bound is not None
    ]
    if not limits:
        raise InputError("The gate sets no limit. Add 'min', 'max', 'max_drop' or 'max_change'.")
    return limits


def required(rules: Iterable[str]) -> list[Limit]:
    """The `require` of `[compare]`, which holds against the previous run."""
    limits = []
    for wanted in parse_requirements(rules):
        table = GateTable(
            metric=wanted.metric, clustering=wanted.clustering, against="previous", max=wanted.limit
        )
        limits.append(limits_of(table)[0]._replace(sign=wanted.sign))
    return limits


def check_limits(
    limits: Iterable[Limit],
    result: Result,
    record: RunRecord,
    previous: RunRecord | None,
    references: Mapping[str, Reference],
) -> Iterator[Gate]:
    for limit in limits:
        if limit.against:
            yield _on_comparison(limit, references[limit.against])
        elif limit.metric == "rows":
            yield _on_rows(limit, record, previous)
        elif limit.clustering is None:
            yield from (_on_score(limit, name, result, record, previous) for name in record.scores)
        else:
            name = clustering_named(limit.clustering, record.scores, f"The gate {limit.rule!r}")
            yield _on_score(limit, name, result, record, previous)


def _on_comparison(limit: Limit, reference: Reference) -> Gate:
    baseline = "the baseline of " * (limit.against == "baseline")
    other = f"{baseline}{reference.as_of or 'the previous run'}"
    subject = {
        "moved_share": f"The share of ids moved since {other}",
        "disappeared": f"The number of clusters that disappeared since {other}",
    }.get(limit.metric) or f"The {METRICS[limit.metric].name} against {other}"
    if not (comparison := reference.comparison):
        if reference.broken:
            return _held(limit, subject, None, why=reference.note)
        return _skipped(limit, subject, reference.note)
    if not limit.is_score:
        gone = [event.before[0] for event in comparison.events if event.kind == "disappeared"]
        named = f" (cluster {listed(gone)})" if gone else ""
        return _held(limit, subject + named, comparison.event_counts["disappeared"])
    score = comparison.scores.filter(metric=limit.metric).row(0, named=True)
    return _held(limit, subject, score["value"], why=score["note"])


def _on_rows(limit: Limit, record: RunRecord, previous: RunRecord | None) -> Gate:
    if not limit.step:
        return _held(limit, "The row count", record.rows)
    if not previous:
        return _skipped(limit, "The change in rows", FIRST_RUN)
    subject = (
        f"The relative change in rows since {previous.as_of} ({previous.rows:,} to {record.rows:,})"
    )
    return _held(limit, subject, abs(record.rows - previous.rows) / previous.rows)


def _on_score(
    limit: Limit, name: str, result: Result, record: RunRecord, previous: RunRecord | None
) -> Gate:
    value = record.scores[name][limit.metric]
    if not limit.is_score:
        return _held(limit, f"The share of rows with no label in {shortened(name)}", value, name)
    metric = METRICS[limit.metric]
    subject = f"{metric.name} for {shortened(name)}"
    if value is None or not limit.step:
        why = result.scores.filter(clustering=name, metric=limit.metric)["note"][0]
        if limit.step:
            subject = f"change in the {subject}"
        return _held(limit, f"The {subject}", value, name, why)
    subject = f"The {'drop' if metric.higher_is_better else 'rise'} in the {subject}"
    if not previous:
        return _skipped(limit, subject, FIRST_RUN, name)
    known = previous.name_for(name, record)
    was = None if known is None else previous.scores[known].get(limit.metric)
    if was is None:
        return _skipped(limit, subject, f"The run of {previous.as_of} has no such score.", name)
    # Rounded, so that 0.8 to 0.7 is a drop of 0.1 and no more.
    worse = round(was - value if metric.higher_is_better else value - was, 12)
    subject += f" since {previous.as_of} ({figure(was)} to {figure(value)})"
    return _held(limit, subject, max(worse, 0.0), name)


def _held(
    limit: Limit, subject: str, value: float | None, name: str | None = None, why: str | None = None
) -> Gate:
    return gate(
        limit.rule, subject, value, limit.sign, limit.bound, clustering=name, why_undefined=why
    )


def _skipped(limit: Limit, subject: str, why: str | None, name: str | None = None) -> Gate:
    return Gate(
        rule=limit.rule,
        clustering=name,
        value=None,
        limit=limit.bound,
        passed=True,
        skipped=True,
        text=f"{subject} was not checked. {why}",
    )
