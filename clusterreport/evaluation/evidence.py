"""What a verdict rests on, and the parts of it that every kind of verdict has."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from clusterreport.evaluation.contenders import Contender
from clusterreport.metrics import Metric
from clusterreport.result.evaluation import Clustering, Outcome, Standing, Verdict
from clusterreport.text import listed


class Evidence(NamedTuple):
    """The contenders' scores on `metric`, which stands in for `instead_of` if that has none."""

    metric: Metric
    contenders: Sequence[Contender]
    truth: str | None
    outcome: Outcome | None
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
        return worded(headline, support, metric=metric, rows=self.rows, set_aside=aside, **fields)

    def _standing(self, one: Contender) -> Standing:
        low, high = one.fits[0].low, one.fits[0].high
        if self.has_refits:
            low, high = (min(one.values), max(one.values)) if one.values[1:] else (None, None)
        exact = one.fits[0].exact
        return Standing(clustering=one.name, value=one.value, low=low, high=high, exact=exact)


def worded(headline: str, support: str, **fields: Any) -> Verdict:
    return Verdict(headline=headline, text=f"{headline} {support.strip()}".rstrip(), **fields)
