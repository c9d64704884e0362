"""How often the intervals from a sample of entities hold the truth, and name a false winner.

Run it as `python -m benchmarks.entities [SEED]`. It prints the table in docs/entities.md.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from clusterreport.engines import Contingency, Ints
from clusterreport.engines.contingency import contingencies
from clusterreport.engines.tables import as_sample
from clusterreport.metrics.entities import ESTIMATED, estimate, paired_estimate
from clusterreport.metrics.scoring import value_of

ENTITIES, SAMPLES = 20_000, 200
SIZES: dict[str, Callable[[np.random.Generator], Ints]] = {
    "Poisson": lambda random: 1 + random.poisson(2, ENTITIES),
    "mostly single": lambda random: random.geometric(0.8, ENTITIES),
    "log-normal": lambda random: np.ceil(random.lognormal(0.5, 1.2, ENTITIES)).astype(int),
    "Zipf 2.5": lambda random: np.minimum(random.zipf(2.5, ENTITIES), 1000),
    "Zipf 2": lambda random: np.minimum(random.zipf(2, ENTITIES), 3000),
}


class Errors(NamedTuple):
    """An entity's chances of a merge, a split and a place in one giant cluster.

    The first two grow with its size to the `power`.
    """

    merges: float
    splits: float
    power: float = 0.0
    giant: float = 0.0


ERRORS = [
    Errors(0.01, 0.01),
    Errors(0.1, 0.15),
    Errors(0.04, 0.05, 0.5),
    Errors(0.02, 0.02, 0, 0.005),
]


def resolved(sizes: Ints, errors: Errors, random: np.random.Generator) -> Ints:
    """Return a cluster for each record of entities of these sizes."""
    count, odds = len(sizes), sizes**errors.power
    entity, others = (
        np.repeat(np.arange(count), sizes),
        random.choice(count, count, p=odds / odds.sum()),
    )
    cluster = np.where(random.random(count) < errors.merges * odds, others, np.arange(count))
    cluster[random.random(count) < errors.giant] = 0
    strays = (random.random(count) < errors.splits * odds) * random.random(count) / 2
    return np.where(random.random(len(entity)) < strays[entity], count + entity, cluster[entity])


class Population:
    def __init__(self, sizes: Ints, clusters: Ints) -> None:
        rows = pl.DataFrame({"row": np.repeat(np.arange(len(sizes)), sizes), "column": clusters})
        self._cells = rows.group_by("row", "column").len("weight").with_columns(group=0)
        self._clusters = rows.group_by("column").len("weight").cast(pl.Int64).sort("column")
        whole = contingencies(self._cells)[0]
        self.scores = {key: value_of(whole, key) or 0.0 for key in ESTIMATED}

    def sampled(self, entities: Ints, by_size: bool) -> Contingency:
        table = contingencies(self._cells.filter(pl.col("row").is_in(entities)))[0]
        return as_sample(table, self._clusters, by_size)


def samples(sizes: Ints, count: int, by_size: bool, random: np.random.Generator) -> Iterator[Ints]:
    """Yield samples of entities. By size, those of random records, each listed once."""
    for _ in range(SAMPLES):
        chances = sizes / sizes.sum() if by_size else None
        yield np.unique(random.choice(len(sizes), count, replace=by_size, p=chances))


def main(seed: int) -> None:
    print("| sample | entity sizes | given | coverage | worst | false winners | worst | width |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    random = np.random.default_rng(seed)
    for by_size, (name, draw) in product((True, False), SIZES.items()):
        covered, false, widths, asked = [], [], [], 0
        for errors, count in product(ERRORS, (200, 1000)):
            sizes = draw(random)
            one, other = (Population(sizes, resolved(sizes, errors, random)) for _ in range(2))
            hits: dict[str, list[bool]] = {key: [] for key in ESTIMATED}
            wrong = []
            for entities in samples(sizes, count, by_size, random):
                first, second = one.sampled(entities, by_size), other.sampled(entities, by_size)
                for key, own in hits.items():
                    found, asked = estimate(first, key, with_interval=True), asked + 1
                    if found.low is not None and found.high is not None:
                        own.append(found.low <= one.scores[key] <= found.high)
                        widths += [found.high - found.low] * (key == "pair_f1" and count == 200)
                # Had the two been level, the verdict would have named one of them.
                low, high = paired_estimate(first, second, "pair_f1")
                lead = one.scores["pair_f1"] - other.scores["pair_f1"]
                margin = (value_of(first, "pair_f1") or 0) - (value_of(second, "pair_f1") or 0)
                wrong.append(abs(margin - lead) >= 0.01 and not low <= lead <= high)
            covered += hits.values()
            false.append(np.mean(wrong))
        given = np.concatenate(covered)
        worst = min(np.mean(own) for own in covered if len(own) >= SAMPLES / 4)
        width = f"{np.median(widths):.2f}" if widths else "none"
        cells = ["by size" if by_size else "equal chance", name, f"{len(given) / asked:.0%}"]
        cells += [f"{share:.1%}" for share in (given.mean(), worst, np.mean(false), max(false))]
        print(f"| {' | '.join(cells)} | {width} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
