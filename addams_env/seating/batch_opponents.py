"""Playing the opponents' moves in a batch, for the vector environments and the trainer."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from addams_env.game import Game
from addams_env.runtime.batch import Batch
from addams_env.runtime.results import Step
from addams_env.seating.opponents import Opponents, Pool
from addams_env.seating.replays import Replays


class BatchOpponents(Opponents):
    """The other seats of a batch without autoreset. Every move goes through `step`."""

    def __init__(self, game: Game, size: int, pool: Pool, seat: int | None) -> None:
        super().__init__(game, size, pool, seat)
        self._replays = Replays(game, size)  # kept up only for opponents with memory

    def take_seats(self, games: ndarray, seeds: ndarray, seat: int | None = None) -> None:
        super().take_seats(games, seeds, seat)
        if self.have_memory:
            self._replays.start(games, seeds)

    def step(self, batch: Batch, actions: ndarray, games: ndarray | None = None) -> Step:
        """Play anyone's actions in `games`, or in all."""
        step = batch.step(actions, games, observe=False)
        if self.have_memory:
            self._replays.note(np.arange(len(batch)) if games is None else games, actions)
        return step

    def play_on(
        self, batch: Batch, games: ndarray, step: Step, is_live: ndarray | None = None
    ) -> Iterator[tuple[ndarray, Step]]:
        """Go on from a step of `games` until the learner is to act in each, or it ends.

        It yields every step with its games, starting with the given one. A learner with more than
        one seat marks them all in `is_live`: games x seats.
        """
        while True:
            yield games, step
            if is_live is None:
                is_learner = step.player == self.learner_seats[games]
            else:
                is_learner = is_live[games, step.player]
            waiting = (~(is_learner | step.terminated | step.truncated)).nonzero()[0]
            if not len(waiting):
                return
            games = games[waiting]
            if self.are_compiled and is_live is None:
                step = batch.play_others(self.learner_seats[games], games, others=self.as_others)
            else:
                seats = step.player[waiting]
                seen = batch.observe(seats, games)
                step = self.step(batch, self.choose(games, seats, seen, self._replays.table), games)
