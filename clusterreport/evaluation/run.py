"""An evaluation from start to finish: count, score, diagnose, decide."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from clusterreport.engines import Contingency, Grouping, largest_first
from clusterreport.engines.connect import connect
from clusterreport.engines.tables import Tables, count_labels
from clusterreport.errors import InputError
from clusterreport.evaluation import breakdowns, profiles, verdict
from clusterreport.evaluation.checks import checks
from clusterreport.evaluation.diagnostics import Diagnosis
from clusterreport.evaluation.features import FeatureScores, score_features
from clusterreport.evaluation.findings import findings
from clusterreport.evaluation.labelling import labelling
from clusterreport.evaluation.ranking import rank
from clusterreport.gates import parse_rule
from clusterreport.metrics import METRICS
from clusterreport.metrics.measure import score_frame
from clusterreport.metrics.plan import plan_metrics
from clusterreport.metrics.scoring import FROM_FEATURES, FROM_LABELS, Measures, score_table
from clusterreport.options import EvaluateOptions
from clusterreport.result import evaluation as model
from clusterreport.result.base import Row, Score
from clusterreport.result.provenance import provenance, source_info
from clusterreport.sources.source import TRUTH, Columns


def run_evaluation(
    data: object, options: EvaluateOptions, gated: Iterable[str] = ()
) -> model.EvaluationResult:
    """Return the whole result. The `gated` metrics are computed whatever `options` lists."""
    rules = [parse_rule(text) for text in options.require]
    plan = plan_metrics(options, [*(rule.metric for rule in rules), *gated])
    label_keys = [key for key in plan.keys if key in FROM_LABELS]
    leading = [plan.primary] if plan.primary in label_keys else label_keys[:1]

    engine, joined = connect(data, options)
    columns, names = engine.columns, engine.columns.clusterings
    rules = [own for rule in rules for own in rule.for_each(columns.pred)]
    tables = count_labels(engine, _groupings(columns), options.noise, options.noise_label)
    slicings = tuple(breakdowns.slicing(tables, column) for column in columns.slicers)
    against_truth = {} if columns.truth is None else tables.against(TRUTH, names)
    items = _usable_items(tables, against_truth, options)

    scores = {column: score_table(against_truth.get(column), label_keys) for column in names}
    effects = breakdowns.noise_effects(tables, leading[0], scores) if leading else {}
    features = score_features(tables, [key for key in plan.keys if key in FROM_FEATURES], options)
    _require_features(features, tables)
    scores = {column: scores[column] | features.measures[column] for column in names}
    rows = [((names[c], key), measure) for c in names for key, measure in scores[c].items()]
    table = score_frame(Score, ("clustering", "metric"), rows)

    diagnoses = {
        column: Diagnosis(found, tables.labels[TRUTH], tables.labels[column])
        for column, found in against_truth.items()
    }
    clusterings = tuple(
        model.Clustering(
            **vars(labelling(tables, column)),
            **(diagnoses[column].summary() if column in diagnoses else {}),
            noise=tables.labels[column].noise_rows,
            noise_effect=effects.get(column),
        )
        for column in names
    )
    listings = {c: _clusters(tables, c, scores[c], diagnoses.get(c), features) for c in names}

    if plan.primary is None:
        decision = verdict.unscored(list(columns.pred), items)
    else:
        own = {names[column]: scores[column][plan.primary] for column in names}
        own_rows = {name: measure.rows for name, measure in own.items()}
        candidates = verdict.Candidates(METRICS[plan.primary], own, own_rows, columns.truth)
        decision = (
            rank(candidates, tables, against_truth, features.space, options)
            if len(names) > 1
            else verdict.single(candidates, clusterings[0].above_chance)
        )

    sources = [source_info("data", engine.origin, engine.rows or 0)]
    if joined:
        origin, met = joined
        sources.append(source_info("truth", origin, met.truth_matched + met.truth_unmatched))
    result = model.EvaluationResult(
        title=engine.origin.name if options.title is None else options.title,
        rows=items,
        scores=table,
        verdict=decision,
        clusterings=clusterings,
        truth=None if columns.truth is None else _truth(tables, features),
        truth_join=model.TruthJoin(**joined[1]._asdict()) if joined else None,
        features=profiles.overview(engine, features, items),
        slicings=slicings,
        slices=breakdowns.slice_scores(tables, label_keys, leading),
        agreement=breakdowns.agreement(tables, plan.agreement),
        clusters=_stacked(model.ClusterRow, {names[c]: own[0] for c, own in listings.items()}),
        profiles=_stacked(model.ProfileRow, {names[c]: own[1] for c, own in listings.items()}),
        classes=_stacked(model.ClassRow, {names[c]: d.classes() for c, d in diagnoses.items()}),
        projection=profiles.project(features.shown, tables) if features.shown else None,
        gates=tuple(rule.check_score(table) for rule in rules),
        provenance=provenance("evaluate", [data], sources, options),
    )
    # These two read a finished result, and no rows.
    return result.model_copy(update={"findings": findings(result), "checks": checks(result)})


def _groupings(columns: Columns) -> list[Grouping]:
    """Return all the counts that the first pass should take."""
    pairs: list[Grouping] = list(combinations(columns.clusterings, 2))
    if columns.truth is None:
        return pairs or [tuple(columns.clusterings)]
    scored = [(TRUTH, column) for column in columns.clusterings]
    return [*scored, *pairs, *((by, *pair) for by in columns.slicers for pair in scored)]


def _usable_items(
    tables: Tables, against_truth: Mapping[str, Contingency], options: EvaluateOptions
) -> int:
    """Return the number of items, or raise if none of them can be scored."""
    engine = tables.engine
    where, names = engine.origin.location, ", ".join(map(repr, engine.columns.pred))
    if not engine.rows:
        filtered = "" if options.where is None else " that pass 'where'"
        raise InputError(f"{where} has no rows{filtered}, so there is nothing to score.")
    rows, labels = f"the {engine.rows:,} rows of {where}", next(iter(tables.labels.values()))
    if not (items := int(labels.sizes.sum()) + labels.missing):
        raise InputError(f"The count {options.count!r} is 0 in all {rows}.")
    if not any(tables.sizes(column).any() for column in engine.columns.clusterings):
        dropped = " or dropped noise" if options.noise == "drop" else ""
        raise InputError(f"No usable rows: {names} is null{dropped} in all {rows}.")
    if options.truth is not None and not against_truth:
        raise InputError(
            f"No usable rows: none of {rows} has both the truth {options.truth!r} and a "
            f"label in {names}. Check the columns, or leave 'truth' out."
        )
    return items


def _require_features(features: FeatureScores, tables: Tables) -> None:
    engine = tables.engine
    scored = [one.items for column, one in features.partitions.items() if column != TRUTH]
    if features.items == 0 or (scored and not any(scored)):
        raise InputError(
            f"No usable rows: every labelled one of the {engine.rows:,} rows of "
            f"{engine.origin.location} has a missing or infinite value among the features "
            f"({', '.join(engine.columns.features[:8])}). Leave out any empty feature."
        )


def _truth(tables: Tables, features: FeatureScores) -> model.Truth:
    own = features.measures.get(TRUTH)
    silhouette = own["silhouette"].value if own else None
    return model.Truth(**vars(labelling(tables, TRUTH)), silhouette=silhouette)


def _clusters(
    tables: Tables,
    column: str,
    scores: Measures,
    diagnosis: Diagnosis | None,
    features: FeatureScores,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return one clustering's rows of the tables `clusters` and `profiles`."""
    labels, sizes = tables.labels[column], tables.sizes(column)
    codes = largest_first(sizes, model.MAX_LISTED)
    table: dict[str, Any] = {
        "cluster": labels.spell(codes),
        "size": sizes[codes],
        "share": sizes[codes] / max(sizes.sum(), 1),
        "noise": codes == labels.noise,
        **(diagnosis.purities(codes) if diagnosis else {}),
    }
    profile = pl.DataFrame()
    if partition := features.partitions.get(column):
        by_cluster = {key: measure.by_cluster for key, measure in scores.items()}
        for name, values in (by_cluster | {"variance": partition.variances}).items():
            if values is not None:
                known = np.where(partition.is_cluster, values, np.nan)
                table[name] = pl.Series(known[codes], nan_to_null=True)
        if (tables.engine.embedding_width or 0) <= profiles.MAX_PROFILED_EMBEDDING:
            profile, words = profiles.profile(partition, codes, *features.overall)
            table["distinctive"] = pl.Series(map(words.get, codes.tolist()), dtype=pl.String)
    return pl.DataFrame(table), profile


def _stacked(row: type[Row], frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    named = [f.with_columns(clustering=pl.lit(name)) for name, f in frames.items() if f.height]
    return pl.concat([pl.DataFrame(schema=row.dtypes()), *named], how="diagonal")
