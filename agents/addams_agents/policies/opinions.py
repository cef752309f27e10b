"""What a policy thinks of one decision, where it can say."""

from dataclasses import dataclass

import numpy as np

from addams_agents.planning.value import probabilities_for
from addams_agents.policies.play import Seated, retell
from addams_env import Table
from addams_env.records import Record, RecordError, replay
from addams_env.seating.sampling import checked_probabilities


@dataclass(frozen=True)
class Opinion:
    action: int
    name: str
    words: str  # as a person is offered it
    chance: float  # that the policy takes it
    win_chance: float | None  # afterwards, as the policy estimates it


def opinions_of(seated: Seated, table: Table) -> list[Opinion]:
    """Of each legal action of the seat to act, from what it knows. The favourite is first."""
    game, policy, (observation, mask) = table.game, seated.policy, table.observe(table.player)
    seen, legal = (observation[None], mask[None]), np.flatnonzero(mask).tolist()
    with seated.blamed():
        if policy.has_memory:
            given = _with_memory(seated, table)
        else:
            given = policy.probabilities(observation[None], mask[None].copy())
        if given is None:
            return []
        probabilities = checked_probabilities(given, mask[None])[0, legal]
        if policy.deterministic:
            probabilities = np.eye(len(legal))[probabilities.argmax()]
        values = policy.action_values(*seen)
    wins = [None] * len(legal)
    if values is not None:
        wins = probabilities_for(values[0, legal], game.players).tolist()
    names = [game.action_names[action] for action in legal]
    words = game.menu(table.view(table.player), names).values()
    opinions = map(Opinion, legal, names, words, probabilities.tolist(), wins)
    return sorted(opinions, key=lambda opinion: (-opinion.chance, -(opinion.win_chance or 0)))


def _with_memory(seated: Seated, table: Table) -> np.ndarray | None:
    try:
        *_, again = replay(Record.from_table(table), events=True)
    except RecordError:  # it was given a new seed midway, so the seat's past is lost
        return None
    slots = retell(table, {table.player: seated})
    return seated.policy.turn_probabilities(slots.turn_at(seated.policy, again))
