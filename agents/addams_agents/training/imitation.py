"""Learning to choose as a teacher does, in the positions that the learner's own play reaches."""

from collections.abc import Mapping

import numpy as np
from numpy import ndarray
from torch.nn.functional import mse_loss

from addams_agents.policies.play import Seated
from addams_agents.training.agent import Agent
from addams_agents.training.experience import Experience
from addams_agents.training.learner import Learner
from addams_agents.training.networks import log_probabilities
from addams_agents.training.schema import Config
from addams_env import AddamsError


class Taught(Learner):
    """Learns to give each action the probability that a subclass's `targets` does."""

    taught_share: float  # of the choices, which get a target

    def targets(self, observations: ndarray, masks: ndarray) -> ndarray:
        """The probability that each action should have."""
        raise NotImplementedError

    def learn(self, experience: Experience) -> Mapping[str, float]:
        """The critic learns from every decision, and the actor from those that have a target."""
        agent, settings, masks = self.agent, self.config.learning, experience.action_mask
        values = experience.notes["value"]
        returns = values + experience.advantages(values, settings.gamma, settings.gae_lambda)
        choices = experience.ready[masks[experience.ready].sum(axis=1) > 1]
        taught = self.rng.permutation(choices)[: int(np.ceil(self.taught_share * len(choices)))]
        targets = np.zeros(masks.shape, np.float32)
        if len(taught):
            targets[taught] = self.targets(experience.observation[taught], masks[taught])
        losses = []
        for _ in range(settings.epochs):
            for rows in self.minibatches(experience):
                scores, estimates = agent.recall(experience, rows)
                wanted = agent.tensor(targets[rows])
                logs = log_probabilities(scores, agent.tensor(masks[rows]).bool())
                policy_loss = -(wanted * logs).sum() / wanted.sum().clamp(min=1)
                value_loss = mse_loss(estimates, agent.tensor(returns[rows]))
                self.descend(policy_loss + settings.value_weight * value_loss)
                losses.append((policy_loss.item(), value_loss.item()))
        return dict(zip(("cross_entropy", "value_loss"), np.mean(losses, axis=0), strict=True))


class Imitation(Taught):
    def __init__(self, agent: Agent, config: Config, rng: np.random.Generator) -> None:
        super().__init__(agent, config, rng)
        name, self.taught_share = config.imitation.teacher, config.imitation.share
        self._teacher = Seated(name, agent.load_policy(name), rng, " as the teacher")
        if self._teacher.policy.has_memory:
            raise AddamsError(
                f"the teacher {name} has a memory, so it can't judge single positions"
            )

    def targets(self, observations: ndarray, masks: ndarray) -> ndarray:
        given = self._teacher.probabilities(self.agent.game, observations, masks)
        return (
            self._teacher.one_hot(self.agent.game, observations, masks) if given is None else given
        )
