"""What a batch returns, and the arrays that it returns it in."""

from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from addams_env.core.game import Game
from addams_env.errors import AddamsError

_INT8, _INT64, _FLOAT32, _BOOL = map(np.dtype, (np.int8, np.int64, np.float32, np.bool_))


class Step(NamedTuple):
    """One row a game. The first three describe the seat to act next."""

    observation: np.ndarray  # int8, games x observation size
    action_mask: np.ndarray  # int8, games x actions
    player: np.ndarray  # int64
    rewards: np.ndarray  # float32, games x players
    terminated: np.ndarray  # bool
    truncated: np.ndarray  # bool
    events: np.ndarray | None = None  # with events=True
    illegal: np.ndarray | None = None  # bool; with on_illegal="random"


class Observed(NamedTuple):
    observation: np.ndarray
    action_mask: np.ndarray


def step_arrays(game: Game, rows: int, observe: bool, out: Step | None) -> Any:
    """The arrays for a step to fill: new ones, or those of `out` if they fit."""
    width = game.observation_layout.size if observe else 0
    forms = (
        ((rows, width), _INT8),
        ((rows, len(game.action_names)), _INT8),
        ((rows,), _INT64),
        ((rows, game.players), _FLOAT32),
        ((rows,), _BOOL),
        ((rows,), _BOOL),
    )
    if out is None:
        return tuple(starmap(np.empty, forms))
    if not isinstance(out, Step):
        raise AddamsError(f"out must be an earlier Step, not {type(out).__name__}")
    for name, array, (shape, dtype) in zip(Step._fields, out, forms, strict=False):
        form = isinstance(array, np.ndarray) and (array.shape, array.dtype, array.flags.carray)
        if form != (shape, dtype, True):
            raise AddamsError(
                f"out.{name} must be a writable, contiguous {dtype} array of shape {shape}"
            )
    return out[: len(forms)]
