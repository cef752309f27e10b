"""A batch seen by one learner a game. The vector environments are built on it."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, DTypeLike

from addams_env import catalog
from addams_env.adapters.learner_games import LearnerGames
from addams_env.adapters.observations import ObservationForm
from addams_env.engine.contract import WAIT
from addams_env.engine.seeds import checked_seed, child_seeds
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime import arrays
from addams_env.runtime.batch import ON_ILLEGAL
from addams_env.runtime.results import Observed, Step
from addams_env.seating.batch_opponents import BatchOpponents
from addams_env.seating.opponents import Pool
from addams_env.support.checks import one_of
from addams_env.support.interrupts import BAD_INPUT, NEEDS_RESET
from addams_env.support.pickling import OwnsArrays


class LearnerStep(NamedTuple):
    """From one decision of each learner to its next."""

    observation: Any  # flat or named
    action_mask: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    ended: np.ndarray  # the indices of the games that ended
    final_observation: Any  # the learner's last view of each of those, under SAME_STEP
    lengths: np.ndarray  # of each of those, in the learner's steps
    illegal: np.ndarray | None  # with on_illegal="random"


class LearnerBatch(OwnsArrays):
    """Many games, each with one learner, that restart as in one of Gymnasium's autoreset modes.

    A game that ends before its learner is asked is one step, whose only action is `wait`.
    """

    def __init__(
        self,
        game: str | Game,
        size: int,
        mode: AutoresetMode = AutoresetMode.SAME_STEP,
        /,
        *,
        opponents: Pool = None,
        seat: int | None = None,
        threads: int | None = None,
        on_illegal: str = "raise",
        dtype: DTypeLike = "float32",
        flatten: bool = True,
        **options: Any,
    ) -> None:
        self.game = catalog.game(game, **options)
        self.form = ObservationForm(self.game, dtype, flatten)
        self.replaces_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL) == "random"
        self._games = LearnerGames(self.game, size, threads, mode is AutoresetMode.SAME_STEP)
        self._opponents = BatchOpponents(self.game, size, opponents, seat)
        self._mode = mode
        self._all = np.arange(size)
        self._due = self._all[:0]  # the games that are due a deal
        self._masks: np.ndarray | None = None  # None until a reset, and in the middle of a call

    def __len__(self) -> int:
        return len(self._all)

    @property
    def seats(self) -> np.ndarray:
        """The learner's, in each game."""
        return self._opponents.learner_seats

    def boards(self) -> np.ndarray:
        return self._games.boards()

    def set_opponents(self, opponents: Pool) -> None:
        """Change the pool for games yet to be dealt. Games in progress keep their opponents."""
        self._opponents.set_pool(opponents)

    def action_masks(self) -> np.ndarray:
        if self._masks is None:
            raise AddamsError(NEEDS_RESET)
        return self._masks.copy()

    def reset(
        self, seed: Any = None, games: np.ndarray | None = None, seat: int | None = None
    ) -> Observed:
        """Deal `games`, or all: from one seed for the batch, a seed for each, or the next ones."""
        if games is not None and self._masks is None:
            raise AddamsError(f"{NEEDS_RESET} with no reset_mask")
        seat = self._opponents.checked_seat(seat)
        rows = self._all if games is None else games
        seeds = None if seed is None else self._seeds(seed)[rows]
        self._masks = None
        if seeds is not None:
            self._opponents.reseed(seeds)
        batch = self._games
        batch.deal(seeds, games)
        batch.is_due[rows], batch.lengths[rows] = False, 0
        self._due = batch.is_due.nonzero()[0]
        self._begin(rows, seat)
        observation, masks = batch.observe(self.seats)
        self._masks = masks
        return Observed(self.form(observation), masks)

    def step(self, actions: ArrayLike) -> LearnerStep:
        batch, opponents, dealt = self._games, self._opponents, self._due
        if self._masks is None:
            raise AddamsError(NEEDS_RESET)
        if len(dealt) and self._mode is AutoresetMode.DISABLED:
            raise AddamsError(f"game {dealt[0]} is over: call reset() with a reset_mask")
        actions, illegal = arrays.integers("actions", actions, len(self._all)), None
        if len(dealt):
            actions = actions.copy()
            actions[dealt] = WAIT
        masks, self._masks = self._masks, None
        try:
            if self.replaces_illegal:
                actions, illegal = batch.replace_illegal(actions)
            else:
                batch.require_legal(actions)
        except BAD_INPUT:
            self._masks = masks
            raise

        if not opponents.are_compiled:
            self._play_opponents(self._all, opponents.step(batch, actions))
        results = batch.finish_step(opponents, actions)
        observation, masks, reward, terminated, truncated, has_ended = results
        ended = has_ended.nonzero()[0]
        last_views: Any = ()
        if self._mode is not AutoresetMode.SAME_STEP:
            self._due = ended
        elif len(dealt := ended):
            last_views = batch.last_views.take(ended, 0).astype(self.form.dtype, copy=False)
            if self.form.is_named:
                last_views = list(map(self.form.named, last_views))
        if len(dealt) and not opponents.are_compiled:
            self._begin(dealt)
            observation[dealt], masks[dealt] = batch.observe(self.seats[dealt], dealt)
        endings = terminated, truncated, ended, last_views, batch.last_lengths[ended]
        step = LearnerStep(self.form(observation), masks, reward, *endings, illegal)
        self._masks = masks
        return step

    def _seeds(self, seed: Any) -> np.ndarray:
        """In a list, None stands for the game that comes next."""
        if np.ndim(seed) == 0:
            return child_seeds(checked_seed(seed), len(self))[0]
        seeds, is_next = arrays.seeds(seed, len(self)), np.equal(seed, np.array(None))
        if is_next.any() and self._masks is not None:
            following = self._games.clone()
            following.reset()
            seeds[is_next] = following.seeds()[is_next]
        return seeds

    def _begin(self, games: np.ndarray, seat: int | None = None) -> None:
        """Seat `games`, which were just dealt, and play until each learner is to act."""
        batch, opponents = self._games, self._opponents
        which = None if games is self._all else games  # which spares the batch its checks
        opponents.take_seats(games, batch.seeds(which), seat)
        if opponents.are_compiled:
            batch.play_others(self.seats[games], which, others=opponents.as_others)
        else:
            self._play_opponents(games, batch.current(which))

    def _play_opponents(self, games: np.ndarray, step: Step) -> None:
        for _ in self._opponents.play_on(self._games, games, step):
            pass
