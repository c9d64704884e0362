"""The public functions."""

import logging
import os
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from clusterreport.api.results import Comparison, Evaluation
from clusterreport.comparison.run import run_comparison
from clusterreport.evaluation.missing_pred import missing_pred
from clusterreport.evaluation.run import run_evaluation
from clusterreport.options import (
    CompareOptions,
    Distance,
    EvaluateOptions,
    NameList,
    Noise,
    Presenting,
    Scale,
    TruthSample,
)
from clusterreport.outputs import PathLike
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.presenting import presented
from clusterreport.result.stored import read_result
from clusterreport.sources import input_files
from clusterreport.sources.memory import WithColumn

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clusterreport.api.past import History

__all__ = ["Comparison", "Evaluation", "compare", "evaluate", "history", "load", "run"]

Label = int | float | Decimal | str
ClusterNames = Mapping[Any, str] | Sequence[str]


def evaluate(
    data: object,
    *,
    pred: NameList | Mapping[str, NameList] | None = None,
    truth: str | int | None = None,
    truth_data: object = None,
    truth_sample: TruthSample = "rows",
    id: NameList | None = None,
    features: "NameList | NDArray[Any] | None" = None,
    count: str | int | None = None,
    by: NameList | None = None,
    describe: NameList | None = None,
    categories: NameList | None = None,
    examples: int = 0,
    coordinates: NameList | None = None,
    outcome: str | int | None = None,
    value: str | int | None = None,
    metrics: NameList | None = None,
    primary: str | None = None,
    min_difference: float | None = None,
    noise: Noise = "cluster",
    noise_label: Label | Sequence[Label] = -1,
    distance: Distance = "euclidean",
    scale: Scale = "none",
    silhouette_sample: int = 50_000,
    seed: int = 0,
    projection: bool = True,
    focus: NameList | None = None,
    title: str | None = None,
    names: ClusterNames | None = None,
    note: str | None = None,
    require: NameList | None = None,
    where: str | pl.Expr | None = None,
    table: str | None = None,
    separator: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    encoding: str | None = None,
    column_names: NameList | None = None,
    null_values: NameList | None = None,
    sheet: str | int | None = None,
) -> Evaluation:
    """Score one or more clusterings, and say which to use.

    Args:
        data: A file, folder, glob or URL, or a list of them; a Polars, pandas or Arrow frame;
            a dict of arrays; a Spark DataFrame, DuckDB relation or Ibis table.
        pred: The clusterings' columns, or patterns such as `k*`. Required. A mapping gives a name
            to a column, or to several that are refits of one method: `{"kmeans": "km_s*"}`.
        truth: The column of reference labels, null where unknown.
        truth_data: Another source that holds `truth`, joined on `id`.
        truth_sample: How the truth was drawn: `rows`, whole `clusters` with equal chance, or whole
            `clusters_by_size`. With the last two, a row with no truth is in no sampled class.
        id: The key columns, for `truth_data` and for `Evaluation.records`.
        features: Numeric columns, patterns such as `spend_*`, or one embedding column. Beside
            a table in memory, also the 2-D array itself.
        count: A whole-number column: the row stands for that many items.
        by: Columns to break the result down by, one at a time.
        describe: Columns or patterns, of any type, that say who is in each cluster.
        categories: Described columns that hold codes and not amounts, such as a region's number.
        examples: How many typical rows to show for each cluster, with their `id` and described
            columns. One borderline row is added. See `Evaluation.examples`.
        coordinates: Two numeric columns, such as a UMAP, to draw the map on. They are not scored.
        outcome: A numeric or two-valued column that useful clusters would tell apart.
        value: A numeric column to add up for each cluster, such as revenue.
        metrics: The keys of the metrics to compute. By default, all that the input allows.
        primary: The metric that decides the verdict: `ari` with truth (`pair_f1` for a sample of
            clusters), else `outcome_explained` with an outcome, else `structure`.
        min_difference: The smallest lead that wins. For a metric with no upper limit, it is a
            share of the runner-up's score. By default it is 0.01 or, where an outcome decides, a
            tenth of the leader's score if that is less.
        noise: Whether a clustering's noise rows are one cluster, dropped, or singletons.
        noise_label: The label that means noise, or several that are then one.
        distance: The distance for `structure`, `silhouette` and `dbcv`. With `precomputed`, the
            features are a square matrix of distances.
        scale: `standard` gives each feature mean 0 and variance 1 first.
        silhouette_sample: The silhouette is exact up to this many rows. Past that, it is estimated
            from a sample of this size.
        seed: The random seed for every sample.
        projection: False keeps individual rows out of the outputs.
        focus: Clusterings to add to the table of scores, and to draw charts of.
        title: The page's title. By default it is the name of the source.
        names: Names for clusters, by label: `{"3": "Champions"}`. With several clusterings, a
            label needs its clustering as a prefix: `{"k4:3": "Champions"}`.
        note: Your own text, such as the decision taken. It is shown under the headline.
        require: Gates, such as `ari>=0.8` or `gmm:ari>=0.8`. See `Evaluation.passed`.
        where: A SQL condition or Polars expression that rows must pass.
        table: The table, where `data` is a database URL.
        separator: A text file's separator, if it can't be worked out.
        quote: The character around a text file's values, if not `"`. Empty means none.
        escape: The character before a quote or separator inside a value, such as a backslash.
        encoding: A text file's encoding, if it isn't UTF-8.
        column_names: The names of the columns of a text file that has no header.
        null_values: The texts that mean null.
        sheet: The sheet of an Excel workbook, by its name or its number.

    Returns:
        An `Evaluation`, with the verdict, the scores and the report.

    Raises:
        InputError: The data or an option can't be used.

    Example:
        >>> columns = {"truth": [1, 1, 1, 2, 2, 3], "found": [1, 1, 2, 2, 3, 3]}
        >>> result = cr.evaluate(columns, truth="truth", pred="found")
        >>> round(result.score("ari"), 3)
        0.074
    """
    if getattr(features, "ndim", 1) == 2:
        data, features = WithColumn(data, "features", features), "features"
    given = dict(locals())
    options = EvaluateOptions.parse({name: given[name] for name in EvaluateOptions.model_fields})
    if not options.pred:
        raise missing_pred(data, options)
    result, records, tables = run_evaluation(data, options)
    # Listing thousands of files for a second time can take a fifth of the run.
    read = tables.engine.origin.local_files or input_files(data)
    return Evaluation(result, (*read, *input_files(truth_data)), records)


def compare(
    before: object,
    after: object,
    *,
    id: NameList,
    label: str | int,
    label_after: str | int | None = None,
    value: str | int | None = None,
    noise: Noise = "cluster",
    noise_label: Label | Sequence[Label] = -1,
    metrics: NameList | None = None,
    title: str | None = None,
    require: NameList | None = None,
    where: str | pl.Expr | None = None,
    where_after: str | pl.Expr | None = None,
    table: str | None = None,
    separator: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    encoding: str | None = None,
    column_names: NameList | None = None,
    null_values: NameList | None = None,
    sheet: str | int | None = None,
) -> Comparison:
    """Compare who is grouped with whom in two exports, whatever the clusters are called.

    The options that are not listed here are those of `evaluate`, and apply to both exports.

    Args:
        before: The earlier export, which is the reference; any source that `evaluate` takes.
        after: The later export.
        id: The key columns that the two are joined on.
        label: The cluster column. A null label counts as absent.
        label_after: That column in `after`, where its name differs.
        value: A numeric column of `before`, such as revenue, for `moved_value_share`.
        noise: Whether noise rows are one cluster, dropped (absent), or singletons, on both sides.
        noise_label: The label that means noise, or several that are then one.
        metrics: The label metrics to compute; `moved_share` always is.
        title: The page's title.
        require: Gates, such as `moved_share<=0.1`. See `Comparison.passed`.
        where_after: The filter for `after`, in place of `where`.
        table: The table, where the sources are database URLs.

    Returns:
        A `Comparison`, which says who changed cluster and what became of each cluster.

    Raises:
        InputError: Ids repeat, none is in both exports, or an option can't be used.

    Example:
        >>> before = {"id": [1, 2, 3, 4, 5], "segment": ["a", "a", "a", "b", "b"]}
        >>> after = {"id": [1, 2, 3, 4, 5], "segment": [7, 7, 9, 9, 9]}
        >>> change = cr.compare(before, after, id="id", label="segment")
        >>> change.headline
        '20% of ids changed cluster.'
        >>> change.moved.rows()
        [(3, 'a', '9')]
    """
    given = dict(locals())
    options = CompareOptions.parse({name: given[name] for name in CompareOptions.model_fields})
    result, joined = run_comparison(before, after, options)
    return Comparison(result, (*input_files(before), *input_files(after)), joined)


def load(
    path: PathLike, *, names: ClusterNames | None = None, note: str | None = None
) -> Evaluation | Comparison:
    """Open a result that `to_json` or `--json` wrote. Its data is not needed.

    Args:
        path: The file. It is not changed.
        names: Names for an evaluation's clusters, as in `evaluate`. Here, a label with no prefix
            is of the recommended clustering. Other clusters keep the names that they had.
        note: Your own text to show under the headline, in place of any that the result has.

    Returns:
        The `Evaluation` or the `Comparison` that was stored.

    Raises:
        InputError: The file is missing, isn't a result, or is from a later release.

    Example:
        >>> cr.evaluate({"segment": [0, 0, 1]}, pred="segment").to_json("result.json")
        >>> result = cr.load("result.json", names={"0": "Loyal"})
        >>> result.clusters["name"].to_list()
        ['Loyal', None]
    """
    file = Path(path).expanduser()
    added = Presenting.parse({"names": names, "note": note})
    result = presented(read_result(file), added.names, added.note)
    if isinstance(result, EvaluationResult):
        return Evaluation(result, [file])
    return Comparison(result, [file])


def run(job: PathLike, as_of: date | str | None = None) -> Evaluation:
    """Run a job file as `clusterreport run` does: store the run, and write its outputs.

    A failed gate raises nothing: see `Evaluation.passed`. Remarks go to the logger `clusterreport`.

    Args:
        job: The job file, in TOML.
        as_of: The run's date, as a `date` or as text such as `2026-01-31`. By default it is today.

    Returns:
        The run's `Evaluation`. Its `headline` says what changed.

    Raises:
        InputError: The job or the data can't be used.

    Example:
        >>> cr.run("sample_data/weekly/job.toml", as_of="2026-01-05").headline
        'This is the first run, with 5 segments.'
    """
    from clusterreport.jobs.job_paths import date_of
    from clusterreport.jobs.run import run_job

    say = logging.getLogger("clusterreport").warning
    result, _, records, inputs = run_job(Path(job).expanduser(), date_of(as_of, "'as_of'"), say)
    return Evaluation(result, inputs, records)


def history(folder: PathLike) -> "History":
    """Open the history of a job. Nothing in it is changed.

    Args:
        folder: The path or the URL that the job file gives as `history`.

    Returns:
        A `History`, which has the runs as frames.

    Raises:
        InputError: The folder can't be read, holds no run, or holds one from a later release.

    Example:
        >>> first = cr.run("sample_data/weekly/job.toml", as_of="2026-01-05")
        >>> past = cr.history("sample_data/weekly/history")
        >>> past.segments.filter(name="VIP")["size"].to_list()
        [313]
    """
    from clusterreport.api.past import History
    from clusterreport.jobs.history_frames import open_history
    from clusterreport.jobs.stores.urls import target_of

    return History(open_history(target_of(os.fspath(folder), "'folder'")))
