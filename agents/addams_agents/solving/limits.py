"""Refusing a game that would take too long to walk, or need more memory than is free."""

import contextlib
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np

from addams_agents.solving.levels import Level, Paths
from addams_env import AddamsError, Game

MAX_HISTORIES = 500_000_000
MAX_MOVES = 500  # in one history
_ROWS_TO_ESTIMATE = 1024
_KB, _GB = 2**10, 10**9
_ASSUMED_FREE = 8 * _GB  # on a system that has no /proc to ask
_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroup v2's, and v1's


def estimate_histories(game: Game, limit: int = MAX_HISTORIES) -> int:
    """Refuses a game with more than `limit`.

    It follows a random sample of each depth's histories, so each stands for `weight` of them.
    """
    paths, rng = Paths.root(game), np.random.default_rng(0)
    size, weight = Decimal(0), Decimal(1)  # a float would overflow
    while len(paths.starts) and paths.histories.shape[1] <= MAX_MOVES:
        size += weight * len(paths.starts)
        paths = Level(game, paths).children()
        if (found := len(paths.starts)) > _ROWS_TO_ESTIMATE:
            paths = paths.take(rng.choice(found, _ROWS_TO_ESTIMATE, replace=False))
            weight *= Decimal(found) / _ROWS_TO_ESTIMATE
    about = f"about {size:.1e} histories".replace("e+", "e")
    if len(paths.starts):
        raise too_long(game, f"{about} of up to {MAX_MOVES} moves, and longer ones", limit)
    if size > limit:
        raise too_long(game, about, limit)
    return int(size)


def too_long(game: Game, size: str, limit: int = MAX_HISTORIES) -> AddamsError:
    cause = f"it has {size}. The limit is {limit:,} histories of up to {MAX_MOVES} moves"
    return _too_large(game, cause)


def require_memory(game: Game, needed: float, held: int = 0) -> None:
    """Of the bytes that are `needed`, this process has `held` already."""
    if needed > (free := held + free_bytes()):
        cause = f"it needs about {needed / _GB:.2f} GB of memory, and {free / _GB:.2f} GB is free"
        raise _too_large(game, cause)


def free_bytes() -> int:
    """The least that the machine, its control groups and `ulimit -v` leave to this process."""
    resident, mapped = (
        sum(_numbers("/proc/self/status", name)) * _KB for name in ("VmRSS:", "VmSize:")
    )
    rooms = [
        *(available * _KB for available in _numbers("/proc/meminfo", "MemAvailable:")),
        *(limit - resident for path in _group_limits() for limit in _numbers(path, "")),
        *(limit - mapped for limit in _numbers("/proc/self/limits", "Max address space")),
    ]
    return min(rooms, default=_ASSUMED_FREE)


def _group_limits() -> Iterator[Path]:
    """A container or a Slurm job may set its limit on our control group, or on any above it."""
    with contextlib.suppress(OSError):
        for line in _OWN_GROUPS.read_text(encoding="utf-8", errors="replace").splitlines():
            _, controller, name = line.split(":", 2)
            if file := _LIMIT_FILES.get(controller):
                own = Path(name.lstrip("/"))
                yield from (_GROUPS / controller / each / file for each in (own, *own.parents))


def _numbers(path: str | Path, label: str) -> list[int]:
    """The number after that label in a system's file, if it has both."""
    with contextlib.suppress(OSError):
        return list(
            map(int, re.findall(rb"(?m)^%b\s*(\d+)" % label.encode(), Path(path).read_bytes()))
        )
    return []


def _too_large(game: Game, cause: str) -> AddamsError:
    return AddamsError(
        f"{game!r} is too large for an exact answer: {cause}; docs/exact.md lists games that are "
        "small enough, each with a low max_cycles"
    )
