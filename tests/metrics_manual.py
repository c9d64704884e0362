"""`python -m tests.metrics_manual` rewrites the index and the entries of docs/metrics.md."""

from pathlib import Path

from clusterreport.metrics import FAMILIES, METRICS

DOC = Path(__file__).parents[1] / "docs" / "metrics.md"


def guide_markdown():
    """The page as it should be. Its introduction and its conventions are kept as they are."""
    text = DOC.read_text(encoding="utf-8")
    introduction = text[: text.index("| key |")]
    start = text.index("## Conventions")
    conventions = text[start : text.index("\n## ", start)]
    index = ["| key | metric | family | better |", "| --- | --- | --- | --- |"]
    index += [
        f"| [`{key}`](#{metric.title.lower().replace(' ', '-')}) | {metric.name} | "
        f"{FAMILIES[metric.family].title.lower()} | "
        f"{'higher' if metric.higher_is_better else 'lower'} |"
        for key, metric in METRICS.items()
    ]
    blocks = [introduction, "\n".join(index), conventions]
    for family, info in FAMILIES.items():
        blocks += [f"## {info.title}", info.summary]
        blocks += [
            b for metric in METRICS.values() if metric.family == family for b in entry(metric)
        ]
    return "\n\n".join(block.rstrip() for block in blocks) + "\n"


def entry(metric):
    yield f"### {metric.title}"
    yield f"`{metric.key}`: {metric.meaning}"
    yield f"    {metric.formula}"
    yield metric.symbols
    yield f"**Range:** {metric.scale} **By chance:** {metric.chance}"
    for heading, points in (("When to use", metric.use), ("When not to use", metric.avoid)):
        yield f"**{heading}**"
        yield "\n".join(f"- {point.text}" for point in points)
    yield f"**Reference:** {metric.reference}"


if __name__ == "__main__":
    DOC.write_text(guide_markdown(), encoding="utf-8", newline="\n")
