"""Work on several threads, with results in a fixed order so that float sums are repeatable."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from threading import Lock
from typing import TypeVar

import numpy as np
import polars as pl

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 16
_blas_lock, _blas_limit, _blas_users = Lock(), ExitStack(), 0


def in_order(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
    """Map `work` over `tasks` on as many threads as Polars has, only a few tasks ahead.

    BLAS is held to one thread meanwhile: its own threads only help the matrix products, which
    are a small part of each task.
    """
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise each
    # task's arrays go back to the system, and faulting them in again takes half the time.
    np.empty(30 * 2**20, np.uint8)
    threads = min(pl.thread_pool_size(), _MOST_THREADS)
    running: deque[Future[Outcome]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            for task in chain(first, tasks):
                running.append(pool.submit(work, task))
                if len(running) > threads + 1:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


def one_ahead(items: Iterable[Outcome]) -> Iterator[Outcome]:
    """Yield the items, while another thread already makes the next one. No item may be `None`."""
    items = iter(items)
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(next, items, None)
        while (item := following.result()) is not None:
            following = pool.submit(next, items, None)
            yield item


def at_once(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
    """Map `work` that mostly waits, such as a request, over `tasks`."""
    with ThreadPoolExecutor(_MOST_THREADS) as pool:
        return list(pool.map(work, tasks))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread.

    The limit is the whole process's, so the last of overlapping calls must lift it.
    """
    from threadpoolctl import threadpool_limits

    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(threadpool_limits(1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


def blocks(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
