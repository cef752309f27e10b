"""The compiled part of `LearnerBatch`: one call takes every learner to its next decision."""

from typing import Any

import numpy as np
from numpy import ndarray

from addams_env.engine import moves
from addams_env.engine.contract import NOBODY, NONE, PLAYING, TRUNCATED, WON, Play
from addams_env.engine.seeds import next_seed
from addams_env.game import Game
from addams_env.runtime import loops
from addams_env.runtime.batch import Batch
from addams_env.runtime.binding import RowRange, Setup, bind
from addams_env.runtime.threads import MAX_STEPS_PER_CALL
from addams_env.seating.opponents import Opponents, learner_seat

NO_ACTIONS = np.zeros(0, np.int64)
_FLOAT32, _BOOL = np.dtype(np.float32), np.dtype(np.bool_)


# fmt: off
def _advance(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray, legal: ndarray, actions: ndarray,
    plays_others: bool, policy: Any, seats: ndarray, fixed_seat: int, is_due: ndarray,
    lengths: ndarray, last_lengths: ndarray, last_views: ndarray, *results: ndarray,
) -> int:
    """With no rows in `rewards`, this is no step: nothing is counted, paid or dealt again."""
    observations, masks, rewards, terminated, truncated, has_ended = results
    cycles = 0
    for row in range(rows.start, rows.stop):
        play = Play(states[row], *setup)
        loops.prefetch_row(play, states, games, observations, masks, row)
        state = play.state
        cycles -= state.cycles
        if plays_others:
            action = actions[row] if len(actions) else NONE
            loops.play_on(play, action, seats, row, policy, rows.thread)
        cycles += state.cycles

        if len(rewards):
            lengths[row] += 1
            ended = has_ended[row] = state.status != PLAYING and not is_due[row]
            terminated[row] = ended and state.status == WON
            truncated[row] = ended and state.status == TRUNCATED
            rewards[row] = moves.reward_of(play, seats[row]) if ended else 0.0
            last_lengths[row], deals = lengths[row], is_due[row]
            is_due[row] = ended and not len(last_views)
            if ended and len(last_views):
                moves.observe(play, seats[row], last_views[row])
                deals = True
            if deals:
                moves.start(play, next_seed(state.seed))
                drawn = learner_seat(state.seed, play.rules.players)
                seats[row], lengths[row] = drawn if fixed_seat == NOBODY else fixed_seat, 0
                if plays_others:
                    loops.play_on(play, NONE, seats, row, policy, rows.thread)
                cycles += state.cycles

        legal[row].first, legal[row].bits = moves.legal_now(play)
        moves.observe_with_mask(play, seats[row], observations[row], masks[row])
        if cycles > MAX_STEPS_PER_CALL:
            return row + 1
    return rows.stop
# fmt: on


class LearnerGames(Batch):
    """A game that ends is dealt again in that step if `restarts_at_once`, or else in the next."""

    def __init__(self, game: Game, size: int, threads: int | None, restarts_at_once: bool) -> None:
        super().__init__(game, size, threads=threads, autoreset=False)
        self.is_due = np.zeros(size, np.bool_)  # reported as ended, and not yet dealt again
        self.lengths = np.zeros(size, np.int64)  # in the learner's steps
        # Of the games that have just ended. The views are kept only if `restarts_at_once`.
        self.last_lengths = np.zeros(size, np.int64)
        self.last_views = np.zeros((size * restarts_at_once, game.observation_layout.size), np.int8)

    def require_legal(self, actions: ndarray) -> None:
        if not loops.legality_check()(self._legal, self._select(None), actions):
            raise self._illegal_action(actions, self._all)

    def advance(self, opponents: Opponents, actions: ndarray, is_step: bool) -> tuple[ndarray, ...]:
        """Observations, masks, rewards, and whether each game terminated, was truncated or either.

        It plays the legal `actions` and the opponents only if those are compiled.
        """
        size = len(self._all)
        paid = size * is_step
        results = (
            *self._arrays.for_observing(size),
            np.empty(paid, _FLOAT32),
            np.empty(paid, _BOOL),
            np.empty(paid, _BOOL),
            np.empty(paid, _BOOL),
        )
        cost, sources, policy = self._playing_on(opponents.as_others)
        fixed_seat = NOBODY if opponents.fixed_seat is None else opponents.fixed_seat
        seating = opponents.are_compiled, policy, opponents.learner_seats, fixed_seat
        counts = self.is_due, self.lengths, self.last_lengths, self.last_views
        loop = bind(_advance, self._game.code, sources, self._fixed_rules)
        self._change(loop, self._all, cost, (self._legal, actions, *seating, *counts, *results))
        return results
