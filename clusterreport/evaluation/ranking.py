"""Gathers the evidence for the verdict: the primary metric, on the rows that all label."""

from collections.abc import Mapping

import numpy as np

from clusterreport.engines import WEIGHT, Contingency, Ints, Space, Tables
from clusterreport.evaluation.features import score_features
from clusterreport.evaluation.verdict import Candidates, decide
from clusterreport.metrics.measure import NO_ROWS
from clusterreport.metrics.scoring import FROM_FEATURES, INTERVALS, score_tables
from clusterreport.metrics.uncertainty.intervals import Interval, paired_interval
from clusterreport.options import EvaluateOptions
from clusterreport.result.evaluation import Verdict
from clusterreport.sources.source import TRUTH


def rank(
    own: Candidates,
    tables: Tables,
    against_truth: Mapping[str, Contingency],
    space: Space | None,
    options: EvaluateOptions,
) -> Verdict:
    """Return the verdict. `own` and `against_truth` are of each clustering's own rows."""
    key, names = own.metric.key, tables.engine.columns.clusterings
    common, candidates = tables.within(names), own
    if common is not tables:
        if key in FROM_FEATURES:
            scores = score_features(common, [key], options, space).measures
        else:
            against_truth = common.against(TRUTH, names)
            found = score_tables([*against_truth.values()], [key])
            scores = dict(zip(against_truth, found, strict=True))
        measures = {name: scores[c][key] if c in scores else NO_ROWS for c, name in names.items()}
        candidates = own._replace(measures=measures)
    columns = {name: column for column, name in names.items()}

    def paired(leader: str, second: str) -> Interval | None:
        if key not in INTERVALS or not INTERVALS[key].paired:
            return None
        grouping = (TRUTH, columns[leader], columns[second])
        cells = common.cells(grouping).sort(grouping)
        classes, *clusters = (cells[column].to_numpy() for column in grouping)
        first, other = (against_truth[column] for column in grouping[1:])
        return paired_interval(
            INTERVALS[key],
            first,
            other,
            _cells_in(first, classes, clusters[0]),
            _cells_in(other, classes, clusters[1]),
            cells[WEIGHT].to_numpy(),
            candidates.values[leader] - candidates.values[second],
        )

    return decide(candidates, options.min_difference, paired)


def _cells_in(table: Contingency, rows: Ints, columns: Ints) -> Ints:
    """Return the index of each of these cells in `table`, which is sorted by row and column."""
    width = table.column.max() + 1
    cells: Ints = np.searchsorted(table.row * width + table.column, rows * width + columns)
    return cells
