"""Kernels that do one thing to one game, whichever game it is."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from addams_env.core import bits, contract
from addams_env.core.compiler import inlined
from addams_env.core.contract import NOBODY, PLAYING, WAIT, WON, Play
from addams_env.core.events import DEAL, note
from addams_env.core.luck import RANDOM_PLAY_STREAM, reseed, roll


@intrinsic
def _erase(_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        cgutils.memset(builder, args[0], context.get_constant(types.intp, record.size), 0)

    return types.void(record), generate


@inlined
def clear(game: Play, seed: Any) -> None:
    _erase(game.state)
    reseed(game.state, seed)


@inlined
def start(game: Play, seed: Any) -> None:
    clear(game, seed)
    note(game.log, DEAL, NOBODY, 0, 0)
    contract.deal(game)


@inlined
def mask_of(game: Play, seat: int) -> tuple[int, int]:
    """`legal_actions`, with `wait` alone for a seat that isn't asked."""
    if game.state.status == PLAYING:
        first, legal = contract.legal_actions(game, seat)
        if legal:
            return first, legal
    return WAIT, 1


@inlined
def allows(first: int, legal: int, action: int) -> bool:
    option = action - first
    return (option >= 0) & (option < 64) & bits.has(legal, option & 63)


@inlined
def random_action(game: Play) -> int:
    first, legal = mask_of(game, game.state.player)
    return first + bits.nth(legal, roll(game.state, RANDOM_PLAY_STREAM, bits.count(legal)))


@inlined
def play_randomly(game: Play, until: int) -> None:
    """Play until the seat `until` is to act, or the game ends."""
    while game.state.status == PLAYING and game.state.player != until:
        contract.act(game, random_action(game))


@inlined
def fill_zeros(row: np.ndarray) -> None:
    for index in range(len(row)):
        row[index] = 0


@inlined
def write_mask(first: int, legal: int, out: np.ndarray) -> None:
    fill_zeros(out)
    while legal:
        out[first + bits.lowest(legal)] = 1
        legal = bits.without_lowest(legal)


@inlined
def write_observation(game: Play, seat: int, out: np.ndarray) -> None:
    fill_zeros(out)
    contract.write_observation(game, seat, out)


@inlined
def write_view(game: Play, seat: int, observation: np.ndarray, mask: np.ndarray) -> None:
    first, legal = mask_of(game, seat)
    write_mask(first, legal, mask)
    write_observation(game, seat, observation)


@inlined
def reward_of(game: Play, seat: int) -> float:
    """The winner gets 1 and the others share -1."""
    if game.state.status != WON:
        return 0.0
    return 1.0 if seat == game.state.winner else -1.0 / (game.rules.players - 1)
