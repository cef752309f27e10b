"""`Knowledge`: what our agents know about one game, beyond its rules.

A clue measures one thing about one legal action, such as the probability that a card wins, from one
seat's observation alone. The heuristic adds up the quick clues with fixed weights. A network gets
the deep clues too, and a summary of the position from which it works out weights of its own.
"""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from addams_agents.planning.planner import Planner
from addams_env import AddamsError, Game
from addams_env.engine.compile import inlined
from addams_env.engine.contract import Play

Category = tuple[np.ndarray, int]  # a number for each seat and game, and how many it can be


class Playouts(NamedTuple):
    """How `search` plays on from each action that it tries."""

    simulations: int  # for one decision, by default
    candidates: int  # the heuristic's favourite actions, of which one is chosen
    trust: float  # what a point of heuristic score is worth against one simulation's result
    horizon: int | None = None  # decisions to play on for; None for the whole game
    noise: float = 0  # the share of those made at random, since others may not play as we would
    value: Callable[[np.ndarray], np.ndarray] | None = None  # of observations at the horizon


class Knowledge:
    """Knows nothing. A game's subclass fills in what it can, and defines the kernels below."""

    # The defaults of a recipe: for a network on the observation, and for one on clues.
    training: ClassVar[dict[str, Any]] = {}
    clue_training: ClassVar[dict[str, Any]] = {}
    needs_clues: ClassVar[bool] = False  # a network on them is much stronger than one without
    aligned: ClassVar[type | None] = None  # lines an observation up, for the `aligned` network
    clues: ClassVar[dict[str, float]] = {}  # each clue's name, and its weight in the heuristic
    summary_size = 0
    scratch_shape: tuple[int, ...] = (128, 4)  # of the float32 `scratch` of `measure_clues`
    # What `clues-v2` adds, after those clues and that summary.
    more_clues: ClassVar[tuple[str, ...]] = ()
    more_summary: ClassVar[int] = 0
    playouts = Playouts(simulations=256, candidates=4, trust=0.1)
    planner: ClassVar[type[Planner] | None] = None  # for `search-v2`
    # How each seat stands, from `Batch.raw_states`. Without it the arena measures no luck.
    luck_features: Callable[[np.ndarray], list[Category]] | None = None

    def __init__(self, game: Game) -> None:
        self.game = game

    def tables(self) -> np.ndarray:
        """What `measure_more` needs worked out beforehand."""
        return np.zeros(0)

    def fine_tuned(self, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The shipped value of the planner, after learning this game's board."""
        raise NotImplementedError

    @staticmethod
    def free_options(trained: dict[str, Any]) -> set[str]:
        """The options that may differ, for a network that was trained on clues with these."""
        return set()

    @staticmethod
    def fits_many_boards(trained: dict[str, Any]) -> bool:
        """Whether that network has outputs for the actions of the largest board."""
        return False

    @staticmethod
    def read_position(play: Play, observation: np.ndarray) -> bool:
        """Copy what seat 0 sees into a zeroed state. False if seat 0 isn't being asked."""
        raise NotImplementedError

    @staticmethod
    def measure_clues(
        play: Play, observation: np.ndarray, is_deep: bool, scratch: np.ndarray, clues: np.ndarray
    ) -> None:
        """Fill the legal actions' rows of `clues` (actions x clues), which start as zeros."""

    @staticmethod
    def write_summary(play: Play, observation: np.ndarray, out: np.ndarray) -> None:
        """Describe the position in a zeroed row of `summary_size` numbers, from about 0 to 1."""

    @staticmethod
    def measure_more(
        play: Play, tables: np.ndarray, summary: np.ndarray, clues: np.ndarray
    ) -> None:
        """Fill in `more_summary`, and the `more_clues` that follow the deep clues in each row."""


@inlined
def put(out: np.ndarray, at: int, value: float) -> int:
    """Write the next number of a summary, and return the place after it."""
    end = _end_of(out, at, 1)
    out[at] = value
    return end


@inlined
def put_one_hot(out: np.ndarray, at: int, width: int, index: int) -> int:
    end = _end_of(out, at, width)
    if 0 <= index < width:
        out[at + index] = 1
    return end


@inlined
def put_level(out: np.ndarray, at: int, width: int, level: int) -> int:
    end = _end_of(out, at, width)
    for step in range(min(level, width)):
        out[at + step] = 1
    return end


@inlined
def _end_of(out: np.ndarray, at: int, width: int) -> int:
    if at + width > len(out):
        raise AddamsError("a summary has more numbers than its summary_size")
    return at + width
