"""What each game supplies to the agents. Bound like the engine's contract, by `implements`."""

from dataclasses import dataclass

import numpy as np

from addams_env.engine.compile import inlined
from addams_env.engine.contract import Play

SCRATCH_SHAPE = (128, 4)  # float32 working space for `measure_clues`


@dataclass(frozen=True)
class Knowledge:
    clues: dict[str, float]  # each clue's name, and its weight in the heuristic
    summary_size: int


def read_position(game: Play, observation: np.ndarray) -> bool:
    """Copy what seat 0 sees into a zeroed state. False if seat 0 isn't being asked."""
    raise NotImplementedError


def measure_clues(
    game: Play, observation: np.ndarray, is_deep: bool, scratch: np.ndarray, clues: np.ndarray
) -> None:
    """Fill the legal actions' rows of `clues` (actions x clues), which start as zeros."""


def write_summary(game: Play, observation: np.ndarray, out: np.ndarray) -> None:
    """Describe the position in a zeroed row of numbers from about 0 to 1."""


@inlined
def put(out: np.ndarray, at: int, value: float) -> int:
    """Write the next number of a summary, and return the place after it."""
    out[at] = value
    return at + 1


@inlined
def put_one_hot(out: np.ndarray, at: int, width: int, index: int) -> int:
    if 0 <= index < width:
        out[at + index] = 1
    return at + width


@inlined
def put_level(out: np.ndarray, at: int, width: int, level: int) -> int:
    for step in range(min(level, width)):
        out[at + step] = 1
    return at + width
