"""The compiled loops behind `Batch`, apart from its step. A `SharedLoop` runs each.

`games` gives each row's index into `states`. Nothing here checks an index: `Batch` does that first.
"""

from typing import Any

from numpy import ndarray

from addams_env.engine import contract, steps
from addams_env.engine.chance import reseed
from addams_env.engine.compile.memory import copy_record
from addams_env.engine.contract import PLAYING, Play
from addams_env.engine.logs import events_so_far, label_events
from addams_env.engine.prefetching import prefetch_output, prefetch_state
from addams_env.engine.seeds import child_seed, next_seed
from addams_env.engine.threads import Rows

# fmt: off


def reset(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, log: Any,
    seeds: ndarray, turns: ndarray,
) -> None:
    """With no `seeds`, each game takes the seed that follows its last."""
    for row in range(rows.start, rows.stop):
        game = Play(states[games[row]], rules[0], log)
        first_event = events_so_far(log)
        steps.start(game, seeds[row] if len(seeds) else next_seed(game.state.seed))
        turns[games[row]].first, turns[games[row]].legal = steps.turn_of(game)
        label_events(log, first_event, games[row])


def observe(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray,
    seats: ndarray, observations: ndarray, masks: ndarray,
) -> None:
    """With no `seats`, each game's seat to act."""
    for row in range(rows.start, rows.stop):
        prefetch_state(states, games, row)
        prefetch_output(observations, row, rules[0].observation_size)
        prefetch_output(masks, row, rules[0].action_count)
        game = Play(states[games[row]], rules[0], None)
        seat = seats[row] if len(seats) else game.state.player
        steps.write_view(game, seat, observations[row], masks[row])


def find_turns(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, turns: ndarray
) -> None:
    """For states that no reset or step has dealt."""
    for row in range(rows.start, rows.stop):
        turn = turns[games[row]]
        turn.first, turn.legal = steps.turn_of(Play(states[games[row]], rules[0], None))


def write_states(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, out: ndarray
) -> None:
    for row in range(rows.start, rows.stop):
        game = Play(states[games[row]], rules[0], None)
        steps.fill_zeros(out[row])
        contract.write_observation(game, 0, out[row])
        contract.write_secrets(game, out[row])


def imagine(
    rows: Rows, rules: ndarray, states: ndarray,
    observations: ndarray, seeds: ndarray, is_possible: ndarray, scratch: ndarray,
) -> None:
    """An observation is possible if the game built from it is sound and yields it again."""
    for row in range(rows.start, rows.stop):
        game = Play(states[row], rules[0], None)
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
