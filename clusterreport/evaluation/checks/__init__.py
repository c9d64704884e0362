"""Whether each point of the catalog's guidance holds for the data at hand."""

from collections.abc import Callable, Iterator

from clusterreport.catalog import LABEL_METRICS, METRICS, Metric
from clusterreport.evaluation.checks import labels, shape
from clusterreport.evaluation.checks.answer import Answer
from clusterreport.evaluation.facts import Facts
from clusterreport.result.evaluation import Check, EvaluationResult

# Most conditions are about the data alone, and are answered once for all metrics.
_OF_DATA: dict[str, Callable[[Facts], Answer]] = {
    check.__name__: check for check in (*labels.CHECKS, *shape.CHECKS)
}
_OF_METRIC: dict[str, Callable[[Facts, Metric], Answer]] = {"high_chance": labels.high_chance}
CONDITIONS = frozenset(_OF_DATA) | frozenset(_OF_METRIC)


def checks(result: EvaluationResult) -> tuple[Check, ...]:
    facts = Facts(result)
    answers: dict[str, Answer] = {}

    def check(metric: Metric, condition: str) -> Check:
        if condition in _OF_METRIC:
            answers[condition] = _OF_METRIC[condition](facts, metric)
        elif condition not in answers:
            answers[condition] = _OF_DATA[condition](facts)
        holds, text = answers[condition]
        return Check(metric=metric.key, condition=condition, holds=holds, text=text)

    return tuple(check(metric, condition) for metric, condition in _questions(facts))


def _questions(facts: Facts) -> Iterator[tuple[Metric, str]]:
    result = facts.result
    for key, metric in METRICS.items():
        if key in LABEL_METRICS and not result.truth:
            yield metric, "no_truth"
        elif metric.family == "intrinsic" and not result.features:
            yield metric, "no_features"
        elif key in facts.scores or (metric.family == "change" and result.agreement.height):
            yield from ((metric, advice.condition) for advice in (*metric.use, *metric.avoid))
