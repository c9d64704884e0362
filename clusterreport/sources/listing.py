"""From paths, folders, globs and URLs to the data files that they hold."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from clusterreport.errors import InputError, did_you_mean
from clusterreport.sources import cloud
from clusterreport.sources.exports import DELTA_LOG, data_files, part_of_delta
from clusterreport.sources.secrets import redact
from clusterreport.sources.table import reading_from

_WILDCARD = re.compile(r"[*?\[]")
_WHOLE_TABLE = re.compile(r"((\*\*?/)*\*\*?(\.snappy)?(\.parquet)?)?")


@dataclass(frozen=True)
class Listing:
    files: list[str]
    delta_root: str | None = None
    """Set for a Delta table, whose log says which of `files` are current."""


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


def list_files(path: str) -> Listing:
    path = _local(path)
    with reading_from(path):
        listing = _list_remote(path) if cloud.is_url(path) else _list_local(path)
    if not listing.files:
        raise InputError(f"There are no data files in {redact(path)}, or only empty ones.")
    return listing


def _local(path: str) -> str:
    if path.startswith("file://"):
        return url2pathname(urlsplit(path).path)
    return os.path.expanduser(path)  # noqa: PTH111 (Path would turn "s3://" into "s3:/")


def _list_local(path: str) -> Listing:
    target = Path(path)
    if not path or "\0" in path:
        raise InputError(f"{path!r} is not a path.")
    if target.is_file():
        if not target.stat().st_size:
            raise InputError(f"The file {path} is empty.")
        return Listing([path])
    if target.is_dir():
        root, pattern = path, ""
    elif target.exists():
        raise InputError(f"{path} is a pipe or a device. Save the data to a file first.")
    else:
        root, pattern = _split_glob(path)
    if not (Path(root, DELTA_LOG).is_dir() and _WHOLE_TABLE.fullmatch(pattern)):
        refuse_inside_delta(Path(root))
    if not pattern or Path(root, DELTA_LOG).is_dir():
        return _listing(root, list(_walk(root)))
    matches = sorted(glob.glob(glob.escape(root) + pattern, recursive=True))  # noqa: PTH207
    if not matches:
        raise InputError(f"No file matches {path}.")
    for folder in {Path(match).parent for match in matches}:
        refuse_inside_delta(folder)
    found = (file for match in matches for file in _walk(match))
    return _listing(root, list(dict.fromkeys(found)), pattern)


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


def _walk(path: str) -> Iterator[str]:
    """Yield the files at or under `path`, with empty markers but no empty parts."""
    try:
        entries = sorted(os.scandir(path or "."), key=lambda entry: entry.name)
    except NotADirectoryError:
        if Path(path).stat().st_size:
            yield path
        return
    for entry in entries:
        if entry.is_dir():
            if not entry.name.startswith(".") or entry.name == ".hoodie":
                yield from _walk(entry.path)
        elif entry.name.startswith(("_", ".")) or entry.stat().st_size:
            yield entry.path


def refuse_inside_delta(folder: Path) -> None:
    """Raise for a Delta table's folder and its partitions."""
    folder = folder.absolute()
    while not (folder / DELTA_LOG).is_dir():
        if "=" not in folder.name:
            return
        folder = folder.parent
    raise part_of_delta(str(folder))


def _list_remote(url: str) -> Listing:
    scheme = url.partition(":")[0].lower()
    if scheme not in cloud.SCHEMES:
        raise InputError(f"Can't read {redact(url)}: use a path, or an s3, gs, az or https URL.")
    if scheme.startswith("http"):
        return Listing([url])
    if redact(url) != url:
        raise InputError(
            f"Can't read {redact(url)}: credentials don't go in this kind of URL. "
            "Set them in the environment, as for the store's own tools."
        )
    if wildcard := re.search(r"[*?]", url):
        end = url.rfind("/", 0, wildcard.start()) + 1
        root, pattern = url[:end], url[end:]
        if cloud.list_objects(f"{root}{DELTA_LOG}/", "*.json"):
            if not _WHOLE_TABLE.fullmatch(pattern):
                raise part_of_delta(root)
            return _list_remote(root)
        return _listing(root, cloud.list_objects(root, pattern), pattern)
    root = url.rstrip("/") + "/"
    try:
        found = cloud.list_objects(root)
    except OSError:
        if url == root:
            raise
        found = []  # One object can be read without the right to list the bucket.
    return _listing(root, found) if found or url == root else Listing([url])


def _listing(root: str, found: list[str], pattern: str = "") -> Listing:
    log = re.compile(rf"[/\\]?{DELTA_LOG}[/\\]")
    if any(log.match(file, len(root)) for file in found):
        return Listing(found, delta_root=root or ".")
    return Listing(data_files(root, found, pattern))
