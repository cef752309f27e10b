"""What a batch returns, and the arrays that it returns it in."""

import math
import weakref
from collections import deque
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from addams_env.errors import AddamsError
from addams_env.game import Game

_INT8, _INT64, _FLOAT32, _BOOL = map(np.dtype, (np.int8, np.int64, np.float32, np.bool_))
_MIN_ROWS_TO_LEND = 16384
_LOANS_KEPT = 2  # the caller usually still holds the last step while the next is made

_Form = tuple[tuple[int, ...], np.dtype]
_Loan = tuple[np.ndarray, weakref.ref]  # the memory, and the array that it was lent as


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


class StepArrays:
    """Gives each step the arrays to fill, which are then the caller's to keep.

    The system takes about as long to supply a very large array as a step takes to fill it, so the
    memory of such an array is used again once nothing refers to it.
    """

    def __init__(self, game: Game) -> None:
        self._game = game
        self._sizes = game.observation_layout.size, len(game.action_names), game.players
        self._loans: list[deque[_Loan]] = []  # for each array of a step, once one is large

    def __call__(self, rows: int, observe: bool, out: Step | None) -> Any:
        forms = self._forms(rows, observe)
        if out is not None:
            return _checked(out, forms)
        if rows < _MIN_ROWS_TO_LEND:
            return tuple(starmap(np.empty, forms))
        self._loans = self._loans or [deque(maxlen=_LOANS_KEPT) for _ in forms]
        return tuple(map(_lend, self._loans, forms))

    def __reduce__(self) -> tuple[Any, ...]:
        return StepArrays, (self._game,)

    def _forms(self, rows: int, observe: bool) -> tuple[_Form, ...]:
        width, actions, players = self._sizes
        flags = (rows,), _BOOL
        return (
            ((rows, width if observe else 0), _INT8),
            ((rows, actions), _INT8),
            ((rows,), _INT64),
            ((rows, players), _FLOAT32),
            flags,
            flags,
        )


def _checked(out: Step, forms: tuple[_Form, ...]) -> tuple[Any, ...]:
    if not isinstance(out, Step):
        raise AddamsError(f"out must be an earlier Step, not {type(out).__name__}")
    for name, array, (shape, dtype) in zip(Step._fields, out, forms, strict=False):
        form = isinstance(array, np.ndarray) and (array.shape, array.dtype, array.flags.carray)
        if form != (shape, dtype, True):
            wanted = f"writable, contiguous {dtype} array of shape {shape}"
            raise AddamsError(f"out.{name} must be a {wanted}")
    return out[: len(forms)]


def _lend(loans: deque[_Loan], form: _Form) -> np.ndarray:
    """Every view of the array that is lent keeps it alive, since it doesn't own its memory."""
    shape, dtype = form
    size = math.prod(shape)
    for place, (memory, lent) in enumerate(loans):
        if len(memory) == size and lent() is None:
            del loans[place]
            break
    else:
        memory = np.empty(size, dtype)
    array = np.asarray(memory.data)
    loans.append((memory, weakref.ref(array)))
    return array.reshape(shape)
