"""An attacker that asks its victim what it would do, in worlds that fit what the attacker knows.

Each promising action is followed through the victim's replies, weighed by their probabilities,
until the attacker is asked again. A small search then judges the position.
"""

import numpy as np
from numpy import ndarray

from addams_agents.policies.play import Seated
from addams_agents.policies.tree_search import TreeSearch
from addams_agents.policies.trials import marked_actions, try_actions
from addams_env import BasePolicy, Batch, Step
from addams_env.engine.contract import WAIT, losers_reward
from addams_env.runtime import arrays
from addams_env.seating.policy import AnyPolicy

_CANDIDATES = 4
_WORLDS = 2
_NODES = 256  # for each position that is judged
_WEIGHED_REPLIES = 2  # in a row; after those, one reply is drawn
_MAX_REPLIES = 64  # in a row; a seat that still isn't asked is out of the game
_RARE = 0.01  # a reply that is less likely is left out


class Lookahead(BasePolicy):
    knows_rules = True

    def __init__(self, search: TreeSearch, victim: AnyPolicy) -> None:
        self.game, self._victim = search.game, victim
        self._judge = TreeSearch(self.game, search.tensors, _NODES, threads=search.threads)
        self._dealer = Batch(self.game, 1, seed=0, threads=search.threads)

    def __call__(
        self, observations: ndarray, action_masks: ndarray, rng: np.random.Generator
    ) -> ndarray:
        seen, masks = arrays.decisions(self.game, observations, action_masks)
        actions, rows = masks.argmax(axis=1), np.flatnonzero(masks.sum(axis=1) > 1)
        if len(rows):
            actions[rows] = self._rewards(seen[rows], masks[rows], rng).argmax(axis=1)
        return actions

    def _rewards(self, seen: ndarray, masks: ndarray, rng: np.random.Generator) -> ndarray:
        is_tried = masks != 0
        if masks.sum(axis=1).max() > _CANDIDATES:
            ranks = (-self._judge.action_values(seen, masks)).argsort(axis=1).argsort(axis=1)
            is_tried &= ranks < _CANDIDATES
        totals = try_actions(
            marked_actions(is_tried),
            _WORLDS,
            lambda rows: self._dealer.sample_state(seen[rows], rng),
            lambda trials, step: self._follow(trials, step, 0, rng),
        )
        return np.where(is_tried, totals, -np.inf)

    def _follow(self, games: Batch, step: Step, replies: int, rng: np.random.Generator) -> ndarray:
        """The reward that seat 0 can expect in each game."""
        rewards, going = step.rewards[:, 0].astype(float), ~(step.terminated | step.truncated)
        seen, masks = games.observe(0)
        is_asked = going & (masks[:, WAIT] == 0)
        rewards[is_asked] = self._judge.search(seen[is_asked], masks[is_asked]).expected
        waiting = np.flatnonzero(going & ~is_asked)
        if replies == _MAX_REPLIES:
            rewards[waiting] = losers_reward(self.game.players)
        elif len(waiting):
            weights = self._replies(*games.observe(games=waiting), replies, rng)
            rows, actions = weights.nonzero()
            after = games.clone(games=waiting[rows])
            found = self._follow(after, after.step(actions, observe=False), replies + 1, rng)
            rewards[waiting] = np.bincount(rows, weights[rows, actions] * found) / weights.sum(1)
        return rewards

    def _replies(
        self, seen: ndarray, masks: ndarray, replies: int, rng: np.random.Generator
    ) -> ndarray:
        """How much each of the victim's actions counts: decisions x actions."""
        victim = Seated("under attack", self._victim, rng)
        given = victim.probabilities(self.game, seen, masks) if replies < _WEIGHED_REPLIES else None
        if given is None:
            return victim.one_hot(self.game, seen, masks)
        return given * (given >= _RARE * given.max(axis=1, keepdims=True))
