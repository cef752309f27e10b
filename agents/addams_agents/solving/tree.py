"""A game in sequence form: all that values and best responses need of its tree.

A choice is an information set with more than one legal action. A sequence is one action of one
choice, and stands for all of that seat's earlier choices too. First comes an empty sequence for
each seat, and then choices x actions. A choice comes after those that lead to it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.policies.tabular import Tabular
from addams_agents.solving.limits import require_memory
from addams_agents.solving.walk import Walk
from addams_env import Game, Node
from addams_env.engine.compile import compiled

_COPIES_IN_A_TABLE = 2  # of its probabilities: one sorted, and as much again for the recalls


class Measured(NamedTuple):
    values: ndarray  # each seat's expected reward
    best_values: ndarray  # the same, if that seat alone plays its best
    best_actions: ndarray  # of each choice


class Tree:
    def __init__(self, game: Game, choice_bytes: int = 0) -> None:
        walk = Walk(game, choice_bytes)
        for _ in walk:
            pass
        self.game, self.histories = game, walk.histories
        self.information_sets = len(walk.choices) + len(walk.forced)
        self.choices, self.views = walk.choices.finish(), walk.views.finish()
        self.masks = self.views["mask"].copy().take(self.choices["view"], axis=0)  # of each choice
        ends = np.frombuffer(walk.ends, walk.end)
        self.ends = ends["sequences"]  # ends x seats
        self.payoffs = ends["payoffs"]  # their rewards, times chance's probability

    def nodes(self) -> Iterator[Node]:
        """One for each choice in turn. Histories would take much memory, so it walks again."""
        return (Node(self.game, each) for found in Walk(self.game) for each in found.tolist())

    def policy(self, probabilities: ndarray) -> Tabular:
        require_memory(self.game, _COPIES_IN_A_TABLE * probabilities.nbytes)
        return Tabular(self.game, self.choices["recall"], probabilities)

    def measure(self, probabilities: ndarray) -> Measured:
        """Of the policy that has those for choices x actions."""
        seats, parents = self.game.players, self.choices["parent"]
        plan = np.append(np.ones(seats), probabilities)
        compiled(_pass_down)(parents, plan, plan[seats:].reshape(self.masks.shape))
        played = plan[self.ends]
        del plan  # to make room
        worth, best = np.zeros(seats + self.masks.size), np.empty(len(parents), np.int16)
        for seat in range(seats):
            others = np.delete(played, seat, axis=1).prod(axis=1)
            np.add.at(worth, self.ends[:, seat], others * self.payoffs[:, seat])
        options = worth[seats:].reshape(self.masks.shape)
        compiled(_pass_up)(parents, self.masks, worth, options, best)
        return Measured(played.prod(axis=1) @ self.payoffs, worth[:seats].copy(), best)


def _pass_down(parents: ndarray, plan: ndarray, shares: ndarray) -> None:
    """Makes `plan` say how likely its own seat is to play each sequence.

    `shares` is the same memory as choices x actions, and starts as the actions' probabilities.
    """
    for choice in range(len(parents)):
        for action in range(shares.shape[1]):
            shares[choice, action] *= plan[parents[choice]]


def _pass_up(
    parents: ndarray, masks: ndarray, worth: ndarray, options: ndarray, best: ndarray
) -> None:
    """Adds to each sequence's `worth` that of the `best` action at each choice that follows it.

    `options` is the same memory as choices x actions.
    """
    for choice in range(len(parents) - 1, -1, -1):
        most = -np.inf
        for action in range(masks.shape[1]):
            if masks[choice, action] and options[choice, action] > most:
                most, best[choice] = options[choice, action], action
        worth[parents[choice]] += most
