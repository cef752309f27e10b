"""TorchRL's PPO, with masks, against random play on the compiled vector environment."""

import gymnasium
import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from tensordict import TensorDict
from tensordict.nn import TensorDictModule, TensorDictSequential
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import addams_env
from addams_agents import evaluate

GAME = "card_game_hand"
ENVS, STEPS, UPDATES = 512, 32, 20
EPOCHS, MINIBATCH = 2, 1024


def network(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, outputs))


def main() -> None:
    torch.manual_seed(0)
    game = addams_env.game(GAME)
    # GymWrapper starts with a few steps that ignore the mask, so illegal moves can't be left to
    # raise. They are flagged instead, and the loop below checks that the learner makes none.
    # Under SAME_STEP no row is spent on waiting for its next deal.
    games = gymnasium.make_vec(
        f"addams/{GAME}-v0", ENVS, on_illegal="random", autoreset_mode=AutoresetMode.SAME_STEP
    )
    env = GymWrapper(games, categorical_action_encoding=True)
    env.set_seed(0)

    inputs, actions = game.observation_layout.size, len(game.action_names)
    actor = ProbabilisticActor(
        TensorDictSequential(
            TensorDictModule(network(inputs, actions), ["observation"], ["logits"]),
            TensorDictModule(lambda mask: mask.bool(), ["action_mask"], ["mask"]),
        ),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(network(inputs, 1), in_keys=["observation"])
    advantage = GAE(gamma=1.0, lmbda=0.85, value_network=critic, average_gae=True)
    objective = ClipPPOLoss(actor, critic, entropy_coeff=0.01)
    optimizer = torch.optim.Adam(objective.parameters(), lr=2e-3)

    frames = ENVS * STEPS
    collector = Collector(
        env,
        actor,
        frames_per_batch=frames,
        total_frames=frames * UPDATES,
        auto_register_policy_transforms=False,
    )
    for rollout in collector:
        if rollout["next", "illegal_action"].any():
            raise RuntimeError("the learner made an illegal move")
        with torch.no_grad():
            rollout = advantage(rollout).flatten()
        for _ in range(EPOCHS):
            for rows in torch.randperm(frames).split(MINIBATCH):
                losses = objective(rollout[rows])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()

    @torch.no_grad()
    def policy(observations: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        seen = TensorDict(
            observation=observations.astype(np.float32), action_mask=masks, batch_size=len(masks)
        )
        return actor.get_dist(seen).sample().numpy()

    result = evaluate(game, policy, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
