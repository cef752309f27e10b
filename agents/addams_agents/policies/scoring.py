"""Policies from other frameworks' networks: anything that gives each action a score."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy import ndarray
from scipy.special import softmax

from addams_env import AddamsError, Game, Turns
from addams_env.runtime import arrays

# (observations, masks, memory) -> (scores, the next memory), with one row a decision.
Scorer = Callable[[ndarray, ndarray, ndarray], tuple[ndarray, ndarray]]


@dataclass(eq=False)
class Scored:
    """Samples a legal action from the scores' softmax or, if `deterministic`, takes the best."""

    game: Game
    scorer: Scorer = field(repr=False)
    deterministic: bool

    def _legal_scores(
        self, observations: ndarray, masks: ndarray, memory: ndarray
    ) -> tuple[ndarray, ndarray]:
        observations, masks = arrays.decisions(self.game, observations, masks)
        scores, memory = self.scorer(observations, masks, memory)
        if scores.shape != masks.shape:
            raise AddamsError(f"the scores must have shape {masks.shape}, not {scores.shape}")
        scores = np.where(masks, scores, -np.inf)
        if not np.isfinite(scores.max(axis=1)).all():
            raise AddamsError("the network's scores aren't finite numbers")
        return scores, memory

    def _choose(self, scores: ndarray, rng: np.random.Generator) -> ndarray:
        if not self.deterministic:  # Gumbel noise, which is slow, for legal actions only
            scores, is_legal = scores.astype(np.float64), scores > -np.inf
            scores[is_legal] -= np.log(-np.log(1 - rng.random(scores.shape)[is_legal]))
        return scores.argmax(axis=1)


class FeedForward(Scored):
    def __call__(self, observations: ndarray, masks: ndarray, rng: np.random.Generator) -> ndarray:
        return self._choose(self._scores(observations, masks), rng)

    def probabilities(self, observations: ndarray, masks: ndarray) -> ndarray:
        """The chance of each action when it samples: decisions x actions."""
        return softmax(self._scores(observations, masks).astype(np.float64), axis=1)

    def _scores(self, observations: ndarray, masks: ndarray) -> ndarray:
        return self._legal_scores(observations, masks, np.zeros((len(masks), 0), np.float32))[0]


@dataclass(eq=False)
class Recurrent(Scored):
    """A game's first memory is all zeros."""

    memory: ndarray = field(repr=False)  # a row for each slot

    def act(self, turns: Turns, rng: np.random.Generator) -> ndarray:
        missing = turns.slot.max() + 1 - len(self.memory)
        if missing > 0 or not self.memory.flags.writeable:  # Ray's arrays are read-only
            self.memory = np.pad(self.memory, ((0, max(missing, 0)), (0, 0)))
        self.memory[turns.slot[turns.is_first]] = 0
        seen = turns.observation, turns.action_mask, self.memory[turns.slot]
        scores, self.memory[turns.slot] = self._legal_scores(*seen)
        return self._choose(scores, rng)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """An environment's clones each need their own memory, and can share the network."""
        return replace(self, memory=self.memory.copy())


def scored_policy(game: Game, scorer: Scorer, memory_size: int, deterministic: bool) -> Scored:
    if memory_size:
        return Recurrent(game, scorer, deterministic, np.zeros((0, memory_size), np.float32))
    return FeedForward(game, scorer, deterministic)
