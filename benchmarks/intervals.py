"""Calibration of the intervals, the verdict's rule and the test against chance, by simulation.

    python -m benchmarks.intervals [--quick | --full]

Samples are multinomial tables drawn from populations whose scores are known. The exit code is 1
if a target is missed.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from clusterreport.engines.arrays import Floats, Ints
from clusterreport.engines.contingency import Contingency, contingencies
from clusterreport.metrics.scoring import INTERVALS, score_tables
from clusterreport.metrics.uncertainty.intervals import intervals, paired_interval
from clusterreport.metrics.uncertainty.significance import above_chance

METRICS = list(INTERVALS)
ROWS = (200, 1_000, 5_000, 100_000)
CLASSES = (2, 5, 20, 200)
SHAPES = ("even", "zipf", "98:2")
EDGES = ((20, 2), (50, 2), (50, 5), (400, 20), (1_000, 10), (25_000, 50))
"""Rows and classes at which some interval is only just printed."""
MIN_DIFFERENCE = 0.01
LIMITS = {
    "missed": 0.10,
    "paired missed": 0.10,
    "false winner": 0.10,
    "lead unnamed": 0.20,
    "above chance": 0.08,
}
"""The highest rate allowed in any one setting. With two classes a lead of 0.05 can be only 2.4
standard errors, which no 5% test finds four times in five: that rate is shown without a limit."""
FEWEST_RUNS, MOST_RUNS = 60, 1_500


class Setting(NamedTuple):
    """A population and a sample size. A row keeps its class's cluster with chance `kept`."""

    rows: int
    classes: int
    shape: str
    kept: float
    kind: str = "same"

    @property
    def singletons(self) -> int | None:
        return self.classes if self.kind == "noise" else None

    def shares(self) -> Floats:
        rank = np.arange(1.0, self.classes + 1)
        dominant = np.where(rank == 1, 49.0 * (self.classes - 1), 1.0)
        sizes = {"even": rank**0, "zipf": 1 / rank, "98:2": dominant}[self.shape]
        return sizes / sizes.sum()

    def population(self) -> Floats:
        """The probability of each class (a row) and cluster (a column)."""
        shares, home = self.shares(), np.eye(self.classes)
        if self.kind == "merged":
            home = np.eye(self.classes // 2 + 1)[np.arange(1, self.classes + 1) // 2]
        elif self.kind == "split":
            home = np.repeat(home, 2, axis=1) / 2
        elif self.kind == "noise":
            home = np.column_stack([0.8 * home, np.full(self.classes, 0.2)])
        astray = (
            np.full(self.classes, 1 / self.classes) if self.kind == "uniform" else shares @ home
        )
        return shares[:, None] * (self.kept * home + (1 - self.kept) * astray)


def true_scores(joint: Floats, singletons: int | None = None) -> dict[str, float]:
    """The population's scores, from their definitions."""
    classes, clusters = joint.sum(axis=1), joint.sum(axis=0)
    both, reference = (joint[:, :singletons] ** 2).sum(), classes @ classes
    clustering = (clusters[:singletons] ** 2).sum()
    chance = reference * clustering
    h_class, h_cluster = entr(classes).sum(), entr(clusters).sum()
    mi = max(h_class + h_cluster - entr(joint).sum(), 0.0)
    precision, recall = (joint**2 / clusters).sum(), (joint**2 / classes[:, None]).sum()
    return {
        "rand": 1 + 2 * both - reference - clustering,
        "ari": (both - chance) / ((reference + clustering) / 2 - chance),
        "fowlkes_mallows": both / np.sqrt(chance),
        "pair_precision": both / clustering,
        "pair_recall": both / reference,
        "pair_f1": 2 * both / (reference + clustering),
        "mi": mi,
        **dict.fromkeys(("nmi", "ami", "v_measure"), 2 * mi / (h_class + h_cluster)),
        "homogeneity": mi / h_class,
        "completeness": mi / h_cluster,
        "vi": h_class + h_cluster - 2 * mi,
        "purity": joint.max(axis=0).sum(),
        "accuracy": joint[linear_sum_assignment(joint, maximize=True)].sum(),
        "bcubed_precision": precision,
        "bcubed_recall": recall,
        "bcubed_f1": 2 * precision * recall / (precision + recall),
    }


def tables_of(counts: Ints, singletons: int | None = None) -> list[Contingency]:
    """One table for each matrix in a stack."""
    group, row, column = np.nonzero(counts)
    cells = {"group": group, "row": row, "column": column, "weight": counts[group, row, column]}
    return list(contingencies(pl.DataFrame(cells), singleton_column=singletons).values())


def scored(
    counts: Ints, metrics: list[str], singletons: int | None = None
) -> Iterator[tuple[Contingency, dict[str, float]]]:
    tables = tables_of(counts, singletons)
    for table, scores in zip(tables, score_tables(tables, metrics), strict=True):
        yield table, {metric: measure.value for metric, measure in scores.items()}


def draw(setting: Setting, runs: int, rng: np.random.Generator) -> Ints:
    joint = setting.population()
    return rng.multinomial(setting.rows, joint.ravel(), runs).reshape(runs, *joint.shape)


def holds(interval: tuple[float, float], truth: float) -> bool:
    return interval[0] - 1e-12 <= truth <= interval[1] + 1e-12


Key = tuple[str, str]
"""A measure and a metric."""
Outcome = tuple[Key, bool]
"""Whether the measure's event happened in one run."""
Trial = Callable[[int, np.random.Generator], Iterable[Outcome]]
BySetting = list[tuple[Trial | None, list[bool]]]


def single_runs(setting: Setting, runs: int, rng: np.random.Generator) -> Iterator[Outcome]:
    truth = true_scores(setting.population(), setting.singletons)
    for table, values in scored(draw(setting, runs, rng), METRICS, setting.singletons):
        interval_of = intervals(table)
        for metric, value in values.items():
            interval = interval_of(INTERVALS[metric], value)
            yield ("printed", metric), not isinstance(interval, str)
            if not isinstance(interval, str):
                low, high = interval
                if not (low <= values[metric] <= high and low < high):
                    raise AssertionError(f"{setting}: {metric} {values[metric]} in {interval}")
                # Only a run that prints an interval counts towards its coverage.
                yield ("missed", metric), not holds(interval, truth[metric])


def paired_runs(
    setting: Setting, rival: Setting, copied: float, runs: int, rng: np.random.Generator
) -> Iterator[Outcome]:
    """The second clustering copies the first's label with chance `copied`, else draws its own."""
    joint, own = setting.population(), rival.population()
    mixed = copied * joint + (1 - copied) * own if copied else own
    one, other = true_scores(joint), true_scores(mixed)
    firsts, seconds, cells = draw(setting, runs, rng), np.zeros((runs, *own.shape), np.int64), []
    given_class = own / own.sum(axis=1, keepdims=True)
    for first, second in zip(firsts, seconds, strict=True):
        row, column = np.nonzero(first)
        copies = rng.binomial(first[row, column], copied)
        split = rng.multinomial(first[row, column] - copies, given_class[row])
        if copied:
            split[np.arange(len(row)), column] += copies
        first_cell, label = np.nonzero(split)
        weight, place = split[first_cell, label], (row[first_cell], label)
        np.add.at(second, place, weight)
        second_cell = np.searchsorted(
            np.flatnonzero(second), np.ravel_multi_index(place, own.shape)
        )
        cells.append((first_cell, second_cell, weight))
    metrics = [metric for metric in METRICS if INTERVALS[metric].paired]
    samples = zip(scored(firsts, metrics), scored(seconds, metrics), cells, strict=True)
    for (a, of_a), (b, of_b), cell in samples:
        for metric in metrics:
            lead = of_a[metric] - of_b[metric]
            if interval := paired_interval(INTERVALS[metric], a, b, *cell, lead):
                yield ("paired missed", metric), not holds(interval, one[metric] - other[metric])
                named = abs(lead) >= MIN_DIFFERENCE and not holds(interval, 0.0)
                if setting == rival:
                    yield ("false winner", metric), named
                elif metric == "ari" and abs(one["ari"] - other["ari"] - 0.05) < 1e-6:
                    measure = "lead unnamed" + ", 2 classes" * (setting.classes == 2)
                    yield (measure, metric), not (named and lead > 0)


def null_runs(setting: Setting, runs: int, rng: np.random.Generator) -> Iterator[Outcome]:
    for table in tables_of(draw(setting, runs, rng), setting.singletons):
        if (verdict := above_chance(table)) is not None:
            yield ("above chance", "pairs"), verdict


def behind(setting: Setting, lead: float) -> Setting:
    """The same population with less kept, so that its ARI is lower by `lead`."""
    ari = true_scores(setting.population())["ari"]
    return setting._replace(kept=setting.kept * np.sqrt(1 - lead / ari))


def trials() -> Iterator[Trial]:
    grid = [(*size, shape) for size in (*product(ROWS, CLASSES), *EDGES) for shape in SHAPES]
    variants = [(kept, "same") for kept in (0, 0.15, 0.6, 0.9, 0.998)]
    variants += [(0.98, "merged"), (0.98, "split"), (0.9, "uniform"), (0.9, "noise")]
    for size, variant in product(grid, variants):
        yield partial(single_runs, Setting(*size, *variant))
    for size, (kept, copied) in product(grid, [(0.1, 0), (0.7, 0.9), (0.95, 0)]):
        yield partial(paired_runs, Setting(*size, kept), Setting(*size, kept), copied)
    for size in product(ROWS, CLASSES, ["zipf"]):
        yield partial(paired_runs, Setting(*size, 0.95), Setting(*size, 0.8, "merged"), 0)
    for size, kept in product(product([5_000], CLASSES, ("even", "zipf")), (0.5, 0.75, 0.95)):
        setting = Setting(*size, kept)
        yield partial(paired_runs, setting, behind(setting, 0.05), 0)
    for size, kind in product(grid, ("same", "noise")):
        yield partial(null_runs, Setting(*size, 0, kind))


def run(trial: Trial, seed: int) -> dict[Key, list[bool]]:
    """Batches of runs, for as long as some rate is near its limit or over it."""
    rng, events = np.random.default_rng(seed), defaultdict(list)
    for _ in range(MOST_RUNS // FEWEST_RUNS):
        for key, happened in trial(FEWEST_RUNS, rng):
            events[key].append(happened)
        if not any(in_doubt(measure, seen) for (measure, _), seen in events.items()):
            break
    return events


def in_doubt(measure: str, seen: list[bool]) -> bool:
    """Whether the rate is not yet a standard error under its limit."""
    if measure not in LIMITS:
        return False
    limit = LIMITS[measure]
    return np.mean(seen) > max(limit - np.sqrt(limit * (1 - limit) / len(seen)), 0.0)


def misses(results: dict[Key, BySetting]) -> Iterator[str]:
    for (measure, metric), settings in results.items():
        for trial, seen in settings:
            if np.mean(seen) > LIMITS.get(measure, 1.0):
                where = trial.args if trial else "the settings that rarely print"
                yield f"{metric}: {measure} in {sum(seen)} of {len(seen)} runs of {where}"
    if printed_share(results["printed", "ari"]) < 0.8:
        yield "ari: printed in under 80% of the settings"


def printed_share(settings: BySetting) -> float:
    return np.mean([np.mean(seen) >= 0.9 for _, seen in settings])


def simulate(chosen: list[tuple[int, Trial]]) -> dict[Key, BySetting]:
    """Each measure's events by setting. Settings with too few to judge alone are pooled."""
    results, rare = defaultdict(list), defaultdict(list)
    for seed, trial in chosen:
        for key, seen in run(trial, seed).items():
            if len(seen) < FEWEST_RUNS // 2:
                rare[key] += seen
            else:
                results[key].append((trial, seen))
    for key, seen in rare.items():
        results[key].append((None, seen))
    return results


def print_table(results: dict[Key, BySetting]) -> None:
    def rates(measure: str, metric: str, of_opposite: bool = False) -> str:
        found = np.array([np.mean(seen) for _, seen in results.get((measure, metric), [])])
        if not found.size:
            return "-"
        mean, worst = found.mean(), found.max()
        return f"{1 - mean:.1%} ({1 - worst:.1%})" if of_opposite else f"{mean:.1%} ({worst:.1%})"

    line = "{:<18}{:>8}{:>16}{:>18}{:>16}".format
    print("Mean over settings (worst setting)")
    print(line("metric", "printed", "coverage", "paired coverage", "false winner"))
    for metric in METRICS:
        printed = f"{printed_share(results['printed', metric]):.0%}"
        coverage = (rates(name, metric, of_opposite=True) for name in ("missed", "paired missed"))
        print(line(metric, printed, *coverage, rates("false winner", metric)))
    print("ARI lead of 0.05 on 5,000 rows named:", rates("lead unnamed", "ari", of_opposite=True))
    print("  with 2 classes:", rates("lead unnamed, 2 classes", "ari", of_opposite=True))
    print("Unrelated labels called above chance:", rates("above chance", "pairs"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="one setting in 19, not one in 2")
    parser.add_argument("--full", action="store_true", help="every setting")
    flags = parser.parse_args()
    chosen = list(enumerate(trials()))[:: 1 if flags.full else 19 if flags.quick else 2]
    results = simulate(chosen)
    print(f"{len(chosen)} settings")
    print_table(results)
    missed = list(misses(results))
    print("\n".join(f"MISSED {miss}" for miss in missed) or "Every target is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
