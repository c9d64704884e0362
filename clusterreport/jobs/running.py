"""One run of a job: evaluate, compare, check the gates, store, and write the outputs."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from clusterreport.errors import InputError
from clusterreport.evaluation.run import run_evaluation
from clusterreport.jobs.gating import check_rules
from clusterreport.jobs.history import INDEX, PAGE, RECORD, RESULT, SNAPSHOT, History
from clusterreport.jobs.jobfile import Job, Output
from clusterreport.jobs.paths import refuse_inside
from clusterreport.jobs.snapshots import Snapshots, take_snapshot
from clusterreport.outputs import TABLES, PathLike, Writer, check_outputs, table_writer, write_files
from clusterreport.report.index import index_page
from clusterreport.report.markdown import markdown
from clusterreport.report.page import html
from clusterreport.result.base import Finding
from clusterreport.result.evaluation import EvaluationResult
from clusterreport.result.run import MAX_TREND, Movement, Reference, Run, RunRecord
from clusterreport.sources import input_files
from clusterreport.text import listed

Say = Callable[[str], object]


def run_job(job: Job, say: Say) -> tuple[EvaluationResult, list[PathLike]]:
    """Return the result and the files written. `say` gets remarks for whoever reads the log."""
    try:
        return _run(job, say)
    except InputError as error:
        raise InputError(job.paths.conceal(str(error))) from None


def _run(job: Job, say: Say) -> tuple[EvaluationResult, list[PathLike]]:
    history = History(job.history)
    _check_targets(job, history)
    stamps = _stamps(job)
    result, records = run_evaluation(job.data, job.evaluate, job.gated(in_comparison=False))
    result = _presented(job, result)
    source = result.provenance.sources[0]
    with history.opened(job.as_of, say):
        earlier = [record for day, record in history.records.items() if day < job.as_of]
        previous = earlier[-1] if earlier else None
        snapshots = take_snapshot(job, job.compare, history, result) if job.compare else None
        if snapshots and (snapshots.rows != source.rows or _stamps(job) != stamps):
            raise InputError(
                f"{source.location} changed while it was being read, so its scores and its "
                "snapshot could disagree. Run again once the export is complete."
            )
        references = snapshots.references(previous) if snapshots else {}
        record = _record(job, result, snapshots, references)
        gates = (*result.gates, *check_rules(job.rules, result, record, previous, references))
        failed = tuple(gate.rule for gate in gates if not gate.passed)
        checked = sum(not gate.skipped for gate in gates)
        record = record.model_copy(update={"gates": checked, "failed": failed})
        findings = (*_warnings(job, history, references), *result.findings)
        run = Run(as_of=job.as_of, trend=_trend([*earlier, record]), **references)
        findings = tuple(sorted(findings, key=lambda finding: finding.severity != "critical"))
        result = result.model_copy(update={"gates": gates, "findings": findings, "run": run})

        texts = {
            "html": html(result),
            "json": result.model_dump_json() + "\n",
            "markdown": markdown(result),
        }
        files: dict[PathLike, str | Writer] = {}
        for kind, path, _ in _due(job, history, say):
            if records and kind == "records":
                files[path] = partial(table_writer(path), records.batches())
            elif snapshots and kind in TABLES:
                frame = snapshots.table(kind, references["previous"])
                files[path] = partial(table_writer(path), [frame])
            else:
                files[path] = texts[kind]
        stored = {
            PAGE: texts["html"],
            RESULT: texts["json"],
            RECORD: record.model_dump_json() + "\n",
        }
        for name, text in stored.items():
            (history.staging / name).write_text(text, "utf-8", "replace", "\n")
        history.commit(record)

        title = job.evaluate.title or job.file.name
        index = index_page(title, list(history.records.values()), history.damaged, PAGE)
        _publish({history.folder / INDEX: index}, job)
        if job.keep_snapshots:
            # A backfill goes on from this run, and a retry from the one before it.
            history.prune(
                job.keep_snapshots, (job.baseline, job.as_of, *(r.as_of for r in earlier[-1:]))
            )
        _publish(files, job)
    return result, [history.path(job.as_of, PAGE), history.folder / INDEX, *files]


def _check_targets(job: Job, history: History) -> None:
    """Refuse, before any work, to write an input, a stored run, or what is unwritable."""
    stored = [history.path(job.as_of, name) for name in (SNAPSHOT, RESULT, RECORD, PAGE)]
    written = dict.fromkeys([*stored, history.folder / INDEX], "history")
    home = history.folder.resolve()
    for kind, path, _ in job.outputs:
        if path.resolve().is_relative_to(home):
            raise InputError(f"{kind!r} can't go in the history folder {history.folder}.")
        if path.resolve() in map(Path.resolve, written):
            raise InputError(f"Two outputs would both be written to {path}. Give each a file.")
        if kind in TABLES:
            table_writer(path)
        written[path] = kind
    refuse_inside(job.sources, written)
    inputs = [job.file, *input_files(job.sources)]
    if inside := [path for path in inputs if path.resolve().is_relative_to(home)]:
        raise InputError(f"The history {history.folder} holds {inside[0]}. Give it its own folder.")
    for path in [history.folder / INDEX, *(output.path for output in job.outputs)]:
        # Missing folders are made later, so the first of them stands in for the file.
        first = next((p for p in (path, *path.parents) if p.parent.exists()), path)
        if first == path or not first.is_dir():
            check_outputs([first], inputs)


def _stamps(job: Job) -> list[tuple[Path, int, int]]:
    found = []
    for path in input_files(job.data):
        with suppress(OSError):
            found.append((path, path.stat().st_size, path.stat().st_mtime_ns))
    return found


def _presented(job: Job, result: EvaluationResult) -> EvaluationResult:
    """Return the result with the job's command, and without the secrets in its URLs."""
    hide, provenance = job.paths.conceal, result.provenance
    sources = tuple(s.model_copy(update={"location": hide(s.location)}) for s in provenance.sources)
    options = provenance.options | {"truth_data": sources[1].location if sources[1:] else None}
    command = shlex.join(["clusterreport", "run", str(job.file), "--as-of", str(job.as_of)])
    update = {"sources": sources, "options": options, "command": command}
    title = job.evaluate.title or hide(result.title)
    return result.model_copy(
        update={"title": title, "provenance": provenance.model_copy(update=update)}
    )


def _record(
    job: Job,
    result: EvaluationResult,
    snapshots: Snapshots | None,
    references: Mapping[str, Reference],
) -> RunRecord:
    scores: dict[str, dict[str, float | None]] = {
        clustering.name: {"null_share": clustering.missing / result.rows}
        for clustering in result.clusterings
    }
    for name, metric, value in result.scores.select("clustering", "metric", "value").rows():
        scores[name][metric] = value
    gated = [rule.metric for rule in job.rules if not rule.against and rule.metric != "rows"]
    moves = {
        role: Movement(since=found.as_of, share=scored.filter(metric="moved_share")["value"][0])
        for role, found in references.items()
        if found.as_of and found.comparison and len(scored := found.comparison.scores)
    }
    return RunRecord(
        as_of=job.as_of,
        rows=result.rows,
        scores=scores,
        watched=tuple(dict.fromkeys(filter(None, [result.verdict.metric, *gated]))),
        snapshot=snapshots.taken if snapshots else None,
        previous=moves.get("previous"),
        baseline=moves.get("baseline"),
    )


def _trend(records: Sequence[RunRecord]) -> tuple[RunRecord, ...]:
    watched = records[-1].watched

    def cut(record: RunRecord) -> RunRecord:
        scores = {
            name: {key: value for key, value in own.items() if key in watched}
            for name, own in record.scores.items()
        }
        return record.model_copy(update={"scores": scores})

    return tuple(map(cut, records[-MAX_TREND:]))


def _warnings(job: Job, history: History, references: Mapping[str, Reference]) -> Iterator[Finding]:
    texts = []
    if damaged := [str(day) for day in reversed(history.damaged) if day < job.as_of]:
        text = f"The history of {listed(damaged)} is damaged, and was passed over."
        texts.append(("history_damaged", f"{text} Run each such date again, or delete its folder."))
    for role, found in references.items():
        if found.broken or (role == "previous" and found.as_of and not found.comparison):
            other = "the baseline" if role == "baseline" else "the previous run"
            texts.append(
                ("not_compared", f"Membership was not compared with {other}. {found.note}")
            )
    for code, text in texts:
        yield Finding(code=code, severity="warning", clustering=None, value=None, text=text)


def _due(job: Job, history: History, say: Say) -> Iterator[Output]:
    latest = max(history.records, default=job.as_of)
    for output in job.outputs:
        if output.dated or latest <= job.as_of:
            yield output
        else:
            say(f"Left {output.path} as it is: the run of {latest} is later than this one.")


def _publish(files: Mapping[PathLike, str | Writer], job: Job) -> None:
    try:
        for path in files:
            # `write_files` names the file that it then can't write.
            with suppress(OSError):
                Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_files(files)
    except InputError as error:
        raise InputError(f"{error} The run of {job.as_of} is stored in {job.history}.") from None
