"""The compiled loops behind `Batch`, which `bind` compiles for each game.

`games` gives each row's index into `states`. Nothing here checks an index: `Batch` does that first.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from addams_env.engine import contract, moves
from addams_env.engine.chance import reseed
from addams_env.engine.compile import compiled, inlined, unchecked
from addams_env.engine.compile.intrinsics import copy_record, prefetch
from addams_env.engine.contract import NONE, PLAYING, TRUNCATED, WON, Play
from addams_env.engine.seeds import child_seed, next_seed
from addams_env.runtime.binding import Rows, Setup
from addams_env.runtime.choosers import choose
from addams_env.runtime.logs import events_so_far, label_events
from addams_env.runtime.threads import MAX_STEPS_PER_CALL

# The legal actions of each game's seat to act, kept compact so that checking a step is quick.
TURN = np.dtype([("first", np.int64), ("legal", np.int64)])
_ROWS_AHEAD = 4  # of the one in hand, that are moved into the cache

# fmt: off


def _are_legal(turns: ndarray, games: ndarray, actions: ndarray) -> bool:
    all_legal = True
    for row in range(len(actions)):
        turn = turns[games[row]]
        all_legal &= moves.allows(turn.first, turn.legal, actions[row])
    return all_legal


@functools.cache
def legality_check() -> Callable[[ndarray, ndarray, ndarray], bool]:
    """`_are_legal`, for plain arrays alone."""
    numbers = np.zeros(0, np.int64)
    return unchecked(compiled(_are_legal), np.zeros(0, TURN), numbers, numbers)


def step(
    rows: Rows, setup: Setup, states: ndarray, games: ndarray, finals: ndarray, turns: ndarray,
    actions: ndarray, until: Any, chooser: Any, *results: ndarray,
) -> int:
    """Play any `actions`, and on to any seats `until`. `results` are the arrays of a `Step`.

    `finals` keeps the last finished game in each place. If it is empty, none is dealt again.
    """
    observations, masks, players, rewards, terminated, truncated = results
    cycles = 0
    for row in range(rows.start, rows.stop):
        index = games[row]
        play = Play(states[index], *setup)
        prefetch_row(play, states, games, observations, masks, row)
        state, first_event = play.state, events_so_far(play.log)
        was_playing = state.status == PLAYING
        cycles -= state.cycles
        if was_playing:
            play_on(play, actions[row] if len(actions) else NONE, until, row, chooser, rows.slot)
        cycles += state.cycles
        terminated[row], truncated[row] = state.status == WON, state.status == TRUNCATED
        for seat in range(play.rules.players):
            rewards[row, seat] = moves.reward_of(play, seat) if was_playing else 0.0
        if state.status != PLAYING and len(finals):
            copy_record(finals[index], state)
            moves.start(play, next_seed(state.seed))
        label_events(play.log, first_event, index)
        players[row] = state.player
        first, legal = turns[index].first, turns[index].legal = moves.turn_of(play)
        moves.write_mask(play, first, legal, masks[row])
        if observations.shape[1]:
            moves.observe(play, state.player, observations[row])
        if cycles > MAX_STEPS_PER_CALL:
            return row + 1
    return rows.stop


@inlined
def play_on(play: Play, action: int, until: Any, row: int, chooser: Any, slot: int) -> None:
    """The other seats' actions are the `chooser`'s or, for None, random."""
    if until is None:
        contract.act(play, action)
        return
    while play.state.status == PLAYING and (action != NONE or play.state.player != until[row]):
        if action == NONE:
            action = moves.random_action(play) if chooser is None else choose(chooser, play, slot)
        contract.act(play, action)
        action = NONE


@inlined
def prefetch_row(
    play: Play, states: ndarray, games: ndarray, observations: ndarray, masks: ndarray, row: int
) -> None:
    prefetch(states, games[min(row + _ROWS_AHEAD, len(games) - 1)], 1)
    prefetch(masks, row + _ROWS_AHEAD, play.rules.action_count)
    if observations.shape[1]:
        prefetch(observations, row + _ROWS_AHEAD, play.rules.observation_size)


def reset(
    rows: Rows, setup: Setup, states: ndarray, games: ndarray, seeds: ndarray, turns: ndarray
) -> None:
    """With no `seeds`, each game takes the seed that follows its last."""
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        first_event = events_so_far(play.log)
        moves.start(play, seeds[row] if len(seeds) else next_seed(play.state.seed))
        turns[games[row]].first, turns[games[row]].legal = moves.turn_of(play)
        label_events(play.log, first_event, games[row])


def observe(
    rows: Rows, setup: Setup, states: ndarray, games: ndarray,
    seats: ndarray, observations: ndarray, masks: ndarray,
) -> None:
    """With no `seats`, each game's seat to act."""
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        prefetch_row(play, states, games, observations, masks, row)
        seat = seats[row] if len(seats) else play.state.player
        moves.observe_with_mask(play, seat, observations[row], masks[row])


def find_turns(rows: Rows, setup: Setup, states: ndarray, games: ndarray, turns: ndarray) -> None:
    """For states that no reset or step has dealt."""
    for row in range(rows.start, rows.stop):
        turn = turns[games[row]]
        turn.first, turn.legal = moves.turn_of(Play(states[games[row]], *setup))


def write_states(rows: Rows, setup: Setup, states: ndarray, games: ndarray, out: ndarray) -> None:
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        moves.fill_zeros(out[row])
        contract.write_observation(play, 0, out[row])
        contract.write_secrets(play, out[row])


def imagine(
    rows: Rows, setup: Setup, states: ndarray, games: ndarray,
    observations: ndarray, seeds: ndarray, is_possible: ndarray, scratch: ndarray,
) -> None:
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        is_possible[row] = moves.imagine(play, seeds[row], observations[row], scratch[rows.slot])


def check(rows: Rows, setup: Setup, states: ndarray, games: ndarray, is_sound: ndarray) -> None:
    for row in range(rows.start, rows.stop):
        play = Play(states[games[row]], *setup)
        is_sound[row] = play.state.status != PLAYING or contract.is_sound(play)


def play_out(
    rows: Rows, setup: Setup, states: ndarray, games: ndarray,
    scratch: ndarray, seeds: ndarray, first: int, stop: int, totals: ndarray,
) -> int:
    """Add up each seat's rewards over the random playouts numbered from `first` up to `stop`."""
    play, cycles = Play(scratch[rows.slot], *setup), 0
    for row in range(rows.start, rows.stop):
        for playout in range(first, stop):
            copy_record(play.state, states[games[row]])
            reseed(play.state, child_seed(seeds[row], playout))
            while play.state.status == PLAYING:
                contract.act(play, moves.random_action(play))
            cycles += play.state.cycles
            for seat in range(totals.shape[1]):
                totals[row, seat] += moves.reward_of(play, seat)
        if cycles > MAX_STEPS_PER_CALL:
            return row + 1
    return rows.stop


def give_seeds(rows: Rows, setup: Setup, states: ndarray, games: ndarray, seeds: ndarray) -> None:
    for row in range(rows.start, rows.stop):
        reseed(states[games[row]], seeds[row])


def replace_illegal(
    rows: Rows, setup: Setup, states: ndarray, games: ndarray,
    turns: ndarray, actions: ndarray, replaced: ndarray,
) -> None:
    for row in range(rows.start, rows.stop):
        turn = turns[games[row]]
        replaced[row] = not moves.allows(turn.first, turn.legal, actions[row])
        if replaced[row]:
            actions[row] = moves.random_action(Play(states[games[row]], *setup))
