"""Chance. All of a game's follows from its 64-bit seed.

Each stream is counter-based: its n-th number depends only on the seed, the stream and n. A seat
therefore gets the same spins in two plays of a deal, however the other seats' turns differ.
Stored records depend on every constant here.

A `topic` is an index into the game's `topics()`.
"""

from typing import Any

import numpy as np

from addams_env.engine import bits
from addams_env.engine.compile import inlined
from addams_env.engine.contract import STREAMS, Play, State
from addams_env.engine.scripts import decide, is_scripted, offer
from addams_env.engine.seeds import GOLDEN, mix

TABLE_STREAM = 0  # shuffles, dice and coins
RANDOM_PLAY_STREAM = 1  # actions picked at random; never touches what the game deals
FIRST_SEAT_STREAM = 2  # then one for each seat's spins


@inlined
def roll(play: Play, sides: int, topic: int = 0) -> int:
    """A number from 0 to `sides` - 1."""
    for side in range(sides):
        offer(play.script, side)
    return decide(play.script, topic, next_below(play.state, TABLE_STREAM, sides))


@inlined
def pick(play: Play, members: int, topic: int = 0) -> int:
    """One member of a set."""
    for member in range(bits.MAX_MEMBERS):
        if bits.has(members, member):
            offer(play.script, member)
    seeded = bits.nth(members, next_below(play.state, TABLE_STREAM, bits.count(members)))
    return decide(play.script, topic, seeded)


@inlined
def spin(play: Play, seat: int, faces: np.ndarray, count: int, topic: int = 0) -> int:
    """One of the first `count` faces, from the seat's own stream."""
    for face in range(count):
        offer(play.script, faces[face])
    seeded = faces[next_below(play.state, FIRST_SEAT_STREAM + seat, count)]
    return decide(play.script, topic, seeded)


@inlined
def shuffle(play: Play, cards: np.ndarray, start: int, stop: int, topic: int = 0) -> None:
    """Shuffle `cards[start:stop]`. A script gives the kind at each place but the last."""
    if not is_scripted(play.script):
        _shuffle_by_seed(play, cards, start, stop)
        return
    for place in range(start, stop - 1):
        for other in range(place, stop):
            offer(play.script, cards[other])
        kind, found = decide(play.script, topic, cards[place]), place
        while cards[found] != kind:
            found += 1
        cards[place], cards[found] = cards[found], cards[place]


@inlined
def _shuffle_by_seed(play: Play, cards: np.ndarray, start: int, stop: int) -> None:
    """It takes a number for each swap, but moves the stream once."""
    state = play.state
    key, draws = state.key, np.int64(state.draws[TABLE_STREAM])
    number = np.int64(state.next_number[TABLE_STREAM])
    for last in range(stop - 1, start, -1):
        other = start + _scaled(number, last - start + 1)
        cards[last], cards[other] = cards[other], cards[last]
        draws += 1
        number = _number(key, TABLE_STREAM, draws)
    state.draws[TABLE_STREAM], state.next_number[TABLE_STREAM] = draws, number


@inlined
def reseed(state: State, seed: Any) -> None:
    state.seed = seed
    state.key = mix(seed + GOLDEN)
    for stream in range(STREAMS):
        seek(state, stream, 0)


@inlined
def seek(state: State, stream: int, draws: int) -> None:
    """Move a stream to where `draws` numbers have been taken."""
    state.draws[stream], state.next_number[stream] = draws, _number(state.key, stream, draws)


@inlined
def next_below(state: State, stream: int, limit: int) -> int:
    """The stream's next number, from 0 to `limit` - 1. A rule uses the functions above instead."""
    number = state.next_number[stream]
    seek(state, stream, state.draws[stream] + 1)
    return _scaled(number, limit)


@inlined
def _number(key: Any, stream: int, index: Any) -> Any:
    """A stream's `index`-th number, of 32 bits."""
    return np.int64(mix(key + np.uint64((stream << 32) + index) * GOLDEN) >> np.uint64(32))


@inlined
def _scaled(number: Any, limit: int) -> int:
    return number * limit >> 32
