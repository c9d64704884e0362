"""What the catalog says of a metric."""

from dataclasses import dataclass
from typing import Literal

Family = Literal["pairs", "information", "matching", "intrinsic", "change"]


@dataclass(frozen=True)
class Advice:
    """One reason to use a metric, or not to. `condition` names the check of it against the data."""

    text: str
    condition: str


@dataclass(frozen=True, kw_only=True)
class Metric:
    key: str
    name: str
    """As it reads in mid-sentence: "adjusted Rand index"."""
    short: str
    """For a column head: "ARI"."""
    family: Family
    meaning: str
    formula: str
    """Plain text, with its symbols explained in `symbols`."""
    mathml: str
    symbols: str
    range: str
    chance: str
    use: tuple[Advice, ...]
    avoid: tuple[Advice, ...]
    reference: str
    low: float | None = 0.0
    high: float | None = 1.0
    """None where there is no fixed bound; leads are then measured in relative terms."""
    higher_is_better: bool = True
    symmetric: bool = False
    """Swapping the reference and the clustering leaves it unchanged."""
    adjusted: bool = False
    """Chance scores 0."""
    headline: bool = False

    @property
    def gist(self) -> str:
        """The first sentence of `meaning`, which stands on its own in a caption."""
        return self.meaning.partition(". ")[0].removesuffix(".") + "."

    @property
    def title(self) -> str:
        """As it reads in a heading, or at the start of a sentence."""
        return self.name[0].upper() + self.name[1:]


@dataclass(frozen=True)
class FamilyInfo:
    title: str
    summary: str
