"""What a learner is asked, and what came of its answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from addams_env import Game
from addams_env.engine.compile import compiled


@dataclass
class Decisions:
    """The decisions that a learner must make now, with one row for each game in play.

    Attributes:
        observation: int8, rows x observation size.
        action_mask: int8, rows x actions, with a 1 for each legal action.
        inputs: What the network reads, with a row for each decision. It is the observation itself,
            or the hand-made clues if the run uses them.
        slot: For each row, a number that stays the same all through one seat's game.
        is_first: For each row, whether this is that seat's first decision of the game.
        notes: An empty dict. Any array that `choose` puts here, with a row for each decision, comes
            back in `Experience.notes`.
    """

    observation: ndarray
    action_mask: ndarray
    inputs: ndarray
    slot: ndarray
    is_first: ndarray
    notes: dict[str, ndarray] = field(default_factory=dict)


@dataclass
class Experience:
    """The decisions of one rollout and what came of them, with one decision in each row.

    The rows of all games and seats are mixed together, oldest first. So the row after a decision
    usually belongs to another game. Use `following` to find the same seat's next decision. For
    example, `observation[following[ready]]` holds the next observations.

    Learn only from the rows in `ready`. A seat's newest decision has no outcome yet, so it isn't
    ready. It comes again at the start of the next rollout.

    Attributes:
        game: The `Game` being played.
        observation: int8, rows x observation size.
        action_mask: int8, rows x actions, with a 1 for each legal action.
        inputs: What the network read, with a row for each decision. It is the observation itself,
            or the hand-made clues if the run uses them.
        notes: The arrays that `choose` noted, by name, each with a row for each decision. By
            default they are `value` and `log_chance`, which is the action's log-probability.
        slot: For each row, a number that stays the same all through one seat's game.
        action: For each row, the action that was played.
        reward: For each row, the seat's float32 reward between this decision and its next one.
        is_last: For each row, whether the game was won or truncated before the seat's next
            decision. Don't bootstrap from such a row.
        following: For each row, the row of the same seat's next decision. If there is none, it is
            the row itself.
        ready: The indices of the rows that have an outcome.
        steps: How many of the decisions are new in this rollout.
    """

    game: Game
    observation: ndarray
    action_mask: ndarray
    inputs: ndarray
    notes: dict[str, ndarray]
    slot: ndarray
    action: ndarray
    reward: ndarray
    is_last: ndarray
    following: ndarray
    ready: ndarray
    steps: int

    def __len__(self) -> int:
        return len(self.action)

    def advantages(self, values: ndarray, gamma: float, gae_lambda: float) -> ndarray:
        """Return a generalised advantage estimate for each row, along each seat's own decisions.

        Args:
            values: The critic's value for each row.
            gamma: The discount from one of a seat's decisions to its next.
            gae_lambda: From 0, for one-step estimates, to 1, for whole returns.

        Returns:
            A float32 for each row. It is 0 in the rows that aren't ready.
        """
        ahead = np.where(self.is_last, 0, values[self.following])
        errors = np.zeros(len(self), np.float32)
        errors[self.ready] = (self.reward + gamma * ahead - values)[self.ready]
        compiled(_add_later_errors)(errors, self.following, gamma * gae_lambda)
        return errors

    def minibatches(
        self, size: int, rng: np.random.Generator, *, in_order: bool = False
    ) -> Iterator[ndarray]:
        """Yield arrays of `size` row indices, which make one pass over the ready rows.

        `rng` shuffles them. With `in_order`, each seat's rows stay together and in order, as a
        network with memory needs. A few rows are repeated or left out to make exactly `steps`,
        because torch is slow at new shapes.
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
