"""What a learner is asked, and what came of its answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from addams_env import Game
from addams_env.engine.compile import compiled


@dataclass
class Decisions:
    """One row for each game in play. Each is of some seat that the learner holds."""

    observation: ndarray
    action_mask: ndarray
    inputs: ndarray  # of the network: the observation itself, or its clues
    slot: ndarray  # the same number all through one seat's game
    is_first: ndarray  # this is that seat's first decision of the game
    notes: dict[str, ndarray] = field(default_factory=dict)  # to fill in, and find in `Experience`


@dataclass
class Experience:
    """The decisions of one rollout, oldest first.

    A seat's newest decision isn't `ready`, having no outcome yet. The next rollout has it too.
    """

    game: Game
    observation: ndarray
    action_mask: ndarray
    inputs: ndarray
    notes: dict[str, ndarray]
    slot: ndarray
    action: ndarray
    reward: ndarray  # between this decision and the seat's next
    is_last: ndarray  # the game ended before the seat was asked again
    following: ndarray  # the row of the seat's next decision or, with none, this row
    ready: ndarray  # the rows to learn from
    steps: int  # how many of the decisions are new

    def __len__(self) -> int:
        return len(self.action)

    def advantages(self, values: ndarray, gamma: float, gae_lambda: float) -> ndarray:
        """Generalised advantage estimates, along each seat's own decisions."""
        ahead = np.where(self.is_last, 0, values[self.following])
        errors = np.zeros(len(self), np.float32)
        errors[self.ready] = (self.reward + gamma * ahead - values)[self.ready]
        compiled(_add_later_errors)(errors, self.following, gamma * gae_lambda)
        return errors

    def minibatches(
        self, size: int, rng: np.random.Generator, *, in_order: bool = False
    ) -> Iterator[ndarray]:
        """One pass over the ready rows, shuffled. `in_order` keeps each seat's rows together.

        A few are repeated or left out to make exactly `steps`, since torch is slow at new shapes.
        """
        if in_order:
            places = rng.permutation(self.slot.max() + 1)[self.slot[self.ready]]
            rows = self.ready[places.argsort(kind="stable")]
        else:
            rows = rng.permutation(self.ready)
        return iter(np.resize(rows, self.steps).reshape(-1, min(size, self.steps)))


def _add_later_errors(errors: ndarray, following: ndarray, decay: float) -> None:
    for row in range(len(errors) - 1, -1, -1):
        if following[row] != row:
            errors[row] += decay * errors[following[row]]
