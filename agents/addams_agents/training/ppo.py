"""PPO on sb3-contrib's MaskablePPO, with a pull towards a slowly moving copy of its own network.

That is magnetic mirror descent (arXiv 2206.05825), and the copy is the magnet. Plain self-play goes
round in circles where choices are secret. The magnet damps that, and is what a run gives.
"""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import explained_variance
from torch import Tensor, nn

from addams_agents.sb3 import AddamsVecEnv
from addams_agents.training.agent import Agent
from addams_agents.training.experience import Experience
from addams_agents.training.learner import MAX_GRADIENT_NORM, Learner
from addams_agents.training.networks import log_probabilities
from addams_agents.training.ppo_loss import FIGURES, Targets, Weights, loss_gradients
from addams_agents.training.schema import Config
from addams_env import AddamsError
from addams_env.runtime import arrays

_ROWS_FOR_EACH_PULLED = 4  # the pull is smooth, so a few rows tell it, and the magnet runs on those
_UPDATES_FOR_EACH_LAGGED = 4  # early on, so that a short run's magnet isn't its untrained network
_TINY = 1e-8


class PPO(Learner):
    def __init__(self, agent: Agent, config: Config, rng: np.random.Generator) -> None:
        super().__init__(agent, config, rng)
        self.magnet = copy.deepcopy(self.network).eval() if config.ppo.pull else None
        self.model = _Model(self)

    @property
    def playing_network(self) -> nn.Module:
        return self.network if self.magnet is None else self.magnet

    def learn(self, experience: Experience) -> Mapping[str, float]:
        model, ppo = self.model, self.config.ppo
        model.ent_coef, model.experience = self.between(ppo.entropy, ppo.final_entropy), experience
        model.train()
        if self.magnet is not None:
            lag = 1 + self.steps / experience.steps / _UPDATES_FOR_EACH_LAGGED
            _move_towards(self.magnet, self.network, max(ppo.magnet_rate, 1 / lag))
        return dict(model.logger.name_to_value)


class _Model(MaskablePPO):
    """SB3's own rollouts take each game's steps for one seat's, so it is given `experience`."""

    experience: Experience

    def __init__(self, learner: PPO) -> None:
        settings, self._learner = learner.config.learning, learner
        super().__init__(
            _Policy,
            AddamsVecEnv(learner.agent.game, 1),
            n_steps=1,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            vf_coef=settings.value_weight,
            max_grad_norm=MAX_GRADIENT_NORM,
            policy_kwargs={"learner": learner, "net_arch": []},
            device=learner.agent.device,
        )
        self.env = None  # it only gave the spaces: the trainer plays the games
        self.set_logger(Logger(None, []))

    def train(self) -> None:
        learner, seen, ppo = self._learner, self.experience, self._learner.config.ppo
        values = seen.notes["value"]
        advantages = seen.advantages(values, self.gamma, self.gae_lambda)
        returns, figures = values + advantages, []
        pull = ppo.pull * _ROWS_FOR_EACH_PULLED
        weights = Weights(*map(float, (ppo.clip_range, self.vf_coef, self.ent_coef, pull)))
        columns = seen.action_mask, seen.action, seen.notes["log_chance"], advantages, returns
        for batches in self._groups_of_minibatches():
            targets = Targets(*(column.take(batches, 0) for column in columns))
            targets.advantages[:] -= targets.advantages.mean(1, keepdims=True)
            targets.advantages[:] /= targets.advantages.std(1, ddof=1, keepdims=True) + _TINY
            for rows, magnet, *own in zip(batches, self._magnet(batches), *targets, strict=True):
                figures.append(self._descend(rows, magnet, Targets(*own), weights))

        means = dict(zip(FIGURES, np.mean(figures, axis=0), strict=True))
        loss = means["policy_gradient_loss"] + means["pull"]
        loss += self.vf_coef * means["value_loss"] + self.ent_coef * means["entropy_loss"]
        explained = explained_variance(values[seen.ready], returns[seen.ready])
        rates = {"learning_rate": learner.learning_rate, "entropy_bonus": self.ent_coef}
        others = {"loss": loss, "explained_variance": explained, "clip_range": ppo.clip_range}
        for name, value in (means | rates | others).items():
            self.logger.record(name, value)

    def _groups_of_minibatches(self) -> Iterator[ndarray]:
        """Each is minibatches x rows: enough to give the magnet one minibatch's worth of rows."""
        for _ in range(self.n_epochs):
            batches = np.array(list(self._learner.minibatches(self.experience)))
            yield from np.array_split(batches, -(-len(batches) // _ROWS_FOR_EACH_PULLED))

    def _magnet(self, batches: ndarray) -> ndarray:
        """Its scores for the first rows of each minibatch: minibatches x those rows x actions."""
        learner, seen = self._learner, self.experience
        if learner.magnet is None:
            return np.empty((len(batches), 0, seen.action_mask.shape[1]), np.float32)
        rows = batches[:, : -(-batches.shape[1] // _ROWS_FOR_EACH_PULLED)].ravel()
        given = [seen.inputs.take(rows, 0), seen.action_mask.take(rows, 0)]
        given += [seen.notes["memory"][rows]] if learner.agent.memory_size else []
        scores = learner.agent.predict(*given, network=learner.magnet)[0]
        return scores.reshape(len(batches), -1, scores.shape[1])

    def _descend(
        self, rows: ndarray, magnet: ndarray, targets: Targets, weights: Weights
    ) -> ndarray:
        """One step of the optimiser. Returns the means of the `FIGURES`."""
        figures = []

        def by_outputs(part: slice, scores: ndarray, values: ndarray) -> list[ndarray]:
            own = Targets(*(column[part] for column in targets))
            *gradients, sums = loss_gradients(scores, values, magnet[part], own, weights)
            figures.append(sums)
            return [each / np.float32(len(rows)) for each in gradients]

        self._learner.agent.backward(self.experience, rows, by_outputs)
        self._learner.step_optimizer()
        return np.sum(figures, axis=0) / len(rows)


@torch.no_grad()
def _move_towards(slow: nn.Module, quick: nn.Module, rate: float) -> None:
    for ours, theirs in zip(slow.state_dict().values(), quick.state_dict().values(), strict=True):
        ours.copy_(ours.lerp(theirs, rate) if ours.is_floating_point() else theirs)


class _Policy(MaskableActorCriticPolicy):
    """The run's network in SB3's clothes. It takes raw observations, whatever the network does."""

    def __init__(self, *args: Any, learner: PPO, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.action_net, self.value_net
        self._agent, self.network = learner.agent, learner.playing_network
        self.optimizer, self.needs_masks = learner.optimizer, learner.agent.has_clues

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        if action_masks is None and self.needs_masks:
            raise AddamsError("clues describe legal actions, so pass action_masks")
        return self.action_dist.proba_distribution(self._run(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> Tensor:
        return self._run(obs, None)[1][:, None]

    def _run(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        """The logarithms of the actions' probabilities, and the values."""
        agent = self._agent
        if agent.memory_size:
            raise AddamsError("a network with a memory plays through load_policy, not predict")
        if masks is None:
            masks = np.ones((len(observations), len(agent.game.action_names)), np.int8)
        seen, masks = arrays.decisions(agent.game, observations.cpu(), np.atleast_2d(masks))
        inputs = agent.reader.features(seen, masks) if agent.reader else seen
        scores, values = agent.run(inputs, masks, network=self.network)
        return log_probabilities(scores, agent.tensor(masks).bool()), values
