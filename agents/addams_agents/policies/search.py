"""`search`: Monte Carlo over the worlds that fit what one seat knows.

Each promising action is tried in the same sampled worlds with the same chance, and the game is
played on from there. The action with the best mean result wins, the heuristic's opinion counting
for a little as well so that noise alone doesn't overrule it.
"""

import itertools

import numpy as np
from numpy import ndarray

from addams_agents.games.catalog import knowledge_of
from addams_agents.policies.clues import ClueReader
from addams_agents.policies.play import Seated
from addams_agents.policies.trials import play_on, try_actions
from addams_env import BasePolicy, Batch, Cost, Game, Step, random_policy
from addams_env.runtime import arrays
from addams_env.runtime.threads import checked_threads
from addams_env.support.checks import whole_number

MAX_SIMULATIONS = 10**6


class Search(BasePolicy):
    knows_rules = is_thread_safe = True
    deterministic, cost = False, Cost.SEARCH

    def __init__(
        self, game: Game, simulations: int | None = None, threads: int | None = None
    ) -> None:
        self.game = game
        self._reader = ClueReader(game, checked_threads(threads))
        self._playouts = knowledge_of(game).playouts
        if simulations is None:
            simulations = self._playouts.simulations
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._dealer = Batch(game, 1, seed=0, threads=threads)

    def __call__(
        self, observations: ndarray, action_masks: ndarray, rng: np.random.Generator
    ) -> ndarray:
        observations, masks = arrays.decisions(self.game, observations, action_masks)
        scores = self._reader.scores(observations, masks)
        candidates = np.argsort(-scores, axis=1, kind="stable")[:, : self._playouts.candidates]
        scores = np.take_along_axis(scores, candidates, axis=1)
        widths = np.isfinite(scores).sum(axis=1)
        actions = candidates[:, 0].copy()
        for width in range(2, candidates.shape[1] + 1):
            rows = (widths == width).nonzero()[0]
            if len(rows):
                tried = candidates[rows, :width]
                totals = self._try_all(observations[rows], tried, rng)
                best = (totals + self._playouts.trust * scores[rows, :width]).argmax(axis=1)
                actions[rows] = tried[np.arange(len(rows)), best]
        return actions

    def _try_all(
        self, observations: ndarray, actions: ndarray, rng: np.random.Generator
    ) -> ndarray:
        """The summed results of each decision's actions: decisions x actions."""
        return try_actions(
            actions,
            max(self._simulations // actions.shape[1], 1),
            lambda rows: self._dealer.sample_state(observations[rows], rng),
            lambda trials, step: self._judge(trials, step, rng),
        )

    def _judge(self, trials: Batch, step: Step, rng: np.random.Generator) -> ndarray:
        """Seat 0's reward in each trial or, past the horizon, an estimate of it."""
        moves, horizon = itertools.count(), self._playouts.horizon

        def is_at_horizon(games: ndarray, step: Step) -> ndarray:
            return np.full(len(games), next(moves) == horizon)

        rewards, stopped = play_on(trials, step, Seated("search", self._guess, rng), is_at_horizon)
        if len(stopped) and self._playouts.value:
            rewards[stopped, 0] = self._playouts.value(trials.observe(0, stopped).observation)
        return rewards[:, 0]

    def _guess(self, observations: ndarray, masks: ndarray, rng: np.random.Generator) -> ndarray:
        """How every seat is expected to play."""
        actions = self._reader.best_actions(observations, masks)
        if not self._playouts.noise:
            return actions
        at_random = rng.random(len(masks)) < self._playouts.noise
        return np.where(at_random, random_policy(observations, masks, rng), actions)
