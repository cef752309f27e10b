"""Gymnasium's interface: one learner, with opponents played between its decisions."""

import copy
from typing import Any, Self

import gymnasium
import numpy as np

from addams_env.adapters import seating
from addams_env.adapters.single import METADATA, SingleGame
from addams_env.engine import arrays
from addams_env.engine.seeds import checked_seed
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.policy import random_policy


class AddamsEnv(SingleGame, gymnasium.Env):
    """The learner sits in `seat`, or by default in a seat drawn for each game."""

    metadata = METADATA

    def __init__(
        self,
        game: str | Game,
        *,
        opponents: seating.Opponents = None,
        seat: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(game, **options)
        self.observation_space = self.game.observation_layout.space()
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))
        self.seat = 0  # the learner's, in this game
        self._pool = seating.checked_pool(opponents)
        self._fixed_seat = seating.checked_seat(seat, self.game.players)
        self._policies = [0] * self.game.players  # each seat's index into the pool

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seed = None if seed is None else int(checked_seed(seed))
        gymnasium.Env.reset(self, seed=seed)
        table = self.table
        for _ in range(seating.MAX_REDEALS):
            table.reset(seed)
            seats, policies = seating.draw_seating(
                table.seed, self.game.players, self._fixed_seat, len(self._pool)
            )
            self.seat, self._policies = int(seats[0]), policies[0].tolist()
            self._play_opponents()
            if table.is_playing:
                if self._is_watched:
                    self.render()
                observation, mask = table.observe(self.seat)
                return observation, {"action_mask": mask, "seat": self.seat}
            seed = None
        raise AddamsError(seating.NEVER_ASKED)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        table = self.table
        if table.is_playing and table.player != self.seat:
            raise AddamsError("an opponent failed during this game: call reset()")
        info: dict[str, Any] = {"seat": self.seat}
        if self._replaces_illegal:
            action, info["illegal_action"] = table.replace_illegal(action)
        table.step(action)
        self._play_opponents()
        if self._is_watched:
            self.render()
        observation, info["action_mask"] = table.observe(self.seat)
        reward = 0.0 if table.is_playing else table.rewards()[self.seat]
        return observation, reward, table.terminated, table.truncated, info

    def action_masks(self) -> np.ndarray:
        """The learner's mask, where sb3-contrib looks for it."""
        return self.table.observe(self.seat)[1]

    def _play_opponents(self) -> None:
        table, rng = self.table, self.np_random
        while table.is_playing and table.player != self.seat:
            if self._pool == [random_policy]:  # as the vector env plays it
                table.step(table.random_action())
                continue
            observation, mask = table.observe(table.player)
            actions = self._pool[self._policies[table.player]](observation[None], mask[None], rng)
            table.step(arrays.integers("an opponent's actions", actions, 1)[0])

    def _default_viewer(self) -> int:
        return self.seat

    def _copy_position(self, source: Self, seed: int | None) -> None:
        super()._copy_position(source, seed)
        self.seat, self._policies = source.seat, source._policies
        is_reseeded = seed is not None
        self.np_random = (
            np.random.default_rng(seed) if is_reseeded else copy.deepcopy(source.np_random)
        )
