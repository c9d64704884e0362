"""Writes one condition of a rule as SQL, in the dialect of the user's engine."""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from clusterreport.evaluation.segments.rule_conditions import BinnedColumn, Condition
from clusterreport.sources.sql.dialects import SqlDialect


def as_sql(condition: Condition, column: BinnedColumn, dialect: SqlDialect) -> str:
    """Return SQL that selects the rows which meet `condition`.

    It leaves out nulls, and NaN too if the sample had any.
    """
    literal = partial(_literal, dialect)
    name = dialect.name(column.name)
    not_nan = f" AND {name} < 1e308" if column.has_nan else ""
    if column.levels is not None:
        levels = [*map(literal, sorted(column.levels[i] for i in condition.levels))]
        if column.has_lookalikes and (as_bytes := dialect.text_bytes):
            name, *levels = map(as_bytes.format, [name, *levels])
        if condition.above:
            return _among(name, levels)
        return _not_among(name, [*levels, *map(literal, column.nulls)]) + not_nan
    selected = column.values[column.meets(condition)]
    # For a count, "= 0" reads better than "<= 0". If the condition selects just one whole
    # number in the sample, the two forms have the same precision and recall.
    if selected.min() == selected.max() and selected[0].is_integer():
        return f"{name} = {literal(selected[0])}"
    sql = f"{name} {'>' if condition.above else '<='} {literal(condition.limit)}"
    if nulls := [null for null in column.nulls if (null > condition.limit) == condition.above]:
        sql += " AND " + _not_among(name, [*map(literal, nulls)])
    # SQL engines put NaN above all numbers, so only a lower limit can let it in.
    return (sql + not_nan) if condition.above else sql


def _literal(dialect: SqlDialect, value: Any) -> str:
    """Return a boolean, a string or a number as SQL."""
    if isinstance(value, bool):
        return dialect.boolean(value)
    if isinstance(value, str):
        return dialect.string(value)
    if isinstance(value, int | Decimal):
        return format(Decimal(value), "f")
    if value == 0 or 1e-9 < abs(value) < 1e15:
        # Adding 0.0 turns -0.0 into 0.0.
        return np.format_float_positional(value + 0.0, trim="-")
    return repr(float(value))


def _among(name: str, literals: Sequence[str]) -> str:
    return f"{name} IN ({', '.join(literals)})" if len(literals) > 1 else f"{name} = {literals[0]}"


def _not_among(name: str, literals: Sequence[str]) -> str:
    if len(literals) > 1:
        return f"{name} NOT IN ({', '.join(literals)})"
    return f"{name} <> {literals[0]}"
