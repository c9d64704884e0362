"""Which metrics a run computes, and which of them decides."""

from collections.abc import Iterable
from typing import NamedTuple

from clusterreport.errors import InputError
from clusterreport.metrics import FAMILIES, METRICS, lookup, needing
from clusterreport.metrics.entry import Need
from clusterreport.options import CompareOptions, EvaluateOptions

_REMEDIES: dict[Need, str] = {
    "truth": "reference labels: name their column with 'truth'",
    "features": "the features: name their columns with 'features'",
    "two clusterings": "two exports: use 'compare'",
}


class Plan(NamedTuple):
    """`keys` are scored for each clustering, and `agreement` between each two."""

    keys: list[str]
    agreement: list[str]
    primary: str | None


def plan_metrics(options: EvaluateOptions | CompareOptions, gated: Iterable[str] = ()) -> Plan:
    """Return the plan, with the `gated` metrics in it, or refuse before any data is read."""
    chosen = [lookup(key).key for key in options.metrics]
    of_two = needing("truth", "two clusterings")
    between: tuple[str, ...] = ()
    primary: str | None = "moved_share"
    remedies = dict(_REMEDIES)
    if isinstance(options, CompareOptions):
        allowed, remedies["features"] = of_two, "features, so use 'evaluate' for it"
        usable = chosen or [*allowed]
    else:
        given: dict[Need, bool] = {
            "truth": options.truth is not None,
            "features": bool(options.features),
        }
        allowed = needing(*(need for need, is_given in given.items() if is_given))
        between = of_two if len(options.pred) > 1 else ()
        usable = [key for key in chosen or allowed if key in allowed]
        default = "ari" if given["truth"] else "silhouette"
        fallback = default if default in usable else next(iter(usable), None)
        primary = fallback if options.primary is None else lookup(options.primary).key
    needed = [*gated, *([primary] if primary else [])]
    for key in (*needed, *(key for key in chosen if key not in between)):
        if key not in allowed:
            need = FAMILIES[METRICS[key].family].needs
            raise InputError(f"The metric {key!r} needs {remedies[need]}.")
    keys = [key for key in METRICS if key in usable or key in needed]
    if isinstance(options, EvaluateOptions) and options.by:
        if options.truth is None:
            raise InputError(
                "'by' slices the scores against reference labels, so it needs 'truth'."
            )
        if not set(keys).intersection(of_two):
            raise InputError(
                "'by' slices label scores, but 'metrics' lists none. Add one, such as 'ari'."
            )
    agreed = {*(chosen or of_two), "ari", "moved_share"}
    return Plan(keys, [key for key in between if key in agreed], primary)
