"""Each seat's own transitions, out of a batch's interleaved turns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from addams_env.engine.contract import WAIT
from addams_env.errors import AddamsError
from addams_env.runtime.batch import Batch
from addams_env.runtime.results import Step
from addams_env.support.interrupts import guarded_reset, guarded_step


class Transitions(NamedTuple):
    """The transitions that one step completed, with one in each row.

    A transition runs from a seat's decision to its next decision, or to the end of the game. No two
    rows have the same game and seat.

    Attributes:
        game: The game's index in the batch.
        seat: The seat that decided.
        observation: What it saw: int8, rows x observation size.
        action_mask: What it could do: int8, rows x actions.
        action: The action that was sent, even if `on_illegal="random"` replaced it.
        reward: That seat's own reward, as float32.
        next_observation: What it sees at its next decision, or its view of the finished game.
        next_action_mask: Its next legal actions. After the end, that is only action 0.
        terminated: Whether the game was won. If not, bootstrap from `next_observation`.
        truncated: Whether the game reached its time limit.
        extras: The arrays that were passed with the action, by name.
    """

    game: np.ndarray
    seat: np.ndarray
    observation: np.ndarray
    action_mask: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_observation: np.ndarray
    next_action_mask: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    extras: dict[str, np.ndarray]


class TransitionCollector:
    """Steps a batch, and gives each seat's own transitions from one decision to its next.

    Args:
        games: The `Batch`. From now on, reset it and step it only through the collector.
    """

    def __init__(self, games: Batch) -> None:
        self.games = games
        seats = len(games) * games.game.players  # a row for each, game by game
        self._needs_reset = True
        self._is_open = np.zeros(seats, np.bool_)
        self._observation = np.zeros((seats, games.game.observation_layout.size), np.int8)
        self._mask = np.zeros((seats, len(games.action_names)), np.int8)
        self._action = np.zeros(seats, np.int64)
        self._reward = np.zeros(seats, np.float32)
        self._extras: dict[str, np.ndarray] | None = None

    @guarded_reset
    def reset(self, seeds: ArrayLike | None = None) -> Step:
        """Start every game again, from `seeds` if given, and return the first `Step`.

        Transitions that aren't yet complete are dropped.
        """
        step = self.games.reset(seeds)
        self._is_open[:] = False
        self._extras = None
        self._remember(step)
        return step

    @guarded_step
    def step(self, actions: ArrayLike, **extras: ArrayLike) -> tuple[Step, Transitions]:
        """Play one action in each game.

        Args:
            actions: One for each game.
            **extras: Arrays with a row for each game, such as log-probabilities. Each row comes
                back with its transition. Every step must pass the same names.

        Returns:
            The batch's `Step`, and the `Transitions` that this step completed.
        """
        given = {name: np.asarray(values) for name, values in extras.items()}
        stored = self._storage_for(given)
        step = self.games.step(actions)
        self._extras = stored

        asked = self._asked
        self._is_open[asked] = self._mask[asked, WAIT] == 0  # a finished game only waits
        self._action[asked] = actions
        self._reward[asked] = 0
        for name, values in given.items():
            stored[name][asked] = values
        self._reward += step.rewards.ravel()
        closed = self._close(step, stored)
        self._remember(step)
        return step, closed

    def _remember(self, step: Step) -> None:
        """What each seat to act sees. Its last decision must be closed first."""
        self._asked = self._rows_to_act(step)
        self._observation[self._asked] = step.observation
        self._mask[self._asked] = step.action_mask

    def _rows_to_act(self, step: Step) -> np.ndarray:
        return np.arange(len(self.games)) * self.games.game.players + step.player

    def _storage_for(self, given: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        games, seats = len(self.games), self._is_open.shape
        for name, values in given.items():
            if values.shape[:1] != (games,):
                raise AddamsError(f"{name} must have {games} rows, not shape {values.shape}")
        if self._extras is None:
            return {name: np.zeros(seats + v.shape[1:], v.dtype) for name, v in given.items()}
        before = {name: (v.shape[1:], str(v.dtype)) for name, v in self._extras.items()}
        now = {name: (v.shape[1:], str(v.dtype)) for name, v in given.items()}
        if now != before:
            raise AddamsError(f"every step needs the same extras: first {before}, and now {now}")
        return self._extras

    def _close(self, step: Step, extras: dict[str, np.ndarray]) -> Transitions:
        is_over = step.terminated | step.truncated
        is_settled = is_over.repeat(self.games.game.players)
        is_settled[self._rows_to_act(step)] = True
        closed = np.flatnonzero(self._is_open & is_settled)
        self._is_open[closed] = False
        games, seats = np.divmod(closed, self.games.game.players)
        next_observation = step.observation.take(games, axis=0)  # quicker than indexing
        next_mask = step.action_mask.take(games, axis=0)
        # Where a game has ended, the step already shows the next deal, or else another seat.
        last = np.flatnonzero(is_over[games])
        if len(last):
            next_observation[last] = self.games.final_observation(seats[last], games[last])
            next_mask[last] = 0
            next_mask[last, WAIT] = 1
        return Transitions(
            game=games,
            seat=seats,
            observation=self._observation.take(closed, axis=0),
            action_mask=self._mask.take(closed, axis=0),
            action=self._action[closed],
            reward=self._reward[closed],
            next_observation=next_observation,
            next_action_mask=next_mask,
            terminated=step.terminated[games],
            truncated=step.truncated[games],
            extras={name: values[closed] for name, values in extras.items()},
        )
