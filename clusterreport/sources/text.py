"""Types for columns that arrive as text. Each choice rests on all of a column's values."""

from collections.abc import Sequence

import polars as pl

from clusterreport.errors import InputError
from clusterreport.sources.table import Rows, column
from clusterreport.spelling import may_be_respelled, respelled

NOT_A_NUMBER = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", "null")

_INTEGER = r"^(0|-?[1-9][0-9]*)$"
_WHOLE = r"^([-−]?(0|[1-9][0-9]*)(\.0+|,00?)?|NaN|nan)$"
_NUMPY_FLOAT = r"^(-?[0-9]\.[0-9]{18}e\+(0[0-9]|1[0-4])|nan)$"
_MIDNIGHT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T]00:00:00(\.0+)?$"
_MOMENT = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[ T]([0-9])"
_SPACES = r" \u{a0}\u{202f}'’"


def text_label(rows: Rows, name: str, is_id: bool = False) -> pl.Expr:
    """Return the labels as text in their one spelling, unless the whole column spells a type.

    Pipelines join on ids, so a moment among those stays as it is written.
    """
    text = column(name)
    integer = text.cast(pl.Int64, strict=False)
    sample = rows.frame.select(text).drop_nulls().head(100)

    def always(test: pl.Expr) -> bool:
        # Most tests fail within the first rows, which saves a pass.
        return all(frame.select(test.all()).collect().item() for frame in (sample, rows.frame))

    fits = text.is_null() | integer.is_not_null()
    if always(text.str.contains(_INTEGER) & fits):
        return integer
    # Beside 1, 1.000 may be a thousand.
    thousand = text.str.ends_with(".000")
    if always(text.str.contains(_WHOLE)) and (always(~thousand) or always(thousand)):
        digits = text.str.replace("−", "-").str.extract(r"^(-?[0-9]+)").replace("-0", "0")
        return digits.cast(pl.Int64) if always(digits.str.len_bytes() <= 18) else digits
    if always(text.str.contains(_NUMPY_FLOAT)):
        return text.cast(pl.Float64).fill_nan(None)
    if always(text.str.contains(_MIDNIGHT)):
        return text.str.head(10)
    if always(text.str.contains("^(true|false|True|False|TRUE|FALSE)$")):
        return text.str.to_lowercase() == "true"
    if always(text.cast(pl.Float64, strict=False).is_not_null() | text.is_null()):
        text = pl.when(~text.is_in(["NaN", "nan"])).then(text)
    return text if always(~may_be_respelled(text, not is_id)) else respelled(text, not is_id)


def text_numbers(rows: Rows, names: Sequence[str], location: str) -> dict[str, pl.Expr]:
    """Return float64 columns, written with decimal points or with decimal commas."""
    if not names:
        return {}
    plain = {name: _present(name).cast(pl.Float64, strict=False) for name in names}
    if not rows.semicolons and not any(_misfits(rows, plain).values()):
        return plain
    point = {name: _number(name, decimal=".", group=",") for name in names}
    comma = {name: _number(name, decimal=",", group=".") for name in names}
    not_point, not_comma = _misfits(rows, point), _misfits(rows, comma)
    has_commas = any(not_point[name] and not not_comma[name] for name in names)
    has_points = any(not_comma[name] and not not_point[name] for name in names)
    numbers = {}
    for name in names:
        if not_point[name] and not_comma[name]:
            odd = first_value(rows, name, point[name].is_null() & comma[name].is_null())
            found = repr(odd[:40]) if odd else f"both {not_comma[name]!r} and {not_point[name]!r}"
            raise InputError(
                f"Column {name!r} of {location} must hold numbers, but has {found}. If a word "
                "stands for a missing value, list it in the option 'null_values'."
            )
        if not_point[name] or not_comma[name]:
            numbers[name] = comma[name] if not_point[name] else point[name]
            continue
        if has_commas == has_points:
            _refuse_ambiguous(rows, name, point[name] != comma[name], location)
        numbers[name] = comma[name] if has_commas and not has_points else point[name]
    return numbers


def text_value(rows: Rows, name: str, wall_clock: bool = False) -> pl.Expr:
    """Return the column as numbers, moments or booleans if all its values are.

    A moment with an offset is in UTC or, for a `wall_clock`, as it is written.
    """
    label = text_label(rows, name)
    if rows.frame.select(label).collect_schema().dtypes() != [pl.String]:
        return label
    text = _present(name)
    moment = text.str.replace(_MOMENT, "$1 $2").str.replace("(Z| UTC)$", "+00")
    moment = moment.str.replace(r"^(.{10})$", "$1 00:00").str.replace(
        r"^(.{16})([+-]|$)", "$1:00$2"
    )
    naive = moment.str.replace(r"[+-][0-9]{2}(:?[0-9]{2})?$", "") if wall_clock else moment
    candidates = [
        text.cast(pl.Int128, strict=False),
        *(text.replace_strict(list(flags), [True, False], default=None) for flags in ("tf", "TF")),
        text.str.to_date("%Y-%m-%d", strict=False),
        naive.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False),
        moment.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", strict=False),
    ]
    for typed in candidates:
        if not first_value(rows, name, typed.is_null()):
            return typed
    try:
        return text_numbers(rows, [name], "")[name]
    except InputError:
        return label


def _present(name: str) -> pl.Expr:
    return pl.when(~column(name).is_in(NOT_A_NUMBER)).then(column(name))


def _number(name: str, decimal: str, group: str) -> pl.Expr:
    """Return the numbers, with null for a value in another notation."""
    text = _present(name).str.replace("−", "-", literal=True)
    marks = f"[{group}{_SPACES}]"
    grouped = text.str.contains(
        rf"^[-+]?[1-9][0-9]{{0,2}}({marks}[0-9]{{3}})+([{decimal}][0-9]*)?$"
    )
    bare = (
        pl.when(grouped)
        .then(text.str.replace_all(marks, ""))
        .when(~text.str.contains(group, literal=True))
        .then(text.str.replace(r"(?i)^t(rue)?$", "1").str.replace(r"(?i)^f(alse)?$", "0"))
    )
    return bare.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)


def _misfits(rows: Rows, numbers: dict[str, pl.Expr]) -> dict[str, str | None]:
    """Return, for each column, a value that its expression can't read."""
    found = rows.frame.select(
        pl.when(number.is_null()).then(_present(name)).max().alias(name)
        for name, number in numbers.items()
    )
    return found.collect().row(0, named=True)


def first_value(rows: Rows, name: str, test: pl.Expr) -> str | None:
    """Return the first value that passes `test` and is no word for a missing one."""
    found = rows.frame.filter(test).select(_present(name)).drop_nulls().head(1).collect()
    return None if found.is_empty() else str(found.item())


def _refuse_ambiguous(rows: Rows, name: str, differs: pl.Expr, location: str) -> None:
    """Refuse 1,234, and also 1.234 in a file with semicolons and whole numbers."""
    text = column(name)
    has_whole = rows.semicolons and first_value(rows, name, text.str.contains(_INTEGER))
    doubtful = differs if has_whole else differs & text.str.contains(",", literal=True)
    if value := first_value(rows, name, doubtful):
        raise InputError(
            f"In column {name!r} of {location}, {value!r} can be read in two ways: with a decimal "
            "mark or with a thousands separator. Save the numbers with a decimal point and no "
            "thousands separator, as in 1234.0."
        )
