"""Which clustering to ship, how sure that is, and the sentences that say so."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from clusterreport.metrics import Metric
from clusterreport.metrics.entry import FromFeatures
from clusterreport.metrics.measure import Measure
from clusterreport.metrics.uncertainty.intervals import Interval
from clusterreport.result.evaluation import Verdict
from clusterreport.text import counted, figure, listed, percent, shortened, with_interval

LEAST_COMMON_SHARE = 0.8


class Candidates(NamedTuple):
    """Each clustering's score on the primary metric, on the rows that all of them label."""

    metric: Metric
    measures: Mapping[str, Measure]
    own_rows: Mapping[str, int]
    truth: str | None

    @property
    def rows(self) -> int:
        return max(measure.rows for measure in self.measures.values())

    @property
    def values(self) -> dict[str, float]:
        """The scores that are defined, by clustering, best first."""
        sign = -1 if self.metric.higher_is_better else 1
        scored = [(name, m.value) for name, m in self.measures.items() if m.value is not None]
        return dict(sorted(scored, key=lambda entry: sign * entry[1]))

    def verdict(self, headline: str, support: str, **fields: Any) -> Verdict:
        fields = {"metric": self.metric.key, "ranking": tuple(self.values)} | fields
        return _verdict(headline, support, rows=self.rows, **fields)


def _verdict(headline: str, support: str, **fields: Any) -> Verdict:
    return Verdict(headline=headline, text=f"{headline} {support}".rstrip(), **fields)


def unscored(names: list[str], rows: int) -> Verdict:
    """Return the verdict where there is neither a truth nor features to score by."""
    remedy = "Scoring needs reference labels (truth) or features"
    if len(names) == 1:
        headline = f"{shortened(names[0])} is described here, not scored."
        return _verdict(
            headline, f"{remedy}.", status="single", metric=None, ranking=tuple(names), rows=rows
        )
    support = f"{remedy}; this shows how far the clusterings agree."
    headline = "There is no score to choose by."
    return _verdict(headline, support, status="undecidable", metric=None, rows=rows)


def single(candidates: Candidates, above_chance: bool | None) -> Verdict:
    """Return the verdict on a lone clustering."""
    ((name, measure),) = candidates.measures.items()
    metric, shown = candidates.metric, shortened(name)
    if measure.value is None:
        headline, support = f"{shown} has no {metric.name}.", measure.note or ""
    elif metric.family == "intrinsic":
        headline = f"{shown} has a {metric.name} of {_with_interval(measure)}."
        support = _caveat(candidates).lstrip()
    else:
        truth = shortened(candidates.truth or "")
        headline = {
            True: f"{shown} agrees with {truth} better than chance.",
            False: f"{shown} agrees with {truth} no better than luck could explain.",
            None: f"{shown} can't be tested against chance: every shuffle would score the same.",
        }[above_chance]
        support = f"Its {metric.name} is {_with_interval(measure)}"
        if measure.chance is not None:
            support += f"; random labels would score {_brief(measure.chance)}"
            best = metric.high if metric.higher_is_better else metric.low
            support += "" if best is None else f", and a perfect match {_brief(best)}"
        support += "."
    return candidates.verdict(headline, support, status="single", ranking=(name,))


def decide(
    candidates: Candidates, min_difference: float, paired: Callable[[str, str], Interval | None]
) -> Verdict:
    """Return the verdict on several clusterings.

    `paired` gives the interval of one clustering's score less another's.
    """
    metric = candidates.metric
    if obstacle := _obstacle(candidates):
        return candidates.verdict(*obstacle, status="undecidable")
    (leader, best), (second, next_best) = list(candidates.values.items())[:2]
    margin = abs(best - next_best)
    estimated = _estimate_error(candidates.measures[leader], candidates.measures[second])
    interval = estimated or paired(leader, second)
    if interval and not metric.higher_is_better:
        interval = (-interval[1], -interval[0])
    unit = abs(next_best) if metric.high is None else 1.0
    # The slack keeps a lead of exactly `min_difference` from hanging on its last bit.
    large = margin > 0 and margin >= min_difference * unit * (1 - 1e-12)
    won = large and (interval is None or interval[0] > 0)

    first, other = shortened(leader), shortened(second)
    lead = figure(margin)
    if not large and lead == figure(min_difference * unit):
        lead = f"{margin:.3g}"
    elif interval:
        lead = with_interval(margin, *interval)
    if won:
        headline = _headline(first, metric, candidates.truth)
        text = f"Its {metric.name} is {figure(best)}, ahead of {other} by {lead}."
        if estimated:
            text += " That interval is the estimate's own error; otherwise the margin is untested."
        elif not interval:
            text += " The margin is untested: there is no reliable interval for it on this metric."
    else:
        headline = f"No clear winner between {first} and {other}."
        least = percent(min_difference) if metric.high is None else f"{min_difference:g}"
        why = "which could be luck" if large else f"less than the {least} that counts as a lead"
        text = (
            f"On {metric.name}, {first} scores {figure(best)} and is ahead by {lead}, {why}."
            if margin
            else f"Both have the same {metric.name}, {figure(best)}."
        )
    if candidates.rows < max(candidates.own_rows.values()):
        rows = counted(candidates.rows, "row")
        text += f" They are compared on the {rows} that all of them label."
    return candidates.verdict(
        headline,
        text + _caveat(candidates),
        status="winner" if won else "tie",
        winner=leader if won else None,
        margin=margin,
        low=interval[0] if interval else None,
        high=interval[1] if interval else None,
    )


def _obstacle(candidates: Candidates) -> tuple[str, str] | None:
    """Return a headline and its support if something keeps the clusterings from being ranked."""
    own_rows = candidates.own_rows
    widest, narrowest = (pick(own_rows, key=own_rows.__getitem__) for pick in (max, min))
    if candidates.rows < LEAST_COMMON_SHARE * own_rows[widest]:
        return "The clusterings label different rows, so none can be named the best.", (
            f"Only {percent(candidates.rows / own_rows[widest])} of the rows that "
            f"{shortened(widest)} labels are labelled by all, and {percent(LEAST_COMMON_SHARE)} "
            f"are needed. {shortened(narrowest)} labels the fewest; labelling only easy rows must "
            "not win."
        )
    if len(candidates.values) < 2:
        missing = [name for name, measure in candidates.measures.items() if measure.value is None]
        return "No winner can be named.", (
            f"There is no {candidates.metric.name} for {listed(missing)}. "
            f"{candidates.measures[missing[0]].note}"
        )
    return None


def _estimate_error(first: Measure, second: Measure) -> Interval | None:
    """Return the widest difference that both intervals allow, if either score is an estimate."""
    if first.exact and second.exact:
        return None
    (low, high), (other_low, other_high) = (
        (m.value, m.value) if m.exact else (m.low, m.high) for m in (first, second)
    )
    assert low is not None and high is not None and other_low is not None and other_high is not None
    return low - other_high, high - other_low


def _headline(name: str, metric: Metric, truth: str | None) -> str:
    if isinstance(metric.scoring, FromFeatures):
        return f"{name} has {metric.scoring.winner_has}."
    return f"{name} agrees best with {shortened(truth or '')}."


def _caveat(candidates: Candidates) -> str:
    metric = candidates.metric
    if metric.family != "intrinsic":
        return ""
    lacking = "" if candidates.truth else ": there are no reference labels to check against"
    return f" {metric.title} measures shape, not correctness{lacking}."


def _with_interval(measure: Measure) -> str:
    assert measure.value is not None
    if measure.low is None or measure.high is None:
        return figure(measure.value)
    about = "" if measure.exact else "about "
    return about + with_interval(measure.value, measure.low, measure.high)


def _brief(value: float) -> str:
    return f"{value:g}" if value in (0, 1) else figure(value)
