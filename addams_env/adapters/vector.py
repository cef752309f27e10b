"""Gymnasium's vector interface, on the compiled batch."""

from typing import Any

import numpy as np
from gymnasium import logger, spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from addams_env.adapters.learner import LearnerBatch, LearnerStep
from addams_env.adapters.single import NO_RENDER_MODE
from addams_env.engine.contract import WAIT
from addams_env.engine.seeds import checked_seed
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.seating.opponents import Pool
from addams_env.support.checks import one_of


class AddamsVectorEnv(VectorEnv):
    """One learner in each of many games. Make it with `gymnasium.make_vec("addams/NAME-v0", n)`.

    `info["action_mask"]` is `num_envs` x actions, and `info["seat"]` has the learner's seats.

    Args:
        game: The name of a game, or a `Game`. `make_vec` fills it in.
        num_envs: The number of games.
        render_mode: It must be None. To render, give `make_vec` `vectorization_mode="sync"`.
        autoreset_mode: What happens after a game ends, as in Gymnasium's `SyncVectorEnv`.
        **options: The game's own options, and `opponents`, `seat`, `flatten`, `dtype`,
            `on_illegal` and `threads`.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        render_mode: None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        if render_mode is not None:
            raise AddamsError('to render many games, pass vectorization_mode="sync" to make_vec')
        name = getattr(autoreset_mode, "value", autoreset_mode)
        mode = AutoresetMode(one_of("autoreset_mode", name, [m.value for m in AutoresetMode]))
        self.autoreset_mode = mode  # TorchRL reads it here, as on SyncVectorEnv
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        self._learners = LearnerBatch(game, num_envs, mode, **options)
        self.game = self._learners.game
        self.num_envs = num_envs
        self.single_observation_space = self._learners.form.space()
        self.single_action_space = spaces.Discrete(len(self.game.action_names))
        self.observation_space = self._learners.form.space(num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._everywhere = np.ones(num_envs, np.bool_)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start new games. `seed` is one number for them all, or a list with one for each.

        `options` may hold a `reset_mask`, which says which games to restart, and a `seat` for them.
        """
        options = options or {}
        chosen, games = self._everywhere, None
        if "reset_mask" in options:
            chosen = np.asarray(options["reset_mask"])
            if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
                raise AddamsError(f"reset_mask must be {self.num_envs} booleans")
            games = chosen.nonzero()[0]
        elif seed is None and self._np_random is None:
            seed = checked_seed(None)
        observation, _ = self._learners.reset(seed, games, options.get("seat"))
        if seed is not None and np.ndim(seed) == 0:
            super().reset(seed=int(seed))
        elif seed is not None:  # SyncVectorEnv too reports a seed for each game
            self._np_random = np.random.default_rng([int(s) for s in seed if s is not None])
            self._np_random_seed = tuple(seed)  # type: ignore[assignment]
        return observation, self._info(chosen, ~self._everywhere)

    def step(
        self, actions: ArrayLike
    ) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one of `actions` in each game, and then the opponents until the learner must act."""
        seats = self._learners.seats.copy()
        step = self._learners.step(actions)
        if len(step.final_observation):
            is_final = step.terminated | step.truncated
            illegal = None if step.illegal is None else step.illegal & ~is_final
            info = self._info(self._everywhere, illegal) | self._final_info(step, seats, is_final)
        else:
            info = self._info(self._everywhere, step.illegal)
        reward = step.reward.astype(np.float64)
        return step.observation, reward, step.terminated, step.truncated, info

    def set_opponents(self, opponents: Pool) -> None:
        """Use these `opponents`, a policy or a list, in each game that starts from now on."""
        self._learners.set_opponents(opponents)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call the method `name`, which is `set_opponents` or `action_masks`."""
        method = getattr(self, one_of("method", name, ("set_opponents", "action_masks")))
        result = method(*args, **kwargs)
        return (None,) * self.num_envs if result is None else tuple(result)

    def boards(self) -> np.ndarray:
        """The board of each environment's current game, as an index into `game.boards`."""
        return self._learners.boards()

    def action_masks(self) -> np.ndarray:
        """Return the learner's masks, as `num_envs` x actions."""
        return self._learners.action_masks()

    def render(self) -> None:
        """Only warn, because this environment can't render."""
        logger.warn(NO_RENDER_MODE)

    def _info(self, present: np.ndarray, illegal: np.ndarray | None) -> dict[str, Any]:
        return self._entries(present, self.action_masks(), self._learners.seats.copy(), illegal)

    def _final_info(self, step: LearnerStep, seats: np.ndarray, is_final: np.ndarray) -> dict:
        views = np.empty(self.num_envs, object)
        views[step.ended] = np.fromiter(step.final_observation, object, len(step.ended))
        masks = np.zeros(step.action_mask.shape, np.int8)
        masks[step.ended, WAIT] = 1
        illegal = None if step.illegal is None else step.illegal & is_final
        last = self._entries(is_final, masks, seats * is_final, illegal)
        marks = {"_final_obs": is_final, "_final_info": is_final.copy()}
        return {"final_obs": views, "final_info": last, **marks}

    def _entries(
        self, present: np.ndarray, masks: np.ndarray, seats: np.ndarray, illegal: np.ndarray | None
    ) -> dict[str, Any]:
        """Gymnasium pairs each key with `_key`, which says for which games it holds."""
        info = {"action_mask": masks, "_action_mask": present.copy()}
        info["seat"], info["_seat"] = seats, present.copy()
        if illegal is not None and self._learners.replaces_illegal:
            info["illegal_action"], info["_illegal_action"] = illegal, present.copy()
        return info
