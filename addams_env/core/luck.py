"""Chance. A game's whole luck follows from its 64-bit seed.

Each stream is counter-based: its n-th number depends only on the seed, the stream and n. A seat
therefore gets the same spins in two plays of a deal, however the other seats' turns differ.
Stored records depend on every constant here.
"""

from typing import Any

import numpy as np

from addams_env.core.compiler import compiled, inlined
from addams_env.errors import whole_number

MAX_SEED = 2**64 - 1

TABLE_STREAM = 0  # shuffles and coins
RANDOM_PLAY_STREAM = 1  # actions picked at random; never touches what the game deals
FIRST_SEAT_STREAM = 2  # then one for each seat's spins
STREAMS = 8

LUCK_FIELDS = [
    ("seed", np.uint64),
    ("key", np.uint64),  # the seed, mixed
    ("draws", np.uint32, (STREAMS,)),  # numbers taken from each stream
    ("next_number", np.uint32, (STREAMS,)),  # worked out early, so that a rule never waits for it
]

# SplitMix64's constants (Steele, Lea and Flood, 2014).
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIXER = np.uint64(0x94D049BB133111EB)
_CHILD_SALT = np.uint64(0xA0DA35FA3117C0DE)  # keeps derived seeds apart from the streams
_NEXT_GAME = -1


@inlined
def _mix(value: Any) -> Any:
    value = (value ^ (value >> np.uint64(30))) * _FIRST_MIXER
    value = (value ^ (value >> np.uint64(27))) * _SECOND_MIXER
    return value ^ (value >> np.uint64(31))


@inlined
def child_seed(seed: Any, index: int) -> Any:
    """The `index`-th seed derived from `seed`."""
    return _mix(_mix(seed ^ _CHILD_SALT) + np.uint64(index) * _GOLDEN)


@inlined
def next_seed(seed: Any) -> Any:
    """The seed of the game that follows when none is given."""
    return child_seed(seed, _NEXT_GAME)


@inlined
def reseed(state: Any, seed: Any) -> None:
    state.seed = seed
    state.key = _mix(seed + _GOLDEN)
    for stream in range(STREAMS):
        seek(state, stream, 0)


@inlined
def _number(key: Any, stream: int, index: Any) -> Any:
    """A stream's `index`-th number, of 32 bits."""
    return np.int64(_mix(key + np.uint64((stream << 32) + index) * _GOLDEN) >> np.uint64(32))


@inlined
def _scaled(number: Any, sides: int) -> int:
    return number * sides >> 32


@inlined
def seek(state: Any, stream: int, draws: int) -> None:
    """Move a stream to where `draws` numbers have been taken."""
    state.draws[stream], state.next_number[stream] = draws, _number(state.key, stream, draws)


@inlined
def roll(state: Any, stream: int, sides: int) -> int:
    """The stream's next number, from 0 to `sides` - 1."""
    number = state.next_number[stream]
    seek(state, stream, state.draws[stream] + 1)
    return _scaled(number, sides)


@inlined
def shuffle(state: Any, cards: np.ndarray, start: int, stop: int) -> None:
    """Shuffle `cards[start:stop]`. It rolls for each swap, but stores the stream's place once."""
    key, draws = state.key, np.int64(state.draws[TABLE_STREAM])
    number = np.int64(state.next_number[TABLE_STREAM])
    for last in range(stop - 1, start, -1):
        other = start + _scaled(number, last - start + 1)
        cards[last], cards[other] = cards[other], cards[last]
        draws += 1
        number = _number(key, TABLE_STREAM, draws)
    state.draws[TABLE_STREAM], state.next_number[TABLE_STREAM] = draws, number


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
    if seed is None:
        return np.random.SeedSequence().generate_state(1, np.uint64)[0]
    return np.uint64(whole_number("seed", seed, 0, MAX_SEED))
