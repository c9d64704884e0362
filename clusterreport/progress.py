"""Progress of long stages: shown on a terminal, silent in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic

Advance = Callable[[int], None]

_QUIET_SECONDS = 0.5


@contextmanager
def stage(description: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function to call with each amount of work done. A quick stage shows nothing."""
    started, done = monotonic(), 0
    show: Advance | None = None

    def advance(amount: int) -> None:
        nonlocal done, show
        done += amount
        if show is None and monotonic() - started > _QUIET_SECONDS and sys.stderr.isatty():
            show = stack.enter_context(_bar(description, total))
        if show is not None:
            show(done)

    with ExitStack() as stack:
        yield advance


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    amount = "{task.percentage:.0f}%" if total else "{task.completed:,} rows"
    columns = (description, BarColumn(), amount, TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda done: bar.update(task, completed=done)
