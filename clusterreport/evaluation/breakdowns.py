"""Label scores beyond the main table: by slice, between clusterings, and without noise."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import polars as pl

from clusterreport.catalog import METRICS
from clusterreport.engines.local.counting import regroup
from clusterreport.engines.tables import Tables
from clusterreport.errors import InputError
from clusterreport.metrics.extrinsic import Scored, score_tables, value_of
from clusterreport.metrics.measure import NO_ROWS, Measure
from clusterreport.result.base import Row
from clusterreport.result.evaluation import (
    SMALL_SLICE,
    AgreementScore,
    NoiseEffect,
    SliceScore,
    Slicing,
)
from clusterreport.sources.source import label_column

MAX_SLICES = 10_000

_SMALL = {"reason": "small_slice", "note": f"Fewer than {SMALL_SLICE} rows: read it with care."}
_DATE = r"^\d{4}-(0[1-9]|1[0-2])(-\d\d([T ]\d\d:\d\d.*)?)?$"
_NOTABLE_NOISE_EFFECT = 0.02


def score_frame(
    row: type[Row], keys: Sequence[str], rows: Iterable[tuple[tuple[Any, ...], Measure]]
) -> pl.DataFrame:
    """A table of `row` from measures, each with its values of the other columns, `keys`."""
    dtypes = row.dtypes()
    schema = {name: dtypes[name] for name in (*keys, *Measure._fields)}
    return pl.DataFrame([(*named, *measure) for named, measure in rows], schema, orient="row")


def slicing(tables: Tables, place: int, name: str) -> Slicing:
    labels = tables.labels[place]
    count = len(labels) + (labels.missing > 0)
    if count > MAX_SLICES:
        raise InputError(
            f"The column {name!r} has {count:,} values, and 'by' is limited to {MAX_SLICES:,} "
            "slices. Slice by a coarser column, such as a month rather than a time."
        )
    temporal = len(labels) > 0 and labels.text.str.contains(_DATE).all()
    return Slicing(by=name, slices=count, temporal=temporal)


def slice_scores(
    tables: Tables,
    truth: int,
    clusterings: Mapping[int, str],
    slicers: Mapping[int, str],
    keys: Sequence[str],
    leading: str,
) -> pl.DataFrame:
    """Only `leading` gets intervals, which would otherwise take most of the time."""
    rows = []
    for by, by_name in slicers.items():
        spelt = [*tables.labels[by].text, None]
        for place, name in clusterings.items():
            slices = tables.slices(by, truth, place)
            scores = score_tables(list(slices.values()), keys, [leading])
            for code, scored in zip(slices, scores, strict=True):
                for key, measure in scored.measures.items():
                    if scored.rows < SMALL_SLICE and measure.value is not None:
                        measure = measure._replace(**_SMALL)  # type: ignore[arg-type]
                    rows.append(((by_name, spelt[code], name, key, scored.rows), measure))
    return score_frame(SliceScore, ("by", "slice", "clustering", "metric", "rows"), rows)


def agreement(tables: Tables, clusterings: Mapping[int, str], keys: Sequence[str]) -> pl.DataFrame:
    rows = []
    for (first, reference), (second, name) in combinations(clusterings.items(), 2):
        table = tables.table(first, second)
        nothing = Scored(dict.fromkeys(keys, NO_ROWS), 0)
        scored = score_tables([table], keys, ["ari"])[0] if table else nothing
        rows += [((reference, name, key, scored.rows), m) for key, m in scored.measures.items()]
    return score_frame(AgreementScore, ("reference", "clustering", "metric", "rows"), rows)


def noise_effects(
    tables: Tables,
    truth: int,
    clusterings: Mapping[int, str],
    key: str,
    scored: Mapping[int, Scored],
) -> dict[int, NoiseEffect]:
    """For clusterings with noise, `key` under both rules, and how the best other does there."""
    sign = 1 if METRICS[key].higher_is_better else -1
    values = {p: sign * v for p, s in scored.items() if (v := s.measures[key].value) is not None}
    effects, rivals = {}, {}
    for place in (place for place in clusterings if tables.labels[place].noise is not None):
        kept = value_of(tables.table(truth, place, "cluster"), key)
        dropped = value_of(tables.table(truth, place, "drop"), key)
        if kept is None or dropped is None:
            continue
        effects[place] = NoiseEffect(metric=key, as_cluster=kept, dropped=dropped)
        others = [other for other in values if other != place]
        if others and abs(dropped - kept) >= _NOTABLE_NOISE_EFFECT:
            rivals[place] = max(others, key=lambda p: (tables.labels[p].noise is None, values[p]))
    tables.fetch([(truth, place, rival) for place, rival in rivals.items()])
    for place, rival in rivals.items():
        cells = tables.scored_cells((truth, place, rival))
        cells = cells.filter(pl.col(label_column(place)) != tables.labels[place].noise)
        cells = regroup(cells, [label_column(truth), label_column(rival)])
        value = value_of(tables.table_of(cells, truth, rival), key)
        update = {"rival": clusterings[rival], "rival_on_same_rows": value}
        effects[place] = effects[place].model_copy(update=update)
    return effects
