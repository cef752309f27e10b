"""`general-v2`: the search of `champion-v2`, with its value fine-tuned for the board in play."""

import functools
from typing import Any

import numpy as np
from numpy import ndarray

import addams_env
from addams_agents.games.catalog import knowledge_of, planner_of
from addams_agents.policies.champions import FINE_TUNED, can_fine_tune, champion_file
from addams_agents.policies.tree_search import Findings, TreeSearch
from addams_agents.policies.weights import Tensors, WeightsHeader, load_tensors
from addams_env import AddamsError, BasePolicy, Batch, Cost, Game
from addams_env.runtime import arrays

_NODES = 256
_VALUES_KEPT = 32  # of about 1 MB each


def load_general(game: Game, **settings: Any) -> BasePolicy:
    """`settings` are the search's `deterministic` and `threads`."""
    if not can_fine_tune(game):
        raise AddamsError(f"there is no {FINE_TUNED} for {game!r}")
    if game.boards:
        return BoardByBoard(game, **settings)
    needed = {option: game.options[option] for option in planner_of(game).needed_options}
    return TreeSearch(game, _fine_tuned(addams_env.game(game.name, **needed)), _NODES, **settings)


@functools.lru_cache(_VALUES_KEPT)
def _fine_tuned(game: Game) -> Tensors:
    tensors, _ = load_tensors(champion_file("champion-v2", game), WeightsHeader)
    return knowledge_of(game).fine_tuned(tensors)


class BoardByBoard(BasePolicy):
    """For a list of boards: each decision goes to the search of its own board."""

    knows_rules = is_thread_safe = True
    cost, nodes = Cost.QUICK, _NODES

    def __init__(self, game: Game, **settings: Any) -> None:
        self.game, self.deterministic = game, settings["deterministic"]
        self._dealer = Batch(game, 1, seed=0, threads=1)
        self._searches = [
            load_general(game.on_board(n), **settings) for n in range(len(game.boards))
        ]

    def probabilities(self, observations: ndarray, action_masks: ndarray) -> ndarray:
        return self.probabilities_and_values(observations, action_masks)[0]

    def action_values(self, observations: ndarray, action_masks: ndarray) -> ndarray:
        return self.probabilities_and_values(observations, action_masks)[1]

    def probabilities_and_values(self, observations: ndarray, action_masks: ndarray) -> Findings:
        observations, masks = arrays.decisions(self.game, observations, action_masks)
        found = np.empty((2, *masks.shape), np.float32)
        if not len(masks):
            return Findings(*found)
        boards = self._dealer.sample_state(observations, np.random.default_rng(0)).boards()
        for board in np.unique(boards):
            rows = boards == board
            search = self._searches[board]
            found[:, rows] = search.probabilities_and_values(observations[rows], masks[rows])
        return Findings(*found)
