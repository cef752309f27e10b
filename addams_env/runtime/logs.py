"""Running a compiled call with an event log that is certain to be long enough."""

from collections.abc import Callable
from typing import Any

import numpy as np

from addams_env.engine.compile import inlined
from addams_env.engine.events import EVENT

_EVENTS_PER_GAME = 64


def logged(
    run: Callable[[np.ndarray], Any], undo: Callable[[], None], games: int
) -> tuple[Any, np.ndarray]:
    """The result and the events of `run(log)`, which moves that many games.

    A step has no bound on its events, so one that outgrows the log is undone and run again.
    """
    capacity = _EVENTS_PER_GAME * games
    while True:
        log = np.empty(1 + capacity, EVENT)
        log["game"][0] = 0
        result = run(log)
        count = int(log["game"][0])
        if count <= capacity:
            return result, log.take(np.arange(1, 1 + count))  # `copy` would go field by field
        undo()
        capacity = count


@inlined
def events_so_far(log: Any) -> int:
    return 0 if log is None else log[0].game


@inlined
def forget_events(log: Any, earlier: int) -> None:
    log[0].game = earlier


@inlined
def label_events(log: Any, earlier: int, index: int) -> None:
    """Mark the events that follow the first `earlier` as those of game `index`."""
    if log is not None:
        for event in range(earlier + 1, min(log[0].game + 1, len(log))):
            log[event].game = index
