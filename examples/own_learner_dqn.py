"""A learner of your own: DQN. The trainer adds self-play, evaluation, saving and resuming."""

import copy
import tempfile
from typing import Any

import numpy as np
import torch

import addams_agents
from addams_agents.training.config import load_config
from addams_agents.training.experience import Decisions, Experience
from addams_agents.training.learner import Learner
from addams_agents.training.trainer import train

SCALE = 50  # a saved policy samples from its scores' softmax, so scores are 50 times the Q-values


class DQN(Learner):
    """Thousands of games side by side give varied data, so it needs no replay buffer."""

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.target = copy.deepcopy(self.network)  # a module, so the checkpoint holds it

    def choose(self, decisions: Decisions) -> np.ndarray:
        scores, _ = self.look(decisions)
        explores = self.rng.random((len(scores), 1)) < self.between(0.3, 0.02)
        scores = np.where(explores, self.rng.random(scores.shape), scores)
        return np.where(decisions.action_mask, scores, -np.inf).argmax(axis=1)

    def learn(self, seen: Experience) -> dict[str, float]:
        agent = self.agent
        with torch.no_grad():
            scores, values = agent.run(seen.inputs, seen.action_mask, network=self.target)
        best = np.where(seen.action_mask, (values[:, None] + scores / SCALE).cpu(), -np.inf).max(1)
        targets = best + seen.advantages(best, self.config.learning.gamma, 0.8)  # Q(lambda)
        for rows in self.minibatches(seen):
            scores, values = agent.recall(seen, rows)
            taken = values + scores[np.arange(len(rows)), seen.action[rows]] / SCALE
            self.descend(loss := torch.nn.functional.mse_loss(taken, agent.tensor(targets[rows])))
        self.target.load_state_dict(self.network.state_dict())
        return {"loss": loss.item()}


# Or, from this folder: addams train GAME --clues --learner own_learner_dqn:DQN
if __name__ == "__main__":
    config = load_config(
        game="card_game_hand",
        learner="own_learner_dqn:DQN",
        network={"inputs": "clues-v1"},  # on the observation, a run this short wins only about 60%
        opponents="random",
        steps=1_500_000,
    )
    with tempfile.TemporaryDirectory() as folder:
        run = train(config, folder)
        result = addams_agents.evaluate("card_game_hand", run.best, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")
