"""Which metrics an evaluation computes, and which of them decides."""

from typing import NamedTuple

from clusterreport.catalog import INTRINSIC_METRICS, LABEL_METRICS, METRICS, lookup
from clusterreport.errors import InputError
from clusterreport.gates import Requirement, parse_requirements
from clusterreport.options import EvaluateOptions


class Plan(NamedTuple):
    extrinsic: list[str]
    intrinsic: list[str]
    agreement: list[str]
    primary: str | None
    requirements: list[Requirement]


def plan_metrics(options: EvaluateOptions) -> Plan:
    """Check all that can be checked before any data is read."""
    has_truth = options.truth is not None
    allowed = [
        *(LABEL_METRICS if has_truth else ()),
        *(INTRINSIC_METRICS if options.features else ()),
    ]
    requirements = parse_requirements(options.require)
    chosen = [lookup(key).key for key in options.metrics]
    primary = None if options.primary is None else lookup(options.primary).key
    needed = [wanted.metric for wanted in requirements] + ([primary] if primary else [])
    between_clusterings = (*LABEL_METRICS, "moved_share") if len(options.pred) > 1 else ()
    for key in (*needed, *(key for key in chosen if key not in between_clusterings)):
        if key not in allowed:
            raise InputError(f"The metric {key!r} needs {_what_it_needs(key)}.")
    if options.by and not has_truth:
        raise InputError("'by' slices the scores against reference labels, so it needs 'truth'.")

    usable = [key for key in chosen if key in allowed] if chosen else allowed
    if primary is None:
        default = "ari" if has_truth else "silhouette"
        primary = default if default in usable else next(iter(usable), None)
    keys = [key for key in METRICS if key in {*usable, *needed}]
    agreed = {*(chosen or LABEL_METRICS), "ari", "moved_share"}
    plan = Plan(
        extrinsic=[key for key in keys if key in LABEL_METRICS],
        intrinsic=[key for key in keys if key in INTRINSIC_METRICS],
        agreement=[key for key in METRICS if key in agreed and key in between_clusterings],
        primary=primary,
        requirements=requirements,
    )
    if options.by and not plan.extrinsic:
        raise InputError(
            "'by' slices label scores, but 'metrics' lists none. Add one, such as 'ari'."
        )
    return plan


def _what_it_needs(key: str) -> str:
    if key in LABEL_METRICS:
        return "reference labels: name their column with 'truth'"
    if key in INTRINSIC_METRICS:
        return "the features: name their columns with 'features'"
    return "two exports: use 'compare'"
