"""Shares a compiled loop among threads. Numba's own threading layers clash with torch and fork."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from addams_env.errors import whole_number

MAX_THREADS = 256
MIN_ROWS_PER_THREAD = 1536  # below this, waking a thread costs more than it saves


def checked_threads(threads: int | None) -> int:
    """A user's thread count, or for None the number of cores that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="addams")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def share(loop: Callable[..., None], rows: int, threads: int, *args: Any, cost: int = 1) -> None:
    """Run `loop(start, stop, *args)` over all rows. `cost` is a row's work, counted in steps."""
    parts = min(threads, rows, rows * cost // MIN_ROWS_PER_THREAD)
    if parts <= 1:
        loop(0, rows, *args)
        return
    edges = [rows * part // parts for part in range(parts + 1)]
    others = [_pool().submit(loop, edges[part], edges[part + 1], *args) for part in range(1, parts)]
    try:
        loop(0, edges[1], *args)
    finally:
        for other in others:
            other.result()
