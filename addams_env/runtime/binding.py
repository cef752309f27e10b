"""Compiling a loop over rows for one game."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from addams_env.engine.compile import compiled, separate
from addams_env.engine.compile.cache import source_of
from addams_env.game import Code
from addams_env.runtime.threads import Loop


class RowRange(NamedTuple):
    """A loop's first argument: the rows to do now, and this thread's row of any `scratch`."""

    start: int
    stop: int
    thread: int


Setup = tuple[Any, ...]  # its second: all of a `Play` but the state


@functools.cache
def bind(
    loop: Callable[..., Any],
    code: Code,
    sources: tuple[Path | None, ...] = (),
    fixed_rules: bytes | None = None,
) -> Loop:
    """`loop(rows, setup, *args)` as a `Loop` whose arguments begin with rules, max_cycles and log.

    Its arrays must not overlap. `fixed_rules` are compiled in as constants, and used instead.
    `sources` are the folders of any further kernels that it reaches.
    """
    body, is_fixed = separate(loop), fixed_rules is not None
    constants = np.frombuffer(fixed_rules or bytes(code.rules_type.itemsize), code.rules_type)

    def run(
        start: int, stop: int, thread: int, rules: np.ndarray, max_cycles: int, log: Any, *args: Any
    ) -> int | None:
        setup = (constants if is_fixed else rules)[0], max_cycles, log, None
        return body(RowRange(start, stop, thread), setup, *args)

    label = f"{loop.__module__} {loop.__name__} {code.label} {fixed_rules!r}"
    return compiled(run, (*code.sources, *sources, source_of(loop)), label)
