"""What our agents know about Family Reunion."""

import functools
from typing import Any, ClassVar

import numpy as np

from addams_agents.games.knowledge import Knowledge, Playouts
from addams_agents.games.reunion import clues as kernels
from addams_agents.games.reunion.luck import categories
from addams_agents.games.reunion.pace import paces
from addams_agents.games.reunion.pace_clues import PACE_CLUES, PACE_SUMMARY, measure_more
from addams_agents.games.reunion.planning.fine_tuning import fine_tuned
from addams_agents.games.reunion.planning.playouts import ReunionPlanner
from addams_env import Game

_SIMULATIONS = 1024
_CROWDED_ABOVE = 4  # larger tables play longer, so by default they get half the simulations


class ReunionKnowledge(Knowledge):
    # There is little to hide, so the entropy bonus only keeps early training curious.
    training: ClassVar[dict[str, Any]] = {
        "network": {"architecture": "fields", "layers": [64, 32]},
        "learning": {"learning_rate": 0.004, "gae_lambda": 0.7},
        "ppo": {"entropy": 0.1, "final_entropy": 0.0, "pull": 0.02},
    }
    clue_training: ClassVar[dict[str, Any]] = {
        "network": {"layers": [64, 32]},
        "ppo": {"final_entropy": 0.0},
    }
    clues = kernels.CLUES
    more_clues, more_summary = PACE_CLUES, PACE_SUMMARY
    planner = ReunionPlanner

    read_position = staticmethod(kernels.read_position)
    measure_clues = staticmethod(kernels.measure_clues)
    write_summary = staticmethod(kernels.write_summary)
    measure_more = staticmethod(measure_more)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.summary_size = kernels.summary_size(game.players)
        simulations = _SIMULATIONS // 2 if game.players > _CROWDED_ABOVE else _SIMULATIONS
        self.playouts = Playouts(simulations, candidates=4, trust=40)
        self.luck_features = functools.partial(categories, game)

    def tables(self) -> np.ndarray:
        return paces(self.game)

    def fine_tuned(self, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return fine_tuned(self.game, tensors)

    @staticmethod
    def free_options(trained: dict[str, Any]) -> set[str]:
        """Both observations give the same clues, and a small board only lacks the last actions."""
        return {"edition", "observation"} if ReunionKnowledge.fits_many_boards(trained) else set()

    @staticmethod
    def fits_many_boards(trained: dict[str, Any]) -> bool:
        return trained.get("observation") == "general"
