"""Findings about where the leader goes wrong, though its overall score may be good."""

from collections.abc import Iterator

import polars as pl

from clusterreport.evaluation.facts import SMALL_GROUP, Facts, named
from clusterreport.evaluation.findings.finding import finding
from clusterreport.metrics import METRICS, Metric
from clusterreport.result.base import Finding
from clusterreport.result.evaluation import MAX_LISTED, SMALL_SLICE
from clusterreport.text import counted, figure, listed, percent, shortened

HIGH_SCORE = 0.7
MIN_CLASS = 5
MOST_SHARES = 3
FAR_BELOW = 0.15
CLEAR_LOSS = 0.05
ONE_CLASS = 0.8

# A score on n rows has a standard error of up to about 1/√n. The worst of a thousand slices
# falls three of those short by chance alone, and the difference of two scores a little further.
WEAK_ERRORS = 3.0
LOST_ERRORS = 4.0


def _label_metric(facts: Facts) -> Metric | None:
    """Return a label metric on which 1 is perfect: the verdict's own, where that is one.

    The tests here take rows as the unit, so a sample of entities has none.
    """
    if facts.of_entities:
        return None
    candidates = (facts.primary, METRICS["ari"], METRICS["ami"], METRICS["accuracy"])
    for metric in candidates:
        usable = metric and metric.family != "intrinsic" and metric.high == 1
        if metric and usable and facts.value(metric.key, facts.leader) is not None:
            return metric
    return None


def small_class_lost(facts: Facts) -> Iterator[Finding]:
    metric, classes = _label_metric(facts), facts.classes
    overall = facts.value(metric.key, facts.leader) if metric else None
    if not metric or overall is None or overall < HIGH_SCORE or classes.is_empty():
        return
    size = classes["size"]
    small = SMALL_GROUP * size[0]
    if size[-1] > small:
        return
    lost = classes.filter(
        pl.col("size").is_between(MIN_CLASS, small),
        pl.col("precision") <= 0.5,
        pl.col("matched_recall").fill_null(0) < 0.5,
    )
    if lost.is_empty():
        return
    first = lost.row(0, named=True)
    label, share = shortened(first["label"]), float(lost["share"].sum())
    if lost.height == 1:
        which = f"the class {label} ({counted(first['size'], 'row')}, {percent(share)})"
    else:
        which = f"{lost.height:,} small classes, such as {label} ({percent(share)} of rows in all)"
    text = (
        f"{named(facts.leader)} has no cluster for {which}, though its {metric.name} is "
        f"{figure(overall)}."
    )
    yield finding("small_class_lost", "warning", [facts.leader], share, text)


def class_left_out(facts: Facts) -> Iterator[Finding]:
    truth, scored = facts.result.truth, facts.classes.height
    # Classes of one row are rightly called noise, and a full list may have been cut short.
    if truth and 0 < scored < min(truth.clusters - truth.singletons, MAX_LISTED):
        gone = truth.clusters - scored
        text = (
            f"{named(facts.leader)} is not scored on {gone:,} of the "
            f"{counted(truth.clusters, 'class')}, whose rows it leaves unlabelled or calls noise."
        )
        yield finding("class_left_out", "warning", [facts.leader], gone, text)


def mixups(facts: Facts) -> Iterator[Finding]:
    leader = facts.leader
    if not leader.above_chance:
        return
    for kind, code in (("merge", "classes_merged"), ("split", "class_split")):
        worst = next((mixup for mixup in leader.mixups if mixup.kind == kind), None)
        if not worst:
            continue
        parts = listed([shortened(part) for part in worst.parts])
        shares = listed([percent(share) for share in worst.shares])
        if len(worst.shares) > MOST_SHARES:
            shares = percent(round(sum(worst.shares), 12))
        label, rows = shortened(worst.label), counted(worst.rows, "row")
        if kind == "merge":
            text = f"merges classes {parts}: they make up {shares} of its cluster {label} ({rows})"
        else:
            text = f"splits class {label} ({rows}): {shares} of it go to clusters {parts}"
        yield finding(code, "info", [leader], worst.rows, f"{named(leader)} {text}.")


def slices(facts: Facts) -> Iterator[Finding]:
    table, metric, leader = facts.result.slices, _label_metric(facts), facts.leader
    overall = facts.value(metric.key, leader) if metric else None
    if table.is_empty() or not metric or overall is None:
        return
    gaps = _slice_gaps(table, metric, leader.name, overall)
    weak = gaps.filter(gaps["weak"])
    if weak.height:
        worst = weak.row(weak["value"].arg_min() or 0, named=True)
        text = (
            f"Where {_where(worst['by'], worst['slice'])} ({counted(worst['rows'], 'row')}), the "
            f"{metric.name} of {named(leader)} falls to {figure(worst['value'])}, from "
            f"{figure(overall)} overall."
        )
        if worst["value"] == 0 and "pair_precision" not in facts.scores:
            text += " That is also the score of a slice with only one class."
        else:
            text += _more(weak.height, "it falls far behind")
        yield finding("weak_slice", "warning", [leader], worst["value"], text)
    lost = gaps.filter(gaps["lost"])
    if lost.height and facts.result.verdict.winner and metric is facts.primary:
        worst = lost.row(lost["deficit"].arg_max() or 0, named=True)
        text = (
            f"Where {_where(worst['by'], worst['slice'])} ({counted(worst['rows'], 'row')}), "
            f"{shortened(worst['rival'])} beats {named(leader)}: {metric.name} "
            f"{figure(worst['best'])} against {figure(worst['value'])}."
            f"{_more(lost.height, named(leader) + ' loses')}"
        )
        yield finding("winner_loses_slice", "warning", [leader], worst["deficit"], text)


def _slice_gaps(table: pl.DataFrame, metric: Metric, leader: str, overall: float) -> pl.DataFrame:
    """Return the leader's slices, and whether it is `weak` or has `lost` there, beyond chance."""
    value, rows, keys = pl.col("value"), pl.col("rows"), ["by", "slice"]
    is_leader = pl.col("clustering") == leader
    large = table.lazy().filter(value.is_not_null(), rows >= SMALL_SLICE)
    scored = large.filter(pl.col("metric") == metric.key)
    best = scored.group_by(keys).agg(
        best=value.max(), rival=pl.col("clustering").get(value.arg_max())
    )
    # Where nearly all of a slice is one class, one stray row takes an adjusted score to 0.
    # What chance gives pair precision is the share of pairs that are in one class.
    one_class = large.filter(
        is_leader, pl.col("metric") == "pair_precision", pl.col("chance") >= ONE_CLASS
    )
    error = 1 / rows.sqrt()
    deficit = pl.col("best") - value
    return (
        scored.filter(is_leader)
        .join(one_class, on=keys, how="anti", nulls_equal=True, maintain_order="left")
        .join(best, on=keys, nulls_equal=True, maintain_order="left")
        .with_columns(
            deficit=deficit,
            weak=overall - value >= (WEAK_ERRORS * error).clip(FAR_BELOW),
            lost=deficit >= (LOST_ERRORS * error).clip(CLEAR_LOSS),
        )
        .collect()
    )


def _where(by: str, label: str | None) -> str:
    return f"{shortened(by)} is {'missing' if label is None else shortened(label)}"


def _more(slices: int, what: str) -> str:
    return f" In all, {what} in {slices:,} slices." if slices > 1 else ""
