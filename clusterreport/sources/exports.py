"""Which files of a warehouse's export are its data."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from clusterreport.errors import InputError
from clusterreport.sources.cloud import is_url, local_text

DELTA_LOG = "_delta_log"

# A name that starts with "_" is hidden too, unless it is a Hive partition such as "_day=1".
_HIDDEN = re.compile(r"(^|[/\\])(\.|~\$|_[^=/\\]*([/\\]|$))")
_MANIFEST = re.compile(r"manifest(\.json|\.csv)?$", re.IGNORECASE)
_NOT_DATA = re.compile(
    r"(\.(crc|metadata(\.json)?|md|html|log|sql|py|ipynb|toml|ya?ml|png|svg|pdf)|_\$folder\$"
    r"|(^|[/\\])(readme(\.txt)?|license(\.txt)?|thumbs\.db|desktop\.ini))$",
    re.IGNORECASE,
)
_TABLE_FORMATS = {
    "Iceberg": re.compile(r"metadata[/\\][^/\\]*\.metadata\.json$"),
    "Hudi": re.compile(r"\.hoodie[/\\]"),
}


def data_files(root: str, found: Sequence[str], pattern: str = "") -> list[str]:
    """Return the files that hold rows. `pattern` is the glob that found them, if any."""
    keep_hidden = pattern.startswith(("_", "."))
    data: list[str] = []
    others: list[str] = []
    for file in found:
        inside = file[len(root) :]
        is_hidden = not keep_hidden and _HIDDEN.search(inside)
        is_other = is_hidden or _NOT_DATA.search(inside) or _MANIFEST.search(inside)
        (others if is_other else data).append(file)
    for file in others:
        _refuse_table_format(root, file)
        if _MANIFEST.search(file):
            _check_manifest(file, found, pattern)
    stale = _stale_parts(others)
    return [file for file in data if not stale.search(file)] if stale else data


def part_of_delta(root: str) -> InputError:
    return InputError(
        f"{root} is a Delta table, whose files include overwritten rows. "
        "Give that folder alone, and choose rows with 'where'."
    )


def _refuse_table_format(root: str, file: str) -> None:
    table, log, _ = file.partition(DELTA_LOG)
    if log:
        raise part_of_delta(table)
    for name, marker in _TABLE_FORMATS.items():
        if marker.search(file, len(root)):
            raise InputError(
                f"{root} holds an {name} table, whose files include overwritten rows. "
                "Export it to Parquet, or open it with its own library and pass the frame."
            )


def _check_manifest(manifest: str, found: Sequence[str], pattern: str) -> None:
    """Raise if a part in Redshift's manifest is missing, as after a broken download."""
    if pattern:
        return
    present = {Path(file).name for file in found}
    for entry in _json_list(manifest, "entries"):
        if not isinstance(entry, dict):
            continue
        name = str(entry.get("url", "")).rpartition("/")[2]
        if name in present or entry.get("meta", {}).get("content_length") == 0:
            continue
        # Empty parts are not in `found`, and a store's listing can't tell them from missing ones.
        if is_url(manifest) and "meta" not in entry:
            continue
        if is_url(manifest) or not Path(manifest).with_name(name).exists():
            raise InputError(f"{manifest} lists {name}, which is missing. Copy the export again.")


def _stale_parts(markers: Sequence[str]) -> re.Pattern[str] | None:
    """Return a pattern for the failed and overwritten parts that Databricks leaves behind."""
    stale = []
    for marker in markers:
        folder, started, job = marker.rpartition("_started_")
        if started and f"{folder}_committed_{job}" not in markers:
            stale.append(re.escape(f"-tid-{job}-"))
        if re.search(r"_committed_\d+$", marker):
            stale += [re.escape(str(name)) + "$" for name in _json_list(marker, "removed")]
    return re.compile("|".join(stale)) if stale else None


def _json_list(file: str, key: str) -> list[Any]:
    with local_text(file) as path:
        try:
            return list(json.loads(Path(path).read_bytes())[key])
        except (ValueError, KeyError, TypeError):
            return []
