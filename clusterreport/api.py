"""The public functions, and the classes of what they return."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import polars as pl

from clusterreport.comparison.matching import JoinedExports, mapping_of
from clusterreport.comparison.run import run_comparison
from clusterreport.errors import InputError, did_you_mean
from clusterreport.evaluation.records import NEEDS_ID, Records
from clusterreport.evaluation.run import run_evaluation
from clusterreport.evaluation.suggestion import missing_pred
from clusterreport.gates import clustering_named
from clusterreport.metrics import lookup
from clusterreport.options import CompareOptions, Distance, EvaluateOptions, NameList, Noise, Scale
from clusterreport.outputs import PathLike, check_outputs, write_files
from clusterreport.result.base import Finding, Gate
from clusterreport.result.comparison import ComparisonResult, Event, Membership
from clusterreport.result.evaluation import EvaluationResult, Verdict
from clusterreport.result.stored import read_result
from clusterreport.sources import input_files
from clusterreport.sources.memory import with_column

if TYPE_CHECKING:
    from altair import TopLevelMixin
    from numpy.typing import NDArray

Kind = TypeVar("Kind", EvaluationResult, ComparisonResult)


class Facade(Generic[Kind]):
    """What the results of `evaluate` and `compare` have in common."""

    def __init__(self, result: Kind, inputs: Iterable[Path] = ()) -> None:
        self._result: Kind = result
        self._inputs = tuple(inputs)

    @property
    def scores(self) -> pl.DataFrame:
        """One row per clustering and metric."""
        return self._result.scores.clone()

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What a plain table of scores would hide, most important first."""
        return self._result.findings

    @property
    def gates(self) -> tuple[Gate, ...]:
        return self._result.gates

    @property
    def passed(self) -> bool:
        """Whether no gate failed."""
        return self._result.passed

    @property
    def charts(self) -> "dict[str, TopLevelMixin]":
        """The report's Altair charts, by name."""
        from clusterreport.report.sections import charts

        return charts(self._result)

    def score(self, metric: str, clustering: str | None = None) -> float | None:
        """Return one score, or None where it is undefined. A lone clustering needn't be named."""
        scores, key = self._result.scores, lookup(metric).key
        computed = scores["metric"].unique(maintain_order=True).to_list()
        if key not in computed:
            listing = f"These were: {', '.join(computed)}" if computed else "No metric was"
            raise InputError(f"{key!r} was not computed.{did_you_mean(key, computed)} {listing}.")
        names = scores["clustering"].unique(maintain_order=True).to_list()
        if clustering is None and len(names) > 1:
            raise InputError(f"Name a clustering: one of {', '.join(map(repr, names))}.")
        name = names[0] if clustering is None else clustering_named(clustering, names, "The call")
        value: float | None = scores.filter(metric=key, clustering=name)["value"][0]
        return value

    @overload
    def to_html(self, path: None = None) -> str: ...
    @overload
    def to_html(self, path: PathLike) -> None: ...
    def to_html(self, path: PathLike | None = None) -> str | None:
        """Write the report as one offline page, or return its text."""
        from clusterreport.report.page import html

        self._check(path)
        return _deliver(html(self._result), path)

    @overload
    def to_json(self, path: None = None) -> str: ...
    @overload
    def to_json(self, path: PathLike) -> None: ...
    def to_json(self, path: PathLike | None = None) -> str | None:
        """Write all that the page shows, for `load` and for other programs, or return it."""
        self._check(path)
        return _deliver(self._result.model_dump_json() + "\n", path)

    @overload
    def to_markdown(self, path: None = None) -> str: ...
    @overload
    def to_markdown(self, path: PathLike) -> None: ...
    def to_markdown(self, path: PathLike | None = None) -> str | None:
        """Write a summary for a chat or a pull request, or return it."""
        from clusterreport.report.markdown import markdown

        self._check(path)
        return _deliver(markdown(self._result), path)

    def _batches(self, table: str) -> Iterable[pl.DataFrame]:
        """Return one of the tables that a command writes, in parts."""
        return [getattr(self, table)]

    def _check(self, path: PathLike | None) -> None:
        check_outputs([] if path is None else [path], self._inputs)

    def _repr_html_(self) -> str:
        from clusterreport.report.page import notebook

        return notebook(self._result)


def _deliver(text: str, path: PathLike | None) -> str | None:
    if path is None:
        return text
    write_files({path: text})
    return None


class Evaluation(Facade[EvaluationResult]):
    """What `evaluate` returns. It needs no data to render."""

    def __init__(
        self, result: EvaluationResult, inputs: Iterable[Path] = (), records: Records | None = None
    ) -> None:
        super().__init__(result, inputs)
        self._records = records

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_records": None}  # An open source can't go to another process.

    @property
    def verdict(self) -> Verdict:
        return self._result.verdict

    @property
    def slices(self) -> pl.DataFrame:
        """`scores` for each value (`slice`) of each column of `by`."""
        return self._result.slices.clone()

    @property
    def agreement(self) -> pl.DataFrame:
        """`scores` of each clustering against each earlier one (`reference`)."""
        return self._result.agreement.clone()

    @property
    def clusters(self) -> pl.DataFrame:
        """Each cluster's size, scores, value and rule, largest first."""
        return self._result.clusters.clone()

    @property
    def classes(self) -> pl.DataFrame:
        """How each clustering holds each class of the truth, largest first."""
        return self._result.classes.clone()

    @property
    def profiles(self) -> pl.DataFrame:
        """Each feature's mean in each cluster, against its overall mean."""
        return self._result.profiles.clone()

    @property
    def descriptions(self) -> pl.DataFrame:
        """The outcome and each column of `describe` in each cluster, the most telling first."""
        return self._result.descriptions.clone()

    @cached_property
    def records(self) -> pl.DataFrame:
        """Each id's cluster in each clustering, with its silhouette and whether it is misplaced.

        The first use reads the source again.
        """
        return pl.concat(self._batches("records"))

    def _batches(self, table: str) -> Iterable[pl.DataFrame]:
        if self._records:
            return self._records.batches()
        stored = "A stored result holds no ids. Run `evaluate` again for the records."
        raise InputError(stored if self._result.provenance.options.get("id") else NEEDS_ID)

    def __repr__(self) -> str:
        return f"<Evaluation {self.verdict.text!r}>"


class Comparison(Facade[ComparisonResult]):
    """What `compare` returns. It needs no data to render."""

    def __init__(
        self,
        result: ComparisonResult,
        inputs: Iterable[Path] = (),
        joined: JoinedExports | None = None,
    ) -> None:
        super().__init__(result, inputs)
        self._joined = joined

    @property
    def membership(self) -> Membership:
        """How many ids are in `both` exports, `entered`, `left`, and `moved` cluster."""
        return self._result.membership

    @property
    def events(self) -> tuple[Event, ...]:
        """Which clusters disappeared, split, merged, emerged or survived."""
        return self._result.events

    @property
    def mapping(self) -> pl.DataFrame:
        """Each later cluster (`after`), its match (`before`, or null), `size` and `overlap`."""
        return self._joined.mapping() if self._joined else mapping_of(self._result.clusters)

    @cached_property
    def moved(self) -> pl.DataFrame:
        """The ids that changed cluster, with their labels `before` and `after`.

        The first use reads both exports again.
        """
        if self._joined is None:
            raise InputError(
                "A stored result holds no ids. Run `compare` again for the moved ones."
            )
        return self._joined.moved()

    def __repr__(self) -> str:
        return f"<Comparison {self._result.text!r}>"


def evaluate(
    data: object,
    *,
    pred: NameList | Mapping[str, NameList] | None = None,
    truth: str | None = None,
    truth_data: object = None,
    id: NameList | None = None,
    features: "NameList | NDArray[Any] | None" = None,
    count: str | None = None,
    by: NameList | None = None,
    describe: NameList | None = None,
    outcome: str | None = None,
    value: str | None = None,
    metrics: NameList | None = None,
    primary: str | None = None,
    min_difference: float = 0.01,
    noise: Noise = "cluster",
    noise_label: int | float | Decimal | str = -1,
    distance: Distance = "euclidean",
    scale: Scale = "none",
    silhouette_sample: int = 50_000,
    seed: int = 0,
    projection: bool = True,
    title: str | None = None,
    require: NameList | None = None,
    where: str | pl.Expr | None = None,
    table: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    column_names: NameList | None = None,
    null_values: NameList | None = None,
    sheet: str | int | None = None,
) -> Evaluation:
    """Score the clusterings in the columns `pred` of `data`.

    Args:
        data: A file, folder, glob or URL, or a list of them; a Polars, pandas or Arrow frame;
            a dict of arrays; a Spark DataFrame, DuckDB relation or Ibis table.
        pred: The clusterings' columns, or patterns such as `k*`. Required. A mapping gives a name
            to a column, or to several that are refits of one method: `{"kmeans": "km_s*"}`.
        truth: The column of reference labels, null where unknown.
        truth_data: Another source that holds `truth`, joined on `id`.
        id: The key columns, for `truth_data` and for `Evaluation.records`.
        features: Numeric columns, patterns such as `spend_*`, or one embedding column. Beside
            a table in memory, also the 2-D array itself.
        count: A whole-number column: the row stands for that many items.
        by: Columns to slice by, each on its own: the label scores, or else the clusters' shares.
        describe: Columns or patterns, of any type, that say who is in each cluster.
        outcome: A numeric or two-valued column that useful clusters would tell apart.
        value: A numeric column to add up for each cluster, such as revenue.
        metrics: The keys to compute; by default, all that the input allows.
        primary: The metric that decides the verdict: `ari` with truth, else `outcome_explained`
            with an outcome, else `structure`.
        min_difference: A smaller lead is a tie; relative, for a metric with no bound.
        noise: Whether a clustering's noise rows are one cluster, dropped, or singletons.
        noise_label: The label that means noise.
        distance: For `structure`, `silhouette` and `dbcv`. With `precomputed`, the features are a
            square matrix of distances.
        scale: `standard` gives each feature mean 0 and variance 1 first.
        silhouette_sample: The rows up to which the silhouette is exact, and the sample beyond.
        seed: For every sample.
        projection: False keeps individual rows out of the outputs.
        title: Of the page; by default, the source's name.
        require: Gates, such as `ari>=0.8` or `gmm:ari>=0.8`. See `Evaluation.passed`.
        where: A SQL condition or Polars expression that rows must pass.
        table: The table, where `data` is a database URL.
        separator: Of a text file, where it can't be told.
        encoding: Of a text file that isn't UTF-8.
        column_names: For a text file with no header.
        null_values: The spellings of null in a text file.
        sheet: Of an Excel workbook.

    Raises:
        InputError: The data or an option can't be used.

    Example:
        >>> columns = {"truth": [1, 1, 1, 2, 2, 3], "found": [1, 1, 2, 2, 3, 3]}
        >>> round(evaluate(columns, truth="truth", pred="found").score("ari"), 6)
        0.074074
    """
    if getattr(features, "ndim", 1) == 2:
        data, features = with_column(data, "features", features), "features"
    given = dict(locals())
    options = EvaluateOptions.parse({name: given[name] for name in EvaluateOptions.model_fields})
    if not options.pred:
        raise missing_pred(data, options)
    result, records = run_evaluation(data, options)
    return Evaluation(result, (*input_files(data), *input_files(truth_data)), records)


def compare(
    before: object,
    after: object,
    *,
    id: NameList,
    label: str,
    label_after: str | None = None,
    value: str | None = None,
    noise: Noise = "cluster",
    noise_label: int | float | Decimal | str = -1,
    metrics: NameList | None = None,
    title: str | None = None,
    require: NameList | None = None,
    where: str | pl.Expr | None = None,
    where_after: str | pl.Expr | None = None,
    table: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    column_names: NameList | None = None,
    null_values: NameList | None = None,
    sheet: str | int | None = None,
) -> Comparison:
    """Compare who is grouped with whom in two exports, whatever the clusters are called.

    Args:
        before: The earlier export, which is the reference; any source that `evaluate` takes.
        after: The later export.
        id: The key columns that the two are joined on.
        label: The cluster column. A null label counts as absent.
        label_after: That column in `after`, where its name differs.
        value: A numeric column of `before`, such as revenue, for `moved_value_share`.
        noise: Whether noise rows are one cluster, dropped (absent), or singletons, on both sides.
        noise_label: The label that means noise.
        metrics: The label metrics to compute; `moved_share` always is.
        title: Of the page.
        require: Gates, such as `moved_share<=0.1`. See `Comparison.passed`.
        where_after: The filter for `after`, in place of `where`.
        table: The table, where the sources are database URLs.

    The other options are those of `evaluate`, and apply to both sources.

    Raises:
        InputError: Ids repeat, none is in both exports, or an option can't be used.
    """
    given = dict(locals())
    options = CompareOptions.parse({name: given[name] for name in CompareOptions.model_fields})
    result, joined = run_comparison(before, after, options)
    return Comparison(result, (*input_files(before), *input_files(after)), joined)


def load(path: PathLike) -> Evaluation | Comparison:
    """Open the JSON that `to_json` or `--json` wrote, of either kind.

    Raises:
        InputError: The file is missing, isn't a result, or is from a later release.
    """
    file = Path(path).expanduser()
    result = read_result(file)
    if isinstance(result, EvaluationResult):
        return Evaluation(result, [file])
    return Comparison(result, [file])
