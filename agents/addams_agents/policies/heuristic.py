"""`heuristic`: the legal action whose clues add up to the most."""

from typing import Any

import numpy as np

from addams_agents.policies.clues import ClueReader, Workspace
from addams_env import BasePolicy, Cost, Game
from addams_env.runtime.threads import checked_threads


class Heuristic(BasePolicy):
    """Deterministic rules of thumb that count cards. The weights stand beside each game's clues."""

    deterministic = knows_rules = is_thread_safe = runs_in_kernels = True
    cost = Cost.RULE_OF_THUMB

    def __init__(self, game: Game, threads: int | None = None) -> None:
        self.game = game
        self._reader = ClueReader(game, checked_threads(threads))

    def __call__(
        self, observations: np.ndarray, action_masks: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return self._reader.best_actions(observations, action_masks)

    @property
    def sources(self) -> tuple[Any, ...]:
        return self._reader.sources

    def workspace(self, threads: int) -> Workspace:
        return self._reader.workspace(threads)
