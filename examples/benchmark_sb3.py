"""Stock MaskablePPO in the benchmark. From the top folder of the checkout:

addams benchmark --trainer examples.benchmark_sb3:train --out runs/maskable
"""

from collections.abc import Iterator
from typing import Any

from sb3_contrib import MaskablePPO

from addams_agents import sb3_policy
from addams_agents.sb3 import AddamsVecEnv
from addams_env import Game

SETTINGS: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 2048,
    "n_epochs": 1,
    "learning_rate": 1e-3,
    "gamma": 1.0,
    "ent_coef": 0.05,
    "device": "cpu",
}


def train(game: Game, steps: int, seed: int) -> Iterator[tuple[int, MaskablePPO]]:
    envs = AddamsVecEnv(game, 1024, seed=seed)
    model = MaskablePPO("MlpPolicy", envs, seed=seed, **SETTINGS)
    envs.set_opponents(sb3_policy(model, game))  # self-play, by the model's newest weights
    while model.num_timesteps < steps:
        model.learn(1, reset_num_timesteps=False)  # one rollout, and one update
        yield model.num_timesteps, model
