"""Times training, beside stock MaskablePPO on PettingZoo's Connect Four."""

import itertools
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from addams_agents import load_policy
from addams_agents.sb3 import AddamsVecEnv
from addams_agents.training.config import load_config
from addams_agents.training.trainer import train, updates
from addams_env import Game

GAMES, ROLLOUT, MINIBATCH, EPOCHS, LAYERS = 1024, 32, 2048, 2, [128, 64]
_STEPS = 3 * GAMES * ROLLOUT
_UPDATES, _UPDATES_A_PASS = 26, 8
_TUNING: dict[str, Any] = {"learning_rate": 1.5e-3, "gamma": 1.0, "gae_lambda": 0.85}


class ConnectFour(gymnasium.Env):
    """One learner against a random opponent."""

    observation_space = gymnasium.spaces.Box(0, 1, (84,), np.int8)
    action_space = gymnasium.spaces.Discrete(7)

    def __init__(self) -> None:
        self._env = pettingzoo.make("aec", "classic/connect_four-v3")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._env.reset()
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        env = self._env
        env.step(action)
        if not env.terminations["player_0"]:
            legal = env.observe("player_1")["action_mask"].nonzero()[0]
            env.step(legal[int(self.np_random.random() * len(legal))])
        return self._observe(), env.rewards["player_0"], env.terminations["player_0"], False, {}

    def action_masks(self) -> np.ndarray:
        return self._mask

    def _observe(self) -> np.ndarray:
        seen = self._env.observe("player_0")
        self._mask = seen["action_mask"]
        return seen["observation"].ravel()


class SharedTrunk(BaseFeaturesExtractor):
    """Gives stock MaskablePPO the network that `addams train` uses."""

    def __init__(self, space: gymnasium.spaces.Box) -> None:
        super().__init__(space, LAYERS[-1])
        self.layers = torch.nn.Sequential(*create_mlp(space.shape[0], -1, LAYERS))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations)


def _stock_seconds(env: VecEnv, network: dict[str, Any], before_clock: Any = None) -> float:
    sizes: Any = {"n_steps": ROLLOUT, "batch_size": MINIBATCH, "n_epochs": EPOCHS}
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=network, seed=0, **sizes, **_TUNING)
    model.learn(GAMES * ROLLOUT)
    if before_clock:
        before_clock()
    start = time.perf_counter()
    model.learn(_STEPS, reset_num_timesteps=False)
    return time.perf_counter() - start


def connect_four_rate() -> float:
    network = {"features_extractor_class": SharedTrunk, "net_arch": []}
    return _STEPS / _stock_seconds(DummyVecEnv([ConnectFour] * GAMES), network)


def environment_share(game: Game) -> tuple[float, float]:
    """Stock MaskablePPO's rate against `heuristic`, and the share of its time in the VecEnv."""
    spent: list[float] = []

    class Timed(AddamsVecEnv):
        def step_wait(self) -> Any:
            start = time.perf_counter()
            result = super().step_wait()
            spent.append(time.perf_counter() - start)
            return result

    env = Timed(game, GAMES, opponents=load_policy("heuristic", game))
    seconds = _stock_seconds(env, {"net_arch": LAYERS}, spent.clear)
    return _STEPS / seconds, sum(spent) / seconds


def train_rate(game: Game) -> float:
    """The learner's steps a second in `addams train`, on observations, against `random`."""
    config = load_config(
        game=game.name,
        options={"players": game.players},
        opponents="random",
        steps=_STEPS,
        threads=1,
        network={"architecture": "perceptron", "layers": LAYERS},
        learning={
            "games": GAMES,
            "rollout": ROLLOUT,
            "minibatch": MINIBATCH,
            "epochs": EPOCHS,
            **_TUNING,
        },
        evaluation={"times": 1, "games": 12},
    )
    with tempfile.TemporaryDirectory() as folder:
        progress, _ = train(config, Path(folder, "run")).load_checkpoint()
    return progress.steps / progress.seconds


def self_play_rate(game: Game, is_default: bool) -> float:
    """Steps a second of `addams train` on every core, between evaluations.

    Unless `is_default`, it has the network and the sizes of examples/jax_ppo.py.
    """
    like_peer: dict[str, Any] = {
        "network": {"architecture": "perceptron", "layers": LAYERS},
        "learning": {"games": 2048, "rollout": 16, "minibatch": 2048, "epochs": 1},
    }
    settings = {} if is_default else like_peer
    config = load_config(game=game.name, options=game.json_options(), steps=10**10, **settings)
    with tempfile.TemporaryDirectory() as folder:
        run = itertools.islice(updates(config, folder), _UPDATES)
        marks = [(each.steps, time.perf_counter()) for each in run]
    steps, seconds = np.diff(marks[1::_UPDATES_A_PASS], axis=0).T
    return max(steps / seconds)
