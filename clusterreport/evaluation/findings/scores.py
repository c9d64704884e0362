"""Findings about scores that say less, or something else, than they seem to."""

from collections.abc import Iterator

from clusterreport.evaluation.facts import (
    SAME_ROWS,
    WEAK_SILHOUETTE,
    Facts,
    has_more_clusters,
    named,
)
from clusterreport.evaluation.findings.finding import Severity, at_stake, finding
from clusterreport.metrics import METRICS, Metric
from clusterreport.result.base import Finding
from clusterreport.result.evaluation import Clustering
from clusterreport.text import figure, percent

NEAR_CHANCE = 0.05
INFLATED = 0.3
CLEAR_PREFERENCE = 0.01


def _adjusted(facts: Facts) -> Metric | None:
    return next((m for m in METRICS.values() if m.adjusted and facts.scores.get(m.key)), None)


def _preferred(facts: Facts, metric: Metric, to: Clustering) -> tuple[Clustering, str] | None:
    """Return the clustering that `metric` clearly prefers to `to`, and a clause that says so."""
    best, own = facts.best(metric), facts.value(metric.key, to)
    if best is None or own is None:
        return None
    other, value = best
    unit = 1.0 if metric.high is not None else max(abs(value), abs(own))
    if value == own or abs(value - own) < CLEAR_PREFERENCE * unit:
        return None
    scores = f"{figure(value)} against {figure(own)} for {named(to)}"
    return other, f"{metric.title} prefers {named(other)} ({scores})"


def chance(facts: Facts) -> Iterator[Finding]:
    truth, metric = facts.result.truth, _adjusted(facts)
    if not truth:
        return

    def score(clustering: Clustering) -> float | None:
        return facts.value(metric.key, clustering) if metric else None

    def is_near(clustering: Clustering) -> bool:
        value = score(clustering)
        return clustering.above_chance is True and value is not None and value < NEAR_CHANCE

    for code, verdict, group in (
        ("no_better_than_chance", "no", [c for c in facts.ranked if c.above_chance is False]),
        ("near_chance", "barely", [c for c in facts.ranked if is_near(c)]),
    ):
        if not group:
            continue
        first, value = group[0], score(group[0])
        if verdict == "no" and value is not None and value >= NEAR_CHANCE:
            text = f"On so few rows, {named(first)} can't be told from shuffled labels"
        else:
            text = f"{named(first)} matches {named(truth)} {verdict} better than shuffled labels"
        text += f": its {metric.name} is {figure(value)}." if metric and value is not None else "."
        yield finding(code, at_stake(facts, first, "critical"), group, value, text)


def more_clusters_favoured(facts: Facts) -> Iterator[Finding]:
    primary, fair = facts.primary, _adjusted(facts)
    if not primary:
        return
    if primary.favours_more_clusters:
        yield from _verdict_favours_more(facts, primary, fair)
        return
    if not primary.adjusted:
        return
    # The one-sided scores nearly always prefer more clusters, so only the general ones are news.
    for key in ("nmi", "v_measure", "rand", "purity"):
        preferred = _preferred(facts, METRICS[key], facts.leader)
        if preferred and has_more_clusters(preferred[0], facts.leader):
            other, preference = preferred
            text = (
                f"{preference}, but it tends to rise with the number of clusters, and "
                f"{named(other)} has {other.clusters:,} against {facts.leader.clusters:,}."
            )
            yield finding("more_clusters_favoured", "info", [other], other.clusters, text)
            return


def _verdict_favours_more(facts: Facts, primary: Metric, fair: Metric | None) -> Iterator[Finding]:
    leader = facts.leader
    if fair:
        preferred = _preferred(facts, fair, leader)
        if not preferred:
            return
        other, remark = preferred[0], f" {preferred[1]}."
    else:
        other, remark = min(facts.ranked, key=lambda clustering: clustering.clusters), ""
    if has_more_clusters(leader, other):
        text = (
            f"The verdict rests on the {primary.name}, which favours more clusters: "
            f"{named(leader)} has {leader.clusters:,} and {named(other)} {other.clusters:,}."
        ) + remark
        yield finding("more_clusters_favoured", "warning", [leader], leader.clusters, text)


def inflated_by_chance(facts: Facts) -> Iterator[Finding]:
    primary, leader = facts.primary, facts.leader
    if not primary or primary.adjusted or primary.high != 1 or not primary.higher_is_better:
        return
    scored = facts.scores.get(primary.key, {}).get(leader.name)
    if scored and scored.chance is not None and scored.chance >= INFLATED:
        text = (
            f"The {primary.name} of {named(leader)} is {figure(scored.value)}, but shuffled labels "
            f"would already score {figure(scored.chance)}."
        )
        yield finding("inflated_by_chance", "warning", [leader], scored.chance, text)


def metrics_disagree(facts: Facts) -> Iterator[Finding]:
    primary, leader = facts.primary, facts.leader
    status, on_shape = facts.result.verdict.status, facts.judged_on_shape
    if status not in ("winner", "tie"):
        return
    chosen = facts.ranked[: 1 if status == "winner" else 2]
    for key, metric in METRICS.items():
        if metric is primary or not (why := metric.outlook) or not (metric.headline or on_shape):
            continue
        preferred = _preferred(facts, metric, leader)
        if preferred and preferred[0] not in chosen:
            other, preference = preferred
            rows, own_rows = (facts.scores[key][one.name].rows for one in (other, leader))
            if rows <= SAME_ROWS * own_rows:
                why = f"they are scored on different rows, {rows:,} against {own_rows:,}"
            elif on_shape and metric.family != "intrinsic":
                why = "it measures agreement with the truth, which the verdict ignores"
            text = f"{preference}: {why}."
            # Shape is only a hint once there is a truth to go by.
            severity: Severity = "info" if metric.family == "intrinsic" else "warning"
            yield finding("metrics_disagree", severity, [other], facts.value(key, other), text)
            return


def dominant_feature(facts: Facts) -> Iterator[Finding]:
    if facts.swamping_feature:
        name, share = facts.swamping_feature
        text = (
            f"{name} holds {percent(share)} of the variance, so the scores of shape see little "
            "else. To weigh all features alike, set scale to standard."
        )
        yield finding(
            "dominant_feature", "critical" if facts.judged_on_shape else "warning", [], share, text
        )


def truth_less_compact(facts: Facts) -> Iterator[Finding]:
    truth = facts.result.truth
    if truth and truth.silhouette is not None and facts.tighter_than_truth:
        tighter, value = facts.tighter_than_truth
        text = (
            f"{named(truth)} itself has a silhouette of {figure(truth.silhouette)}, below the "
            f"{figure(value)} of {named(tighter)}. Here, more compact does not mean more correct."
        )
        severity: Severity = "warning" if facts.judged_on_shape else "info"
        yield finding("truth_less_compact", severity, [tighter], truth.silhouette, text)


def weak_structure(facts: Facts) -> Iterator[Finding]:
    best = facts.best(METRICS["silhouette"])
    if facts.judged_on_shape and best and best[1] < WEAK_SILHOUETTE:
        text = (
            f"{named(best[0])} has a silhouette of only {figure(best[1])}"
            f"{', and no other does better' if len(facts.ranked) > 1 else ''}. "
            f"Below {WEAK_SILHOUETTE}, clusters overlap heavily or are not blobs."
        )
        yield finding("weak_structure", "warning", [best[0]], best[1], text)
