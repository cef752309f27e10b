"""Kernels that do one thing to one game, whichever game it is.

An observation or a mask is one int8 row. Legal actions are `(first, bits)`, as in contract.py.
"""

from typing import Any

import numpy as np

from addams_env.engine import bits, contract
from addams_env.engine.boards import on_board, read_board
from addams_env.engine.chance import RANDOM_PLAY_STREAM, next_below, reseed, seek
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import copy_record, erase
from addams_env.engine.contract import NOBODY, PLAYING, STREAMS, WAIT, WON, Play
from addams_env.engine.events import DEAL, note
from addams_env.engine.fields import write_flags, write_zeros
from addams_env.engine.seeds import board_of

_ONLY_WAIT = WAIT, 1
_losers_reward = inlined(contract.losers_reward)


@inlined
def clear(play: Play, seed: Any) -> None:
    erase(play.state)
    reseed(play.state, seed)


@inlined
def start(play: Play, seed: Any) -> None:
    note(play.log, DEAL, NOBODY, 0, 0)
    if play.rules.has_position:
        set_up_position(play, seed)
    else:
        clear(play, seed)
        if play.rules.board_count > 1:
            play.state.board_number = board_of(seed, play.rules.board_count)
        contract.deal(on_board(play))


@kernel
def set_up_position(play: Play, seed: Any) -> None:
    copy_record(play.state, play.rules.position)
    reseed(play.state, seed)
    for stream in range(STREAMS):
        seek(play.state, stream, play.rules.position.draws[stream])
    contract.deal_rest(play)


@inlined
def mask_of(play: Play, seat: int) -> tuple[int, int]:
    """`legal_actions`, with `wait` alone for a seat that isn't asked."""
    is_asked = play.state.status == PLAYING and contract.is_asked(on_board(play), seat)
    return contract.legal_actions(on_board(play), seat) if is_asked else _ONLY_WAIT


@inlined
def legal_now(play: Play) -> tuple[int, int]:
    """`mask_of` the seat to act."""
    is_playing = play.state.status == PLAYING
    return contract.legal_actions(on_board(play), play.state.player) if is_playing else _ONLY_WAIT


@inlined
def allows(first: int, legal: int, action: int) -> bool:
    option = action - first
    return (0 <= option < bits.MAX_MEMBERS) & bits.has(legal, option % bits.MAX_MEMBERS)


@inlined
def random_action(play: Play) -> int:
    first, legal = legal_now(play)
    return first + bits.nth(legal, next_below(play.state, RANDOM_PLAY_STREAM, bits.count(legal)))


@inlined
def fill_zeros(row: np.ndarray) -> None:
    for index in range(len(row)):
        row[index] = 0


@inlined
def write_mask(play: Play, first: int, legal: int, out: np.ndarray) -> None:
    """Writes a window of constant width that holds the set `legal`, and zeros on either side."""
    count = play.rules.action_count
    width = min(count, bits.MAX_MEMBERS)
    start = min(first, count - width)
    if count > width:
        write_zeros(out, 0, count - width)
        write_zeros(out, width, count - width)
    write_flags(out, start, width, legal << first - start)


@inlined
def observe(play: Play, seat: int, out: np.ndarray) -> None:
    contract.clear_observation(on_board(play), out)
    contract.write_observation(on_board(play), seat, out)


@inlined
def observe_with_mask(play: Play, seat: int, observation: np.ndarray, mask: np.ndarray) -> None:
    first, legal = mask_of(play, seat)
    write_mask(play, first, legal, mask)
    observe(play, seat, observation)


@inlined
def imagine(play: Play, seed: Any, observation: np.ndarray, scratch: np.ndarray) -> bool:
    """An observation is possible if the game built from it is sound and yields it again."""
    clear(play, seed)
    if not (read_board(play, observation) and contract.imagine(on_board(play), observation)):
        return False
    if not contract.is_sound(on_board(play)):
        return False
    observe(play, 0, scratch)
    differs = False
    for index in range(len(observation)):
        differs |= observation[index] != scratch[index]
    return not differs


@inlined
def reward_of(play: Play, seat: int) -> float:
    if play.state.status != WON:
        return 0.0
    return 1.0 if seat == play.state.winner else _losers_reward(play.rules.players)
