"""RLlib's PPO (new API stack) in masked self-play: both seats share one module.

It runs two env runners on a local Ray. An illegal move would raise and end the run.
"""

from typing import Any

import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env
from torch import nn

import addams_env
from addams_agents import evaluate
from addams_agents.local_ray import local_ray

GAME = "card_game_hand"
ITERATIONS = 12


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    observation_space: Any  # a Dict of `observation` and `action_mask`
    action_space: Any

    def setup(self) -> None:
        (inputs,) = self.observation_space["observation"].shape
        # Linear layers, because they learn the most from the few games of a short run.
        self.actor, self.critic = nn.Linear(inputs, int(self.action_space.n)), nn.Linear(inputs, 1)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, torch.Tensor]:
        seen = batch[Columns.OBS]
        logits = self.actor(seen["observation"].float())
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.critic(batch[Columns.OBS]["observation"].float()).squeeze(-1)


def train() -> Any:
    register_env(GAME, lambda _: ParallelPettingZooEnv(addams_env.parallel_env(GAME)))
    algorithm = (
        PPOConfig()
        .environment(GAME, disable_env_checking=True)  # RLlib's check plays without the mask
        .env_runners(num_env_runners=2, num_envs_per_env_runner=16)
        .fault_tolerance(restart_failed_env_runners=False)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
        .training(
            train_batch_size_per_learner=2048,
            minibatch_size=512,
            num_epochs=2,
            lr=1.5e-2,
            gamma=1.0,
            lambda_=0.7,
            use_kl_loss=False,
        )
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(ITERATIONS):
        algorithm.train()
    module = algorithm.get_module("shared")
    algorithm.stop()
    return module


def main() -> None:
    with local_ray(cpus=2):  # on a cluster, call ray.init() instead
        module = train()

    def policy(observations: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        seen = {"observation": torch.tensor(observations), "action_mask": torch.tensor(masks)}
        logits = module.forward_inference({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS]
        return torch.distributions.Categorical(logits=logits).sample().numpy()

    result = evaluate(GAME, policy, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
