"""Moving into the cache what a loop over rows will need a few rows on."""

from numpy import ndarray

from addams_env.engine.compile import inlined
from addams_env.engine.compile.memory import prefetch

_ROWS_AHEAD = 4


@inlined
def prefetch_state(states: ndarray, games: ndarray, row: int) -> None:
    prefetch(states, games[min(row + _ROWS_AHEAD, len(games) - 1)], 1)


@inlined
def prefetch_output(out: ndarray, row: int, width: int) -> None:
    prefetch(out, row + _ROWS_AHEAD, width)
