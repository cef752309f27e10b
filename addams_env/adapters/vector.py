"""Gymnasium's vector interface, on the compiled batch."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from addams_env.adapters.learner import LearnerBatch, LearnerStep
from addams_env.engine.contract import WAIT
from addams_env.errors import AddamsError
from addams_env.game import Game


class AddamsVectorEnv(VectorEnv):
    """One learner in each of `num_envs` games. A finished game restarts in the same step."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP, "render_modes": []}  # noqa: RUF012
    autoreset_mode = AutoresetMode.SAME_STEP  # TorchRL reads it here, as on SyncVectorEnv

    def __init__(
        self, game: str | Game, num_envs: int = 1, render_mode: None = None, **options: Any
    ) -> None:
        if render_mode is not None:
            raise AddamsError('to render many games, pass vectorization_mode="sync" to make_vec')
        self._learners = LearnerBatch(game, num_envs, **options)
        self.game = self._learners.game
        self.num_envs = num_envs
        self.single_observation_space = self.game.observation_layout.space()
        self.single_action_space = spaces.Discrete(len(self.game.action_names))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._masks: np.ndarray | None = None

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """`seed` is one for the whole batch, or a list with one for each game."""
        if options and "reset_mask" in options:
            raise AddamsError("reset_mask is not supported: finished games restart by themselves")
        observation, self._masks = self._learners.reset(seed)
        return observation, self._info()

    def step(
        self, actions: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        seats = self._learners.seats.copy()
        step = self._learners.step(actions)
        self._masks = step.action_mask
        info = self._info()
        is_final = step.terminated | step.truncated
        if step.illegal is not None:
            info |= _entries(~is_final, illegal_action=step.illegal & ~is_final)
        if len(step.ended):
            info |= self._final_info(step, seats, is_final)
        reward = step.reward.astype(np.float64)
        return step.observation, reward, step.terminated, step.truncated, info

    def action_masks(self) -> np.ndarray:
        if self._masks is None:
            raise AddamsError("call reset() first")
        return self._masks.copy()

    def _info(self) -> dict[str, Any]:
        everywhere = np.ones(self.num_envs, np.bool_)
        return _entries(
            everywhere, action_mask=self.action_masks(), seat=self._learners.seats.copy()
        )

    def _final_info(self, step: LearnerStep, seats: np.ndarray, is_final: np.ndarray) -> dict:
        views = np.empty(self.num_envs, object)
        views[step.ended] = np.fromiter(step.final_observation, object, len(step.ended))
        masks = np.zeros(step.action_mask.shape, np.int8)
        masks[step.ended, WAIT] = 1
        last = _entries(is_final, action_mask=masks, seat=seats * is_final)
        if step.illegal is not None:
            last |= _entries(is_final, illegal_action=step.illegal & is_final)
        return _entries(is_final, final_obs=views, final_info=last)


def _entries(present: np.ndarray, **values: Any) -> dict[str, Any]:
    """Gymnasium pairs each key with `_key`, which says for which games it holds."""
    return values | {f"_{key}": present.copy() for key in values}
