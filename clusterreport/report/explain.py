"""The catalog's guidance, for the terminal and for docs/metrics.md."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from clusterreport.metrics import FAMILIES, METRICS, lookup
from clusterreport.metrics.entry import Advice, Family, Metric

_INTRODUCTION = """\
# Metrics

A metric that needs reference labels (`truth`) is *extrinsic*; one that needs only `features` is
*intrinsic*. The groups of the reference are *classes*, and those of a clustering *clusters*. In a
comparison, the earlier run is the reference. `clusterreport explain KEY` prints any entry below,
and a report says which of its points hold for your data.
"""

_CONVENTIONS = """\
## Conventions

| case | what happens |
| --- | --- |
| null or NaN label | The row is left out of that clustering's scores, and of no other's. |
| null truth | The row is left out of the extrinsic scores. |
| missing or infinite feature | The row is left out of the intrinsic scores. |
| no rows | An `InputError`. |
| noise (`noise_label`, by default -1) | `noise` makes those rows one `cluster` (the default), \
`drop`s them or makes them `singletons`. It never applies to the truth. |
| 0/0 in a label score | 1 if the two partitions are the same, else 0. Homogeneity is 1 for a \
single class, and completeness for a single cluster. |
| one cluster, or one for each row | Silhouette, Calinski-Harabasz and Davies-Bouldin are \
undefined. The variances are still given. |
| undefined or infinite score | `value` is null, with a code in `reason` and words in `note`. \
It is never NaN. |
| logarithms | Natural, so information is in nats. NMI and AMI divide by the arithmetic mean of \
the entropies. |

The report counts the rows that were left out, by cause.

### Differences from scikit-learn

Every metric that scikit-learn has gives the same value here, but for these inputs.

| input | scikit-learn 1.9 | clusterreport |
| --- | --- | --- |
| no rows | label scores of 1.0, which pass any gate | `InputError` |
| NaN labels | an error | those rows are left out |
| every row alone, on both sides | Fowlkes-Mallows 0 | 1, as the partitions are the same |
| one cluster, or one for each row | intrinsic scores raise an error | null |
| no spread within any cluster | Calinski-Harabasz 1, or a huge value from rounding | null |
| two clusters with the same centre | Davies-Bouldin skips that pair | null |
| features far from 0, such as epoch seconds | distances lose their precision | precision is kept |
"""


def explain_text(key: str | None) -> RenderableType:
    """Return the whole guidance for one metric or, with no key, a list of all metrics."""
    return _overview() if key is None else _entry(lookup(key))


def guide_markdown() -> str:
    """Return the text of docs/metrics.md."""
    index = ["| key | metric | family | better |", "| --- | --- | --- | --- |"]
    index += [
        f"| [`{key}`](#{metric.title.lower().replace(' ', '-')}) | {metric.name} | "
        f"{FAMILIES[metric.family].title.lower()} | {_better(metric)} |"
        for key, metric in METRICS.items()
    ]
    blocks = [_INTRODUCTION, "\n".join(index), _CONVENTIONS]
    for family, info in FAMILIES.items():
        blocks += [f"## {info.title}", info.summary]
        for metric in _members(family):
            blocks += _markdown_entry(metric)
    return "\n\n".join(block.rstrip() for block in blocks) + "\n"


def _members(family: Family) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.family == family]


def _better(metric: Metric) -> str:
    return "higher" if metric.higher_is_better else "lower"


def _range(metric: Metric) -> str:
    return f"{metric.range} {_better(metric).capitalize()} is better."


def _overview() -> RenderableType:
    parts: list[RenderableType] = []
    for family, info in FAMILIES.items():
        table = Table.grid(padding=(0, 2, 0, 0))
        table.add_column(style="cyan", min_width=max(map(len, METRICS)), no_wrap=True)
        table.add_column()
        for metric in _members(family):
            table.add_row(
                metric.key, metric.name + ("" if metric.higher_is_better else " (lower is better)")
            )
        parts += [Text(info.title, "bold"), Text(info.summary), table, Text()]
    return Group(*parts, Text("For the guidance on one, run: clusterreport explain KEY"))


def _entry(metric: Metric) -> RenderableType:
    table = Table.grid(padding=(0, 2, 1, 0), collapse_padding=False)
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    # Text, because rich would read the brackets of E[MI] as markup.
    table.add_row("Formula", Text(f"{metric.formula}\n{metric.symbols}"))
    table.add_row("Range", Text(_range(metric)))
    table.add_row("By chance", Text(metric.chance))
    table.add_row("When to use", _bullets(metric.use))
    table.add_row("When not to use", _bullets(metric.avoid))
    table.add_row("Reference", Text(metric.reference))
    heading = Text.assemble((metric.title, "bold"), " (", (metric.key, "cyan"), ")")
    return Group(heading, Text(metric.meaning), Text(), table)


def _bullets(points: tuple[Advice, ...]) -> Table:
    table = Table.grid(padding=(0, 1, 0, 0))
    for point in points:
        table.add_row("-", Text(point.text))
    return table


def _markdown_entry(metric: Metric) -> Iterator[str]:
    yield f"### {metric.title}"
    yield f"`{metric.key}`: {metric.meaning}"
    yield f"    {metric.formula}"
    yield metric.symbols
    yield f"**Range:** {_range(metric)} **By chance:** {metric.chance}"
    for heading, points in (("When to use", metric.use), ("When not to use", metric.avoid)):
        yield f"**{heading}**"
        yield "\n".join(f"- {point.text}" for point in points)
    yield f"**Reference:** {metric.reference}"
