"""The history folder: one folder a date, which appears whole or not at all.

A run is built in `.staging` and renamed into place. The run that it replaces waits in
`.replaced` until then, so the next run can put it back if this one was killed in between.
"""

import json
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Final

from filelock import FileLock, Timeout

from clusterreport.errors import InputError
from clusterreport.outputs import sync, writing
from clusterreport.result.run import RunRecord

FORMAT: Final = 1
INDEX, RECORD, RESULT = "index.html", "run.json", "result.json"
PAGE, SNAPSHOT = "report.html", "snapshot.parquet"
LONGEST_WAIT = 3600
"""Seconds, for another run to finish."""

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class History:
    """`records` are the readable runs, oldest first; `damaged` are the dates of the others."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.staging, self._replaced = folder / ".staging", folder / ".replaced"
        self.records: dict[date, RunRecord] = {}
        self.damaged: list[date] = []

    def path(self, as_of: date, name: str = "") -> Path:
        return self.folder / as_of.isoformat() / name

    @contextmanager
    def opened(self, as_of: date, say: Callable[[str], object]) -> Iterator[None]:
        """Hold the lock, read the records, and offer an empty `staging` for the run of `as_of`."""
        with writing(f"to the history {self.folder}"):
            self.folder.mkdir(parents=True, exist_ok=True)
            with _lock(self.folder, say):
                self._tidy()
                self._read()
                self._refuse_foreign(as_of)
                try:
                    self.staging.mkdir()
                    yield
                finally:
                    with suppress(OSError):
                        self._tidy()

    def commit(self, record: RunRecord) -> None:
        """Make `staging` the run of its date."""
        target = self.path(record.as_of)
        for path in (*self.staging.iterdir(), self.staging):
            sync(path)
        if target.exists():
            self._replaced.mkdir()
            target.rename(self._replaced / target.name)
        self.staging.rename(target)
        sync(self.folder)
        self.records = dict(sorted((self.records | {record.as_of: record}).items()))
        self.damaged = [day for day in self.damaged if day != record.as_of]

    def prune(self, keep: int, spared: Collection[date | None]) -> None:
        """Delete all snapshots but the latest `keep` and those `spared`."""
        for day in [day for day, record in self.records.items() if record.snapshot][:-keep]:
            if day not in spared:
                self.path(day, SNAPSHOT).unlink(missing_ok=True)

    def _tidy(self) -> None:
        """Undo whatever an unfinished run left."""
        for run in list(self._replaced.glob("*")):
            if not (self.folder / run.name).exists():
                run.rename(self.folder / run.name)
        for folder in (self._replaced, self.staging):
            if folder.exists():
                shutil.rmtree(folder)
        for scratch in self.folder.glob(f".{'[0-9a-f]' * 32}.part"):
            scratch.unlink(missing_ok=True)

    def _read(self) -> None:
        for folder in sorted(self.folder.iterdir()):
            try:
                day = date.fromisoformat(folder.name if _DAY.fullmatch(folder.name) else "")
            except ValueError:
                continue
            if (record := _record(folder / RECORD)) and record.as_of == day and record.rows > 0:
                self.records[day] = record
            else:
                self.damaged.append(day)

    def _refuse_foreign(self, as_of: date) -> None:
        """What a run replaces must be an earlier run's, and not the user's own."""
        target, index = self.path(as_of), self.folder / INDEX
        foreign = []
        if as_of in self.damaged:
            held = list(target.iterdir()) if target.is_dir() else [target]
            foreign += [path for path in held if path.name not in (RECORD, RESULT, PAGE, SNAPSHOT)]
        if index.exists() and not self.records and not self.damaged:
            foreign.append(index)
        if foreign:
            raise InputError(
                f"Won't replace {foreign[0]}: it belongs to no stored run. Move it, or give "
                "'history' a folder of its own."
            )


def _record(path: Path) -> RunRecord | None:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(
                f"{path} has format {stored['format']}, and this release reads up to {FORMAT}. "
                "Upgrade clusterreport."
            )
        return RunRecord.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _lock(folder: Path, say: Callable[[str], object]) -> AbstractContextManager[object]:
    """Take the system's file lock, which ends with the process that holds it."""
    # This option also rules out filelock's fallback, a marker file that a kill would leave.
    lock = FileLock(folder / ".lock", preserve_lock_file=True)
    with suppress(Timeout):
        return lock.acquire(timeout=1)
    say(f"Waiting for another run to finish with {folder}")
    with suppress(Timeout):
        return lock.acquire(timeout=LONGEST_WAIT)
    raise InputError(
        f"Another run has held the history {folder} for {LONGEST_WAIT:,} seconds. "
        "Run again once it has finished."
    )
