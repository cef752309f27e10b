"""Gymnasium's interface: one learner, with opponents played between its decisions."""

import copy
from typing import Any, Self

import gymnasium
import numpy as np

from addams_env.adapters.single import METADATA, SingleGame
from addams_env.engine.seeds import checked_seed
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime.table import Table
from addams_env.seating.opponents import Opponents, Pool
from addams_env.support.interrupts import BAD_INPUT, NEEDS_RESET

_THE_GAME = np.zeros(1, np.int64)


class AddamsEnv(SingleGame, gymnasium.Env):
    """One learner against fixed opponents. Make it with `gymnasium.make("addams/NAME-v0")`.

    A step runs from the learner's decision to its next one. `info` holds its `action_mask` and its
    `seat`. A game that ends before the learner's first decision has one step, with action 0.

    Args:
        game: The name of a game, or a `Game`. `gymnasium.make` fills it in.
        opponents: A policy, or a list from which each opponent is drawn at the start of each
            game. By default they play at random.
        seat: The learner's seat. By default it is drawn for each game.
        **options: As for `addams_env.env`.
    """

    metadata = METADATA

    def __init__(
        self,
        game: str | Game,
        *,
        opponents: Pool = None,
        seat: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(game, **options)
        self.observation_space = self._form.space()
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))
        self.seat = 0  # the learner's, in this game
        self._opponents = Opponents(self.game, 1, opponents, seat)

    def set_opponents(self, opponents: Pool) -> None:
        """Use these `opponents`, a policy or a list, from the next game on."""
        self._opponents.set_pool(opponents)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start the game of `seed`. With `options={"seat": 1}`, the learner takes seat 1 in it."""
        seat = self._opponents.checked_seat(options.get("seat")) if options else None
        if seed is not None or self._np_random is None:
            seed = self._reseed(seed)
        self._needs_reset = True
        self.table.reset(seed)
        if self._opponents.have_memory and not self.table.keeps_events:
            dealt, self.table = self.table, Table(self.game, events=True)
            self.table.reset(dealt.seed)
        self._opponents.take_seats(_THE_GAME, np.array([self.table.seed], np.uint64), seat)
        self.seat = self._opponents.learner_seats.item()
        result = self._play_to_learner(was_illegal=False)
        self._needs_reset = False
        return result

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the learner's `action`, and then the opponents' until the learner must act again."""
        if self._needs_reset:
            raise AddamsError(NEEDS_RESET)
        table, was_illegal = self.table, False
        self._needs_reset = True  # until the learner is asked again
        try:
            if self._replaces_illegal:
                action, was_illegal = table.replace_illegal(action)
            if table.is_playing:
                table.step(action)
            elif not table.allows(action, self.seat):
                raise table.illegal_action(action, self.seat)
        except BAD_INPUT:
            self._needs_reset = False
            raise
        observation, info = self._play_to_learner(was_illegal)
        if not table.is_playing:
            return observation, table.rewards()[self.seat], table.terminated, table.truncated, info
        self._needs_reset = False
        return observation, 0.0, False, False, info

    def action_masks(self) -> np.ndarray:
        """Return the learner's mask, with a 1 for each legal action. MaskablePPO calls this."""
        return self.table.observe(self.seat)[1]

    def _play_to_learner(self, was_illegal: bool) -> tuple[Any, dict[str, Any]]:
        table, opponents = self.table, self._opponents
        while table.is_playing and table.player != self.seat:
            # Random seats draw from the game's seed, as a batch plays them.
            table.step(
                table.random_action() if opponents.are_random else opponents.choose_at(table)
            )
        if self._is_watched:
            self.render()
        observation, mask = table.observe_as(self.seat, self._dtype)
        info = {"action_mask": mask, "seat": self.seat}
        if self._replaces_illegal:
            info["illegal_action"] = was_illegal
        return self._named(observation) if self._named else observation, info

    def _reseed(self, seed: int | None) -> int:
        seed = int(checked_seed(seed))
        gymnasium.Env.reset(self, seed=seed)
        self._opponents.reseed([seed])
        return seed

    def _default_viewer(self) -> int:
        return self.seat

    def _copy_position(self, source: Self, seed: int | None) -> None:
        super()._copy_position(source, seed)
        self.seat, self._opponents = source.seat, source._opponents.clone()
        if seed is None:
            self._np_random = copy.deepcopy(source._np_random)
            self._np_random_seed = source._np_random_seed
        else:
            self._reseed(seed)
