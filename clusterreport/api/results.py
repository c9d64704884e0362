"""The classes of what `evaluate` and `compare` return."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import polars as pl

from clusterreport.comparison.matching import JoinedExports, mapping_of
from clusterreport.errors import InputError, did_you_mean
from clusterreport.evaluation.row_records import NEEDS_ID, Records
from clusterreport.gates import clustering_named
from clusterreport.metrics import lookup
from clusterreport.outputs import PathLike, check_outputs, write_files
from clusterreport.result.base import Finding, Gate
from clusterreport.result.comparison import ComparisonResult, Event, Membership
from clusterreport.result.evaluation import EvaluationResult, Verdict
from clusterreport.result.examples import Examples

if TYPE_CHECKING:
    from altair import TopLevelMixin

Kind = TypeVar("Kind", EvaluationResult, ComparisonResult)

_OPEN = ("_records", "_joined")
"""The attributes that hold on to a result's source, to read it again."""


class Facade(Generic[Kind]):
    """What the results of `evaluate` and `compare` have in common."""

    def __init__(self, result: Kind, inputs: Iterable[PathLike] = ()) -> None:
        self._result: Kind = result
        self._inputs = tuple(inputs)

    def __getstate__(self) -> dict[str, Any]:
        # An open source can't go to another process. Tables that were already read can.
        return {name: None if name in _OPEN else value for name, value in vars(self).items()}

    @property
    def headline(self) -> str:
        """The first sentence of the report, as plain text. In a job's run, it says what changed."""
        return self._result.headline

    @property
    def scores(self) -> pl.DataFrame:
        """A frame with one row for each clustering and metric."""
        return self._result.scores.clone()

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The `Finding`s: what a plain table of scores would hide. The most important is first."""
        return self._result.findings

    @property
    def gates(self) -> tuple[Gate, ...]:
        """A `Gate` for each limit from `require` or from a job file, with its outcome."""
        return self._result.gates

    @property
    def passed(self) -> bool:
        """True unless a gate failed. A failed gate raises no error, so check this."""
        return self._result.passed

    @property
    def charts(self) -> "dict[str, TopLevelMixin]":
        """A dict of the report's Altair charts, by name."""
        from clusterreport.report.layout import charts

        return charts(self._result)

    def score(self, metric: str, clustering: str | None = None) -> float | None:
        """Return one score, or None if it is undefined.

        Args:
            metric: The metric's key, such as `ari`.
            clustering: The clustering's name. It is only needed if there are several.

        Example:
            >>> result = cr.evaluate({"a": [1, 1, 2], "b": [5, 5, 7]}, truth="a", pred="b")
            >>> result.score("ari")
            1.0
        """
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
        """Write the report to `path`, as one page that needs no network. With no path, return it.

        Example:
            >>> result = cr.evaluate({"a": [1, 1, 2], "b": [5, 5, 7]}, truth="a", pred="b")
            >>> result.to_html("report.html")
            >>> result.to_html().startswith("<!doctype html>")
            True
        """
        from clusterreport.report.page import html

        self._check(path)
        return _deliver(html(self._result), path)

    @overload
    def to_json(self, path: None = None) -> str: ...
    @overload
    def to_json(self, path: PathLike) -> None: ...
    def to_json(self, path: PathLike | None = None) -> str | None:
        """Write the whole result to `path` as JSON, which `load` opens. With no path, return it.

        Example:
            >>> result = cr.evaluate({"a": [1, 1, 2], "b": [5, 5, 7]}, truth="a", pred="b")
            >>> import json
            >>> json.loads(result.to_json())["rows"]
            3
        """
        self._check(path)
        return _deliver(self._result.model_dump_json() + "\n", path)

    @overload
    def to_markdown(self, path: None = None) -> str: ...
    @overload
    def to_markdown(self, path: PathLike) -> None: ...
    def to_markdown(self, path: PathLike | None = None) -> str | None:
        """Write a summary to `path`, for a chat or a pull request. With no path, return it.

        Example:
            >>> result = cr.evaluate({"a": [1, 1, 2], "b": [5, 5, 7]}, truth="a", pred="b")
            >>> "Adjusted Rand index" in result.to_markdown()
            True
        """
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
    """What `evaluate` and `run` return. In a notebook, it displays as its report."""

    def __init__(
        self,
        result: EvaluationResult,
        inputs: Iterable[PathLike] = (),
        records: Records | None = None,
    ) -> None:
        super().__init__(result, inputs)
        self._records = records

    @property
    def verdict(self) -> Verdict:
        """The `Verdict`: which clustering to use, and how sure that is."""
        return self._result.verdict

    @property
    def slices(self) -> pl.DataFrame:
        """A frame like `scores`, for each value (`slice`) of each column of `by`."""
        return self._result.slices.clone()

    @property
    def agreement(self) -> pl.DataFrame:
        """A frame like `scores`, of each clustering against each earlier one (`reference`)."""
        return self._result.agreement.clone()

    @property
    def clusters(self) -> pl.DataFrame:
        """A frame with each cluster's size, name, scores, value and rule. The largest is first."""
        return self._result.clusters.clone()

    @property
    def overlaps(self) -> pl.DataFrame:
        """A frame of the pairs of clusters that are hard to tell apart. The worst is first."""
        return self._result.overlaps.clone()

    @property
    def classes(self) -> pl.DataFrame:
        """A frame that says, for each true group, which cluster holds most of it and how much."""
        return self._result.classes.clone()

    @property
    def profiles(self) -> pl.DataFrame:
        """A frame with each feature's mean in each cluster, beside its mean over all rows."""
        return self._result.profiles.clone()

    @property
    def descriptions(self) -> pl.DataFrame:
        """A frame with each cluster's figures for the outcome and for the columns of `describe`."""
        return self._result.descriptions.clone()

    @property
    def examples(self) -> pl.DataFrame:
        """A frame with typical rows of each cluster. It is empty unless you asked for `examples`.

        The columns are `clustering`, `cluster` and `kind`, and then the `id` and described ones.
        """
        return (self._result.examples or Examples()).as_frame()

    @cached_property
    def records(self) -> pl.DataFrame:
        """A frame with each id's cluster, its silhouette, and whether it is misplaced.

        It needs `id`. The first use reads the source again.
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
    """What `compare` returns. In a notebook, it displays as its report."""

    def __init__(
        self,
        result: ComparisonResult,
        inputs: Iterable[PathLike] = (),
        joined: JoinedExports | None = None,
    ) -> None:
        super().__init__(result, inputs)
        self._joined = joined

    @property
    def membership(self) -> Membership:
        """The `Membership`: how many ids are in both exports, came, went and moved."""
        return self._result.membership

    @property
    def events(self) -> tuple[Event, ...]:
        """The `Event`s: which clusters disappeared, split, merged, emerged or survived."""
        return self._result.events

    @property
    def mapping(self) -> pl.DataFrame:
        """A frame with each later cluster (`after`), its match (`before`), `size` and `overlap`."""
        return self._joined.mapping() if self._joined else mapping_of(self._result.clusters)

    @cached_property
    def moved(self) -> pl.DataFrame:
        """A frame of the ids that changed cluster, with their labels `before` and `after`.

        The first use reads both exports again.
        """
        if self._joined is None:
            raise InputError(
                "A stored result holds no ids. Run `compare` again for the moved ones."
            )
        return self._joined.moved()

    def __repr__(self) -> str:
        return f"<Comparison {self._result.text!r}>"
