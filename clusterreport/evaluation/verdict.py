"""Which clustering to ship, how sure that is, and the sentences that say so."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from clusterreport.evaluation.contenders import Contender, estimate_error, no_gap_found, over_refits
from clusterreport.metrics import Metric
from clusterreport.metrics.entry import FromLabels
from clusterreport.metrics.measure import Measure
from clusterreport.metrics.uncertainty.intervals import Interval
from clusterreport.result.evaluation import Clustering, Standing, Verdict
from clusterreport.text import counted, figure, listed, percent, shortened, with_interval

LEAST_COMMON_SHARE = 0.8

_FITS = " This is about these fits only."

Sentences = tuple[str, str]
"""A headline, and its support."""


class Evidence(NamedTuple):
    """The contenders' scores on `metric`, which stands in for `instead_of` if that has none."""

    metric: Metric
    contenders: Sequence[Contender]
    truth: str | None
    set_aside: Sequence[Clustering] = ()
    instead_of: Metric | None = None

    @property
    def rows(self) -> int:
        return max(one.fits[0].rows for one in self.contenders)

    @property
    def ranked(self) -> list[Contender]:
        """The contenders that have a score, best first."""
        sign = -1 if self.metric.higher_is_better else 1
        return sorted((c for c in self.contenders if c.values), key=lambda c: sign * c.value)

    @property
    def on_common_rows(self) -> bool:
        return self.rows < max(one.own_rows for one in self.contenders)

    @property
    def has_refits(self) -> bool:
        return any(len(one.values) > 1 for one in self.contenders)

    def verdict(self, headline: str, support: str, **fields: Any) -> Verdict:
        if self.instead_of:
            support += (
                f" The sample is too thin for the {self.instead_of.name}, so this rests on the "
                f"{self.metric.name}."
            )
        if names := [one.name for one in self.set_aside]:
            support += (
                f" {listed(names)} {'are' if names[1:] else 'is'} set aside as nearly all noise."
            )
        fields = {"ranking": tuple(one.name for one in self.ranked)} | fields
        if self.contenders[1:] and (self.has_refits or self.on_common_rows):
            fields["standings"] = tuple(map(self._standing, self.ranked))
        metric, aside = self.metric.key, tuple(names)
        return _verdict(headline, support, metric=metric, rows=self.rows, set_aside=aside, **fields)

    def _standing(self, one: Contender) -> Standing:
        low, high = one.fits[0].low, one.fits[0].high
        if self.has_refits:
            low, high = (min(one.values), max(one.values)) if one.values[1:] else (None, None)
        exact = one.fits[0].exact
        return Standing(clustering=one.name, value=one.value, low=low, high=high, exact=exact)


def _verdict(headline: str, support: str, **fields: Any) -> Verdict:
    return Verdict(headline=headline, text=f"{headline} {support.strip()}".rstrip(), **fields)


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


def single(evidence: Evidence) -> Verdict:
    """Return the verdict on a lone clustering."""
    (one,) = evidence.contenders
    metric, shown, measure = evidence.metric, shortened(one.name), one.fits[0]
    if measure.value is None:
        headline, support = f"{shown} has no {metric.name}.", measure.note or ""
    elif not isinstance(metric.scoring, FromLabels):
        headline = f"{shown} has a {metric.name} of {_with_interval(measure)}."
        support = _gaps(evidence, one) + _refits(one) + _caveat(evidence)
    else:
        truth = shortened(evidence.truth or "")
        headline = {
            True: f"{shown} agrees with {truth} better than chance.",
            False: f"{shown} agrees with {truth} no better than luck could explain.",
            None: f"{shown} can't be tested against chance: every shuffle would score the same.",
        }[one.clustering.above_chance]
        support = f"Its {metric.name} is {_with_interval(measure)}"
        if measure.chance is not None:
            support += f"; random labels would score {_brief(measure.chance)}"
            best = metric.high if metric.higher_is_better else metric.low
            support += "" if best is None else f", and a perfect match {_brief(best)}"
        support += "." + _refits(one)
    return evidence.verdict(headline, support, status="single", ranking=(one.name,))


def decide(
    evidence: Evidence, min_difference: float, paired: Callable[[str, str], Interval | None]
) -> Verdict:
    """Return the verdict on several clusterings.

    `paired` gives, for the sampling of rows, the interval of one's score less another's.
    """
    for find in (_too_few_common_rows, _too_few_scores, _no_gap, _only_outliers):
        if obstacle := find(evidence):
            return evidence.verdict(*obstacle, status="undecidable")
    metric, (leader, second) = evidence.metric, evidence.ranked[:2]
    margin = abs(leader.value - second.value)
    of_rows = estimate_error(leader, second) or paired(leader.name, second.name)
    interval = over_refits(leader, second, of_rows)
    if interval and not metric.higher_is_better:
        interval = (-interval[1], -interval[0])
    unit = abs(second.value) if metric.high is None else 1.0
    # The slack keeps a lead of exactly `min_difference` from hanging on its last bit.
    large = margin > 0 and margin >= min_difference * unit * (1 - 1e-12)
    won = large and (interval is None or interval[0] > 0)

    first, other, best = shortened(leader.name), shortened(second.name), figure(leader.value)
    best += f" on average over {len(leader.values)} fits" if leader.values[1:] else ""
    lead = figure(margin)
    if not large and lead == figure(min_difference * unit):
        lead = f"{margin:.3g}"
    elif interval and interval[0] < interval[1]:
        lead = with_interval(margin, *interval)
    if won:
        headline = _headline(first, metric, evidence.truth)
        text = f"Its {metric.name} is {best}, ahead of {other} by {lead}."
        text += _gaps(evidence, leader) + _refits(leader)
        text += (
            " The margin is untested."
            if metric.family == "refits"
            else _scope(leader, second, of_rows)
        )
    else:
        headline = f"No clear winner between {first} and {other}."
        least = percent(min_difference) if metric.high is None else f"{min_difference:g}"
        why = "which could be luck" if large else f"less than the {least} that counts as a lead"
        text = (
            f"On {metric.name}, {first} scores {best} and is ahead by {lead}, {why}."
            if margin
            else f"Both have the same {metric.name}, {figure(leader.value)}."
        )
        text += "" if leader.clustering.columns[1:] or second.clustering.columns[1:] else _FITS
    if evidence.on_common_rows:
        text += f" They are compared on the {counted(evidence.rows, 'row')} that all of them label."
    return evidence.verdict(
        headline,
        text + _caveat(evidence),
        status="winner" if won else "tie",
        winner=leader.name if won else None,
        margin=margin,
        low=interval[0] if interval else None,
        high=interval[1] if interval else None,
    )


def _too_few_common_rows(evidence: Evidence) -> Sentences | None:
    widest, narrowest = (pick(evidence.contenders, key=lambda c: c.own_rows) for pick in (max, min))
    if evidence.rows >= LEAST_COMMON_SHARE * widest.own_rows:
        return None
    return "The clusterings label different rows, so none can be named the best.", (
        f"Only {percent(evidence.rows / widest.own_rows)} of the rows that "
        f"{shortened(widest.name)} labels are labelled by all, and {percent(LEAST_COMMON_SHARE)} "
        f"are needed. {shortened(narrowest.name)} labels the fewest; labelling only easy rows must "
        "not win."
    )


def _too_few_scores(evidence: Evidence) -> Sentences | None:
    if len(evidence.ranked) >= 2:
        return None
    missing = [one for one in evidence.contenders if not one.values]
    return "No winner can be named.", (
        f"There is no {evidence.metric.name} for {listed([one.name for one in missing])}. "
        f"{missing[0].fits[0].note}"
    )


def _no_gap(evidence: Evidence) -> Sentences | None:
    clusterings = [one.clustering for one in evidence.contenders]
    if evidence.metric.key != "structure" or not no_gap_found(clusterings):
        return None
    return "None of these clusterings was found to cut along a gap in the data.", (
        "They may still be useful slices, but shape can't choose between them. Choose by what "
        "the clusters are for."
    )


def _only_outliers(evidence: Evidence) -> Sentences | None:
    leader, *others = evidence.ranked
    if isinstance(evidence.metric.scoring, FromLabels) or leader.outliers is None:
        return None
    support = (
        f"{shortened(leader.name)} has the best {evidence.metric.name}, {figure(leader.value)}, "
        f"but it only cuts {counted(leader.outliers, 'row')} from the other "
        f"{leader.clustering.largest:,}."
    )
    if proper := next((one for one in others if one.outliers is None), None):
        support += (
            f" Of those that divide the data, {shortened(proper.name)} scores best, at "
            f"{figure(proper.value)}."
        )
    return "No winner can be named: the leader only cuts off a few outliers.", support


def _headline(name: str, metric: Metric, truth: str | None) -> str:
    if isinstance(metric.scoring, FromLabels):
        return f"{name} agrees best with {shortened(truth or '')}."
    return f"{name} {metric.scoring.winner}."


def _gaps(evidence: Evidence, one: Contender) -> str:
    parts = one.clustering.parts
    if evidence.metric.family != "intrinsic" or parts is None:
        return ""
    gaps = one.clusters.filter(noise=False)["gap"]
    if parts == 1:
        return " No gap was found between its clusters."
    if gaps.sum() == len(gaps):
        return (
            f" Gaps part {'its two' if len(gaps) == 2 else f'all {len(gaps):,} of its'} clusters."
        )
    if gaps.any():
        return f" Gaps set apart {gaps.sum():,} of its {len(gaps):,} clusters."
    return f" Gaps part its {len(gaps):,} clusters into only {parts:,} groups."


def _refits(one: Contender) -> str:
    if not one.clustering.columns[1:]:
        return ""
    stability = "" if one.stability is None else f" (stability {figure(one.stability)})"
    return f" Its most typical fit is {shortened(one.clustering.columns[0])}{stability}."


def _scope(leader: Contender, second: Contender, of_rows: Interval | None) -> str:
    """Return what the winner's margin allows for, and what it doesn't."""
    once = [one for one in (leader, second) if not one.values[1:]]
    estimated = not (leader.fits[0].exact and second.fits[0].exact)
    if len(once) < 2:
        text = " The margin allows for refits"
        text += " and the estimate's own error" if estimated else ""
        text += "" if of_rows else ", though not for other rows"
        return text + (f"; {shortened(once[0].name)} has only one fit." if once else ".")
    if estimated:
        return f" That interval is the estimate's own error; other rows are untested.{_FITS}"
    return _FITS if of_rows else " The margin is untested, and is about these fits only."


def _caveat(evidence: Evidence) -> str:
    metric = evidence.metric
    if metric.family != "intrinsic":
        return ""
    lacking = "" if evidence.truth else ": there are no reference labels to check against"
    return f" {metric.title} measures shape, not correctness{lacking}."


def _with_interval(measure: Measure) -> str:
    assert measure.value is not None
    if measure.low is None or measure.high is None:
        return figure(measure.value)
    about = "" if measure.exact else "about "
    return about + with_interval(measure.value, measure.low, measure.high)


def _brief(value: float) -> str:
    return f"{value:g}" if value in (0, 1) else figure(value)
