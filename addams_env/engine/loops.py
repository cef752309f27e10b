"""The compiled loops behind `Batch`, which a `SharedLoop` runs.

`games` gives each row's index into `states`. Nothing here checks an index: `Batch` does that first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from addams_env.core import contract
from addams_env.core.compiler import inlined
from addams_env.core.contract import NONE, PLAYING, TRUNCATED, WON, Play
from addams_env.core.luck import child_seed, next_seed, reseed
from addams_env.core.memory import copy_record, prefetch
from addams_env.engine import steps
from addams_env.engine.threads import Rows

# The legal actions of each game's seat to act, kept compact so that checking a step is quick.
TURN = np.dtype([("first", np.int64), ("legal", np.int64)])
_GAMES_AHEAD = 4  # how far to fetch ahead


class Others(NamedTuple):
    """What a `Chooser` plays with: its tools, and scratch for what it sees."""

    tools: tuple[Any, ...]
    observations: ndarray
    masks: ndarray


choose: Any = None  # a Chooser's kernel, in the copy of `step` that is made for it

# fmt: off


def step(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, log: Any,
    actions: ndarray, until: ndarray, others: Any, finals: ndarray, turns: ndarray,
    observations: ndarray, masks: ndarray, players: ndarray,
    rewards: ndarray, terminated: ndarray, truncated: ndarray,
) -> None:
    """Play any `actions`. The `others` then play until any seats in `until` are to act."""
    for row in range(rows.start, rows.stop):
        prefetch(states[games[min(row + _GAMES_AHEAD, rows.stop - 1)]])
        index = games[row]
        game = Play(states[index], rules[0], log)
        first_event, was_playing = events_so_far(log), game.state.status == PLAYING
        action = actions[row] if len(actions) else NONE
        while game.state.status == PLAYING:
            if action == NONE:
                if game.state.player == until[row]:
                    break
                if others is None:
                    action = steps.random_action(game)
                else:
                    seen, mask = others.observations[rows.slot], others.masks[rows.slot]
                    steps.write_view(game, game.state.player, seen, mask)
                    action = choose(rows.slot, rules, seen, mask, others.tools)
            contract.act(game, action)
            if not len(until):
                break
            action = NONE
        report_result(game, was_playing, row, rewards, terminated, truncated)
        if game.state.status != PLAYING and len(finals):
            copy_record(finals[index], game.state)
            steps.start(game, next_seed(game.state.seed))
        label_events(log, first_event, index)
        seat = players[row] = game.state.player
        first, legal = steps.mask_of(game, seat)
        turns[index].first, turns[index].legal = first, legal
        steps.write_mask(game, first, legal, masks[row])
        if observations.shape[1]:
            contract.write_observation(game, seat, observations[row])


def actions_are_legal(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, log: Any,
    actions: ndarray, until: ndarray, others: Any, finals: ndarray, turns: ndarray, *_: ndarray,
) -> bool:
    """The guard of `step`."""
    are_legal = True
    for row in range(rows.start, min(rows.stop, len(actions))):
        turn = turns[games[row]]
        are_legal &= steps.allows(turn.first, turn.legal, actions[row])
    return are_legal


def reset(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, log: Any, seeds: ndarray
) -> None:
    """With no `seeds`, each game takes the seed that follows its last."""
    for row in range(rows.start, rows.stop):
        game = Play(states[games[row]], rules[0], log)
        first_event = events_so_far(log)
        steps.start(game, seeds[row] if len(seeds) else next_seed(game.state.seed))
        label_events(log, first_event, games[row])


def observe(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray,
    seats: ndarray, observations: ndarray, masks: ndarray, turns: ndarray,
) -> None:
    """With no `seats`, each game's seat to act. Fills `turns` too, if there are any."""
    for row in range(rows.start, rows.stop):
        game = Play(states[games[row]], rules[0], None)
        seat = seats[row] if len(seats) else game.state.player
        first, legal = steps.write_view(game, seat, observations[row], masks[row])
        if len(turns):
            turns[games[row]].first, turns[games[row]].legal = first, legal


def write_states(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, out: ndarray
) -> None:
    for row in range(rows.start, rows.stop):
        game = Play(states[games[row]], rules[0], None)
        steps.fill_zeros(out[row])
        contract.write_observation(game, 0, out[row])
        contract.write_secrets(game, out[row])


def imagine(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray,
    observations: ndarray, seeds: ndarray, is_possible: ndarray, scratch: ndarray,
) -> None:
    """An observation is possible if the game built from it is sound and yields it again."""
    for row in range(rows.start, rows.stop):
        game = Play(states[games[row]], rules[0], None)
        steps.clear(game, seeds[row])
        given, again = observations[row], scratch[rows.slot]
        is_possible[row] = contract.imagine(game, given) and contract.is_sound(game)
        if is_possible[row]:
            contract.write_observation(game, 0, again)
            differs = False
            for index in range(len(given)):
                differs |= given[index] != again[index]
            is_possible[row] = not differs


def check(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, is_sound: ndarray
) -> None:
    for row in range(rows.start, rows.stop):
        game = Play(states[games[row]], rules[0], None)
        is_sound[row] = game.state.status != PLAYING or contract.is_sound(game)


def play_out(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray,
    scratch: ndarray, seeds: ndarray, count: int, totals: ndarray,
) -> None:
    """Add up each seat's rewards over `count` random playouts."""
    game = Play(scratch[rows.slot], rules[0], None)
    for row in range(rows.start, rows.stop):
        for playout in range(count):
            copy_record(game.state, states[games[row]])
            reseed(game.state, child_seed(seeds[row], playout))
            while game.state.status == PLAYING:
                contract.act(game, steps.random_action(game))
            for seat in range(totals.shape[1]):
                totals[row, seat] += steps.reward_of(game, seat)


def give_seeds(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, seeds: ndarray
) -> None:
    for row in range(rows.start, rows.stop):
        reseed(states[games[row]], seeds[row])


def replace_illegal(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray,
    turns: ndarray, actions: ndarray, replaced: ndarray,
) -> None:
    for row in range(rows.start, rows.stop):
        turn = turns[games[row]]
        replaced[row] = not steps.allows(turn.first, turn.legal, actions[row])
        if replaced[row]:
            actions[row] = steps.random_action(Play(states[games[row]], rules[0], None))


# fmt: on


@inlined
def report_result(
    game: Play, is_new: bool, row: int, rewards: ndarray, terminated: ndarray, truncated: ndarray
) -> None:
    is_won = terminated[row] = game.state.status == WON
    truncated[row] = game.state.status == TRUNCATED
    for seat in range(game.rules.players):
        rewards[row, seat] = 0
    if is_won and is_new:
        for seat in range(game.rules.players):
            rewards[row, seat] = steps.reward_of(game, seat)


@inlined
def events_so_far(log: Any) -> int:
    return 0 if log is None else log[0].game


@inlined
def label_events(log: Any, earlier: int, index: int) -> None:
    if log is not None:
        for event in range(earlier + 1, min(log[0].game + 1, len(log))):
            log[event].game = index
