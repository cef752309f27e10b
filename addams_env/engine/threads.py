"""Shares a compiled loop among threads.

Numba's own threading layers clash with torch and fork, and waking a Python thread takes as long
as a thousand steps. So after a job, a helper thread spins in compiled code for a fraction of a
millisecond in case another follows, and only then sleeps. Rows are claimed a chunk at a time, so
the caller never waits for a helper that is slow to wake.
"""

import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numba import int64
from numba.extending import intrinsic

from addams_env.core.compiler import compiled
from addams_env.core.game import Game
from addams_env.errors import whole_number

MAX_THREADS = 256
MIN_STEPS_PER_THREAD = 512  # with less work than this, sharing costs more than it saves
_STEPS_PER_CHUNK = 64
_SPINS = 100_000  # looks at a counter before giving up: about 0.3 ms

# A job's counters have a cache line each: the rows done, then those claimed of each thread's part.
_LINE = 16
_DONE = 0
_NO_BELL = np.zeros(0, np.int64)


def checked_threads(threads: int | None) -> int:
    """A user's thread count, or for None the number of cores that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


def share(
    loop: Callable[..., None],
    game: Game | None,
    rows: int,
    threads: int,
    *args: Any,
    variant: str = "",
    cost: int = 1,
    scratch: Callable[[], tuple[Any, ...]] = tuple,
) -> None:
    """Compile `loop` for `game`, and run `loop(start, stop, *args, *scratch())` over all rows.

    `cost` is a row's work, counted in steps. Each thread gets a `scratch()` of its own.
    """
    entry = _entry_point(loop, game.folders if game else (), variant)
    parts = min(threads, rows, rows * cost // MIN_STEPS_PER_THREAD)
    if parts <= 1 or not (crew := _crew()).busy.acquire(blocking=False):
        entry(rows, 1, rows, np.zeros(2 * _LINE, np.int64), _NO_BELL, 0, 0, *args, *scratch())
        return
    try:
        crew.run(entry, rows, parts, max(_STEPS_PER_CHUNK // cost, 1), args, scratch)
    finally:
        crew.busy.release()


@functools.cache
def _entry_point(loop: Callable[..., None], folders: tuple[Path, ...], variant: str) -> Any:
    return compiled(_work, *folders, variant=variant, _loop=loop)


def _loop(start: int, stop: int, *args: Any) -> None:
    """Stands for the loop being shared."""


def _work(
    rows: int,
    parts: int,
    chunk: int,
    counters: np.ndarray,
    bell: np.ndarray,
    ticket: int,
    me: int,
    *args: Any,
) -> bool:
    """One thread's share of a job. Thread 0 is the caller's, and learns if all rows are done.

    It rings the bell from here, where it has let go of the GIL, so the helpers find that free.
    """
    if me == 0 and len(bell):
        _add(bell, 0, ticket - _read(bell, 0))
    finished = 0
    for offset in range(parts):  # its own part first, which is still in its cache
        part = (me + offset) % parts
        first, end = rows * part // parts, rows * (part + 1) // parts
        while True:
            start = first + _add(counters, _LINE * (1 + part), chunk)
            if start >= end:
                break
            stop = min(start + chunk, end)
            _loop(start, stop, *args)
            finished += stop - start
    _add(counters, _DONE, finished)
    for _ in range(_SPINS):
        if _read(counters, _DONE) == rows if me == 0 else _read(bell, 0) > ticket:
            return True
    return False


@intrinsic
def _add(_typing: Any, counters: Any, _index: Any, _amount: Any) -> Any:
    """Add to a counter atomically, and return what it was."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = context.make_array(counters)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), args[2], "acq_rel")

    return int64(counters, int64, int64), generate


@intrinsic
def _read(_typing: Any, counters: Any, _index: Any) -> Any:
    """Read a counter that other threads write."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = context.make_array(counters)(context, builder, args[0]).data
        return builder.load_atomic(builder.gep(data, [args[1]]), "acquire", 8)

    return int64(counters, int64), generate


_NO_CORE = -1
_core: Callable[[], int] = (
    ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else lambda: _NO_CORE
)


def _step_aside(callers_core: int) -> None:
    """Linux may wake a helper on the caller's own core, and leave it there beside an idle one."""
    if callers_core != _NO_CORE and _core() == callers_core:
        allowed = os.sched_getaffinity(0)
        if others := allowed - {callers_core}:
            os.sched_setaffinity(0, others)
            os.sched_setaffinity(0, allowed)


@dataclass
class _Job:
    parts: int
    work: Callable[[int], bool]  # takes the thread's number
    core: int  # the caller's
    error: BaseException | None = None


class _Crew:
    """The process's helper threads. They serve one caller at a time; any other works alone."""

    def __init__(self) -> None:
        self.busy = threading.Lock()
        self._bell = np.zeros(_LINE, np.int64)  # the ticket of the newest job
        self._ticket = 0
        self._job: _Job | None = None
        self._alarms: list[threading.Lock] = []  # a helper sleeps while its alarm is locked

    def run(self, entry: Any, rows: int, parts: int, chunk: int, args: Any, scratch: Any) -> None:
        while len(self._alarms) < parts - 1:
            self._alarms.append(threading.Lock())
            helper = len(self._alarms), self._alarms[-1]
            threading.Thread(target=self._help, args=helper, name="addams", daemon=True).start()
        self._ticket += 1
        counters = np.zeros(_LINE * (1 + parts), np.int64)
        terms = rows, parts, chunk, counters, self._bell, self._ticket
        job = self._job = _Job(parts, lambda me: entry(*terms, me, *args, *scratch()), _core())
        for alarm in self._alarms[: parts - 1]:
            if alarm.locked():
                alarm.release()
        try:
            if not job.work(0):
                while counters[_DONE] < rows and job.error is None:
                    time.sleep(1e-5)
        finally:
            self._job = None
        if job.error is not None:
            raise job.error

    def _help(self, me: int, alarm: threading.Lock) -> None:
        while alarm.acquire():
            job = self._job
            if job is not None and me < job.parts:
                try:
                    _step_aside(job.core)
                    job.work(me)
                except Exception as error:
                    job.error = error
            del job  # and with it the caller's arrays


_crew = functools.cache(_Crew)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_crew.cache_clear)  # a child inherits no threads
