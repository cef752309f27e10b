"""Policies from other frameworks' networks: anything that gives each action a score."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy import ndarray
from scipy.special import softmax

from addams_agents.policies.weights import is_onnx
from addams_env import AddamsError, BasePolicy, Game, Turns
from addams_env.runtime import arrays
from addams_env.support.files import PathLike, require_new, write_file

# (observations, masks, memory) -> (scores, the next memory), with one row a decision.
Scorer = Callable[[ndarray, ndarray, ndarray], tuple[ndarray, ndarray]]
Exporter = Callable[[bool], bytes]  # from `deterministic`, to an ONNX file's content


class Scored(BasePolicy):
    """Samples a legal action from the scores' softmax or, if `deterministic`, takes the best."""

    def __init__(
        self,
        game: Game,
        scorer: Scorer,
        memory_size: int,
        deterministic: bool,
        exporter: Exporter | None = None,
    ) -> None:
        self.game, self.scorer, self.deterministic = game, scorer, deterministic
        self.has_memory, self._exporter = memory_size > 0, exporter
        self._memory = np.zeros((0, memory_size), np.float32)  # a row for each slot

    def __call__(self, observations: ndarray, masks: ndarray, rng: np.random.Generator) -> ndarray:
        if self.has_memory:
            return super().__call__(observations, masks, rng)  # which refuses
        return self._choose_by(self._scores(observations, masks)[0], rng)

    def act(self, turns: Turns, rng: np.random.Generator) -> ndarray:
        memory = self._memory_for(turns)
        scores, self._memory[turns.slot] = self._scores(
            turns.observation, turns.action_mask, memory
        )
        return self._choose_by(scores, rng)

    def probabilities(self, observations: ndarray, masks: ndarray) -> ndarray | None:
        return None if self.has_memory else _softmax(self._scores(observations, masks)[0])

    def turn_probabilities(self, turns: Turns) -> ndarray:
        memory = self._memory_for(turns)
        return _softmax(self._scores(turns.observation, turns.action_mask, memory)[0])

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        """Write an `.onnx` file that plays as this policy does now. Loading it runs no code."""
        if self._exporter is None:
            return super().save(path)
        if not is_onnx(path):
            raise AddamsError(f"this policy is saved as ONNX, so end {path} in .onnx")
        if not replace:
            require_new(path)
        write_file(path, self._exporter(bool(self.deterministic)), replace=replace)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """An environment's clones each need their own memory, and can share the network."""
        twin = copy.copy(self)
        twin._memory = self._memory.copy()
        return twin

    def _memory_for(self, turns: Turns) -> ndarray:
        """A game's first memory is all zeros."""
        missing = turns.slot.max() + 1 - len(self._memory)
        if missing > 0 or not self._memory.flags.writeable:  # Ray's arrays are read-only
            self._memory = np.pad(self._memory, ((0, max(missing, 0)), (0, 0)))
        self._memory[turns.slot[turns.is_first]] = 0
        return self._memory[turns.slot]

    def _scores(
        self, observations: ndarray, masks: ndarray, memory: ndarray | None = None
    ) -> tuple[ndarray, ndarray]:
        """With -inf for illegal actions, and the next memory."""
        observations, masks = arrays.decisions(self.game, observations, masks)
        memory = np.zeros((len(masks), 0), np.float32) if memory is None else memory
        scores, memory = self.scorer(observations, masks, memory)
        if scores.shape != masks.shape:
            raise AddamsError(f"the scores must have shape {masks.shape}, not {scores.shape}")
        scores = np.where(masks, scores, -np.inf)
        if not np.isfinite(scores.max(axis=1)).all():
            raise AddamsError("the network's scores aren't finite numbers")
        return scores, memory

    def _choose_by(self, scores: ndarray, rng: np.random.Generator) -> ndarray:
        if not self.deterministic:  # Gumbel noise, which is slow, for legal actions only
            scores, is_legal = scores.astype(np.float64), scores > -np.inf
            scores[is_legal] -= np.log(-np.log(1 - rng.random(scores.shape)[is_legal]))
        return scores.argmax(axis=1)


def _softmax(scores: ndarray) -> ndarray:
    return softmax(scores.astype(np.float64), axis=1)
