"""The loops that a batch runs at every step, each looked up once."""

from typing import Any

import numpy as np

from addams_env.engine import loops, step_loops
from addams_env.engine.threads import SharedLoop, scratch
from addams_env.game import Game

MIN_GAMES_TO_FIX_RULES = 1024  # from here up, they are compiled for the game's own settings
_STEPS_PER_CHOICE = 16  # a rough cost, which decides when threads pay


class HotLoops:
    def __init__(self, game: Game, size: int, keeps_events: bool) -> None:
        self._game = game
        self._is_fixed = size >= MIN_GAMES_TO_FIX_RULES and game.is_common and not keeps_events
        self._variant = "logged" if keeps_events else ""
        self._until: dict[Any, SharedLoop] = {}
        self.reset = SharedLoop(loops.reset, game, variant=self._variant)
        self.observe = SharedLoop(loops.observe, game, fixed=self._is_fixed)
        self.step = self._guarded(step_loops.step)

    def step_until(self, policy: Any, threads: int) -> tuple[SharedLoop, int, Any]:
        """The loop in which a compiled policy (for None, chance) plays, its cost and `others`."""
        game, choose, cost, others = self._game, None, self._game.players, None
        if policy is not None:
            choose, tools = policy.chooser(threads)
            widths = game.observation_layout.size, len(game.action_names)
            others = step_loops.Others(tools, *(scratch(threads, (n,), np.int8) for n in widths))
            cost *= _STEPS_PER_CHOICE
        if choose not in self._until:
            self._until[choose] = self._guarded(step_loops.step_until, choose)
        return self._until[choose], cost, others

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_until": {}}

    def _guarded(self, loop: Any, choose: Any = None) -> SharedLoop:
        guard, fixed, variant = step_loops.are_legal, self._is_fixed, self._variant
        return SharedLoop(
            loop, self._game, guard=guard, fixed=fixed, variant=variant, choose=choose
        )
