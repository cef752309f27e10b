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
from addams_agents.policies.play import Seated, play
from addams_env import Batch, Game, Step, random_policy
from addams_env.runtime import arrays
from addams_env.runtime.threads import checked_threads
from addams_env.support.checks import whole_number

MAX_SIMULATIONS = 10**6
_WORLDS_AT_ONCE = 8192


class Search:
    knows_rules = True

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
        decisions, width = actions.shape
        worlds_each = max(self._simulations // width, 1)
        totals = np.zeros(actions.shape)
        piece = _WORLDS_AT_ONCE // width
        for first in range(0, decisions * worlds_each, piece):
            owners = np.arange(first, min(first + piece, decisions * worlds_each)) // worlds_each
            worlds = self._dealer.sample_state(observations[owners], rng)
            trials = worlds.clone(games=np.arange(len(owners)).repeat(width))
            results = self._play_on(
                trials, trials.step(actions[owners].ravel(), observe=False), rng
            )
            np.add.at(totals, owners, results.reshape(-1, width))
        return totals

    def _play_on(self, trials: Batch, step: Step, rng: np.random.Generator) -> ndarray:
        """Seat 0's reward in each trial or, past the horizon, an estimate of it."""
        results = step.rewards[:, 0].astype(float)
        games = np.flatnonzero(~(step.terminated | step.truncated))
        moves = play(trials, [Seated("search", self._guess, rng)], now=step)
        for move in itertools.islice(moves, self._playouts.horizon):
            results[move.games], games = move.step.rewards[:, 0], move.unfinished
        if len(games) and self._playouts.value:
            results[games] = self._playouts.value(trials.observe(0, games).observation)
        return results

    def _guess(self, observations: ndarray, masks: ndarray, rng: np.random.Generator) -> ndarray:
        """How every seat is expected to play."""
        actions = self._reader.best_actions(observations, masks)
        if not self._playouts.noise:
            return actions
        at_random = rng.random(len(masks)) < self._playouts.noise
        return np.where(at_random, random_policy(observations, masks, rng), actions)
