"""The shipped learners by name, and what each asks of a recipe. Reading this loads no torch."""

from collections.abc import Callable
from typing import Any, NamedTuple, get_args

from addams_agents.games.knowledge import Knowledge
from addams_agents.policies.weights import FEATURE_INPUTS, Inputs
from addams_env.support.checks import tidy_name

_NETWORK_INPUTS = tuple(inputs for inputs in get_args(Inputs) if inputs != FEATURE_INPUTS)
_SEARCH_DEFAULTS = {
    "network": {"inputs": FEATURE_INPUTS},
    "learning": {"games": 1024},
    "evaluation": {"times": 5, "games": 512},  # searching takes longer than a network does
}


def _network_defaults(knowledge: type[Knowledge], on_clues: bool) -> list[dict[str, Any]]:
    return [knowledge.clue_training if on_clues else knowledge.training]


def _search_defaults(knowledge: type[Knowledge], on_clues: bool) -> list[dict[str, Any]]:
    return [_SEARCH_DEFAULTS, knowledge.planner.training if knowledge.planner else {}]


class LearnerKind(NamedTuple):
    code: str  # its class, as module:attribute
    inputs: tuple[str, ...] = _NETWORK_INPUTS  # that it can train a network on
    layer_count: int | None = None  # if its network has a fixed number
    # A recipe's defaults for a game, and for clues or not. The later ones override the earlier.
    defaults: Callable[[type[Knowledge], bool], list[dict[str, Any]]] = _network_defaults


LEARNERS = {
    "ppo": LearnerKind("addams_agents.training.ppo:PPO"),
    "imitation": LearnerKind("addams_agents.training.imitation:Imitation"),
    "expert-iteration": LearnerKind("addams_agents.training.expert_iteration:ExpertIteration"),
    "search": LearnerKind(
        "addams_agents.training.search:SearchLearner",
        inputs=(FEATURE_INPUTS,),
        layer_count=2,
        defaults=_search_defaults,
    ),
}


def learner_kind(name: Any) -> LearnerKind:
    """For a shipped name as people type it. Any other is taken for a learner of their own."""
    shipped = (kind for each, kind in LEARNERS.items() if tidy_name(each) == tidy_name(name))
    return next(shipped, LearnerKind(name))
