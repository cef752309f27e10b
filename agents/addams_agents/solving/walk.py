"""Walking a game's whole tree, and keeping each choice and each observation once."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from addams_agents.solving import limits
from addams_agents.solving.levels import Level, Paths
from addams_agents.solving.numbering import WORD, Numbering
from addams_env import Game

# Two decisions are in one information set if all of this is equal.
CHOICE = np.dtype(
    [
        ("recall", np.uint64),
        ("parent", np.int64),  # its seat's sequence before it
        ("view", np.int32),  # the number of its observation and mask
        ("seat", np.int32),
    ]
)
_ROWS_AT_ONCE = 8192
_HISTORIES_A_CHECK = 2**18  # of the memory
_HISTORIES_TO_FORECAST = 2_000_000  # fewer say too little about the rest
_ACTION_BYTES = 20  # of each choice, to measure a policy: two floats, a mask, and some to spare


class Walk:
    """Iterate over it once to fill it. That yields a history to each choice, in their order.

    It stops early unless memory will also be left to measure a policy, and `choice_bytes` a choice.
    """

    def __init__(self, game: Game, choice_bytes: int = 0) -> None:
        self.game, self.histories = game, 0
        self._actions, size = len(game.action_names), game.observation_layout.size
        self._choice_bytes = choice_bytes + self._actions * _ACTION_BYTES
        padding = -(size + self._actions) % WORD.itemsize
        widths = {"observation": size, "mask": self._actions, "padding": padding}
        self._view = np.dtype([(name, np.int8, (width,)) for name, width in widths.items()])
        seats = (game.players,)
        self.end = np.dtype([("sequences", np.int64, seats), ("payoffs", np.float64, seats)])
        self.views, self.choices = Numbering(self._view), Numbering(CHOICE)
        self.forced = Numbering(CHOICE)  # information sets with one legal action
        self.ends = bytearray()  # an `end` for each history that somebody wins

    def __iter__(self) -> Iterator[ndarray]:
        expected, checked = limits.estimate_histories(self.game), 0
        waiting = [Paths.root(self.game)]
        while waiting:
            level, known = Level(self.game, waiting.pop()), len(self.choices)
            self.histories += len(level.paths.starts)
            self._add_ends(level)
            sequences, rows, choices = self._add_decisions(level)
            waiting += level.children(sequences).split(_ROWS_AT_ONCE)

            found = np.empty(len(self.choices) - known, np.int64)
            found[choices[choices >= known] - known] = rows[choices >= known]
            yield level.paths.histories.take(found, axis=0)
            if self.histories > checked + _HISTORIES_A_CHECK:
                checked = self.histories
                self._refuse_if_large(expected)

    def _add_ends(self, level: Level) -> None:
        ends = np.empty(len(level.wins), self.end)
        ends["sequences"] = level.paths.sequences[level.wins]
        ends["payoffs"] = level.rewards * level.paths.probabilities[level.wins, None]
        self.ends += ends.tobytes()

    def _add_decisions(self, level: Level) -> tuple[ndarray, ndarray, ndarray]:
        """The sequences for `children`, the rows that are choices, and those choices' numbers."""
        has_choice = level.masks.sum(axis=1) > 1
        views = np.zeros(has_choice.sum(), self._view)
        views["observation"], views["mask"] = (
            level.observations[has_choice],
            level.masks[has_choice],
        )
        sets = np.zeros(len(has_choice), CHOICE)
        sets["recall"] = level.paths.recalls.take(level.owners)
        sets["parent"], sets["seat"] = level.paths.sequences.take(level.owners), level.seats
        sets["view"][has_choice] = self.views.add(views)
        self.forced.add(sets.compress(~has_choice))
        choices = self.choices.add(sets.compress(has_choice)).astype(np.int64)

        sequences = sets["parent"][:, None].repeat(self._actions, axis=1)
        firsts = self.game.players + choices * self._actions
        sequences[has_choice] = firsts[:, None] + np.arange(self._actions)
        return sequences, level.decisions[has_choice], choices

    def _refuse_if_large(self, expected: int) -> None:
        """All but the views, which soon repeat, should grow on as it has so far."""
        if self.histories > 2 * limits.MAX_HISTORIES:  # the estimate missed a rare, large branch
            raise limits.too_long(self.game, f"over {self.histories:,} histories")
        growing = self.choices.nbytes + self.forced.nbytes + len(self.ends)
        measuring = len(self.choices) * self._choice_bytes + 2 * len(self.ends)
        scale = max(expected / self.histories, 1) if self.histories > _HISTORIES_TO_FORECAST else 1
        needed = self.views.nbytes + (growing + measuring) * scale
        limits.require_memory(self.game, needed, self.views.nbytes + growing)
