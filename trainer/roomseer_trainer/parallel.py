"""Map a function over calls: here, on this machine's cores, or on a Dask cluster.

The place never changes a result, provided that each call brings its own seed.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast

import joblib
import sklearn  # noqa: F401  (loads the thread pools that `_thread_pools` must find)
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import ThreadpoolController

from roomseer_edge.core.errors import FailureError
from roomseer_edge.core.opencv import set_up_opencv
from roomseer_trainer.progress import with_progress

Result = TypeVar("Result")
Call = tuple[Any, ...]
"""A function's arguments."""

WORTH_STARTING_S = 6.0
"""Less work than this is done before new workers would have imported their libraries and caught up."""
WORTH_SENDING_S = 0.5
"""The same, for workers that are already running."""


@dataclass
class _Workers:
    worth_s: float


_workers: ContextVar[_Workers | None] = ContextVar("workers", default=None)


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Within this, long maps run in `jobs` processes (by default, one a core), or all on a cluster."""
    count = jobs or joblib.cpu_count()
    with _backend(count, scheduler), _one_thread():
        chosen = _Workers(0.0 if scheduler else WORTH_STARTING_S)
        token = _workers.set(chosen if scheduler or count > 1 else None)
        try:
            yield
        finally:
            _workers.reset(token)


def _backend(count: int, scheduler: str | None) -> AbstractContextManager[object]:
    if scheduler:
        from roomseer_trainer.cluster import on_cluster  # slow to import

        return on_cluster(scheduler)
    # Without `max_nbytes`, joblib would leave large arrays in a shared temporary folder.
    local = {"n_jobs": count, "max_nbytes": None, "initializer": _follow_parent, "initargs": (os.getpid(),)}
    return cast(AbstractContextManager[object], joblib.parallel_config("loky", **local))


def in_parallel(
    function: Callable[..., Result], calls: Iterable[Call], description: str | None = None
) -> list[Result]:
    """`[function(*call) for call in calls]`, with a progress bar if it has a description."""
    results = dict(as_finished(function, list(calls), description))
    return [results[index] for index in range(len(results))]


def as_finished(
    function: Callable[..., Result], calls: Sequence[Call], description: str | None, each_s: float = 0.0
) -> Iterable[tuple[int, Result]]:
    """Each call's index and result. `each_s` guesses at a call's length, until one has been timed."""
    finished = _finished(function, calls, each_s)
    return with_progress(finished, description, len(calls)) if description and calls else finished


def _finished(
    function: Callable[..., Result], calls: Sequence[Call], each_s: float
) -> Iterator[tuple[int, Result]]:
    """Calls are made here until the rest promise to be worth handing over."""
    pool, started_s = _workers.get(), time.process_time()
    for index, call in enumerate(calls):
        if pool and len(calls) - index > 1 and each_s * (len(calls) - index) >= pool.worth_s:
            pool.worth_s = min(pool.worth_s, WORTH_SENDING_S)
            yield from _handed_over(function, list(enumerate(calls))[index:])
            return
        yield index, function(*call)
        # The first calls load models, so a mean of a few quick ones would mislead.
        if (spent_s := time.process_time() - started_s) > WORTH_SENDING_S:
            each_s = spent_s / (index + 1)


def _handed_over(
    function: Callable[..., Result], numbered: Sequence[tuple[int, Call]]
) -> Iterator[tuple[int, Result]]:
    tasks = (joblib.delayed(_in_worker)(index, function, call) for index, call in numbered)
    try:
        yield from joblib.Parallel(return_as="generator_unordered")(tasks)
    except TerminatedWorkerError:
        raise FailureError("A worker was killed, perhaps for lack of memory. Try fewer --jobs.") from None


def _in_worker(index: int, function: Callable[..., Result], call: Call) -> tuple[int, Result]:
    _one_thread()
    return index, function(*call)


def _one_thread() -> Any:
    """A sum that threads share is rounded differently for each number of threads. Acts at once."""
    set_up_opencv()
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def _follow_parent(parent_id: int) -> None:
    """Ctrl-C is the parent's to handle; and however the parent ends, its workers do."""

    def watch() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
