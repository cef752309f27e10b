"""The process's helper threads, and the board on which they find work.

Numba's own threading layers clash with torch and fork, and waking a Python thread takes as long
as a thousand steps. So a helper watches the board from compiled code, and sleeps only when it has
had nothing to do for about a millisecond, which outlasts a vector environment's own Python.

On a busy machine a helper may come too late, or take the caller's core. It then sits out the next
few jobs, and more of them each time, so that threads cost little where they gain nothing.
"""

import contextlib
import ctypes
import functools
import os
import sys
import threading

import numpy as np

from addams_env.engine import atomics
from addams_env.engine.compile import compiled, inlined

MAX_THREADS = 256

# The board's counters. Those that different threads write have a cache line each.
_LINE = 16
_TICKET, _TASK, _JOB, _THREADS = range(4)  # the task is 0 while there is none
_HELPING, _OUTCOME = _LINE, _LINE + 1
_CLAIMED = 2 * _LINE  # then one for each thread's part of the rows

_LOOKS = 256  # at the board, before giving way to other threads
_IDLE_ROUNDS = 4000  # of those looks, before sleeping
_MAX_JOBS_SAT_OUT = 64

_current_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None


@inlined
def work_together(board: np.ndarray, threads: int, task: int, job: int) -> int:
    """Run a task here, and on any helpers that come in time. Its result, if any was not 0."""
    for part in range(threads):
        board[_CLAIMED + part * _LINE] = 0
    board[_JOB], board[_THREADS], board[_OUTCOME] = job, threads, 0
    atomics.write(board, _TASK, task)
    atomics.add(board, _TICKET, 1)
    outcome = atomics.call(task, job, 0)
    atomics.write(board, _TASK, 0)
    while not _wait_for(board, _HELPING, 0):
        atomics.give_way()
    return outcome or board[_OUTCOME]


@inlined
def claim_rows(board: np.ndarray, part: int, count: int) -> int:
    """Take `count` more rows of a part. Returns how many had been taken before."""
    return atomics.claim(board, _CLAIMED + part * _LINE, count)


@inlined
def _wait_for(board: np.ndarray, counter: int, value: int, is_wanted: bool = True) -> bool:
    """Look a few times for a counter to reach, or else to leave, a value."""
    for _ in range(_LOOKS):  # noqa: SIM110  (Numba has no generator expressions)
        if (atomics.read(board, counter) == value) == is_wanted:
            return True
    return False


def _serve(board: np.ndarray, thread: int, patience: int) -> bool:
    """Do tasks until none comes. True if it helped, and the caller went on running meanwhile.

    A helper signs in before it reads the task, so the caller can't leave while it works.
    """
    ticket = idle_rounds = tasks = 0
    while idle_rounds < patience:
        idle_rounds += 1
        if not _wait_for(board, _TICKET, ticket, False):
            atomics.give_way()
            continue
        ticket = atomics.read(board, _TICKET)
        atomics.add(board, _HELPING, 1)
        task = atomics.read(board, _TASK)
        if task and thread < board[_THREADS]:
            idle_rounds, tasks = 0, tasks + 1
            outcome = atomics.call(task, board[_JOB], thread)
            if outcome:
                atomics.write(board, _OUTCOME, outcome)
        atomics.add(board, _HELPING, -1)
    return tasks > 0 and atomics.read(board, _TASK) == 0


class Crew:
    """The helpers serve one caller at a time, which holds `busy`."""

    def __init__(self) -> None:
        self.busy = threading.RLock()  # which only its holder can release
        self.board = np.zeros(_CLAIMED + MAX_THREADS * _LINE, np.int64)
        self._helpers: list[_Helper] = []

    def wake(self, threads: int, is_long_job: bool) -> None:
        while len(self._helpers) < threads - 1:
            self._helpers.append(_Helper(self.board, 1 + len(self._helpers)))
        for helper in self._helpers[: threads - 1]:
            if helper.is_asleep:
                helper.wake(is_long_job)


class _Helper(threading.Thread):
    def __init__(self, board: np.ndarray, number: int) -> None:
        super().__init__(name="addams", daemon=True)
        self.is_asleep = True
        self._alarm = threading.Lock()
        self._alarm.acquire()
        self._jobs_to_sit_out = 0
        self._avoided = -1
        self._board = board
        self._serve = functools.partial(compiled(_serve), board, number)
        self._serve(0)  # compile here, where an error is seen and a fork can't interrupt it
        self.start()

    def run(self) -> None:
        penalty = 0
        while self._alarm.acquire():
            has_helped = self._serve(_IDLE_ROUNDS)
            # A job that began while this thread waited for the GIL took it to be awake.
            while has_helped and self._board[_TASK]:
                has_helped = self._serve(_IDLE_ROUNDS)
            penalty = 0 if has_helped else min(2 * penalty + 1, _MAX_JOBS_SAT_OUT)
            self._jobs_to_sit_out, self.is_asleep = penalty, True

    def wake(self, is_long_job: bool) -> None:
        self._jobs_to_sit_out -= 1
        if self._jobs_to_sit_out < 0 or is_long_job:
            self._keep_off_this_core()
            self.is_asleep = False
            self._alarm.release()

    def _keep_off_this_core(self) -> None:
        """Linux may wake a thread on the waker's core, and leave it there beside an idle one."""
        if _current_core is not None and (core := _current_core()) != self._avoided:
            self._avoided, allowed = core, os.sched_getaffinity(0)
            with contextlib.suppress(OSError):  # a sandbox may forbid it
                os.sched_setaffinity(self.native_id or 0, allowed - {core} or allowed)


crew = functools.cache(Crew)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=crew.cache_clear)  # a child inherits no threads
