"""The one spelling of labels as text, whatever type held them."""

import polars as pl

_UUID_GROUPS = r"^(.{8})(.{4})(.{4})(.{4})(.{12})$"


def label_text(labels: pl.Series) -> pl.Series:
    """Return labels as strings. Nulls stay null, and different labels stay different."""
    text = spelled(pl.first(), labels.dtype)
    return labels.to_frame("label").select(text).to_series().alias(labels.name)


def spelled(label: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Return `label_text` as an expression. No value's spelling depends on another."""
    if dtype.is_float():
        return _float_text(label)
    if dtype.is_decimal():
        return _without_trailing_zeros(label.cast(pl.String))
    if dtype == pl.Binary:
        return _binary_text(label)
    if dtype == pl.Datetime:
        # pandas and Excel hold dates as midnights.
        text = label.dt.to_string("iso").str.replace(r"\.?0*([+-]\d+:\d+)?$", "$1")
        return text.str.replace(" ", "T", literal=True).str.strip_suffix("T00:00:00")
    if dtype.is_temporal():
        return label.dt.to_string("iso")
    return label.cast(pl.String)


def _without_trailing_zeros(number: pl.Expr) -> pl.Expr:
    trimmed = number.str.strip_chars_end("0").str.strip_suffix(".")
    return pl.when(number.str.contains(".", literal=True)).then(trimmed).otherwise(number)


def _float_text(label: pl.Expr) -> pl.Expr:
    whole = pl.when(label == label.floor()).then(label).cast(pl.Int128, strict=False)
    return pl.coalesce(whole.cast(pl.String), label.fill_nan(None).cast(pl.String))


def _binary_text(label: pl.Expr) -> pl.Expr:
    digits = label.bin.encode("hex")
    uuid = digits.str.replace(_UUID_GROUPS, "$1-$2-$3-$4-$5")
    return pl.when(label.bin.size() == 16).then(uuid).otherwise("0x" + digits)
