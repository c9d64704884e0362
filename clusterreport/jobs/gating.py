"""A job's gates: from `[[gates]]` tables to rules, and from a run's figures to outcomes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated

from pydantic import Field

from clusterreport.errors import InputError
from clusterreport.gates import Against, Rule, Step, parse_rule
from clusterreport.metrics import INTRINSIC_METRICS, METRICS, known_key
from clusterreport.options import Options
from clusterreport.result.base import Gate, Result
from clusterreport.result.run import Reference, RunRecord
from clusterreport.text import figure, listed, shortened

Number = Annotated[float, Field(strict=True)]

FIRST_RUN = "There is no earlier run."

_COUNTS = ("rows", "null_share", "disappeared")
_OF_A_COMPARISON = {
    "moved_share": "The share of ids moved since",
    "disappeared": "The number of clusters that disappeared since",
}


class GateTable(Options):
    metric: str
    clustering: str | None = None
    against: Against | None = None
    min: Number | None = None
    max: Number | None = None
    max_drop: Annotated[Number, Field(ge=0)] | None = None
    max_change: Annotated[Number, Field(ge=0)] | None = None


def rules_of(table: GateTable, max_sign: str = "<=") -> list[Rule]:
    """Return a rule for each limit that a `[[gates]]` table sets."""
    key = known_key(table.metric, [*_COUNTS, *METRICS], "A gate takes")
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

    def rule(sign: str, limit: float | None, step: Step | None = None) -> Iterator[Rule]:
        named = "" if table.clustering is None else f"{table.clustering}:"
        implied = against == "previous" and key in _OF_A_COMPARISON
        aspect = step or (against and not implied and f"against {against}")
        if limit is not None:
            text = f"{named}{key}{f' {aspect}' if aspect else ''}{sign}{limit:.12g}"
            yield Rule(text, key, sign, limit, table.clustering, against, step)

    rules = [*rule(">=", table.min), *rule(max_sign, table.max)]
    rules += [*rule("<=", table.max_drop, "drop"), *rule("<=", table.max_change, "change")]
    if not rules:
        raise InputError("The gate sets no limit. Add 'min', 'max', 'max_drop' or 'max_change'.")
    return rules


def against_previous(required: str) -> Rule:
    """Return the rule for a `require` of `[compare]`, checked as a table would be."""
    rule = parse_rule(required)
    table = GateTable(
        metric=rule.metric, clustering=rule.clustering, against="previous", max=rule.limit
    )
    return rules_of(table, rule.sign)[0]


def check_rules(
    rules: Iterable[Rule],
    result: Result,
    record: RunRecord,
    previous: RunRecord | None,
    references: Mapping[str, Reference],
) -> Iterator[Gate]:
    for rule in rules:
        if rule.against:
            yield _on_comparison(rule, references[rule.against])
        elif rule.metric == "rows":
            yield _on_rows(rule, record, previous)
        else:
            for own in rule.for_each(record.scores):
                yield _on_clustering(own, result, record, previous)


def _on_comparison(rule: Rule, reference: Reference) -> Gate:
    subject = _OF_A_COMPARISON.get(rule.metric) or f"The {METRICS[rule.metric].name} against"
    subject += " the baseline of" * (rule.against == "baseline")
    subject += f" {reference.as_of or 'the previous run'}"
    if not (comparison := reference.comparison):
        if reference.broken:
            return rule.check(subject, None, reference.note)
        return rule.skip(subject, reference.note)
    if rule.metric == "disappeared":
        gone = [event.before[0] for event in comparison.events if event.kind == "disappeared"]
        named = f" (cluster {listed(gone)})" if gone else ""
        return rule.check(subject + named, comparison.event_counts["disappeared"])
    score = comparison.scores.filter(metric=rule.metric).row(0, named=True)
    return rule.check(subject, score["value"], score["note"])


def _on_rows(rule: Rule, record: RunRecord, previous: RunRecord | None) -> Gate:
    if not rule.step:
        return rule.check("The row count", record.rows)
    if not previous:
        return rule.skip("The change in rows", FIRST_RUN)
    subject = (
        f"The relative change in rows since {previous.as_of} ({previous.rows:,} to {record.rows:,})"
    )
    return rule.check(subject, abs(record.rows - previous.rows) / previous.rows)


def _on_clustering(
    rule: Rule, result: Result, record: RunRecord, previous: RunRecord | None
) -> Gate:
    name = str(rule.clustering)
    value = record.scores[name][rule.metric]
    if rule.metric == "null_share":
        return rule.check(f"The share of rows with no label in {shortened(name)}", value)
    if not rule.step:
        return rule.check_score(result.scores)
    metric = METRICS[rule.metric]
    subject = f"in the {metric.name} for {shortened(name)}"
    if value is None:
        why = result.scores.filter(clustering=name, metric=rule.metric)["note"][0]
        return rule.check(f"The change {subject}", None, why)
    subject = f"The {'drop' if metric.higher_is_better else 'rise'} {subject}"
    if not previous:
        return rule.skip(subject, FIRST_RUN)
    known = previous.name_for(name, record)
    was = None if known is None else previous.scores[known].get(rule.metric)
    if was is None:
        return rule.skip(subject, f"The run of {previous.as_of} has no such score.")
    # Rounded, so that 0.8 to 0.7 is a drop of 0.1 and no more.
    worse = round(was - value if metric.higher_is_better else value - was, 12)
    subject += f" since {previous.as_of} ({figure(was)} to {figure(value)})"
    return rule.check(subject, max(worse, 0.0))
