"""What a policy thinks of one decision, where it can say."""

from dataclasses import dataclass

import numpy as np

from addams_agents.planning.value import probabilities_for
from addams_agents.policies.play import Seated, retell
from addams_env import Table
from addams_env.records import Record, RecordError, replay
from addams_env.seating.sampling import checked_probabilities
from addams_env.text.menu import Menu


@dataclass(frozen=True)
class Opinion:
    action: int
    name: str
    words: str  # as a person is offered it
    chance: float  # that the policy takes it
    win_chance: float | None  # the score that the policy then expects


def opinions_of(seated: Seated, table: Table) -> list[Opinion]:
    """Of each legal action of the seat to act, from what it knows. The favourite is first."""
    if not seated.policy.has_probabilities:
        return []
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
    if values is not None and np.shape(values) != (shape := mask[None].shape):
        raise seated.failure(f"action values must have shape {shape}, not {np.shape(values)}")
    scores = [None] * len(legal)
    if values is not None:
        scores = probabilities_for(np.asarray(values)[0, legal], game.players).tolist()
    menu = Menu(game, table.view(table.player), mask)
    rows = zip(map(menu.describe, menu.words), probabilities.tolist(), scores, strict=True)
    opinions = (Opinion(**choice, chance=p, win_chance=score) for choice, p, score in rows)
    return sorted(opinions, key=lambda opinion: (-opinion.chance, -(opinion.win_chance or 0)))


def _with_memory(seated: Seated, table: Table) -> np.ndarray | None:
    try:
        *_, again = replay(Record.from_table(table), events=True)
    except RecordError:  # it was given a new seed midway, so the seat's past is lost
        return None
    slots = retell(table, {table.player: seated})
    return seated.policy.turn_probabilities(slots.turn_at(seated.policy, again))
