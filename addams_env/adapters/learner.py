"""A batch seen by one learner a game. The vector environments are built on it."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, DTypeLike

from addams_env import catalog
from addams_env.adapters.common import observation_space
from addams_env.adapters.interrupts import BAD_INPUT, NEEDS_RESET
from addams_env.adapters.opponents import Opponents, Pool
from addams_env.checks import one_of
from addams_env.engine import arrays
from addams_env.engine.batch import ON_ILLEGAL, Batch
from addams_env.engine.contract import WAIT
from addams_env.engine.pickling import OwnsArrays
from addams_env.engine.results import Observed, Step
from addams_env.engine.seeds import checked_seed, child_seeds
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.turns import Replays


class LearnerStep(NamedTuple):
    """From one decision of each learner to its next."""

    observation: np.ndarray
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
        **options: Any,
    ) -> None:
        self.game = catalog.game(game, **options)
        self.observation_space = observation_space(self.game, dtype)
        self.replaces_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL) == "random"
        self._games = Batch(self.game, size, threads=threads, autoreset=False)
        self._opponents = Opponents(self.game, size, opponents, seat)
        self._replays = Replays(self.game, size)  # kept up only for opponents with memory
        self._mode = mode
        self._all = np.arange(size)
        self._ended = self._all[:0]  # reported as ended, and not yet dealt again
        self._owed = np.zeros(size, np.float32)  # by games that ended before the learner was asked
        self._lengths = np.zeros(size, np.int64)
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
        self._deal(rows, self._games.reset(seeds, games), seat)
        self._ended = np.setdiff1d(self._ended, rows)
        return Observed(*self._observe())

    def step(self, actions: ArrayLike) -> LearnerStep:
        if self._masks is None:
            raise AddamsError(NEEDS_RESET)
        batch, seats, restarting = self._games, self.seats, self._ended
        if len(restarting):
            if self._mode is AutoresetMode.DISABLED:
                raise AddamsError(f"game {restarting[0]} is over: call reset() with a reset_mask")
            actions = arrays.integers("actions", actions, len(self)).copy()
            actions[restarting] = WAIT
        masks, self._masks, illegal = self._masks, None, None
        try:
            if self.replaces_illegal:
                actions, illegal = batch.replace_illegal(actions)
            step = batch.step(actions, observe=False, **self._opponents.for_batch(seats))
        except BAD_INPUT:
            self._masks = masks
            raise
        if not self._opponents.are_compiled:
            self._note(self._all, actions)
            self._ask_opponents(self._all, step)

        self._lengths += 1
        if len(restarting):
            step.terminated[restarting] = step.truncated[restarting] = False
        ended = (step.terminated | step.truncated).nonzero()[0]
        reward, last_views, lengths = np.zeros(len(seats), np.float32), (), self._lengths[ended]
        if len(ended):
            reward[ended] = self._owed[ended] + step.rewards[ended, seats[ended]]
        if self._mode is not AutoresetMode.SAME_STEP:
            self._ended = ended
        elif len(ended):
            restarting = ended
            last_views = self._converted(batch.observe(seats[ended], ended).observation)
        if len(restarting):
            self._deal(restarting, batch.reset(games=restarting))
        results = reward, step.terminated, step.truncated, ended, last_views, lengths, illegal
        observation, masks = self._observe()
        return LearnerStep(observation, masks, *results)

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

    def _deal(self, games: np.ndarray, step: Step, seat: int | None = None) -> None:
        """Go on from the first `step` of new `games` until each learner is asked."""
        seeds = self._games.seeds(games)
        self._opponents.take_seats(games, seeds, seat)
        if self._opponents.have_memory:
            self._replays.start(games, seeds)
        seats = self.seats[games]
        if self._opponents.are_compiled:
            step = self._games.play_others(games=games, **self._opponents.for_batch(seats))
        else:
            self._ask_opponents(games, step)
        self._owed[games] = step.rewards[self._all[: len(games)], seats]
        self._lengths[games] = 0

    def _ask_opponents(self, games: np.ndarray, first: Step) -> None:
        """Play on from a step of `games` until each learner is asked. Endings go into that step."""
        step, rows = first, self._all[: len(games)]
        while True:
            is_over = step.terminated | step.truncated
            if step is not first and len(ended := is_over.nonzero()[0]):
                at = rows[ended]
                first.rewards[at] = step.rewards[ended]
                first.terminated[at] = step.terminated[ended]
                first.truncated[at] = step.truncated[ended]
            waiting = ((step.player != self.seats[games]) & ~is_over).nonzero()[0]
            if not len(waiting):
                return
            games, rows = games[waiting], rows[waiting]
            seen = self._games.observe(games=games)
            actions = self._opponents.choose(games, step.player[waiting], seen, self._replays.table)
            step = self._games.step(actions, games, observe=False)
            self._note(games, actions)

    def _note(self, games: np.ndarray, actions: Any) -> None:
        if self._opponents.have_memory:
            self._replays.note(games, actions)

    def _observe(self) -> tuple[np.ndarray, np.ndarray]:
        observation, self._masks = self._games.observe(self.seats)
        return self._converted(observation), self._masks

    def _converted(self, observation: np.ndarray) -> Any:
        return observation.astype(self.observation_space.dtype, copy=False)
