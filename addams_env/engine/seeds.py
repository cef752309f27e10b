"""Seeds, and deriving one from another. Stored records depend on every constant here."""

from typing import Any

import numpy as np

from addams_env.engine.compile import compiled, inlined
from addams_env.support.checks import whole_number

MAX_SEED = 2**64 - 1

# SplitMix64's constants (Steele, Lea and Flood, 2014).
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIXER = np.uint64(0x94D049BB133111EB)
_CHILD_SALT = np.uint64(0xA0DA35FA3117C0DE)  # keeps derived seeds apart from the streams
_NEXT_GAME, _BOARD = -1, -2


@inlined
def mix(value: Any) -> Any:
    value = (value ^ (value >> np.uint64(30))) * _FIRST_MIXER
    value = (value ^ (value >> np.uint64(27))) * _SECOND_MIXER
    return value ^ (value >> np.uint64(31))


@inlined
def child_seed(seed: Any, index: int) -> Any:
    """The `index`-th seed derived from `seed`."""
    return mix(mix(seed ^ _CHILD_SALT) + np.uint64(index) * GOLDEN)


@inlined
def next_seed(seed: Any) -> Any:
    """The seed of the game that follows when none is given."""
    return child_seed(seed, _NEXT_GAME)


@inlined
def board_of(seed: Any, boards: int) -> int:
    """Which of a game's boards a seed deals on. It takes nothing from the game's own chance."""
    return np.int64(child_seed(seed, _BOARD) % np.uint64(boards))  # type: ignore[return-value]


def boards_of(seeds: np.ndarray, boards: int) -> np.ndarray:
    """`board_of` each seed."""
    return (child_seeds(seeds, 1, _BOARD)[:, 0] % np.uint64(boards)).astype(np.int64)


def _derive(seeds: np.ndarray, first: int, out: np.ndarray) -> None:
    for row in range(len(seeds)):
        for column in range(out.shape[1]):
            out[row, column] = child_seed(seeds[row], first + column)


def child_seeds(seeds: Any, count: int, first: int = 0) -> np.ndarray:
    """Children `first` to `first + count - 1` of each seed: uint64, seeds x count."""
    parents = np.array(seeds, np.uint64, ndmin=1)
    children = np.empty((len(parents), count), np.uint64)
    compiled(_derive)(parents, first, children)
    return children


def checked_seed(seed: Any) -> np.uint64:
    """A user's seed, or a fresh one from the operating system for None."""
    return np.uint64(_seed_number(seed))


def signed_seed(seed: Any) -> int:
    """The bits of `checked_seed` as a plain int that fits an int64, which is quicker to make."""
    number = _seed_number(seed)
    return number if number <= MAX_SEED // 2 else number - MAX_SEED - 1


def _seed_number(seed: Any) -> int:
    if seed is None:
        return np.random.SeedSequence().generate_state(1, np.uint64).item()
    return whole_number("seed", seed, 0, MAX_SEED)
