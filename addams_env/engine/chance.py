"""Chance. A game's whole luck follows from its 64-bit seed.

Each stream is counter-based: its n-th number depends only on the seed, the stream and n. A seat
therefore gets the same spins in two plays of a deal, however the other seats' turns differ.
Stored records depend on every constant here.
"""

from typing import Any

import numpy as np

from addams_env.engine.compile import inlined
from addams_env.engine.seeds import GOLDEN, mix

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


@inlined
def reseed(state: Any, seed: Any) -> None:
    state.seed = seed
    state.key = mix(seed + GOLDEN)
    for stream in range(STREAMS):
        seek(state, stream, 0)


@inlined
def _number(key: Any, stream: int, index: Any) -> Any:
    """A stream's `index`-th number, of 32 bits."""
    return np.int64(mix(key + np.uint64((stream << 32) + index) * GOLDEN) >> np.uint64(32))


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
