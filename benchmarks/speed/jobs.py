"""Whole jobs, each timed at a small size, a usual one and ten times that, on untuned tables.

Usage: python -m benchmarks.speed.jobs [WORD ...] prints the jobs whose names hold a word.
"""

import sys
from collections.abc import Iterator
from typing import Any

from numba.core.event import install_recorder

from benchmarks.speed import calls, commands
from benchmarks.speed.cases import Job
from benchmarks.speed.timing import seconds

ALL = [*commands.JOBS, *calls.JOBS]


def measure(job: Job) -> list[list[float]]:
    """Seconds, for each table and size. A first run at the smallest size does any importing."""

    def times(case: Any) -> Iterator[float]:
        job.prepare(case, job.sizes[0])()
        for size in job.sizes:
            with install_recorder("numba:compiler_lock") as compiling:
                time = seconds(run := job.prepare(case, size))
            yield seconds(run) if compiling.buffer else time

    with commands.in_scratch_folder():
        return [list(times(case)) if case else [] for case in job.cases]


if __name__ == "__main__":
    for each in ALL:
        if not sys.argv[1:] or any(word in each.name for word in sys.argv[1:]):
            cells = (" ".join(f"{1000 * time:9.2f}" for time in row) for row in measure(each))
            print(f"{each.name:48} {each.sizes!s:24} ms:", " | ".join(cells), flush=True)
