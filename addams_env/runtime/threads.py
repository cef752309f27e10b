"""Sharing a compiled loop's rows among threads. Numba's own threads clash with torch and fork."""

import functools
import os
from collections.abc import Callable
from concurrent import futures
from typing import Any

import numpy as np

from addams_env.support.checks import whole_number

MAX_THREADS = 256
# Work is counted in steps of a game, which take some tens of nanoseconds.
MIN_STEPS_PER_THREAD = 2048  # with less, waking a thread costs more than it saves
MAX_STEPS_PER_CALL = 2**20  # Python sees Ctrl-C only between compiled calls
_HEAD_START = 512  # what the caller does while the others wake
_SCRATCH_STRIDE = 2  # a spare row of scratch space keeps threads off each other's cache lines

# (start, stop, thread, *args). It may stop early, and then returns the row to go on from.
Loop = Callable[..., int | None]

_pool = functools.cache(lambda: futures.ThreadPoolExecutor(MAX_THREADS, "addams"))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def checked_threads(threads: int | None) -> int:
    """A user's thread count, or for None the cores that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    try:
        import joblib  # here, since a single game never needs it; it knows a container's CPU quota
    except RuntimeError:  # the main thread has ended, so no pool would take work
        return 1
    return min(joblib.cpu_count(), MAX_THREADS)


def scratch(threads: int, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Working space for a loop, which takes `scratch[thread]`."""
    return np.empty((_SCRATCH_STRIDE * threads, *shape), dtype)


def share(loop: Loop, rows: int, threads: int, cost: int, args: tuple[Any, ...]) -> None:
    """Run `loop` over the rows, each of which is about `cost` steps of work."""
    if rows * cost < 2 * MIN_STEPS_PER_THREAD:
        done = 0
        while done < rows:
            done = loop(done, rows, 0, *args) or rows
    else:
        _share_much(loop, rows, threads, cost, args)


def _share_much(loop: Loop, rows: int, threads: int, cost: int, args: tuple[Any, ...]) -> None:
    at_once = MAX_STEPS_PER_CALL // cost + 1
    work = [(loop, args)]  # emptied to stop the helpers, and so that the pool keeps no array alive
    if threads == 1 or rows <= 1:
        return _run(work, at_once, 0, rows, 0)
    run = functools.partial(_run, work, at_once)
    threads, lead = min(threads, rows, rows * cost // MIN_STEPS_PER_THREAD), _HEAD_START // cost
    edges = [lead + (rows - lead) * part // threads for part in range(threads + 1)]
    helpers: dict[futures.Future[None], tuple[int, int, int]] = {}
    try:
        for part in range(1, threads):
            job = edges[part], edges[part + 1], part * _SCRATCH_STRIDE
            helpers[_offer(run, job)] = job
        run(0, edges[1], 0)
        for helper, job in helpers.items():
            if helper.cancel():  # no thread has started it
                run(*job)
            else:
                helper.result()
    except BaseException:
        work.clear()
        _pool.cache_clear()  # Ctrl-C may have struck inside it
        futures.wait([helper for helper in helpers if not helper.cancel()], timeout=1)
        raise
    work.clear()


def _offer(run: Callable[..., None], job: tuple[int, int, int]) -> futures.Future[None]:
    """Once the main thread has ended, Python's pools take no work, so the job stays unstarted."""
    try:
        return _pool().submit(run, *job)
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
        return futures.Future()


def _run(work: list[tuple[Loop, Any]], at_once: int, start: int, stop: int, thread: int) -> None:
    for loop, args in work:
        while start < stop and work:
            end = stop if stop - start <= at_once else start + at_once
            start = loop(start, end, thread, *args) or end
