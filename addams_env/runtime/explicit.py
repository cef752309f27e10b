"""Playing by explicit chance: a history lists every action and every chance event's outcome.

The rules can't stop in the middle of a step. So a step is played again from its start, with the
outcomes so far as its script, until it needs no more.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from addams_env.engine import bits, contract, moves
from addams_env.engine.compile.intrinsics import copy_record
from addams_env.engine.contract import Play
from addams_env.engine.scripts import MAX_OUTCOMES, OPEN_EVENT, Script
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime.batch import Batch
from addams_env.runtime.binding import RowRange, Setup, bind
from addams_env.runtime.logs import events_so_far, forget_events, label_events, logged

MOVE = np.int16  # an action or an outcome


class Reached(NamedTuple):
    """Where each history leads: to a chance event, or else to a decision or the end."""

    states: ndarray  # at a chance event, as at the start of the step
    is_chance: ndarray
    topics: ndarray
    ways: ndarray  # histories x outcomes: in how many equally likely ways each can fall
    events: ndarray  # of the steps that are whole; `game` is the history's row


def look_at(game: Game, states: ndarray) -> tuple[ndarray, ...]:
    """Of states at a decision or the end: the seat, its observation and mask, is_over, rewards."""
    rewards = np.zeros((len(states), game.players))
    is_over = states["status"] != contract.PLAYING
    if not len(states):
        widths = game.observation_layout.size, len(game.action_names)
        return np.zeros(0, np.int64), *(np.zeros((0, n), np.int8) for n in widths), is_over, rewards
    batch = Batch._holding(game, states)
    rewards[is_over] = batch.playouts(seed=0, games=np.flatnonzero(is_over))  # with nothing to play
    return states["player"].astype(np.int64), *batch.observe(), is_over, rewards


def follow(
    game: Game, states: ndarray, histories: ndarray, starts: ndarray, *, hurry: bool = False
) -> Reached:
    """Play the last step of some equally long histories, which are known to be possible.

    That step began at the row of `states`, and its outcomes at the index in `starts`. They follow
    its action unless the step is the deal, whose start is 0. With `hurry`, a step that ends the
    game leaves no event open that can't change its result.
    """
    if game.position is not None:
        raise AddamsError("a game tree starts at the deal, so the game can't have a position")
    game.require_one_board("explicit chance")
    topics = enumerate(game.topics() if hurry else ())
    skipped = sum(1 << index for index, topic in topics if topic.changes_no_result)
    rows, loop = len(histories), bind(_follow, game.code)

    def run(log: ndarray) -> tuple[ndarray, ...]:
        out = (
            np.empty_like(states),
            np.zeros(rows, OPEN_EVENT),
            np.zeros((rows, MAX_OUTCOMES), MOVE),
        )
        steps = states, histories, starts
        loop(0, rows, 0, game.rules, game.max_cycles, log, steps, skipped, out)
        return out

    (after, found, ways), events = logged(run, lambda: None, rows)
    if found["is_too_wide"].any():
        raise AddamsError(f"in a game tree, a chance outcome must be from 0 to {MAX_OUTCOMES - 1}")
    return Reached(after, found["is_open"], found["topic"], ways, events)


def _follow(rows: RowRange, setup: Setup, steps: Any, skipped: int, out: Any) -> None:
    """Each array has a row for each history. `ways` has a column for each outcome."""
    (before, histories, starts), (after, found, ways) = steps, out
    rules, max_cycles, log, _ = setup
    for row in range(rows.start, rows.stop):
        script = Script(histories[row, starts[row] :], found[row], ways[row])
        play, earlier = Play(after[row], rules, max_cycles, log, script), events_so_far(log)
        if starts[row] == 0:
            moves.start(play, np.uint64(0))
        else:
            copy_record(play.state, before[row])
            contract.act(play, histories[row, starts[row] - 1])
        if play.state.status != contract.PLAYING and bits.has(skipped, script.event.topic):
            script.event.is_open = False
        if script.event.is_open:
            copy_record(play.state, before[row])
            forget_events(log, earlier)
        label_events(log, earlier, row)
