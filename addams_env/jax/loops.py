"""What runs on the CPU when JAX calls back: compiled loops with a row for each game of a `vmap`.

Kernels check no index, so `run` first tests every record against its checksum. A zeroed row has
the checksum 0, and goes to none of the rules.
"""

import hashlib
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from addams_env.engine import contract, moves
from addams_env.engine.boards import on_board
from addams_env.engine.chance import reseed
from addams_env.engine.compile import compiled, inlined
from addams_env.engine.contract import PLAYING, TRUNCATED, WON, Play
from addams_env.engine.seeds import next_seed
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime.batch import MIN_GAMES_TO_FIX_RULES
from addams_env.runtime.binding import RowRange, Setup, bind

WORD = np.dtype(np.uint32)  # by default, JAX has no wider integers


class Games(NamedTuple):
    """The arrays of a `State`, as kernels see them."""

    records: ndarray  # of the game's `state_type`
    checksums: ndarray
    terminated: ndarray
    truncated: ndarray
    steps: ndarray
    players: ndarray
    rewards: ndarray  # games x seats
    observations: ndarray  # games x values
    masks: ndarray  # games x actions
    scratch: ndarray  # room for one observation


def checksum_factors(game: Game) -> ndarray:
    """An odd number for each word of a record. Other rules or options give other numbers."""
    identity = f"{game.name} {game.code.label} {game.max_cycles}".encode() + game.rules.tobytes()
    return np.frombuffer(hashlib.shake_256(identity).digest(game.state_type.itemsize), WORD) | 1


def run(loop: Callable[..., None], game: Game, factors: ndarray, leaves: Any, *args: Any) -> None:
    """Fill in a state's `leaves`. Every array has the same axes of `vmap`s in front."""
    axes = leaves[0].shape[:-1]
    size = math.prod(axes)

    def rows_of(array: Any) -> Any:
        return np.asarray(array).reshape(size, *array.shape[len(axes) :])

    words, halves, *rest, masks = map(rows_of, leaves)
    records, checksums = words.view(game.state_type)[:, 0], halves.view(np.uint64)[:, 0]
    scratch = np.empty(game.observation_layout.size, np.int8)
    games = Games._make((records, checksums, *rest, masks.view(np.int8), scratch))
    is_fixed = size >= MIN_GAMES_TO_FIX_RULES and game.is_standard and game.position is None
    fixed_rules = game.rules.tobytes() if is_fixed else None
    inputs = 0, size, 0, game.rules, game.max_cycles, None, games

    if not compiled(_renew_checksums)(words, factors, checksums):
        raise AddamsError(f"this state is damaged, or is not of {game!r}")
    games.players[:] = games.rewards[:] = 0
    given = (None if array is None else rows_of(array) for array in args)
    bind(loop, game.code, (), fixed_rules)(*inputs, *given)
    compiled(_renew_checksums)(words, factors, checksums)
    bind(_describe, game.code, (), fixed_rules)(*inputs)


def _renew_checksums(words: ndarray, factors: ndarray, checksums: ndarray) -> bool:
    """Whether they were all right already. A change in any one word changes its row's sum."""
    were_right = True
    for row in range(len(words)):
        total = np.uint64(0)
        for column in range(len(factors)):
            total += np.uint64(words[row, column]) * np.uint64(factors[column])
        were_right &= total == checksums[row]
        checksums[row] = total
    return were_right


@inlined
def _seed(key: ndarray) -> Any:
    return np.uint64(key[0]) << np.uint64(32) | np.uint64(key[1])


def deal(rows: RowRange, setup: Setup, games: Games, keys: ndarray) -> None:
    for row in range(rows.start, rows.stop):
        play = Play(games.records[row], *setup)
        moves.start(play, _seed(keys[row]))
        games.players[row] = play.state.player


def step(
    rows: RowRange, setup: Setup, games: Games, actions: ndarray, autoreset: ndarray, keys: Any
) -> None:
    for row in range(rows.start, rows.stop):
        if games.checksums[row] == 0:
            continue
        play = Play(games.records[row], *setup)
        state = play.state
        if autoreset[row]:  # the flags were of the game before
            games.terminated[row] = games.truncated[row] = False
        if not (games.terminated[row] or games.truncated[row]):
            if state.status == PLAYING:
                if keys is not None:
                    reseed(state, _seed(keys[row]))
                _act(play, actions[row], games, row)
            games.terminated[row] |= state.status == WON
            games.truncated[row] = state.status == TRUNCATED
        if games.terminated[row] or games.truncated[row]:
            if autoreset[row]:
                moves.start(play, next_seed(state.seed))
                games.steps[row] = 0
            elif state.status == PLAYING:  # an illegal action or the user has stopped it
                state.status = TRUNCATED
        games.players[row] = state.player


@inlined
def _act(play: Play, action: int, games: Games, row: int) -> None:
    """An illegal action ends the game, with Pgx's rewards for that."""
    seats, (first, legal) = play.rules.players, moves.legal_now(play)
    games.steps[row] += 1
    if moves.allows(first, legal, action):
        contract.act(on_board(play), action)
        for seat in range(seats):
            games.rewards[row, seat] = moves.reward_of(play, seat)
    else:
        games.terminated[row] = True
        for seat in range(seats):
            games.rewards[row, seat] = -1 if seat == play.state.player else seats - 1


def choose_viewers(rows: RowRange, setup: Setup, games: Games, seats: ndarray) -> None:
    for row in range(rows.start, rows.stop):
        if not 0 <= seats[row] < games.rewards.shape[1]:
            raise AddamsError("player_id must be from 0 to num_players - 1")
        games.players[row] = seats[row]


def imagine(rows: RowRange, setup: Setup, games: Games, keys: ndarray) -> None:
    """Build each game anew from the observation of its seat to act."""
    for row in range(rows.start, rows.stop):
        play, seen = Play(games.records[row], *setup), games.observations[row]
        if games.checksums[row] != 0 and play.state.status == PLAYING:
            cycles = play.state.cycles
            moves.observe(play, play.state.player, seen)
            if not moves.imagine(play, _seed(keys[row]), seen, games.scratch):
                raise AddamsError("the game's `imagine` can't rebuild one of its own observations")
            play.state.cycles = cycles
        games.players[row] = play.state.player


def _describe(rows: RowRange, setup: Setup, games: Games) -> None:
    """Write what `players` see. As in Pgx, a finished game allows every action."""
    for row in range(rows.start, rows.stop):
        play, is_game = Play(games.records[row], *setup), games.checksums[row] != 0
        if is_game:
            moves.observe(play, games.players[row], games.observations[row])
        else:
            moves.fill_zeros(games.observations[row])
            games.terminated[row] = True
        if is_game and play.state.status == PLAYING:
            first, legal = moves.legal_now(play)
            moves.write_mask(play, first, legal, games.masks[row])
        else:
            for action in range(play.rules.action_count):
                games.masks[row, action] = 1
