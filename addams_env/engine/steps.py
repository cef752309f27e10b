"""Kernels that do one thing to one game, whichever game it is."""

from typing import Any

import numpy as np

from addams_env.engine import bits, contract
from addams_env.engine.chance import RANDOM_PLAY_STREAM, reseed, roll
from addams_env.engine.compile import inlined
from addams_env.engine.compile.memory import erase
from addams_env.engine.contract import NOBODY, PLAYING, WAIT, WON, Play
from addams_env.engine.events import DEAL, note
from addams_env.engine.fields import MAX_FLAGS, write_flags, write_zeros

_ONLY_WAIT = WAIT, 1
_SET_SIZE = 64  # the bits of an integer


@inlined
def clear(game: Play, seed: Any) -> None:
    erase(game.state)
    reseed(game.state, seed)


@inlined
def start(game: Play, seed: Any) -> None:
    clear(game, seed)
    note(game.log, DEAL, NOBODY, 0, 0)
    contract.deal(game)


@inlined
def mask_of(game: Play, seat: int) -> tuple[int, int]:
    """`legal_actions`, with `wait` alone for a seat that isn't asked."""
    is_asked = game.state.status == PLAYING and contract.is_asked(game, seat)
    return contract.legal_actions(game, seat) if is_asked else _ONLY_WAIT


@inlined
def turn_of(game: Play) -> tuple[int, int]:
    """`mask_of` the seat to act."""
    is_playing = game.state.status == PLAYING
    return contract.legal_actions(game, game.state.player) if is_playing else _ONLY_WAIT


@inlined
def allows(first: int, legal: int, action: int) -> bool:
    option = action - first
    return (option >> 6 == 0) & bits.has(legal, option & 63)


@inlined
def random_action(game: Play) -> int:
    first, legal = turn_of(game)
    return first + bits.nth(legal, roll(game.state, RANDOM_PLAY_STREAM, bits.count(legal)))


@inlined
def fill_zeros(row: np.ndarray) -> None:
    for index in range(len(row)):
        row[index] = 0


@inlined
def write_mask(game: Play, first: int, legal: int, out: np.ndarray) -> None:
    """Writes the set `legal` a byte of it at a time, and zeros on either side."""
    count = game.rules.action_count
    width = min(count, _SET_SIZE)
    start = min(first, count - width)
    if count > width:
        write_zeros(out, 0, count - width)
        write_zeros(out, width, count - width)
    legal <<= first - start
    for byte in range(width // MAX_FLAGS):
        write_flags(out, start + byte * MAX_FLAGS, MAX_FLAGS, legal)
        legal >>= MAX_FLAGS
    write_flags(out, start + width - width % MAX_FLAGS, width % MAX_FLAGS, legal)


@inlined
def write_view(game: Play, seat: int, observation: np.ndarray, mask: np.ndarray) -> None:
    first, legal = mask_of(game, seat)
    write_mask(game, first, legal, mask)
    contract.write_observation(game, seat, observation)


@inlined
def reward_of(game: Play, seat: int) -> float:
    """The winner gets 1 and the others share -1."""
    if game.state.status != WON:
        return 0.0
    return 1.0 if seat == game.state.winner else -1.0 / (game.rules.players - 1)
