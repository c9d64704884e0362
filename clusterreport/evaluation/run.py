"""An evaluation from start to finish: count, score, diagnose, decide."""

from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from clusterreport.catalog import METRICS
from clusterreport.engines.connect import connect
from clusterreport.engines.protocol import Grouping
from clusterreport.engines.tables import Tables
from clusterreport.errors import InputError
from clusterreport.evaluation import breakdowns as extrinsic
from clusterreport.evaluation import contest, diagnostics, labelling, profiles, verdict
from clusterreport.evaluation.checks import checks
from clusterreport.evaluation.diagnostics import Diagnosis
from clusterreport.evaluation.findings import findings
from clusterreport.evaluation.intrinsic import Intrinsic, score_features
from clusterreport.evaluation.plan import plan_metrics
from clusterreport.gates import check_requirements, for_clusterings
from clusterreport.metrics.extrinsic import score_table
from clusterreport.metrics.measure import NO_ROWS, Measure
from clusterreport.metrics.uncertainty.significance import above_chance
from clusterreport.options import EvaluateOptions
from clusterreport.result import evaluation as model
from clusterreport.result.base import Row, Score
from clusterreport.result.provenance import provenance, source_info


def evaluation(data: object, options: EvaluateOptions) -> model.EvaluationResult:
    result = _Run(data, options).result()
    return result.model_copy(update={"findings": findings(result), "checks": checks(result)})


class _Run:
    def __init__(self, data: object, options: EvaluateOptions) -> None:
        self.data, self.options = data, options
        self.plan = plan = plan_metrics(options)
        self.link = link = connect(data, options)
        self.engine, self.truth, self.clusterings = link.engine, link.truth, link.clusterings
        self.requirements = for_clusterings(plan.requirements, list(self.clusterings.values()))

        self.tables = tables = Tables.scan(
            self.engine, self._groupings(), self.clusterings, options.noise, options.noise_label
        )
        self.slicings = [extrinsic.slicing(tables, p, name) for p, name in link.slicers.items()]
        self.against_truth = {
            place: None if self.truth is None else tables.table(self.truth, place)
            for place in self.clusterings
        }
        self._require_rows()
        self.scored = {p: score_table(t, plan.extrinsic) for p, t in self.against_truth.items()}
        self.intrinsic = Intrinsic(NO_ROWS)
        if options.features:
            yardstick = self.truth if "silhouette" in plan.intrinsic else None
            self.intrinsic = score_features(tables, plan.intrinsic, options, yardstick=yardstick)
            self._require_features()
        self.diagnoses = {
            place: Diagnosis(
                table, tables.labels[self.truth], tables.labels[place], self.scored[place].matched
            )
            for place, table in self.against_truth.items()
            if table is not None and self.truth is not None
        }

    def _groupings(self) -> list[Grouping]:
        pairs: list[Grouping] = list(combinations(self.clusterings, 2))
        if self.truth is None:
            return pairs or [tuple(self.clusterings)]
        scored = [(self.truth, place) for place in self.clusterings]
        return [*scored, *pairs, *((by, *pair) for by in self.link.slicers for pair in scored)]

    @cached_property
    def items(self) -> int:
        labels = self.tables.labels[0]
        return int(labels.sizes.sum()) + labels.missing

    def _describe(self, place: int) -> dict[str, Any]:
        name = self.engine.columns.labels[place]
        return labelling.describe(name, self.tables.labels[place], self.options.noise)

    @cached_property
    def described(self) -> dict[int, dict[str, Any]]:
        return {place: self._describe(place) for place in self.clusterings}

    def _require_rows(self) -> None:
        where = self.engine.origin.location
        names = ", ".join(map(repr, self.clusterings.values()))
        if not self.engine.rows:
            filtered = "" if self.options.where is None else " that pass 'where'"
            raise InputError(f"{where} has no rows{filtered}, so there is nothing to score.")
        rows = f"the {self.engine.rows:,} rows of {where}"
        if not self.items:
            raise InputError(f"The count {self.options.count!r} is 0 in all {rows}.")
        if not any(described["rows"] for described in self.described.values()):
            dropped = " or dropped noise" if self.options.noise == "drop" else ""
            raise InputError(f"No usable rows: {names} is null{dropped} in all {rows}.")
        if self.truth is not None and not any(self.against_truth.values()):
            raise InputError(
                f"No usable rows: none of {rows} has both the truth {self.options.truth!r} and a "
                f"label in {names}. Check the columns, or leave 'truth' out."
            )

    def _require_features(self) -> None:
        shapes = [shape for p, shape in self.intrinsic.shapes.items() if p in self.clusterings]
        if self.intrinsic.items == 0 or (shapes and not any(shape.items for shape in shapes)):
            raise InputError(
                f"No usable rows: every labelled one of the {self.engine.rows:,} rows of "
                f"{self.engine.origin.location} has a missing or infinite value among the features "
                f"({', '.join(self.engine.columns.features[:8])}). Leave out any empty feature."
            )

    def _measure(self, place: int, key: str) -> tuple[Measure, int]:
        if key in self.plan.extrinsic:
            return self.scored[place].measures[key], self.scored[place].rows
        return self.intrinsic.measure(place, key), self.intrinsic.rows(place)

    def result(self) -> model.EvaluationResult:
        plan, tables, options = self.plan, self.tables, self.options
        rows = []
        for place, name in self.clusterings.items():
            for key in (*plan.extrinsic, *plan.intrinsic):
                measure, scored_rows = self._measure(place, key)
                rows.append(((name, key, scored_rows), measure))
        scores = extrinsic.score_frame(Score, ("clustering", "metric", "rows"), rows)

        effects, slices = {}, pl.DataFrame(schema=model.SliceScore.dtypes())
        if self.truth is not None and plan.extrinsic:
            leading = plan.primary if plan.primary in plan.extrinsic else plan.extrinsic[0]
            arguments = tables, self.truth, self.clusterings
            effects = extrinsic.noise_effects(*arguments, leading, self.scored)
            slices = extrinsic.slice_scores(*arguments, self.link.slicers, plan.extrinsic, leading)
        clusterings = [self._clustering(place, effects.get(place)) for place in self.clusterings]
        listings = {place: self._clusters(place) for place in self.clusterings}
        sources, truth_join = [source_info("data", self.engine.origin, self.engine.rows)], None
        if self.link.joined:
            origin, counts = self.link.joined
            sources.append(
                source_info("truth", origin, counts.truth_matched + counts.truth_unmatched)
            )
            truth_join = model.TruthJoin(**counts._asdict())
        return model.EvaluationResult(
            title=self.engine.origin.name if options.title is None else options.title,
            rows=self.items,
            scores=scores,
            verdict=self._verdict(clusterings[0]),
            clusterings=tuple(clusterings),
            truth=self._truth(),
            truth_join=truth_join,
            features=self._features(),
            slicings=tuple(self.slicings),
            slices=slices,
            agreement=extrinsic.agreement(tables, self.clusterings, plan.agreement),
            clusters=self._stacked(model.ClusterRow, {p: t[0] for p, t in listings.items()}),
            profiles=self._stacked(model.ProfileRow, {p: t[1] for p, t in listings.items()}),
            classes=self._stacked(
                model.ClassRow, {p: d.classes() for p, d in self.diagnoses.items()}
            ),
            projection=(
                self.intrinsic.shown
                and profiles.project(
                    self.intrinsic.shown, tables.labels, self.clusterings, self.truth
                )
            )
            or None,
            gates=tuple(check_requirements(self.requirements, scores)),
            provenance=provenance("evaluate", [self.data], sources, options),
        )

    def _verdict(self, first: model.Clustering) -> model.Verdict:
        key, names = self.plan.primary, self.clusterings
        if key is None:
            return verdict.unscored(list(names.values()), self.items)
        measured = {name: self._measure(place, key) for place, name in names.items()}
        own_rows = {name: rows for name, (_, rows) in measured.items()}
        own = verdict.Candidates(
            METRICS[key],
            {name: measure for name, (measure, _) in measured.items()},
            max(own_rows.values()),
            own_rows,
            None if self.truth is None else self.engine.columns.labels[self.truth],
        )
        if len(names) == 1:
            return verdict.single(own, first.above_chance)
        if self.truth is None or key in self.plan.intrinsic:
            return contest.on_features(own, self.tables, self.intrinsic, names, self.options)
        return contest.on_labels(
            own, self.tables, self.against_truth, self.truth, names, self.options
        )

    def _clustering(self, place: int, effect: model.NoiseEffect | None) -> model.Clustering:
        fields = self.described[place] | {"noise": labelling.noise_rows(self.tables.labels[place])}
        if diagnosis := self.diagnoses.get(place):
            fields |= {
                "above_chance": above_chance(diagnosis.table),
                "pairs": diagnostics.pair_counts(diagnosis.table),
                "entropies": diagnostics.entropies(diagnosis.table),
                "heatmap": diagnosis.heatmap(),
                "mixups": diagnosis.mixups(),
            }
        return model.Clustering(**fields, noise_effect=effect)

    def _truth(self) -> model.Truth | None:
        if self.truth is None:
            return None
        shape = self.intrinsic.shapes.get(self.truth)
        silhouette = shape.measures["silhouette"].value if shape else None
        return model.Truth(**self._describe(self.truth), silhouette=silhouette)

    @cached_property
    def feature_names(self) -> list[str]:
        names, width = self.engine.columns.features, self.engine.embedding_width
        return [f"{names[0]}[{place}]" for place in range(width)] if width else list(names)

    def _features(self) -> model.Features | None:
        if self.intrinsic.items is None:
            return None
        shape = next(iter(self.intrinsic.shapes.values()), None)
        spread = self.intrinsic.variance * shape.space.factor**2 if shape else np.zeros(1)
        shares = spread / spread.sum() if spread.any() else None
        return model.Features(
            names=self.engine.columns.features,
            dimensions=len(self.feature_names),
            embedding=self.engine.embedding_width is not None,
            rows=self.intrinsic.items,
            missing=self.items - self.intrinsic.items,
            dominant=None if shares is None else self.feature_names[shares.round(9).argmax()],
            dominant_share=None if shares is None else shares.max(),
        )

    def _clusters(self, place: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The per-cluster table, and the feature profiles."""
        labels = self.tables.labels[place]
        sizes = self.tables.sizes(place)
        codes = labelling.largest_first(sizes, model.MAX_LISTED)
        columns: dict[str, Any] = {
            "cluster": labels.text.gather(codes),
            "size": sizes[codes],
            "share": sizes[codes] / max(sizes.sum(), 1),
            "noise": codes == labels.noise,
        }
        if place in self.diagnoses:
            columns |= self.diagnoses[place].purities(codes)
        profiled = pl.DataFrame()
        if shape := self.intrinsic.shapes.get(place):
            measured = {
                "silhouette": shape.silhouettes,
                "variance": shape.moments.variances(shape.space),
            }
            for name, values in measured.items():
                if values is not None:
                    known = np.where(shape.is_cluster, values, np.nan)
                    columns[name] = pl.Series(known[codes], nan_to_null=True)
            if (self.engine.embedding_width or 0) <= profiles.MAX_PROFILED_EMBEDDING:
                overall = self.intrinsic.mean, self.intrinsic.variance
                names = self.feature_names
                profiled, words = profiles.profile(shape.moments, labels, codes, names, *overall)
                columns["distinctive"] = pl.Series(map(words.get, codes.tolist()), dtype=pl.String)
        return pl.DataFrame(columns), profiled

    def _stacked(self, row: type[Row], frames: dict[int, pl.DataFrame]) -> pl.DataFrame:
        named = [
            frame.with_columns(clustering=pl.lit(self.clusterings[place]))
            for place, frame in frames.items()
            if frame.height
        ]
        return pl.concat([pl.DataFrame(schema=row.dtypes()), *named], how="diagonal")
