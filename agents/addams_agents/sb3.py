"""A Stable-Baselines3 VecEnv on the compiled batch. It lives here because it imports torch."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from addams_agents.policies.loader import Source, load_policy
from addams_agents.policies.sb3_model import is_sb3_model, sb3_policy
from addams_env import AddamsError, Game
from addams_env.adapters.learner import LearnerBatch
from addams_env.support.pickling import OwnsArrays


class AddamsVecEnv(OwnsArrays, VecEnv):
    """A Stable-Baselines3 `VecEnv`, in which the model plays one seat in each of many games.

    It gives MaskablePPO its masks. When a game ends, its info has `terminal_observation`,
    `TimeLimit.truncated` and `episode`.

    Args:
        game: The name of a game, or a `Game`.
        num_envs: The number of games.
        seed: The seed of the first reset.
        opponents: A policy, its name, its file or an SB3 model. With a list of them, each opponent
            is drawn from the list at the start of each game. By default they play at random.
        **options: The game's own options, such as `players`, and any of those below.

    Keyword Args:
        seat: The model's seat. By default it is drawn for each game.
        flatten: False gives a `Dict` of named fields, for `MultiInputPolicy`.
        on_illegal: `"random"` replaces illegal actions, for an algorithm that knows no masks.
        dtype: The type of the observations. Keep the default, float32, under `VecNormalize`.
        threads: The most cores to use.
    """

    render_mode = None

    def __init__(
        self,
        game: str | Game,
        num_envs: int,
        *,
        seed: int | None = None,
        opponents: Source | Sequence[Source] | None = None,
        **options: Any,
    ) -> None:
        self.learners = LearnerBatch(game, num_envs, **options)
        self.game, self.num_envs = self.learners.game, num_envs
        self._threads = options.get("threads")
        self.set_opponents(opponents)
        actions = gymnasium.spaces.Discrete(len(self.game.action_names))
        super().__init__(num_envs, self.learners.form.space(), actions)
        self._next_seed = seed
        self._actions = np.zeros(num_envs, np.int64)

    def set_opponents(self, opponents: Source | Sequence[Source] | None) -> None:
        """Use these `opponents` in each game that starts from now on. Names and files work too."""
        load: Any = functools.cache(self._load)  # a repeated entry is then asked once a step
        pool: Any = opponents if isinstance(opponents, list | tuple) else [opponents]
        pool = [load(p) if isinstance(p, str | os.PathLike) or is_sb3_model(p) else p for p in pool]
        self.learners.set_opponents(None if opponents is None else pool)

    def _load(self, source: Any) -> Any:
        if is_sb3_model(source):
            return sb3_policy(source, self.game)
        return load_policy(source, self.game, threads=self._threads)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Unlike SB3's `seed + index`, neighbouring seeds share no game."""
        if seed is None:  # drawn as SB3 does, so that `set_random_seed` settles it
            seed = int(np.random.randint(0, np.iinfo(np.uint32).max, dtype=np.uint32))
        self._next_seed = seed
        return [seed] * self.num_envs

    def reset(self) -> Any:
        observation, _ = self.learners.reset(self._next_seed)
        self._next_seed = None
        return observation

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        step = self.learners.step(self._actions)
        # SB3 wants a dict for each game, and its wrappers write to them.
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        endings = step.ended.tolist(), step.final_observation, step.lengths.tolist()
        for index, final, length in zip(*endings, strict=True):
            infos[index] = {
                "terminal_observation": final,
                "TimeLimit.truncated": step.truncated.item(index),
                "episode": {"r": step.reward.item(index), "l": length},
            }
        if step.illegal is not None:
            for info, was_illegal in zip(infos, step.illegal.tolist(), strict=True):
                info["illegal_action"] = was_illegal
        return step.observation, step.reward, step.terminated | step.truncated, infos

    def boards(self) -> np.ndarray:
        """The board of each environment's current game, as an index into `game.boards`."""
        return self.learners.boards()

    def action_masks(self) -> np.ndarray:
        """Return the model's masks, as `num_envs` x actions."""
        return self.learners.action_masks()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        if method_name == "set_opponents":
            if indices is not None and set(self._get_indices(indices)) != set(range(self.num_envs)):
                raise AddamsError("all the games of a batch share their opponents: give no indices")
            self.set_opponents(*args, **kwargs)
            return [None] * self.num_envs
        if method_name != "action_masks":
            raise AttributeError(f"the games of a batch have no method {method_name!r}")
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AddamsError("the games of a batch have no attributes of their own to set")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False] * len(list(self._get_indices(indices)))

    def close(self) -> None:
        pass
