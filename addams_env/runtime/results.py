"""What a batch returns, and the arrays that it returns it in."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from addams_env.engine.compile.loans import Lender
from addams_env.errors import AddamsError
from addams_env.game import Game

_INT8, _INT64, _FLOAT32, _BOOL = map(np.dtype, (np.int8, np.int64, np.float32, np.bool_))
_MIN_ROWS_TO_LEND = 16384

_Form = tuple[tuple[int, ...], np.dtype]


class Step(NamedTuple):
    """What a batch returns after a reset or a step. Each array has a row for each game.

    With autoreset, a game that has just ended already shows the start of the next game in
    `observation`, `action_mask` and `player`.

    Attributes:
        observation: What `player` knows: int8, games x observation size.
        action_mask: A 1 for each of its legal actions: int8, games x actions.
        player: The seat that acts next, as int64.
        rewards: Each seat's reward for this step: float32, games x players.
        terminated: Whether the game has been won.
        truncated: Whether the game has reached `max_cycles`.
        events: With `events=True`, a structured array of all that happened. Otherwise None.
        illegal: With `on_illegal="random"`, whether the action was replaced. Otherwise None.
    """

    observation: np.ndarray
    action_mask: np.ndarray
    player: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    events: np.ndarray | None = None
    illegal: np.ndarray | None = None


class Observed(NamedTuple):
    observation: np.ndarray
    action_mask: np.ndarray


new_step = functools.partial(tuple.__new__, Step)  # quicker than Step(...)
new_observed = functools.partial(tuple.__new__, Observed)


class StepArrays:
    """Gives each step the arrays to fill, which are then the caller's to keep."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._sizes = game.observation_layout.size, len(game.action_names), game.players
        self._lenders: list[Lender] = []  # for each array of a step, once one is large

    def for_observing(self, rows: int) -> Observed:
        width, actions, _ = self._sizes
        return new_observed((np.empty((rows, width), _INT8), np.empty((rows, actions), _INT8)))

    def for_step(self, rows: int, observe: bool, out: Step | None = None) -> Any:
        forms = _forms(self._sizes, rows, observe)
        if out is not None:
            return _checked(out, forms)
        if rows < _MIN_ROWS_TO_LEND:
            return tuple(itertools.starmap(np.empty, forms))
        self._lenders = self._lenders or [Lender() for _ in forms]
        return tuple(lend(*form) for lend, form in zip(self._lenders, forms, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return StepArrays, (self._game,)


@functools.lru_cache
def _forms(sizes: tuple[int, int, int], rows: int, observe: bool) -> tuple[_Form, ...]:
    width, actions, players = sizes
    turn = ((rows, width if observe else 0), _INT8), ((rows, actions), _INT8), ((rows,), _INT64)
    return *turn, ((rows, players), _FLOAT32), ((rows,), _BOOL), ((rows,), _BOOL)


def _checked(out: Step, forms: tuple[_Form, ...]) -> tuple[Any, ...]:
    if not isinstance(out, Step):
        raise AddamsError(f"out must be an earlier Step, not {type(out).__name__}")
    for name, array, (shape, dtype) in zip(Step._fields, out, forms, strict=False):
        form = isinstance(array, np.ndarray) and (array.shape, array.dtype, array.flags.carray)
        if form != (shape, dtype, True):
            wanted = f"writable, contiguous {dtype} array of shape {shape}"
            raise AddamsError(f"out.{name} must be a {wanted}")
    arrays: Any = out[: len(forms)]
    if len({id(array) for array in arrays if array.base is None}) < len(arrays):
        for (name, one), (other, two) in itertools.combinations(
            zip(Step._fields, arrays, strict=False), 2
        ):
            if np.may_share_memory(one, two):
                raise AddamsError(f"out.{name} and out.{other} must not share memory")
    return arrays
