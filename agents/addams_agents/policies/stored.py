"""From a weights file to its policy, and which games it fits."""

from pathlib import Path
from typing import Any

import numpy as np

from addams_agents.games.catalog import knowledge_class
from addams_agents.policies.network import Network
from addams_agents.policies.tabular import Tabular
from addams_agents.policies.tree_search import TreeSearch
from addams_agents.policies.weights import (
    FEATURE_INPUTS,
    RECALL_INPUTS,
    Tensors,
    WeightsHeader,
    load_tensors,
)
from addams_env import AddamsError, Game


def load_weights(
    path: Path, game: Game, *, move: bool = False, nodes: int | None = None, **settings: Any
) -> Any:
    """`settings` are the policy's `deterministic` and `threads`."""
    tensors, header = load_tensors(path, WeightsHeader)
    header.fit.require(game, path, _free_options(game, header, move))
    try:
        if nodes is not None and header.inputs != FEATURE_INPUTS:
            raise AddamsError("only a search's weights take a budget")
        if header.inputs == RECALL_INPUTS:
            return Tabular.from_tensors(game, tensors)
        if header.inputs == FEATURE_INPUTS:
            return TreeSearch(game, tensors, nodes, **settings)
        if any(tensor.dtype != np.float32 for tensor in tensors.values()):
            raise AddamsError("its layers must be float32")
        tensors = without_spare_actions(tensors, header, game)
        return Network(game, header.inputs, tensors, **settings)
    except AddamsError as error:
        raise AddamsError(f"{path}: {error}") from None


def fits(header: WeightsHeader, game: Game) -> bool:
    """Whether its weights were trained for this game."""
    try:
        header.fit.require(game, "it", _free_options(game, header, move=False))
    except AddamsError:
        return False
    return True


def _free_options(game: Game, header: WeightsHeader, move: bool) -> set[str]:
    """A network fits every value of what it observes, but clues have a part for each seat."""
    if header.inputs == RECALL_INPUTS:
        return set()
    if header.inputs == "observation":
        return set(game.options if move else game.observed_options)
    if move:
        return set(game.options) - {"players"}
    knowledge = knowledge_class(type(game))
    if header.inputs == FEATURE_INPUTS and knowledge.planner:
        return set(game.options) - set(knowledge.planner.needed_options)
    return knowledge.free_options(header.fit.options)


def without_spare_actions(tensors: Tensors, header: WeightsHeader, game: Game) -> Tensors:
    """A network on clues that fits many boards has outputs for the actions of the largest."""
    knowledge, actions = knowledge_class(type(game)), len(game.action_names)
    if not (header.inputs.startswith("clues") and knowledge.fits_many_boards(header.fit.options)):
        return tensors
    clues = len(knowledge.clues) + len(knowledge.more_clues) * (header.inputs == "clues-v2")
    head = {name: t for name, t in tensors.items() if name.startswith("head.") and t.ndim}
    return tensors | {name: np.delete(t, np.s_[actions:-clues], 0) for name, t in head.items()}
