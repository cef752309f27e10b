"""An attacker that asks its victim what it would do, in worlds that fit what the attacker knows.

Each promising action is followed through the victim's replies, weighed by their chances, until the
attacker is asked again. A small search then judges the position.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from addams_agents.policies.play import Seated
from addams_agents.policies.tabular import checked_probabilities
from addams_agents.policies.tree_search import TreeSearch
from addams_env import Batch, Step
from addams_env.engine.contract import WAIT, losers_reward
from addams_env.runtime import arrays

_CANDIDATES = 4
_WORLDS = 2
_NODES = 256  # for each position that is judged
_WEIGHED_REPLIES = 2  # in a row; after those, one reply is drawn
_MAX_REPLIES = 64  # in a row; a seat that still isn't asked is out of the game
_RARE = 0.01  # a reply with less chance is left out


class Lookahead:
    knows_rules = True

    def __init__(self, search: TreeSearch, victim: Any) -> None:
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
        decisions, actions = is_tried.nonzero()
        worlds = self._dealer.sample_state(seen.repeat(_WORLDS, axis=0), rng)
        trials = worlds.clone(games=(decisions[:, None] * _WORLDS + np.arange(_WORLDS)).ravel())
        found = self._follow(trials, trials.step(actions.repeat(_WORLDS), observe=False), 0, rng)
        rewards = np.full(masks.shape, -np.inf)
        rewards[is_tried] = found.reshape(-1, _WORLDS).mean(axis=1)
        return rewards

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
            chances = self._chances(*games.observe(games=waiting), replies, rng)
            rows, actions = chances.nonzero()
            after = games.clone(games=waiting[rows])
            found = self._follow(after, after.step(actions, observe=False), replies + 1, rng)
            rewards[waiting] = np.bincount(rows, chances[rows, actions] * found) / chances.sum(1)
        return rewards

    def _chances(
        self, seen: ndarray, masks: ndarray, replies: int, rng: np.random.Generator
    ) -> ndarray:
        victim = self._victim
        is_fixed = getattr(victim, "deterministic", False) is True
        if replies < _WEIGHED_REPLIES and hasattr(victim, "probabilities") and not is_fixed:
            chances = checked_probabilities(victim.probabilities(seen, masks.copy()), masks)
            return chances * (chances >= _RARE * chances.max(axis=1, keepdims=True))
        actions = Seated("under attack", victim, rng).ask(seen, masks.copy())
        return (actions[:, None] == np.arange(masks.shape[1])).astype(float)
