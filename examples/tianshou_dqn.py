"""Tianshou's DQN, with masks, against random play. An illegal move would raise."""

import gymnasium
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import addams_env
from addams_agents import evaluate

GAME = "card_game_hand"
ENVS, STEPS = 64, 100_000


def make_env() -> gymnasium.Env:
    """Tianshou looks for the mask in the observation, under the name `mask`."""
    env = gymnasium.make(f"addams/{GAME}-v0")
    masks = env.get_wrapper_attr("action_masks")
    mask_space = gymnasium.spaces.MultiBinary(len(env.get_wrapper_attr("action_names")))
    space = gymnasium.spaces.Dict(obs=env.observation_space, mask=mask_space)
    return gymnasium.wrappers.TransformObservation(
        env, lambda o: {"obs": o, "mask": masks()}, space
    )


def main() -> None:
    torch.manual_seed(0)
    np.random.seed(0)
    game = addams_env.game(GAME)
    envs = DummyVectorEnv([make_env] * ENVS)
    envs.seed(0)
    network = Net(
        state_shape=game.observation_layout.size,
        action_shape=len(game.action_names),
        hidden_sizes=[64, 64],
        dueling_param=({}, {}),
    )
    chooser = DiscreteQLearningPolicy(
        model=network, action_space=envs.action_space[0], eps_training=0.2
    )
    algorithm = DQN(
        policy=chooser,
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=0.97,
        n_step_return_horizon=5,
        target_update_freq=50,
    )
    collector = Collector(algorithm, envs, VectorReplayBuffer(STEPS, ENVS), exploration_noise=True)
    algorithm.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=STEPS,
            collection_step_num_env_steps=1024,
            update_step_num_gradient_steps_per_sample=1 / 64,
            batch_size=256,
            show_progress=False,
        )
    )

    @torch.no_grad()
    def policy(observations: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return chooser(Batch(obs=Batch(obs=observations, mask=masks), info={})).act

    result = evaluate(game, policy, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
