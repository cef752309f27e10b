"""The compiled loops of a batch's step. Their arguments begin as those in loops.py do.

`finals` keeps the last finished game in each place. If it is empty, finished games aren't dealt
again. `results` are the arrays of a `Step`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from addams_env.engine import contract, steps
from addams_env.engine.compile import inlined
from addams_env.engine.compile.memory import copy_record
from addams_env.engine.contract import NONE, PLAYING, TRUNCATED, WON, Play
from addams_env.engine.logs import events_so_far, label_events
from addams_env.engine.prefetching import prefetch_output, prefetch_state
from addams_env.engine.seeds import next_seed
from addams_env.engine.threads import Rows

# The legal actions of each game's seat to act, kept compact so that checking a step is quick.
TURN = np.dtype([("first", np.int64), ("legal", np.int64)])


class Others(NamedTuple):
    """What a `Chooser` plays with: its tools, and scratch for what it sees."""

    tools: tuple[Any, ...]
    observations: ndarray
    masks: ndarray


choose: Any = None  # a Chooser's kernel, in the copy of `step_until` that is made for it

# fmt: off


def are_legal(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, log: Any,
    finals: ndarray, turns: ndarray, actions: ndarray, *rest: Any,
) -> bool:
    """The guard of both loops."""
    all_legal = True
    for row in range(rows.start, min(rows.stop, len(actions))):
        turn = turns[games[row]]
        all_legal &= steps.allows(turn.first, turn.legal, actions[row])
    return all_legal


def step(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, log: Any,
    finals: ndarray, turns: ndarray, actions: ndarray, *results: ndarray,
) -> None:
    _report_no_endings(rows, rules, results)
    for row in range(rows.start, rows.stop):
        index = games[row]
        prefetch_state(states, games, row)
        game = Play(states[index], rules[0], log)
        first_event, was_playing = events_so_far(log), game.state.status == PLAYING
        if was_playing:
            contract.act(game, actions[row])
        _report(game, was_playing, index, finals, turns, row, results)
        label_events(log, first_event, index)


def step_until(
    rows: Rows, rules: ndarray, states: ndarray, games: ndarray, log: Any,
    finals: ndarray, turns: ndarray, actions: ndarray,
    until: ndarray, others: Any, *results: ndarray,
) -> None:
    """After any `actions`, the `others` (for None, chance) play until those seats are to act."""
    _report_no_endings(rows, rules, results)
    for row in range(rows.start, rows.stop):
        index = games[row]
        prefetch_state(states, games, row)
        game = Play(states[index], rules[0], log)
        first_event, was_playing = events_so_far(log), game.state.status == PLAYING
        action = actions[row] if len(actions) else NONE
        while game.state.status == PLAYING and (action != NONE or game.state.player != until[row]):
            if action != NONE:
                pass
            elif others is None:
                action = steps.random_action(game)
            else:
                seen, mask = others.observations[rows.slot], others.masks[rows.slot]
                steps.write_view(game, game.state.player, seen, mask)
                action = choose(rows.slot, rules, seen, mask, others.tools)
            contract.act(game, action)
            action = NONE
        _report(game, was_playing, index, finals, turns, row, results)
        label_events(log, first_event, index)


# fmt: on


@inlined
def _report_no_endings(rows: Rows, rules: ndarray, results: Any) -> None:
    _, _, _, rewards, terminated, truncated = results
    for row in range(rows.start, rows.stop):
        terminated[row] = truncated[row] = False
        for seat in range(rules[0].players):
            rewards[row, seat] = 0


@inlined
def _report(
    game: Play, has_moved: bool, index: int, finals: ndarray, turns: ndarray, row: int, results: Any
) -> None:
    """Report an ending and deal again, if the game is over, and then report whose turn it is."""
    observations, masks, players, rewards, terminated, truncated = results
    state = game.state
    if state.status != PLAYING:
        terminated[row], truncated[row] = state.status == WON, state.status == TRUNCATED
        for seat in range(game.rules.players):
            rewards[row, seat] = steps.reward_of(game, seat) if has_moved else 0.0
        if len(finals):
            copy_record(finals[index], state)
            steps.start(game, next_seed(state.seed))
    seat = players[row] = state.player
    first, legal = steps.turn_of(game)
    turns[index].first, turns[index].legal = first, legal
    prefetch_output(masks, row, game.rules.action_count)
    steps.write_mask(game, first, legal, masks[row])
    if observations.shape[1]:
        prefetch_output(observations, row, game.rules.observation_size)
        contract.write_observation(game, seat, observations[row])
