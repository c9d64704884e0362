"""Any set of label metrics for contingency tables, sharing the work between them."""

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, cast

from clusterreport.engines.reductions import Contingency, Ints
from clusterreport.metrics import information, matching, pairs
from clusterreport.metrics.measure import NO_ROWS, Measure, past_limit
from clusterreport.metrics.numerics import shuffles
from clusterreport.metrics.numerics.expected import MAX_SIZE_PAIRS, expected_vi
from clusterreport.metrics.uncertainty.intervals import intervals
from clusterreport.parallel import side_by_side

_TOO_MANY_SIZES = past_limit(
    f"The expected mutual information is limited to {MAX_SIZE_PAIRS:,} pairs of distinct sizes."
)


class Scored(NamedTuple):
    measures: dict[str, Measure]
    rows: int
    matched: Ints | None = None
    """The cells of the best matching, where a metric needed it."""


def score_table(table: Contingency | None, keys: Sequence[str]) -> Scored:
    """With everything known of each score: its interval, and what chance would score."""
    if table is None:
        return Scored(dict.fromkeys(keys, NO_ROWS), 0)
    (scored,) = score_tables([table], keys, keys)
    if shuffles.KEYS.intersection(keys):
        for key, chance in shuffles.by_chance(table).items():
            if key in keys:
                scored.measures[key] = scored.measures[key]._replace(chance=chance)
    return scored


def value_of(table: Contingency | None, key: str) -> float | None:
    return None if table is None else score_tables([table], [key])[0].measures[key].value


def score_tables(
    tables: Sequence[Contingency], keys: Sequence[str], with_interval: Collection[str] = ()
) -> list[Scored]:
    needs_expectation = any(key == "ami" or key in information.SCORES for key in keys)
    expectations = expected_vi(tables) if needs_expectation else [None] * len(tables)
    return [
        _score(table, keys, expected, with_interval)
        for table, expected in zip(tables, expectations, strict=True)
    ]


def _score(
    table: Contingency, keys: Sequence[str], expected: float | None, with_interval: Collection[str]
) -> Scored:
    needs_matching = "accuracy" in keys or "moved_share" in keys
    searches: list[Callable[[], Any]] = [
        lambda: matching.matched_cells(table) if needs_matching else None,
        lambda: _nca(table) if "nca" in keys else None,
    ]
    matched, nca = side_by_side(operator.call, searches, len(table.weight))
    chance = {} if expected is None else information.by_chance(table, expected)
    if any(key.startswith("bcubed") for key in keys):
        chance |= matching.bcubed_by_chance(table)
    shuffled = pairs.by_chance(table.pairs)

    def measure(key: str) -> Measure:
        if key in pairs.SCORES:
            return Measure(pairs.SCORES[key](table.pairs), chance=pairs.SCORES[key](shuffled))
        if score := information.SCORES.get(key) or matching.SCORES.get(key):
            return Measure(score(table), chance=chance.get(key))
        if key == "ami":
            if expected is None:
                return _TOO_MANY_SIZES
            return Measure(information.ami(table, expected), chance=0.0)
        if key == "nca":
            return cast(Measure, nca)
        if matched is None:
            return matching.TOO_TANGLED
        staying = matching.matched_items(table, matched)
        return Measure((staying if key == "accuracy" else table.items - staying) / table.items)

    measures = {key: measure(key) for key in keys}
    values = {
        key: value
        for key in with_interval
        if key != "moved_share" and (value := measures[key].value) is not None
    }
    for key, interval in (intervals(table, values) if values else {}).items():
        if isinstance(interval, str):
            measures[key] = measures[key]._replace(note=interval)
        else:
            measures[key] = measures[key]._replace(low=interval[0], high=interval[1])
    return Scored(measures, table.items, matched)


def _nca(table: Contingency) -> Measure:
    if table.pairs.identical:
        return Measure(1.0)
    if table.pairs.reference == table.pairs.total:
        return matching.ONE_CLASS
    value = matching.nca(table)
    return matching.TOO_TANGLED if value is None else Measure(value)
