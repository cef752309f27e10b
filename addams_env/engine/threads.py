"""Compiles loops over rows, and shares their rows among threads.

Rows are claimed a chunk at a time, so the caller never waits for a helper that is slow to wake.
"""

import functools
import hashlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from addams_env.checks import whole_number
from addams_env.engine import atomics
from addams_env.engine.compile import compiled, inlined, kernel, rebound, separate
from addams_env.engine.crew import MAX_THREADS, claim_rows, crew, work_together
from addams_env.game import Game

MIN_STEPS_PER_THREAD = 256  # with less work than this, sharing costs more than it saves
_STEPS_IN_A_LONG_JOB = 50_000  # which is worth waking a helper for, whatever that costs
_STEPS_PER_CHUNK = 128
_GUARDED_PER_STEP = 8  # rows that a guard checks in the time of a step
_SLOTS_PER_THREAD = 2  # of scratch space: the spare one keeps threads off each other's cache lines
_DONE, _REFUSED = range(2)
_NO_BOARD = np.zeros(0, np.int64)

Loop = Callable[..., Any]


class Rows(NamedTuple):
    """A loop's first argument: the rows to do now, and this thread's index into any `scratch`."""

    start: int
    stop: int
    slot: int


def checked_threads(threads: int | None) -> int:
    """A user's thread count, or for None the number of cores that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


class SharedLoop:
    """Runs `loop(rows, *args)`, whose arrays must not overlap. `cost` is a row's work in steps.

    A `guard` takes the same arguments, and no row is run unless it is true of them all. A loop
    whose `args` start with the game's rules may have them `fixed`: compiled in, as constants.
    Give each set of argument types its own `variant`.
    `choose` sets the loop's global of that name.
    """

    def __init__(
        self,
        loop: Loop,
        game: Game | None,
        *,
        guard: Loop | None = None,
        fixed: bool = False,
        variant: str = "",
        choose: Any = None,
    ) -> None:
        self._recipe = functools.partial(
            SharedLoop, loop, game, guard=guard, fixed=fixed, variant=variant, choose=choose
        )
        rules = (game.rules.tobytes(), game.rules.dtype) if game and fixed else None
        self._entry = _entry_point(
            loop, guard, game.folders if game else (), rules, variant, choose
        )

    def __call__(self, rows: int, threads: int, args: tuple[Any, ...], cost: int = 1) -> bool:
        """False if the guard refused."""
        if threads > 1 and rows * cost >= 2 * MIN_STEPS_PER_THREAD:
            threads, helpers = min(threads, rows, rows * cost // MIN_STEPS_PER_THREAD), crew()
            try:  # from before the lock is taken, or Ctrl-C could leave it held for good
                if helpers.busy.acquire(blocking=False):
                    helpers.wake(threads, rows * cost >= _STEPS_IN_A_LONG_JOB)
                    chunk = _STEPS_PER_CHUNK // cost or 1
                    return self._entry(helpers.board, rows, threads, chunk, *args)
            finally:
                try:  # noqa: SIM105  (Ctrl-C could land in `suppress`)
                    helpers.busy.release()
                except RuntimeError:  # another caller has it
                    pass
        return self._entry(_NO_BOARD, rows, 1, rows, *args)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe, ()


def scratch(threads: int, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Working space for a loop, which takes `scratch[rows.slot]`."""
    return np.empty((_SLOTS_PER_THREAD * threads, *shape), dtype)


@functools.cache
def _entry_point(
    loop: Loop, guard: Loop | None, folders: tuple[Path, ...], rules: Any, variant: str, choose: Any
) -> Any:
    label = "_".join([*(folder.name for folder in folders), loop.__name__, variant])
    folders += (Path(inspect.getfile(loop)).parent,)
    if choose is not None:
        label += f"{choose.py_func.__module__}.{choose.py_func.__name__}".replace(".", "_")
        folders += (Path(inspect.getfile(choose.py_func)).parent,)
        loop = rebound(loop, label, choose=choose)
    names = {"_loop": separate(loop), "_guard": separate(guard or _guard)}
    if rules is not None:
        label += hashlib.sha256(rules[0]).hexdigest()[:12]
        names["_with_rules"] = inlined(
            rebound(_with_fixed_rules, label, _RULES=np.frombuffer(*rules))
        )
    task = kernel(rebound(_task, label, **names))
    lead = rebound(_lead, label, _task=task, _HAS_GUARD=guard is not None)
    return compiled(lead, *folders)


# `_entry_point` makes copies of the functions below, in which these names have their real values.
_RULES, _HAS_GUARD = None, False


def _loop(rows: Rows, *args: Any) -> None:
    pass


def _guard(rows: Rows, *args: Any) -> bool:
    return True


@inlined
def _with_rules(args: Any) -> Any:
    return args


def _with_fixed_rules(args: Any) -> Any:
    return (_RULES, *args[1:])


def _lead(board: np.ndarray, rows: int, threads: int, chunk: int, *args: Any) -> bool:
    for is_guarding in range(_HAS_GUARD, -1, -1):
        size = chunk * _GUARDED_PER_STEP if is_guarding else chunk
        task, job = atomics.addresses(_task, (board, rows, threads, size, is_guarding, args))
        if threads > 1:
            outcome = work_together(board, threads, task, job)
        else:
            outcome = atomics.call(task, job, 0)
        if outcome == atomics.RAISED:
            raise IndexError("a compiled loop used an index out of bounds")
        if outcome == _REFUSED:
            return False
    return True


def _task(job: Any, thread: int) -> int:
    """Each thread starts on its own part of the rows, which is still in its cache."""
    board, rows, threads, chunk, is_guarding, args = job[0]
    for offset in range(threads):
        part = (thread + offset) % threads
        first, end = rows * part // threads, rows * (part + 1) // threads
        stop = first
        while stop < end:
            start = first + claim_rows(board, part, chunk) if threads > 1 else stop
            stop = min(start + chunk, end)
            mine = Rows(start, stop, thread * _SLOTS_PER_THREAD)
            if not is_guarding:
                _loop(mine, *_with_rules(args))
            elif not _guard(mine, *args):
                return _REFUSED
    return _DONE
