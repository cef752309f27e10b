"""The compiled loops behind `Batch`, which `bind` compiles for each game.

`states`, `legal` and `finals` have an entry for each game of the batch. `games` gives each row's
index into those, and `scratch` has an entry for each thread. Every other array has one for each
row. Nothing here checks an index: `Batch` does that first.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from addams_env.engine import contract, moves
from addams_env.engine.boards import on_board
from addams_env.engine.chance import reseed
from addams_env.engine.compile import compiled, inlined, unchecked
from addams_env.engine.compile.intrinsics import copy_record, prefetch
from addams_env.engine.contract import NONE, PLAYING, TRUNCATED, WON, Play
from addams_env.engine.seeds import child_seed, next_seed
from addams_env.runtime.binding import RowRange, Setup
from addams_env.runtime.compiled_policy import choose
from addams_env.runtime.logs import events_so_far, label_events
from addams_env.runtime.threads import MAX_STEPS_PER_CALL

# The legal actions of each game's seat to act, kept compact so that checking a step is quick.
LEGAL = np.dtype([("first", np.int64), ("bits", np.int64)])
_ROWS_AHEAD = 4  # of the one in hand, that are moved into the cache

# A step's arguments. Numba takes in a plain tuple much quicker than a named one.
Kept = tuple[ndarray, ndarray, bool]  # legal, finals, and whether finished games are dealt again
Request = tuple[ndarray, Any, Any, bool]  # actions (or NONE), until, policy, and whether to observe

# fmt: off


def _are_legal(legal: ndarray, games: ndarray, actions: ndarray) -> bool:
    all_legal = True
    for row in range(len(actions)):
        now = legal[games[row]]
        all_legal &= moves.allows(now.first, now.bits, actions[row])
    return all_legal


@functools.cache
def legality_check() -> Callable[[ndarray, ndarray, ndarray], bool]:
    """`_are_legal`, for plain arrays alone."""
    numbers = np.zeros(0, np.int64)
    return unchecked(compiled(_are_legal), np.zeros(0, LEGAL), numbers, numbers)


def step(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray,
    kept: Kept, request: Request, results: tuple[ndarray, ...],
) -> int:
    """Play each row's action, and on to any seats `until`. `results` are the arrays of a `Step`."""
    legal, finals, autoreset = kept
    actions, until, policy, observes = request
    observations, masks, players, rewards, terminated, truncated = results
    cycles = 0
    for row in range(rows.start, rows.stop):
        index = games[row]
        play = Play(states[index], *setup)
        prefetch_row(play, states, games, masks, row)
        if observes:
            prefetch_observation(play, observations, row)
        state, first_event = play.state, events_so_far(play.log)
        was_playing = state.status == PLAYING
        cycles -= state.cycles
        if was_playing:
            play_on(play, actions[row], until, row, policy, rows.thread)
        cycles += state.cycles
        terminated[row], truncated[row] = state.status == WON, state.status == TRUNCATED
        for seat in range(play.rules.players):
            rewards[row, seat] = moves.reward_of(play, seat) if was_playing else 0.0
        if state.status != PLAYING and autoreset:
            copy_record(finals[index], state)
            moves.start(play, next_seed(state.seed))
        label_events(play.log, first_event, index)
        players[row] = state.player
        first, bits = legal[index].first, legal[index].bits = moves.legal_now(play)
        moves.write_mask(play, first, bits, masks[row])
        if observes:
            moves.observe(play, state.player, observations[row])
        if cycles > MAX_STEPS_PER_CALL:
            return row + 1
    return rows.stop


@inlined
def play_on(play: Play, action: int, until: Any, row: int, policy: Any, thread: int) -> None:
    """The other seats' actions are the `policy`'s or, for None, random."""
    if until is None:
        contract.act(on_board(play), action)
        return
    while play.state.status == PLAYING and (action != NONE or play.state.player != until[row]):
        if action == NONE:
            action = moves.random_action(play) if policy is None else choose(policy, play, thread)
        contract.act(on_board(play), action)
        action = NONE


@inlined
def prefetch_row(play: Play, states: ndarray, games: ndarray, masks: ndarray, row: int) -> None:
    prefetch(states, games[min(row + _ROWS_AHEAD, len(games) - 1)], 1)
    prefetch(masks, row + _ROWS_AHEAD, play.rules.action_count)


@inlined
def prefetch_observation(play: Play, observations: ndarray, row: int) -> None:
    prefetch(observations, row + _ROWS_AHEAD, play.rules.observation_size)


def reset(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray, seeds: Any, legal: ndarray
) -> None:
    """If `seeds` is None, each game takes the seed that follows its last."""
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        first_event = events_so_far(play.log)
        moves.start(play, next_seed(play.state.seed) if seeds is None else seeds[row])
        legal[games[row]].first, legal[games[row]].bits = moves.legal_now(play)
        label_events(play.log, first_event, games[row])


def observe(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray,
    seats: Any, observations: ndarray, masks: ndarray,
) -> None:
    """If `seats` is None, each game's seat to act."""
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        prefetch_row(play, states, games, masks, row)
        prefetch_observation(play, observations, row)
        seat = play.state.player if seats is None else seats[row]
        moves.observe_with_mask(play, seat, observations[row], masks[row])


def find_legal(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray, legal: ndarray
) -> None:
    """For states that no reset or step has dealt."""
    for row in range(rows.start, rows.stop):
        now = legal[games[row]]
        now.first, now.bits = moves.legal_now(Play(states[games[row]], *setup))


def write_states(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray, out: ndarray
) -> None:
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        moves.fill_zeros(out[row])
        contract.write_observation(on_board(play), 0, out[row])
        contract.write_secrets(on_board(play), out[row])


def imagine(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray,
    observations: ndarray, seeds: ndarray, is_possible: ndarray, scratch: ndarray,
) -> None:
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        is_possible[row] = moves.imagine(play, seeds[row], observations[row], scratch[rows.thread])


def check(rows: RowRange, setup: Setup, states: ndarray, games: ndarray, is_sound: ndarray) -> None:
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        is_sound[row] = play.state.status != PLAYING or contract.is_sound(on_board(play))


def play_out(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray,
    scratch: ndarray, seeds: ndarray, numbers: tuple[int, int], totals: ndarray,
) -> int:
    """Add to `totals` (rows x players) the rewards of the playouts in a range of `numbers`."""
    play, cycles = Play(scratch[rows.thread], *setup), 0
    for row in range(rows.start, rows.stop):
        for playout in range(numbers[0], numbers[1]):
            copy_record(play.state, states[games[row]])
            reseed(play.state, child_seed(seeds[row], playout))
            while play.state.status == PLAYING:
                contract.act(on_board(play), moves.random_action(play))
            cycles += play.state.cycles
            for seat in range(totals.shape[1]):
                totals[row, seat] += moves.reward_of(play, seat)
        if cycles > MAX_STEPS_PER_CALL:
            return row + 1
    return rows.stop


def give_seeds(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray, seeds: ndarray
) -> None:
    for row in range(rows.start, rows.stop):
        reseed(states[games[row]], seeds[row])


def replace_illegal(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray,
    legal: ndarray, actions: ndarray, replaced: ndarray,
) -> None:
    for row in range(rows.start, rows.stop):
        now = legal[games[row]]
        replaced[row] = not moves.allows(now.first, now.bits, actions[row])
        if replaced[row]:
            actions[row] = moves.random_action(Play(states[games[row]], *setup))
