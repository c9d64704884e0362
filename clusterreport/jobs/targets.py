"""Where a job may write: checked before the work, and for the alert of a run that stopped."""

from contextlib import suppress
from datetime import date
from pathlib import Path

from clusterreport.errors import InputError
from clusterreport.jobs.history import INDEX, History
from clusterreport.jobs.jobfile import Job, alert_of
from clusterreport.jobs.paths import refuse_inside
from clusterreport.jobs.stored import PAGE, RECORD, RESULT, SNAPSHOT
from clusterreport.outputs import TABLES, check_outputs, table_writer, write_files
from clusterreport.report.markdown import stopped
from clusterreport.sources import input_files
from clusterreport.sources.secrets import redact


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
