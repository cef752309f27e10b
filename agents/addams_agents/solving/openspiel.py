"""Tabular policies, to and from OpenSpiel. The game must be small enough to walk."""

from typing import Any

import numpy as np

from addams_agents.policies.tabular import Tabular
from addams_agents.solving.answers import exploit_exactly, tree_of
from addams_env import AddamsError
from addams_env.openspiel import SpielGame, SpielState, our_game, pyspiel
from addams_env.seating.sampling import checked_probabilities
from addams_env.support.extras import import_extra

_Policy: Any = import_extra("open_spiel.python.policy", "openspiel").Policy


def from_openspiel(policy: Any, game: SpielGame) -> Tabular:
    """Return an OpenSpiel `policy`, such as a CFR solver's average, as one of our tables.

    `game` is its OpenSpiel game, which must be small. The policy must cover every seat. You can
    evaluate the result, or `save` it.
    """
    tree = tree_of(our_game(game))
    probabilities = np.zeros(tree.masks.shape)
    for node, row in zip(tree.nodes(), probabilities, strict=True):
        given = _probabilities_at(game.state_after(node.history), policy)
        row[list(given)] = list(given.values())
    probabilities /= probabilities.sum(axis=1, keepdims=True)  # Deep CFR's sum to less than 1
    return tree.policy(checked_probabilities(probabilities, tree.masks))


def _probabilities_at(state: SpielState, policy: Any) -> dict[int, float]:
    try:
        given = policy.action_probabilities(state)
    except (LookupError, pyspiel.SpielError):
        given = {}
    if sum(given.values()) <= 0:
        raise AddamsError(
            f"this OpenSpiel policy has no move for seat {state.current_player()} after "
            f"{state.history()}: it must cover every seat and every information state"
        )
    return given


def to_openspiel(policy: Any, game: SpielGame, **settings: Any) -> "SpielPolicy":
    """Return one of our policies as an OpenSpiel policy for the small OpenSpiel `game`.

    `policy` may be a name. `settings` are those of `exploit_exactly`.
    """
    return SpielPolicy(game, exploit_exactly(our_game(game), policy, **settings).policy)


class SpielPolicy(_Policy):
    def __init__(self, game: SpielGame, tabular: Tabular) -> None:
        super().__init__(game, list(range(game.num_players())))
        self._tabular = tabular

    def action_probabilities(self, state: SpielState, player_id: Any = None) -> dict[int, float]:
        return self._tabular.at(state.node)
