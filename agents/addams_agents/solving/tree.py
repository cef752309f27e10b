"""A game in sequence form: all that values and best responses need of its tree.

A choice is an information set with more than one legal action. A sequence is one legal action of
one choice, and stands for all of that seat's earlier choices too. Sequence 0 is the empty one.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.policies import recall
from addams_agents.policies.tabular import Tabular
from addams_agents.solving.walk import NO_CHOICE, Level, walk
from addams_env import Game
from addams_env.runtime.explicit import MOVE


class Choices(NamedTuple):
    recalls: ndarray
    seats: ndarray
    observations: ndarray
    masks: ndarray
    last_choices: ndarray  # as in `Paths`, but of the seat that chooses
    histories: ndarray  # one that leads to it, as bytes


class Tree:
    def __init__(self, game: Game, limit: int) -> None:
        self.game, self.histories = game, 0
        seen: set[int] = set()
        choices, ends, payoffs = [], [], []
        for level in walk(game, limit):
            self.histories += level.size
            choices.append(_new_choices(level, seen))
            is_won = level.rewards.any(axis=1)
            ends.append(level.ends.last_choices[is_won])
            payoffs.append((level.rewards * level.ends.probabilities[:, None])[is_won])
        self.information_sets = len(seen)
        self.choices = Choices(*map(np.concatenate, zip(*choices, strict=True)))

        # For each sequence but the empty one.
        self.owners, self.actions = self.choices.masks.nonzero()
        after = self.choices.recalls[self.owners]
        recall.recall_actions(after, np.arange(len(after)), self.actions)
        known = np.append(recall.RECALL(NO_CHOICE), after)
        order = known.argsort()

        def sequences(recalls: ndarray) -> ndarray:
            return order[known[order].searchsorted(recalls)]

        self.parents = sequences(self.choices.last_choices)  # of each choice
        self.ends = sequences(np.concatenate(ends))  # ends x seats
        self.payoffs = np.concatenate(payoffs)  # their rewards, times chance's probability

    @functools.cached_property
    def _depths(self) -> list[ndarray]:
        """The sequences of one choice, those of two, and so on."""
        found, last = [], np.array([0])
        while len(last := 1 + np.flatnonzero(np.isin(self.parents[self.owners], last))):
            found.append(last)
        return found

    def history(self, choice: int) -> list[int]:
        return np.frombuffer(self.choices.histories[choice], MOVE).tolist()

    def policy(self, probabilities: ndarray) -> Tabular:
        return Tabular(self.game, self.choices.recalls, probabilities)

    def plan(self, probabilities: ndarray) -> ndarray:
        """How likely its own seat is to play each sequence, from choices x actions."""
        plan = np.append(1.0, probabilities[self.owners, self.actions])
        for sequences in self._depths:
            plan[sequences] *= plan[self.parents[self.owners[sequences - 1]]]
        return plan

    def values(self, plan: ndarray) -> ndarray:
        """Each seat's expected reward."""
        return plan[self.ends].prod(axis=1) @ self.payoffs

    def best_responses(self, plan: ndarray) -> tuple[ndarray, ndarray]:
        """Each seat's expected reward if it alone plays its best, and each choice's best action."""
        seats, played = self.game.players, plan[self.ends]
        worth, totals = np.zeros(len(plan)), np.zeros(seats)
        for seat in range(seats):
            others = np.delete(played, seat, axis=1).prod(axis=1)
            own = np.bincount(self.ends[:, seat], others * self.payoffs[:, seat], len(plan))
            worth, totals[seat] = worth + own, own[0]
        options = np.full(self.choices.masks.shape, -np.inf)
        for sequences in reversed(self._depths):
            owners = self.owners[sequences - 1]
            options[owners, self.actions[sequences - 1]] = worth[sequences]
            decided = np.unique(owners)
            np.add.at(worth, self.parents[decided], options[decided].max(axis=1))
        firsts = self.parents == 0
        totals += np.bincount(self.choices.seats[firsts], options[firsts].max(axis=1), seats)
        return totals, options.argmax(axis=1)


def _new_choices(level: Level, seen: set[int]) -> Choices:
    own = np.arange(len(level.seats)), level.seats
    recalls = level.decisions.recalls[own]
    distinct, rows = np.unique(recalls, return_index=True)
    rows = rows[np.array([each not in seen for each in distinct.tolist()], np.bool_)]
    seen.update(recalls[rows].tolist())
    rows = rows[level.masks[rows].sum(axis=1) > 1]
    return Choices(
        recalls[rows],
        level.seats[rows],
        level.observations[rows],
        level.masks[rows],
        level.decisions.last_choices[own][rows],
        np.array([history.tobytes() for history in level.decisions.histories[rows]], object),
    )
