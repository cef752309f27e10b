"""The compiled loops behind `Batch`.

Each works on rows `start` to `stop` of its outputs, so that threads can share one call. `games`
gives each row's index into `states`. Nothing here checks an index: `Batch` does that first.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from addams_env.core import contract
from addams_env.core.compiler import inlined
from addams_env.core.contract import NOBODY, PLAYING, TRUNCATED, WON, Play
from addams_env.core.luck import child_seed, next_seed, reseed
from addams_env.engine import steps

# The legal actions of each game's seat to act, kept compact so that checking a step is quick.
TURN = np.dtype([("first", np.int64), ("legal", np.int64)])
NO_ROW = -1

# fmt: off


def step(
    start: int, stop: int, states: ndarray, rules: ndarray, games: ndarray, log: Any,
    actions: ndarray, finals: ndarray, turns: ndarray, observations: ndarray, masks: ndarray,
    players: ndarray, rewards: ndarray, terminated: ndarray, truncated: ndarray,
) -> None:
    for row in range(start, stop):
        game = Play(states[games[row]], rules[0], log)
        first_event, was_playing = events_so_far(log), game.state.status == PLAYING
        if was_playing:
            contract.act(game, actions[row])
        report_result(game, was_playing, row, rewards, terminated, truncated)
        restart_if_over(game, states, finals, games[row])
        label_events(log, first_event, games[row])
        report_turn(game, turns[games[row]], row, observations, masks, players)


def play_randomly(
    start: int, stop: int, states: ndarray, rules: ndarray, games: ndarray, log: Any,
    until: ndarray, finals: ndarray, turns: ndarray, observations: ndarray, masks: ndarray,
    players: ndarray, rewards: ndarray, terminated: ndarray, truncated: ndarray,
) -> None:
    for row in range(start, stop):
        game = Play(states[games[row]], rules[0], log)
        first_event, was_playing = events_so_far(log), game.state.status == PLAYING
        steps.play_randomly(game, until[row])
        report_result(game, was_playing, row, rewards, terminated, truncated)
        restart_if_over(game, states, finals, games[row])
        label_events(log, first_event, games[row])
        report_turn(game, turns[games[row]], row, observations, masks, players)


def reset(
    start: int, stop: int, states: ndarray, rules: ndarray, games: ndarray, log: Any,
    seeds: ndarray,
) -> None:
    """With no `seeds`, each game takes the seed that follows its last."""
    for row in range(start, stop):
        game = Play(states[games[row]], rules[0], log)
        first_event = events_so_far(log)
        steps.start(game, seeds[row] if len(seeds) else next_seed(game.state.seed))
        label_events(log, first_event, games[row])


def observe(
    start: int, stop: int, states: ndarray, rules: ndarray, games: ndarray,
    seats: ndarray, observations: ndarray, masks: ndarray, turns: ndarray,
) -> None:
    """With no `seats`, each game's seat to act. Fills `turns` too, if there are any."""
    for row in range(start, stop):
        game = Play(states[games[row]], rules[0], None)
        seat = seats[row] if len(seats) else game.state.player
        steps.write_view(game, seat, observations[row], masks[row])
        if len(turns):
            turns[games[row]].first, turns[games[row]].legal = steps.mask_of(game, seat)


def write_states(
    start: int, stop: int, states: ndarray, rules: ndarray, games: ndarray, out: ndarray
) -> None:
    for row in range(start, stop):
        game = Play(states[games[row]], rules[0], None)
        steps.write_observation(game, 0, out[row])
        contract.write_secrets(game, out[row])


def imagine(
    start: int, stop: int, states: ndarray, rules: ndarray,
    observations: ndarray, seeds: ndarray, is_possible: ndarray, scratch: ndarray,
) -> None:
    """An observation is possible if the game built from it is sound and yields it again."""
    for row in range(start, stop):
        game = Play(states[row], rules[0], None)
        steps.clear(game, seeds[row])
        given, again = observations[row], scratch[row]
        is_possible[row] = contract.imagine(game, given) and contract.is_sound(game)
        if is_possible[row]:
            steps.write_observation(game, 0, again)
            differs = False
            for index in range(len(given)):
                differs |= given[index] != again[index]
            is_possible[row] = not differs


def check(
    start: int, stop: int, states: ndarray, rules: ndarray, games: ndarray, is_sound: ndarray
) -> None:
    for row in range(start, stop):
        game = Play(states[games[row]], rules[0], None)
        is_sound[row] = game.state.status != PLAYING or contract.is_sound(game)


def play_out(
    start: int, stop: int, states: ndarray, rules: ndarray, games: ndarray,
    copies: ndarray, seeds: ndarray, count: int, totals: ndarray,
) -> None:
    """Add up each seat's rewards over `count` random playouts, made in the row of `copies`."""
    for row in range(start, stop):
        game = Play(copies[row], rules[0], None)
        for playout in range(count):
            copies[row] = states[games[row]]
            reseed(game.state, child_seed(seeds[row], playout))
            steps.play_randomly(game, NOBODY)
            for seat in range(totals.shape[1]):
                totals[row, seat] += steps.reward_of(game, seat)


def give_seeds(
    start: int, stop: int, states: ndarray, rules: ndarray, games: ndarray, seeds: ndarray
) -> None:
    for row in range(start, stop):
        reseed(states[games[row]], seeds[row])


def replace_illegal(
    start: int, stop: int, states: ndarray, rules: ndarray, games: ndarray,
    turns: ndarray, actions: ndarray, replaced: ndarray,
) -> None:
    for row in range(start, stop):
        turn = turns[games[row]]
        replaced[row] = not steps.allows(turn.first, turn.legal, actions[row])
        if replaced[row]:
            actions[row] = steps.random_action(Play(states[games[row]], rules[0], None))


# fmt: on


def first_illegal_row(turns: ndarray, games: ndarray, actions: ndarray) -> int:
    for row in range(len(games)):
        turn = turns[games[row]]
        if not steps.allows(turn.first, turn.legal, actions[row]):
            return row
    return NO_ROW


def first_bad_index(indices: ndarray, limit: int, marks: ndarray) -> int:
    """The first row out of range or, if there are zeroed `marks` to keep track in, repeated."""
    bad_row = NO_ROW
    checked = 0
    for row in range(len(indices)):
        if not 0 <= indices[row] < limit or (len(marks) and marks[indices[row]]):
            bad_row = row
            break
        if len(marks):
            marks[indices[row]] = True
            checked += 1
    for row in range(checked):
        marks[indices[row]] = False
    return bad_row


@inlined
def report_result(
    game: Play, is_new: bool, row: int, rewards: ndarray, terminated: ndarray, truncated: ndarray
) -> None:
    terminated[row], truncated[row] = game.state.status == WON, game.state.status == TRUNCATED
    for seat in range(rewards.shape[1]):
        rewards[row, seat] = steps.reward_of(game, seat) if is_new else 0.0


@inlined
def restart_if_over(game: Play, states: ndarray, finals: ndarray, index: int) -> None:
    """Without `finals` to keep their last positions in, finished games stay as they are."""
    if game.state.status != PLAYING and len(finals):
        finals[index] = states[index]
        steps.start(game, next_seed(game.state.seed))


@inlined
def report_turn(
    game: Play, turn: Any, row: int, observations: ndarray, masks: ndarray, players: ndarray
) -> None:
    seat = players[row] = game.state.player
    first, legal = steps.mask_of(game, seat)
    turn.first, turn.legal = first, legal
    steps.write_mask(first, legal, masks[row])
    if observations.shape[1]:
        steps.write_observation(game, seat, observations[row])


@inlined
def events_so_far(log: Any) -> int:
    return 0 if log is None else log[0].game


@inlined
def label_events(log: Any, earlier: int, index: int) -> None:
    if log is not None:
        for event in range(earlier + 1, min(log[0].game + 1, len(log))):
            log[event].game = index
