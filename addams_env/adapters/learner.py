"""A batch seen by one learner a game. The vector environments are built on it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from addams_env import catalog
from addams_env.adapters import seating
from addams_env.checks import one_of
from addams_env.engine import arrays
from addams_env.engine.batch import ON_ILLEGAL, Batch
from addams_env.engine.choosers import is_compiled_for
from addams_env.engine.contract import WAIT
from addams_env.engine.pickling import OwnsArrays
from addams_env.engine.results import Observed, Step
from addams_env.engine.seeds import checked_seed, child_seeds
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.policy import random_policy


class LearnerStep(NamedTuple):
    """From one decision of each learner to its next, which may be in a new game."""

    observation: np.ndarray
    action_mask: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    ended: np.ndarray  # the indices of the games that ended
    final_observation: np.ndarray  # the learner's last view of each of those
    illegal: np.ndarray | None  # with on_illegal="random"


class LearnerBatch(OwnsArrays):
    """Many games, each with one learner. Opponents are asked in batches, a call for each policy."""

    def __init__(
        self,
        game: str | Game,
        size: int,
        *,
        opponents: seating.Opponents = None,
        seat: int | None = None,
        threads: int | None = None,
        on_illegal: str = "raise",
        **options: Any,
    ) -> None:
        self.game = catalog.game(game, **options)
        self._games = Batch(self.game, size, threads=threads)
        self._fixed_seat = seating.checked_seat(seat, self.game.players)
        self._replaces_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL) == "random"
        self._rng = np.random.default_rng()
        self._all = np.arange(size)
        self._is_ready = False
        self.seats = np.zeros(size, np.int64)  # the learner's, in each game

        self._policies = seating.checked_pool(opponents)  # the pool, and any still finishing games
        self._pool = np.zeros(0, np.int64)  # indices into _policies
        self._seated = np.zeros((size, self.game.players), np.int64)  # likewise
        self.set_opponents(opponents)

    def __len__(self) -> int:
        return len(self._games)

    def set_opponents(self, opponents: seating.Opponents) -> None:
        """Change the pool for games yet to be dealt. Games in progress keep their opponents."""
        pool = seating.checked_pool(opponents)
        seated = np.unique(self._seated)
        kept = {id(p): p for p in [*pool, *(self._policies[index] for index in seated)]}
        place = {key: index for index, key in enumerate(kept)}
        self._seated = np.array([place.get(id(p), 0) for p in self._policies])[self._seated]
        self._pool = np.array([place[id(policy)] for policy in pool])
        self._policies = first, *more = list(kept.values())
        self._others = None if first is random_policy else first
        self._is_compiled = not more and (
            first is random_policy or is_compiled_for(first, self.game)
        )

    def reset(self, seed: Any = None) -> Observed:
        """Deal every game: from one seed for the batch, a seed for each, or else the next ones."""
        seeds = None
        if seed is not None:
            is_single = np.ndim(seed) == 0
            seeds = child_seeds(checked_seed(seed), len(self))[0] if is_single else seed
            seeds = arrays.seeds(seeds, len(self))
            self._rng = np.random.default_rng(seeds)
        step = self._games.reset(seeds)
        self._seat_players(self._all)
        self._play_opponents(step, self._all, None)
        return self._games.observe()

    def step(self, actions: ArrayLike) -> LearnerStep:
        if not self._is_ready:
            raise AddamsError("call reset() first, as also after an opponent has failed")
        illegal = None
        if self._replaces_illegal:
            actions, illegal = self._games.replace_illegal(actions)
        endings = _Endings(len(self), self.game)
        if self._is_compiled:  # the batch plays the opponents, which leaves only the games that end
            step = self._games.step(actions, observe=False, until=self.seats, others=self._others)
            games = (step.terminated | step.truncated).nonzero()[0]
            if len(games):
                ends = Step(*(array.take(games, axis=0) for array in step[:6]))
                self._play_opponents(ends, games, endings)
        else:
            self._play_opponents(self._games.step(actions, observe=False), self._all, endings)
        return LearnerStep(*self._games.observe(), *endings.gather(), illegal)

    def _play_opponents(self, step: Step, games: np.ndarray, endings: "_Endings | None") -> None:
        """Go on from a step of `games` until each learner is asked, dealing again where needed."""
        self._is_ready = False
        deals = np.zeros(len(games), np.int64)
        while True:
            ended = (step.terminated | step.truncated).nonzero()[0]
            if len(ended):
                if endings is not None:
                    first = ended[deals[ended] == 0]  # the learner took no part in the rest
                    endings.add(self._games, games[first], self.seats[games[first]], step, first)
                deals[ended] += 1
                if deals[ended].max() >= seating.MAX_REDEALS:
                    raise AddamsError(seating.NEVER_ASKED)
                self._seat_players(games[ended])
            is_over = step.action_mask[:, WAIT] == 1  # the deal itself can use up max_cycles
            waiting = ((step.player != self.seats[games]) | is_over).nonzero()[0]
            if not len(waiting):
                break
            games, deals = games[waiting], deals[waiting]
            if self._is_compiled:
                step = self._games.play_others(self.seats[games], games, others=self._others)
            else:
                actions = self._ask_opponents(games, step.player[waiting])
                step = self._games.step(actions, games, observe=False)
        self._is_ready = True

    def _ask_opponents(self, games: np.ndarray, seats: np.ndarray) -> np.ndarray:
        if len(self._policies) == 1:
            return self._ask(0, games)
        policies = self._seated[games, seats]
        actions = np.empty(len(games), np.int64)
        for policy in np.bincount(policies).nonzero()[0].tolist():
            rows = (policies == policy).nonzero()[0]
            actions[rows] = self._ask(policy, games[rows])
        return actions

    def _ask(self, policy: int, games: np.ndarray) -> np.ndarray:
        actions = self._policies[policy](*self._games.observe(games=games), self._rng)
        return arrays.integers("an opponent's actions", actions, len(games))

    def _seat_players(self, games: np.ndarray) -> None:
        self.seats[games], drawn = seating.draw_seating(
            self._games.seeds(games), self.game.players, self._fixed_seat, len(self._pool)
        )
        if len(self._policies) > 1:
            self._seated[games] = self._pool[drawn]


class _Endings:
    """The learners' results in one step, collected as their games end."""

    def __init__(self, size: int, game: Game) -> None:
        self._reward = np.zeros(size, np.float32)
        self._terminated, self._truncated = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
        self._games: list[np.ndarray] = []
        self._views: list[np.ndarray] = []
        self._width = game.observation_layout.size

    def add(
        self, batch: Batch, games: np.ndarray, seats: np.ndarray, step: Step, rows: np.ndarray
    ) -> None:
        if not len(games):
            return
        self._reward[games] = step.rewards[rows, seats]
        self._terminated[games] = step.terminated[rows]
        self._truncated[games] = step.truncated[rows]
        self._games.append(games)
        self._views.append(batch.final_observation(seats, games))

    def gather(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        ended = _joined(self._games, (0,), np.int64)
        views = _joined(self._views, (0, self._width), np.int8)
        return self._reward, self._terminated, self._truncated, ended, views


def _joined(pieces: list[np.ndarray], empty_shape: tuple[int, ...], dtype: type) -> np.ndarray:
    if len(pieces) > 1:
        return np.concatenate(pieces)
    return pieces[0] if pieces else np.empty(empty_shape, dtype)
