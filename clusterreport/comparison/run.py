"""A comparison from start to finish: join, match, score, describe."""

from collections.abc import Iterable

import polars as pl

from clusterreport.comparison.events import events
from clusterreport.comparison.findings import findings, summary
from clusterreport.comparison.matching import JoinedExports, Side, join_exports
from clusterreport.gates import parse_rule
from clusterreport.metrics import information, matching, pairs
from clusterreport.metrics.measure import score_frame
from clusterreport.metrics.plan import plan_metrics
from clusterreport.metrics.scoring import score_table
from clusterreport.options import CompareOptions
from clusterreport.result.base import Score
from clusterreport.result.comparison import ComparisonResult, Export, Membership
from clusterreport.result.evaluation import MAX_LISTED
from clusterreport.result.provenance import provenance, source_info


def run_comparison(
    earlier: object, later: object, options: CompareOptions, gated: Iterable[str] = ()
) -> tuple[ComparisonResult, JoinedExports]:
    """Return the result, and the join from which the moved ids can be had."""
    rules = [parse_rule(text) for text in options.require]
    plan = plan_metrics(options, [*(rule.metric for rule in rules), *gated])
    joined = join_exports(earlier, later, options)
    table, sides = joined.table, (joined.before, joined.after)

    def export(side: Side) -> Export:
        return Export(
            name=side.engine.origin.name,
            label=side.engine.columns.pred[0],
            rows=side.engine.rows or 0,
            missing=side.labels.missing,
            noise=side.labels.noise_rows,
            clusters=side.labels.clusters(options.noise),
        )

    before, after = map(export, sides)
    rules = [own for rule in rules for own in rule.for_each([after.label])]
    rows = [((after.label, key), measure) for key, measure in score_table(table, plan.keys).items()]
    scores = score_frame(Score, ("clustering", "metric"), rows)
    staying = matching.matched_items(table)
    membership = Membership(
        both=table.items,
        left=int(joined.before.absent.sum()),
        entered=int(joined.after.absent.sum()),
        moved=None if staying is None else table.items - staying,
    )
    happened, counts = events(table, joined.before.labels, joined.after.labels)
    renamed = joined.mapping().select((pl.col("after") != pl.col("before")).sum()).item()
    headline, support = summary(membership, pairs.ari(table.pairs), counts, renamed)
    sources = [
        source_info("before", joined.before.engine.origin, before.rows),
        source_info("after", joined.after.engine.origin, after.rows),
    ]
    title = f"{before.name} to {after.name}"
    if before.name == after.name:
        title = f"{after.name}: {after.label}, before and after"
    result = ComparisonResult(
        title=title if options.title is None else options.title,
        headline=headline,
        text=" ".join([headline, *support]),
        scores=scores,
        before=before,
        after=after,
        membership=membership,
        events=happened,
        event_counts=counts,
        flows=joined.flows(MAX_LISTED),
        clusters=pl.concat(joined.clusters(side, MAX_LISTED) for side in sides),
        pairs=pairs.pair_counts(table),
        entropies=information.entropies(table),
        findings=findings(before, after, membership, happened, counts["disappeared"]),
        gates=tuple(rule.check_score(scores) for rule in rules),
        provenance=provenance("compare", (earlier, later), sources, options),
    )
    return result, joined
