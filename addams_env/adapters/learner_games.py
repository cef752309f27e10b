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

_FLOAT32, _BOOL = np.dtype(np.float32), np.dtype(np.bool_)
# The kernel's arguments. Each array has an entry for each game, and views have a row.
Seating = tuple[ndarray, int, bool, Any]  # seats, a fixed seat or NOBODY, `are_compiled`, policy
Episodes = tuple[ndarray, ndarray, ndarray, ndarray, bool]  # as in `LearnerGames`


# fmt: off
def _finish_step(
    rows: RowRange, setup: Setup, states: ndarray, games: ndarray, legal: ndarray, actions: ndarray,
    seating: Seating, episodes: Episodes, results: tuple[ndarray, ...],
) -> int:
    """Play each learner's action and compiled opponents, pay the learner, and deal where due."""
    seats, fixed_seat, are_compiled, policy = seating
    is_due, lengths, last_lengths, last_views, restarts_at_once = episodes
    observations, masks, rewards, terminated, truncated, has_ended = results
    cycles = 0
    for row in range(rows.start, rows.stop):
        play = Play(states[row], *setup)
        loops.prefetch_row(play, states, games, masks, row)
        loops.prefetch_observation(play, observations, row)
        state = play.state
        cycles -= state.cycles
        if are_compiled:
            loops.play_on(play, actions[row], seats, row, policy, rows.thread)
        cycles += state.cycles

        lengths[row] += 1
        ended = has_ended[row] = state.status != PLAYING and not is_due[row]
        terminated[row] = ended and state.status == WON
        truncated[row] = ended and state.status == TRUNCATED
        rewards[row] = moves.reward_of(play, seats[row]) if ended else 0.0
        last_lengths[row], deals = lengths[row], is_due[row]
        is_due[row] = ended and not restarts_at_once
        if ended and restarts_at_once:
            moves.observe(play, seats[row], last_views[row])
            deals = True
        if deals:
            moves.start(play, next_seed(state.seed))
            drawn = learner_seat(state.seed, play.rules.players)
            seats[row], lengths[row] = drawn if fixed_seat == NOBODY else fixed_seat, 0
            if are_compiled:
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
        self._at_once = restarts_at_once
        self.is_due = np.zeros(size, np.bool_)  # reported as ended, and not yet dealt again
        self.lengths = np.zeros(size, np.int64)  # in the learner's steps
        # Of the games that have just ended. The views are kept only if `restarts_at_once`.
        self.last_lengths = np.zeros(size, np.int64)
        self.last_views = np.zeros((size * restarts_at_once, game.observation_layout.size), np.int8)

    def require_legal(self, actions: ndarray) -> None:
        if not loops.legality_check()(self._legal, self._select(None), actions):
            raise self._illegal_action(actions, self._all)

    def finish_step(self, opponents: Opponents, actions: ndarray) -> tuple[ndarray, ...]:
        """Observations, masks, rewards, and whether each game terminated, was truncated or either.

        Unless the opponents are compiled, the caller has played the `actions` and their replies.
        """
        size = len(self._all)
        results = (
            *self._arrays.for_observing(size),
            np.empty(size, _FLOAT32),
            np.empty(size, _BOOL),
            np.empty(size, _BOOL),
            np.empty(size, _BOOL),
        )
        cost, sources, policy = self._playing_on(opponents.as_others)
        fixed_seat = NOBODY if opponents.fixed_seat is None else opponents.fixed_seat
        seating = opponents.learner_seats, fixed_seat, opponents.are_compiled, policy
        episodes = self.is_due, self.lengths, self.last_lengths, self.last_views, self._at_once
        loop = bind(_finish_step, self._game.code, sources, self._fixed_rules)
        self._change(loop, self._all, cost, (self._legal, actions, seating, episodes, results))
        return results
