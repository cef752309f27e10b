"""The games that a run plays: who sits where, and the record of the learner's decisions."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from numpy import ndarray

from addams_agents.policies.clues import ClueReader
from addams_agents.training.experience import Decisions, Experience
from addams_env import AddamsError, Batch, Game, Step
from addams_env.runtime import arrays
from addams_env.seating.batch_opponents import BatchOpponents
from addams_env.seating.policy import AnyPolicy

_RECENT_GAMES = 2000  # that the metrics are means of
_MAX_DEALS = 1000  # in a row that may end before the learner is asked
_NO_ROW = -1


class Rollouts:
    """The learner holds one seat in each game, and any other with probability `live_share`."""

    def __init__(
        self,
        game: Game,
        size: int,
        *,
        seed: int,
        threads: int,
        reader: ClueReader | None,
        live_share: float,
        opponents: Sequence[AnyPolicy],
    ) -> None:
        self._game, self._reader, self._live_share = game, reader, live_share
        self._batch = Batch(game, size, seed=seed, threads=threads, autoreset=False)
        self._rng = np.random.default_rng(seed)
        self._opponents = BatchOpponents(game, size, opponents or None, None)
        self._opponents.reseed([seed])
        self._all = np.arange(size)
        self._to_act = np.zeros(size, np.int64)
        seats = size, game.players
        self._is_live = np.zeros(seats, np.bool_)
        self._lengths = np.zeros(seats, np.int64)
        self._newest = np.full(seats, _NO_ROW)  # the row of each seat's decision without an outcome
        self._columns: dict[str, ndarray] = {}  # of the rollout under way
        self._is_dealt = False
        self.recent: deque[tuple[float, int]] = deque(maxlen=_RECENT_GAMES)  # rewards and lengths

    def set_opponents(self, opponents: Sequence[AnyPolicy]) -> None:
        """Games in progress keep theirs."""
        self._opponents.set_pool(opponents or None)

    def collect(self, choose: Callable[[Decisions], ndarray], length: int) -> Experience:
        """Ask `choose` for `length` decisions in each game."""
        size, steps = len(self._all), len(self._all) * length
        first = self._start_rollout(steps)
        if not self._is_dealt:
            self._play_until_asked(self._all, self._deal(self._all))
        for start in range(first, first + steps, size):
            decisions = self._decisions()
            actions = arrays.integers("the learner's actions", choose(decisions), size)
            self._record(start, decisions, actions)
            self._play_until_asked(self._all, self._opponents.step(self._batch, actions))
        kept = dict(self._columns)
        kept.setdefault("inputs", kept["observation"])
        notes = {name[1:]: kept.pop(name) for name in list(kept) if name.startswith(".")}
        ready = np.flatnonzero(kept["is_last"] | (kept["following"] != np.arange(first + steps)))
        return Experience(self._game, notes=notes, ready=ready, steps=steps, **kept)

    def _start_rollout(self, steps: int) -> int:
        """New columns, which begin with the decisions that have no outcome. Returns their count."""
        is_open = self._newest != _NO_ROW
        rows, earlier = self._newest[is_open], self._columns
        total = len(rows) + steps
        self._columns = {}
        for name, old in earlier.items():
            self._columns[name] = np.empty((total, *old.shape[1:]), old.dtype)
            self._columns[name][: len(rows)] = old[rows]
        self._columns["reward"] = np.zeros(total, np.float32)
        self._columns["is_last"] = np.zeros(total, np.bool_)
        self._columns["following"] = np.arange(total)
        self._newest[is_open] = np.arange(len(rows))
        return len(rows)

    def _decisions(self) -> Decisions:
        observation, mask = self._batch.observe()
        inputs = self._reader.features(observation, mask) if self._reader else observation
        slot = self._all * self._game.players + self._to_act
        return Decisions(observation, mask, inputs, slot, self._lengths.ravel()[slot] == 0)

    def _record(self, start: int, decisions: Decisions, actions: ndarray) -> None:
        columns, slot = self._columns, decisions.slot
        new = {f".{name}": np.asarray(note) for name, note in decisions.notes.items()}
        new |= {"observation": decisions.observation, "action_mask": decisions.action_mask}
        new |= {"slot": slot, "action": actions}
        if self._reader:
            new["inputs"] = decisions.inputs
        for name, values in new.items():
            if name not in columns:
                columns[name] = np.zeros((len(columns["reward"]), *values.shape[1:]), values.dtype)
            columns[name][start : start + len(slot)] = values
        rows, before = start + self._all, self._newest.ravel()[slot]
        columns["following"][before[before != _NO_ROW]] = rows[before != _NO_ROW]
        self._newest.ravel()[slot] = rows
        self._lengths.ravel()[slot] += 1

    def _play_until_asked(self, games: ndarray, step: Step) -> None:
        """Go on from a step of `games`, dealing again where one ends."""
        for _ in range(_MAX_DEALS):
            games = self._play_opponents(games, step)
            if not len(games):
                return
            step = self._deal(games)
        raise AddamsError(f"{self._game!r} keeps ending before the learner is asked")

    def _play_opponents(self, games: ndarray, step: Step) -> ndarray:
        """Returns the games that ended."""
        ended, is_live = [], self._is_live if self._live_share else None
        for moved, now in self._opponents.play_on(self._batch, games, step, is_live):
            is_over = now.terminated | now.truncated
            ended.append(moved[is_over])
            if len(ended[-1]):
                self._pay(ended[-1], now.rewards[is_over])
            self._to_act[moved] = now.player
        return np.concatenate(ended)

    def _pay(self, games: ndarray, rewards: ndarray) -> None:
        newest = self._newest[games]
        has_chosen = newest != _NO_ROW
        self._columns["reward"][newest[has_chosen]] = rewards[has_chosen]
        self._columns["is_last"][newest[has_chosen]] = True
        self._newest[games] = _NO_ROW
        is_live = self._is_live[games]
        results = rewards[is_live].tolist(), self._lengths[games][is_live].tolist()
        self.recent.extend(zip(*results, strict=True))

    def _deal(self, games: ndarray) -> Step:
        step = self._batch.reset(games=games if self._is_dealt else None)
        self._is_dealt = True
        self._opponents.take_seats(games, self._batch.seeds(games))
        self._is_live[games] = self._rng.random((len(games), self._game.players)) < self._live_share
        self._is_live[games, self._opponents.learner_seats[games]] = True
        self._lengths[games] = 0
        return step
