"""What a job writes: the history's pages, its own outputs, and the alert of a run that stopped."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from urllib.parse import quote

import polars as pl

from clusterreport.comparison.matching import mapping_of
from clusterreport.errors import InputError
from clusterreport.evaluation.records import Records
from clusterreport.jobs.concluding import Concluded
from clusterreport.jobs.history import INDEX, History
from clusterreport.jobs.jobfile import Job, alert_of
from clusterreport.jobs.lineage import spelt
from clusterreport.jobs.paths import refuse_inside
from clusterreport.jobs.revising import Revised
from clusterreport.jobs.stored import PAGE, RECORD, RESULT, SNAPSHOT
from clusterreport.outputs import TABLES, PathLike, Writer, check_outputs, table_writer, write_files
from clusterreport.report.index import index_page
from clusterreport.report.links import Links, linked_dates, with_links
from clusterreport.report.markdown import markdown, stopped
from clusterreport.report.page import html
from clusterreport.sources import input_files
from clusterreport.sources.secrets import redact
from clusterreport.text import counted, listed

Say = Callable[[str], object]


def check_places(job: Job) -> None:
    """Refuse outputs that clash with each other, the history or the inputs. No file is touched."""
    folder = job.history
    stored = [folder / str(job.as_of) / name for name in (SNAPSHOT, RESULT, RECORD, PAGE)]
    written = dict.fromkeys([*stored, folder / INDEX], "history")
    for kind, path, _ in job.outputs(job.as_of):
        if path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{kind!r} can't go in the history folder {folder}.")
        if path.resolve() in map(Path.resolve, written):
            raise InputError(f"Two outputs would both be written to {path}. Give each a file.")
        if kind in TABLES:
            table_writer(path)
        written[path] = kind
    refuse_inside(job.sources, written)


def check_targets(job: Job) -> list[Path]:
    """Refuse, before any work, to write an input or what is unwritable. Return the inputs."""
    check_places(job)
    inputs, home = [job.file, *input_files(job.sources)], job.history.resolve()
    if inside := [path for path in inputs if path.resolve().is_relative_to(home)]:
        raise InputError(f"The history {job.history} holds {inside[0]}. Give it its own folder.")
    for path in [job.history / INDEX, *(output.path for output in job.outputs(job.as_of))]:
        # Missing folders are made later, so the first of them stands in for the file.
        first = next((p for p in (path, *path.parents) if p.parent.exists()), path)
        if first == path or not first.is_dir():
            check_outputs([first], inputs)
    return inputs


def publish(
    job: Job, history: History, revised: Sequence[Revised], records: Records | None, say: Say
) -> list[PathLike]:
    """Store the runs, oldest first, then write the index and the outputs. Return the outputs."""
    dates = sorted({*history.runs, job.as_of})
    pages = {one.run.as_of: html(one.result) for one in revised if one.result}
    results = {one.run.as_of: one.result for one in revised}
    files: dict[PathLike, str | Writer] = {}
    for one in revised:
        files |= _outputs(job, one, pages, dates, records, say)
    for output in job.outputs(job.as_of):
        if not output.dated and job.as_of < dates[-1] and output.path not in files:
            say(f"Left {output.path} as it is: the run of {dates[-1]} is later than this one.")

    if others := [
        str(one.run.as_of) for one in revised if one.concluded and one.run.as_of != job.as_of
    ]:
        say(f"Recomputing {counted(len(others), 'run')} after a changed one: {listed(others)}.")

    history.store_migrated()
    try:
        for run, result, _ in revised:
            texts = {}
            if result:
                texts[PAGE] = with_links(pages[run.as_of], _links(run.as_of, dates, ".."))
                texts[RESULT] = result.model_dump_json() + "\n"
            history.store(run, texts)
        latest = results.get(dates[-1]) or history.runs[dates[-1]].result()
        title, all_records = (
            job.evaluate.title or job.file.name,
            [r.record for r in history.runs.values()],
        )
        index = index_page(title, all_records, history.damaged, PAGE, latest)
        write_files({**dict(_relinked(history, pages, results)), history.folder / INDEX: index})
        for path in files:
            # `write_files` names the file that it then can't write.
            with suppress(OSError):
                Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_files(files)
    except InputError as error:
        stored = f" The run of {job.as_of} is stored in {job.history}."
        raise InputError(f"{error}{stored * (not history.staging.exists())}") from None
    return list(files)


def say_stopped(file: Path, as_of: date, job: Job | None, cause: str) -> None:
    """Put the `cause` in the Markdown output, which would otherwise still tell of the last run."""
    with suppress(InputError, OSError):
        output = alert_of(file, as_of)
        # Of a job that can't be read, the inputs are unknown; none of them is Markdown.
        if not output or not (job or output.path.suffix.lower() == ".md"):
            return
        if job:
            refuse_inside([*job.sources, str(job.history)], {output.path: "markdown"})
            if not output.dated and max(History(job.history).dates(), default=as_of) > as_of:
                return
        output.path.parent.mkdir(parents=True, exist_ok=True)
        check_outputs([output.path], [file, *input_files(job.sources if job else [])])
        write_files({output.path: stopped(as_of, redact(cause))})


def _links(day: date, dates: Sequence[date], root: str, *, stale: bool = False) -> Links:
    before = max((one for one in dates if one < day), default=None)
    after = min((one for one in dates if one > day), default=None)
    return Links(f"{root}/{INDEX}", before, after, f"{root}/{{}}/{PAGE}", stale)


def _relinked(
    history: History, fresh: Collection[date], revised: Collection[date]
) -> Iterator[tuple[Path, str]]:
    """Yield the pages whose neighbours have changed since the index, which is written last."""
    index, dates = history.folder / INDEX, list(history.runs)
    listed = linked_dates(index.read_text("utf-8", "replace")) if index.exists() else []
    for day in dates:
        same = day in listed and _links(day, listed, "") == _links(day, dates, "")
        if (
            day not in fresh
            and (day in revised or not same)
            and (page := history.path(day, PAGE)).exists()
        ):
            # Only a page that could not be drawn again needs telling that it is stale.
            stale = history.runs[day].record.stale and not history.path(day, RESULT).exists()
            yield (
                page,
                with_links(
                    page.read_text("utf-8", "replace"), _links(day, dates, "..", stale=stale)
                ),
            )


def _outputs(
    job: Job,
    revised: Revised,
    pages: dict[date, str],
    dates: Sequence[date],
    records: Records | None,
    say: Say,
) -> dict[PathLike, str | Writer]:
    """Return a run's outputs. Of another date than the job's, only those that exist are renewed."""
    (run, result, concluded), files = revised, {}
    is_own = run.as_of == job.as_of
    for kind, path, dated in job.outputs(run.as_of):
        if not result or not (dated or run.as_of == dates[-1]) or not (is_own or path.exists()):
            continue
        content: str | Writer | None = None
        if kind == "html":
            with suppress(ValueError):  # On another drive, no relative link leads to the history.
                root = quote(Path(os.path.relpath(job.history, path.parent)).as_posix())
                content = with_links(pages[run.as_of], _links(run.as_of, dates, root))
            content = content or pages[run.as_of]
        elif kind in ("json", "markdown"):
            content = markdown(result) if kind == "markdown" else result.model_dump_json() + "\n"
        elif kind == "records":
            content = partial(table_writer(path), records.batches()) if records and is_own else None
        elif concluded and (frame := _table(kind, concluded)) is not None:
            content = partial(table_writer(path), [frame])
        elif is_own:
            say(f"Left {path} as it is: the ids are the same as before, and a snapshot is gone.")
        if content is not None:
            files[path] = content
    return files  # type: ignore[return-value]


def _table(kind: str, concluded: Concluded) -> pl.DataFrame | None:
    """Return `mapping` or `moved`, or None if a stored comparison stood in and lacks the rows."""
    reference, joined = concluded.previous.reference, concluded.previous.joined
    if joined:
        frame: pl.DataFrame = getattr(joined, kind)()
        frame = frame.clear() if reference.as_of and not reference.comparison else frame
    elif kind == "mapping" and reference.comparison and concluded.previous.is_whole:
        frame = mapping_of(reference.comparison.clusters)
    else:
        return None
    if kind == "moved":
        return frame
    keys = concluded.run.segments.join(concluded.names, on="key").select(
        "segment", "name", spelt("parent"), after="cluster"
    )
    return frame.join(keys, on="after", how="left", maintain_order="left")
