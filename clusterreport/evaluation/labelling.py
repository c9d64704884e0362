"""What a label column is like on its own."""

from typing import Any

import numpy as np
import polars as pl

from clusterreport.engines.reductions import Ints, Labels
from clusterreport.options import Noise

_MOST_COMPARED = 200_000
_MOST_LOOKALIKES = 5


def largest_first(sizes: Ints, limit: int) -> Ints:
    """The codes of the `limit` largest sizes above 0, equals in order of code."""
    if not limit:
        return np.empty(0, np.int64)
    # Sizes of 0 and 1 are often most, and so many ties slow a partition down.
    several = sizes[sizes > 1]
    least = np.partition(several, -limit)[-limit] if len(several) >= limit else 1
    larger, equal = np.flatnonzero(sizes > least), np.flatnonzero(sizes == least)
    return np.concatenate([larger[np.argsort(-sizes[larger], kind="stable")], equal])[:limit]


def describe(name: str, labels: Labels, noise: Noise) -> dict[str, Any]:
    """The fields of a `Labelling`."""
    in_noise = noise_rows(labels)
    sizes = labels.sizes if labels.noise is None else np.delete(labels.sizes, labels.noise)
    noise_clusters = {"cluster": min(in_noise, 1), "drop": 0, "singletons": in_noise}[noise]
    plain = labels.values.dtype.is_integer()
    text = labels.text.head(_MOST_COMPARED)
    return {
        "name": name,
        "rows": int(sizes.sum()) + (0 if noise == "drop" else in_noise),
        "missing": labels.missing,
        "clusters": len(sizes) + noise_clusters,
        "largest": int(sizes.max(initial=0)),
        "singletons": int((sizes == 1).sum()),
        "fractional": not plain and _fractional(text),
        "lookalikes": () if plain else _lookalikes(text),
    }


def noise_rows(labels: Labels) -> int:
    return 0 if labels.noise is None else int(labels.sizes[labels.noise])


def _fractional(text: pl.Series) -> bool:
    numbers = text.cast(pl.Float64, strict=False)
    return not numbers.has_nulls() and bool((numbers % 1).fill_nan(0).ne(0).any())


def _lookalikes(text: pl.Series) -> tuple[tuple[str, ...], ...]:
    folded = text.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    if folded.is_unique().all():
        return ()
    alike = pl.DataFrame({"label": text, "folded": folded}).filter(folded.is_duplicated())
    groups = alike.group_by("folded", maintain_order=True).agg(pl.col("label").head(5))
    return tuple(map(tuple, groups["label"].head(_MOST_LOOKALIKES).to_list()))
