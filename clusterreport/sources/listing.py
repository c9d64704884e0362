"""From paths, folders, globs and URLs to the data files that they hold."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from clusterreport.errors import InputError, did_you_mean
from clusterreport.sources import cloud
from clusterreport.sources.exports import (
    DELTA_LOG,
    part_of_table,
    passed_over,
    refuse_table_formats,
    ruled_out,
)
from clusterreport.sources.folders import Folders, Sizes, absolute
from clusterreport.sources.object_lists import is_reachable, unreachable
from clusterreport.sources.secrets import redact
from clusterreport.sources.source import REASONS, Skipped
from clusterreport.sources.table import reading_from

_WILDCARD = re.compile(r"[*?\[]")
_WHOLE_TABLE = re.compile(r"((\*\*?/)*\*\*?(\.snappy)?(\.parquet)?)?")


class Listing(NamedTuple):
    files: list[str]
    skipped: list[Skipped]
    delta_root: str | None = None
    """Set for a Delta table, whose log says which of `files` are current."""


class _Found(NamedTuple):
    """The files that `pattern` matches under `root`; with no pattern, all. One file has no root."""

    files: Sizes
    root: str | None = None
    pattern: str = ""


def as_paths(data: object) -> list[str] | None:
    """Return the paths in `data`, or None if it is not a path or a list of them."""
    items: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return [os.fsdecode(item) for item in items]
    return None


def input_files(data: object) -> tuple[Path, ...]:
    """Return the local files that `data` names, unread. A missing path names none."""
    files: list[Path] = []
    for path in map(_local, as_paths(data) or ()):
        if path.startswith(("duckdb://", "sqlite://")):
            path = unquote(path.partition("://")[2])
        if cloud.is_url(path):
            continue
        with suppress(InputError, OSError, ValueError):
            files += map(Path, [path] if Path(path).is_file() else list_files(path).files)
    return tuple(files)


def list_files(*paths: str) -> Listing:
    """Return each data file once, however many of the paths lead to it."""
    folders = Folders()
    files: dict[str, str] = {}
    skipped: dict[str, Skipped] = {}
    named: list[str] = []
    real_folder = cache(os.path.realpath)
    for path in map(_local, paths):
        with reading_from(path):
            found = (_find_remote if cloud.is_url(path) else _find_local)(path, folders)
            if found.root is None:
                own = list(found.files)
                named += [] if path.lower().startswith("http") else own
            elif _is_delta(found, folders):
                if paths[1:]:
                    raise part_of_table(found.root)
                return Listing(list(found.files) or [path], [], found.root or ".")
            else:
                skipped |= _not_data(found, folders)
                own = [file for file in found.files if file not in skipped]
        if not own:
            raise _no_data(path, skipped.values())
        files |= {_resolved(file, real_folder): file for file in own}
    # A shell turns a glob into its files. One file alone is meant, wherever it lies.
    if named and paths[1:]:
        with reading_from(named[0]):
            refuse_table_formats(named, folders)
            skipped |= ruled_out(named, "", folders, lambda _: False)
    else:
        skipped = {file: why for file, why in skipped.items() if file not in named}
    if not (kept := [file for file in files.values() if file not in skipped]):
        raise _no_data(paths[0], skipped.values())
    for url in filter(cloud.cloud_of, filter(cloud.is_url, kept)):
        if not is_reachable(key := url.split("/", 3)[-1]):
            raise InputError(f"Can't read {redact(url)}: {unreachable(key)}.")
    return Listing(kept, list(skipped.values()))


def _resolved(file: str, real_folder: Callable[[str], str]) -> str:
    """Return a file's path without links. Those in its folder are followed once for all files."""
    if cloud.is_url(file):
        return file
    if os.path.islink(file):  # noqa: PTH114 (making thousands of paths is slow)
        return os.path.realpath(file)
    folder, name = os.path.split(file)
    return real_folder(folder).rstrip(os.sep) + os.sep + name


def _is_delta(found: _Found, folders: Folders) -> bool:
    log = f"{absolute(found.root or '.').rstrip('/')}/{DELTA_LOG}"
    return bool(_WHOLE_TABLE.fullmatch(found.pattern) and folders.within(log))


def _not_data(found: _Found, folders: Folders) -> dict[str, Skipped]:
    skipped = passed_over(found.root or "", found.files, found.pattern.startswith(("_", ".")))
    rest = [file for file in found.files if file not in skipped]
    refuse_table_formats(rest, folders)
    root = absolute(found.root or ".").rstrip("/") + "/"
    wanted = re.compile(f"{re.escape(root)}{cloud.glob_regex(found.pattern or '**')}(/.*)?")
    return skipped | ruled_out(rest, root, folders, wanted.fullmatch)


def _no_data(path: str, skipped: Iterable[Skipped]) -> InputError:
    said = f"There are no data files in {redact(path)}"
    if one := next((one for one in skipped if one.could_hold_data), None):
        return InputError(
            f"{said}: {one.example} was skipped, because it is a file {REASONS[one.reason]}."
        )
    return InputError(f"{said}, or only empty ones.")


def _local(path: str) -> str:
    if path.startswith("file://"):
        return url2pathname(urlsplit(path).path)
    return os.path.expanduser(path)  # noqa: PTH111 (Path would turn "s3://" into "s3:/")


def _find_local(path: str, folders: Folders) -> _Found:
    target = Path(path)
    if not path or "\0" in path:
        raise InputError(f"{path!r} is not a path.")
    if target.is_file():
        if not (size := target.stat().st_size):
            raise InputError(f"The file {path} is empty.")
        return _Found({path: size})
    if target.is_dir():
        return _Found(folders.under(path), path)
    if target.exists():
        raise InputError(f"{path} is a pipe or a device. Save the data to a file first.")
    root, pattern = _split_glob(path)
    files: Sizes = {}
    for match in sorted(glob.glob(glob.escape(root) + pattern, recursive=True)):  # noqa: PTH207
        if match not in files:
            one = Path(match)
            files |= folders.under(match) if one.is_dir() else {match: one.stat().st_size}
    found = _Found(files, root, pattern)
    if not files and not _is_delta(found, folders):
        raise InputError(f"No file matches {path}.")
    return found


def _split_glob(path: str) -> tuple[str, str]:
    """Return the longest leading part that is a folder as written, and the pattern after it."""
    if not _WILDCARD.search(path):
        # Path("s3://key:secret@bucket") arrives with one slash, and must not be shown as it is.
        shown = redact(re.sub(r"^(\w{2,}):/", r"\1://", path))
        folder, name = Path(path).parent, Path(path).name
        beside = [entry.name for entry in folder.iterdir()] if folder.is_dir() else []
        raise InputError(f"There is no file or folder {shown}.{did_you_mean(name, beside)}")
    ends = [found.end() for found in re.finditer(f"[/{re.escape(os.sep)}]", path)]
    end = max((end for end in ends if Path(path[:end]).is_dir()), default=0)
    return path[:end], path[end:]


def _find_remote(url: str, folders: Folders) -> _Found:
    scheme = url.partition(":")[0].lower()
    if scheme not in cloud.SCHEMES:
        raise InputError(f"Can't read {redact(url)}: use a path, or an s3, gs, az or https URL.")
    if scheme.startswith("http"):
        return _Found({url: 1})
    if redact(url) != url:
        raise InputError(
            f"Can't read {redact(url)}: credentials don't go in this kind of URL. Set them in "
            "environment variables, as you would for the storage provider's own tools."
        )
    if wildcard := re.search(r"[*?]", url):
        end = url.rfind("/", 0, wildcard.start()) + 1
        root, pattern = url[:end], url[end:]
        matches = re.compile(re.escape(root) + cloud.glob_regex(pattern)).fullmatch
        return _Found({f: n for f, n in folders.under(root).items() if matches(f)}, root, pattern)
    root = url.rstrip("/") + "/"
    try:
        found = folders.under(root)
    except OSError:
        if url == root:
            raise
        found = {}  # One object can be read without the right to list the bucket.
    return _Found(found, root) if found or url == root else _Found({url: 1})
