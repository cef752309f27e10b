"""`search`: Monte Carlo over the worlds that fit what one seat knows.

Each promising action is tried in the same sampled worlds with the same luck, and the game is
played on from there. The action with the best mean result wins, the heuristic's opinion counting
for a little as well so that noise alone doesn't overrule it.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.play import Seated, play
from addams_agents.policies.clues import ClueReader
from addams_env import Batch, Game, Step, random_policy
from addams_env.checks import whole_number
from addams_env.engine.threads import checked_threads
from addams_env.games.cards.state import CARDS, COPIES, WILD

MAX_SIMULATIONS = 10**6
_WORLDS_AT_ONCE = 8192
_CROWDED_ABOVE = 4  # larger tables play longer, so by default they get half the simulations


class Plan(NamedTuple):
    simulations: int  # for one decision, by default
    candidates: int  # the heuristic's favourite actions, of which one is chosen
    horizon: int | None  # decisions to play on for before counting cards; None for the whole game
    noise: float  # the share of those made at random, since others may not play as we would
    trust: float  # what a point of heuristic score is worth against one simulation's result


PLANS = {
    "card_game": Plan(1, 1, None, 0, 0),
    "card_game_pickup": Plan(128, 2, 24, 0.1, 0.1),
    "card_game_hand": Plan(256, 4, 7, 0.2, 0.1),
    "family_reunion": Plan(1024, 4, None, 0, 40),
}
_WILD_WORTH = 5  # in ordinary cards
_DECK_WORTH = CARDS + (_WILD_WORTH - 1) * COPIES[WILD]


class Search:
    def __init__(
        self, game: Game, simulations: int | None = None, threads: int | None = None
    ) -> None:
        self.game = game
        self._plan = plan = PLANS[game.name]
        if simulations is None:
            simulations = plan.simulations // (2 if game.players > _CROWDED_ABOVE else 1)
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._reader = ClueReader(game, checked_threads(threads))
        self._dealer = Batch(game, 1, seed=0, threads=threads)
        self._worth = None if plan.horizon is None else _card_worth(game)

    def __call__(
        self, observations: ndarray, action_masks: ndarray, rng: np.random.Generator
    ) -> ndarray:
        observations, masks = self._reader.checked(observations, action_masks)
        scores = self._reader.scores(observations, masks)
        candidates = np.argsort(-scores, axis=1, kind="stable")[:, : self._plan.candidates]
        scores = np.take_along_axis(scores, candidates, axis=1)
        widths = np.isfinite(scores).sum(axis=1)
        actions = candidates[:, 0].copy()
        for width in range(2, candidates.shape[1] + 1):
            rows = (widths == width).nonzero()[0]
            if len(rows):
                tried = candidates[rows, :width]
                totals = self._try_all(observations[rows], tried, rng)
                best = (totals + self._plan.trust * scores[rows, :width]).argmax(axis=1)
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
        for move in itertools.islice(moves, self._plan.horizon):
            results[move.games], games = move.step.rewards[:, 0], move.unfinished
        if len(games) and self._worth is not None:
            worth = np.einsum("ij,j->i", trials.observe(0, games).observation, self._worth)
            results[games] = worth / _DECK_WORTH
        return results

    def _guess(self, observations: ndarray, masks: ndarray, rng: np.random.Generator) -> ndarray:
        """How every seat is expected to play."""
        actions = self._reader.best_actions(observations, masks)
        if not self._plan.noise:
            return actions
        at_random = rng.random(len(masks)) < self._plan.noise
        return np.where(at_random, random_policy(observations, masks, rng), actions)


def _card_worth(game: Game) -> ndarray:
    """Weights that turn an observation into the worth of seat 0's cards, less the others' share."""
    layout = game.observation_layout
    worth = np.zeros(layout.size, np.float32)
    share = np.full(game.players, -1 / (game.players - 1))
    share[0] = 1
    for name, field in layout.fields.items():
        block = worth[layout.slices[name]].reshape(field.shape).T  # seats last
        if name in ("pile_size", "hand_size"):
            block[...] = share
        elif name in ("pile", "known_hand"):
            block[WILD] = (_WILD_WORTH - 1) * share
    return worth
