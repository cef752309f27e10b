"""Stock MaskablePPO in the benchmark. From the top folder of the checkout:

addams benchmark --trainer examples.benchmark_sb3:train --out runs/maskable
"""

from collections.abc import Iterator
from typing import Any

import torch
from sb3_contrib import MaskablePPO

from addams_agents import sb3_policy
from addams_agents.sb3 import AddamsVecEnv
from addams_env import Game

SETTINGS: dict[str, Any] = {"n_steps": 32, "batch_size": 2048, "n_epochs": 1, "device": "cpu"}
SETTINGS |= {"learning_rate": 1e-3, "gamma": 1.0, "ent_coef": 0.05}
NETWORK = {"activation_fn": torch.nn.ReLU}


class Draws(AddamsVecEnv):
    """A game that reaches its time limit is a draw, so SB3 must not guess how it would go on."""

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = super().step_wait()
        for info in infos:
            info.pop("TimeLimit.truncated", None)
        return observations, rewards, dones, infos


def train(game: Game, steps: int, seed: int) -> Iterator[tuple[int, MaskablePPO]]:
    torch.backends.mkldnn.set_flags(False)  # oneDNN is slower for a network this small
    torch.distributions.Distribution.set_default_validate_args(False)  # also only for speed
    envs = Draws(game, 1024, seed=seed)
    model = MaskablePPO("MlpPolicy", envs, seed=seed, policy_kwargs=NETWORK, **SETTINGS)
    envs.set_opponents(sb3_policy(model, game))  # self-play, by the model's newest weights
    while model.num_timesteps < steps:
        model.learn(1, reset_num_timesteps=False)  # one rollout, and one update
        yield model.num_timesteps, model
