"""What a policy thinks of one decision, where it can say."""

from dataclasses import dataclass

import numpy as np

from addams_agents.planning.value import chances_for
from addams_agents.policies.network import Network
from addams_agents.policies.tree_search import TreeSearch
from addams_env import Table
from addams_env.seating.turns import AnyPolicy


@dataclass(frozen=True)
class Opinion:
    action: int
    name: str
    words: str  # as a person is offered it
    chance: float  # that the policy takes it
    win_chance: float | None  # afterwards, as a search estimates it


def opinions_of(policy: AnyPolicy, table: Table) -> list[Opinion]:
    """Of each legal action of the seat to act, from what it knows. The favourite is first."""
    game, (observation, mask) = table.game, table.observe(table.player)
    legal = np.flatnonzero(mask).tolist()
    if isinstance(policy, TreeSearch):
        found = policy.search(observation[None], mask[None])
        chances, rewards = found.chances[0], found.values[0, legal]
        wins = chances_for(rewards, game.players).tolist()
    elif isinstance(policy, Network):
        chances, wins = policy.probabilities(observation[None], mask[None])[0], [None] * len(legal)
    else:
        return []
    names = [game.action_names[action] for action in legal]
    words = game.menu(table.view(table.player), names).values()
    opinions = map(Opinion, legal, names, words, chances[legal].tolist(), wins)
    return sorted(opinions, key=lambda opinion: (-opinion.chance, -(opinion.win_chance or 0)))
