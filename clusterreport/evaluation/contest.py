"""The primary metric on the rows that all clusterings label, and the verdict that follows."""

from collections.abc import Mapping

import numpy as np

from clusterreport.engines.protocol import WEIGHT
from clusterreport.engines.reductions import Contingency, Ints
from clusterreport.engines.tables import Tables
from clusterreport.evaluation import verdict
from clusterreport.evaluation.intrinsic import Intrinsic, score_features
from clusterreport.metrics.extrinsic import score_tables
from clusterreport.metrics.measure import NO_ROWS, Measure
from clusterreport.metrics.uncertainty.intervals import PAIRED, paired_interval
from clusterreport.options import EvaluateOptions
from clusterreport.result.evaluation import Verdict
from clusterreport.sources.source import label_column


def on_labels(
    own: verdict.Candidates,
    tables: Tables,
    own_tables: Mapping[int, Contingency | None],
    truth: int,
    clusterings: Mapping[int, str],
    options: EvaluateOptions,
) -> Verdict:
    """`own` is the contest on each clustering's own rows."""
    common, contest, by_place = tables.in_common(), own, own_tables
    if common is not tables:
        common.fetch([(truth, place) for place in clusterings])
        by_place = {place: common.table(truth, place) for place in clusterings}
        measures = {
            clusterings[p]: _measure(table, own.metric.key) for p, table in by_place.items()
        }
        rows = max(table.items if table else 0 for table in by_place.values())
        contest = own._replace(measures=measures, rows=rows)
    places = {name: place for place, name in clusterings.items()}

    def paired(leader: str, second: str) -> verdict.Interval | None:
        first, other = by_place[places[leader]], by_place[places[second]]
        if own.metric.key not in PAIRED or first is None or other is None:
            return None
        grouping = (truth, places[leader], places[second])
        cells = common.scored_cells(grouping).sort(list(map(label_column, grouping)))
        classes, ours, theirs = (cells[label_column(place)].to_numpy() for place in grouping)
        return paired_interval(
            own.metric.key,
            first,
            other,
            _cells_in(first, classes, ours),
            _cells_in(other, classes, theirs),
            cells[WEIGHT].to_numpy(),
            contest.values[leader] - contest.values[second],
        )

    return verdict.decide(contest, options.min_difference, paired)


def on_features(
    own: verdict.Candidates,
    tables: Tables,
    intrinsic: Intrinsic,
    clusterings: Mapping[int, str],
    options: EvaluateOptions,
) -> Verdict:
    common, contest = tables.in_common(), own
    if common is not tables and intrinsic.shapes:
        space = next(iter(intrinsic.shapes.values())).space
        again = score_features(common, [own.metric.key], options, space=space)
        measures = {
            name: again.measure(place, own.metric.key) for place, name in clusterings.items()
        }
        contest = own._replace(measures=measures, rows=again.items or 0)
    return verdict.decide(contest, options.min_difference, lambda leader, second: None)


def _measure(table: Contingency | None, key: str) -> Measure:
    return score_tables([table], [key])[0].measures[key] if table else NO_ROWS


def _cells_in(table: Contingency, rows: Ints, columns: Ints) -> Ints:
    """Where these cells are in `table`, whose own are sorted by row and then column."""
    width = table.column.max() + 1
    cells: Ints = np.searchsorted(table.row * width + table.column, rows * width + columns)
    return cells
