"""A learner of your own may freeze, hook or replace parts of the default network."""

import numpy as np
import pytest
import torch

from addams_agents.training.building import build_learner
from addams_agents.training.config import load_config
from addams_agents.training.ppo import PPO
from addams_agents.training.rollouts import Rollouts

GAMES, ROLLOUT = 128, 8  # enough rows for two threads


class Own(PPO):
    pass


@pytest.fixture
def learner():
    sizes = {"network": {"layers": [8]}, "learning": {"games": GAMES, "rollout": ROLLOUT}}
    config = load_config(game="card_game_hand", learner=f"{__name__}:Own", threads=2, **sizes)
    return build_learner(config, np.random.default_rng(0))


def experience_of(learner):
    seats = {"live_share": 1, "opponents": []}
    games = Rollouts(
        learner.agent.game, GAMES, seed=0, threads=1, reader=learner.agent.reader, **seats
    )
    return games.collect(learner.choose, ROLLOUT)


def by_recall(learner, experience):
    outputs = learner.agent.recall(experience, np.arange(len(experience)))
    learner.descend(sum(output.sum() for output in outputs))


@pytest.mark.parametrize("learn", [PPO.learn, by_recall])
def test_frozen_weights_stay_as_they_are_and_the_others_learn(learner, learn):
    network, experience = learner.network, experience_of(learner)
    learn(learner, experience)
    network.requires_grad_(False).head.requires_grad_(True)
    before = {name: weights.clone() for name, weights in network.named_parameters()}
    learn(learner, experience)
    moved = {name for name, now in network.named_parameters() if not now.equal(before[name])}
    assert moved == {"head.weight", "head.bias"}


def test_a_replaced_layer_plays_and_gets_its_gradients(learner):
    learner.network.critic = torch.nn.Sequential(layer := torch.nn.Linear(8, 1), torch.nn.Sigmoid())
    experience = experience_of(learner)
    assert (experience.notes["value"] > 0).all()
    by_recall(learner, experience)
    assert layer.bias.grad > 0


def test_a_hook_is_called_when_the_learner_plays(learner):
    learner.network.critic.register_forward_hook(lambda _layer, _inputs, values: 0 * values + 5)
    assert (experience_of(learner).notes["value"] == 5).all()
