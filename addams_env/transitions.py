"""Each seat's own transitions, out of a batch's interleaved turns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from addams_env.adapters.interrupts import guarded_reset, guarded_step
from addams_env.engine.batch import Batch
from addams_env.engine.contract import WAIT
from addams_env.engine.results import Step
from addams_env.errors import AddamsError


class Transitions(NamedTuple):
    """One row for each decision whose outcome a step has settled. No (game, seat) comes twice."""

    game: np.ndarray  # the index in the batch
    seat: np.ndarray
    observation: np.ndarray
    action_mask: np.ndarray
    action: np.ndarray
    reward: np.ndarray  # the seat's own
    next_observation: np.ndarray  # at its next decision, or its own view of the finished game
    next_action_mask: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    extras: dict[str, np.ndarray]  # what was passed along with the action


class TransitionCollector:
    """Steps a batch, and holds each decision until that seat is asked again or its game ends.

    Reset and step the batch only through the collector.
    """

    def __init__(self, games: Batch) -> None:
        self.games = games
        seats = len(games), games.game.players
        self._needs_reset = True
        self._is_open = np.zeros(seats, np.bool_)
        self._observation = np.zeros((*seats, games.game.observation_layout.size), np.int8)
        self._mask = np.zeros((*seats, len(games.action_names)), np.int8)
        self._action = np.zeros(seats, np.int64)
        self._reward = np.zeros(seats, np.float32)
        self._extras: dict[str, np.ndarray] | None = None

    @guarded_reset
    def reset(self, seeds: ArrayLike | None = None) -> Step:
        """Deal every game afresh. Decisions still open are dropped."""
        step = self.games.reset(seeds)
        self._is_open[:] = False
        self._extras = None
        self._remember(step)
        return step

    @guarded_step
    def step(self, actions: ArrayLike, **extras: ArrayLike) -> tuple[Step, Transitions]:
        """Play an action in each game. Return the batch's step and the transitions that it closed.

        `extras`, such as log-probabilities, have a row a game and come back with their decisions.
        """
        given = {name: np.asarray(values) for name, values in extras.items()}
        stored = self._storage_for(given)
        step = self.games.step(actions)
        self._extras = stored

        # Without autoreset a finished game only waits, which is no decision.
        games = np.flatnonzero(self._now.action_mask[:, WAIT] == 0)
        asked = games, self._now.player[games]
        self._is_open[asked] = True
        self._observation[asked] = self._now.observation[games]
        self._mask[asked] = self._now.action_mask[games]
        self._action[asked] = np.asarray(actions)[games]
        self._reward[asked] = 0
        for name, values in given.items():
            stored[name][asked] = values[games]
        self._reward += step.rewards
        self._remember(step)
        return step, self._close(step, stored)

    def _remember(self, step: Step) -> None:
        """As copies, since the step's arrays are the caller's to change."""
        self._now = step._replace(
            observation=step.observation.copy(),
            action_mask=step.action_mask.copy(),
            player=step.player.copy(),
        )

    def _storage_for(self, given: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        seats = self._is_open.shape
        for name, values in given.items():
            if values.shape[:1] != seats[:1]:
                raise AddamsError(f"{name} must have {seats[0]} rows, not shape {values.shape}")
        if self._extras is None:
            return {name: np.zeros(seats + v.shape[1:], v.dtype) for name, v in given.items()}
        before = {name: (v.shape[2:], str(v.dtype)) for name, v in self._extras.items()}
        now = {name: (v.shape[1:], str(v.dtype)) for name, v in given.items()}
        if now != before:
            raise AddamsError(f"every step needs the same extras: first {before}, and now {now}")
        return self._extras

    def _close(self, step: Step, extras: dict[str, np.ndarray]) -> Transitions:
        is_over = step.terminated | step.truncated
        is_asked = step.player[:, None] == np.arange(self.games.game.players)
        closed = games, seats = np.nonzero(self._is_open & (is_asked | is_over[:, None]))
        self._is_open[closed] = False
        next_observation, next_mask = step.observation[games], step.action_mask[games]
        # Where a game has ended, the step already shows the next deal, or else another seat.
        last = np.flatnonzero(is_over[games])
        if len(last):
            next_observation[last] = self.games.final_observation(seats[last], games[last])
            next_mask[last] = 0
            next_mask[last, WAIT] = 1
        return Transitions(
            game=games,
            seat=seats,
            observation=self._observation[closed],
            action_mask=self._mask[closed],
            action=self._action[closed],
            reward=self._reward[closed],
            next_observation=next_observation,
            next_action_mask=next_mask,
            terminated=step.terminated[games],
            truncated=step.truncated[games],
            extras={name: values[closed] for name, values in extras.items()},
        )
