"""PPO: sb3-contrib's MaskablePPO makes the updates, given a policy class and a rollout buffer."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy import ndarray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger
from torch import Tensor

from addams_agents.sb3 import AddamsVecEnv
from addams_agents.training.agent import Agent
from addams_agents.training.experience import Experience
from addams_agents.training.learner import MAX_GRADIENT_NORM, Learner
from addams_agents.training.networks import log_probabilities
from addams_agents.training.schema import Config
from addams_env import AddamsError
from addams_env.runtime import arrays


class PPO(Learner):
    def __init__(self, agent: Agent, config: Config, rng: np.random.Generator) -> None:
        super().__init__(agent, config, rng)
        ppo = config.ppo
        self.model = MaskablePPO(
            _Policy,
            AddamsVecEnv(agent.game, 1),
            learning_rate=lambda _: self.learning_rate,
            n_steps=1,
            n_epochs=ppo.epochs,
            gamma=ppo.gamma,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip_range,
            vf_coef=ppo.value_weight,
            max_grad_norm=MAX_GRADIENT_NORM,
            rollout_buffer_class=_Buffer,
            policy_kwargs={"agent": agent, "net_arch": []},
            device=agent.device,
        )
        self.model.env = None  # it only gave the spaces: the trainer plays the games
        self.model.policy.optimizer = self.optimizer
        self.model.set_logger(Logger(None, []))

    def learn(self, experience: Experience) -> Mapping[str, float]:
        model, ppo = self.model, self.config.ppo
        model.ent_coef = self.between(ppo.entropy, ppo.final_entropy)
        model.rollout_buffer.fill(experience, self.minibatches)  # type: ignore[attr-defined]
        model.train()
        logged = {k.removeprefix("train/"): v for k, v in model.logger.name_to_value.items()}
        del logged["n_updates"]
        return {**logged, "entropy_bonus": model.ent_coef}


class _Buffer(MaskableRolloutBuffer):
    """SB3's own takes each game's steps for one seat's."""

    def fill(
        self, experience: Experience, minibatches: Callable[[Experience], Iterator[ndarray]]
    ) -> None:
        self._experience, self._minibatches = experience, minibatches
        self.values = experience.notes["value"]
        self.advantages = experience.advantages(self.values, self.gamma, self.gae_lambda)
        self.returns = self.values + self.advantages

    def get(self, batch_size: int | None = None) -> Any:
        """In place of observations, a sample says which rows to recall."""
        seen = self._experience
        columns = seen.action, self.values, seen.notes["log_chance"], self.advantages, self.returns
        for rows in self._minibatches(seen):
            parts = (self.to_torch(c.take(rows, 0), False) for c in (*columns, seen.action_mask))
            yield MaskableRolloutBufferSamples((seen, rows), *parts)  # type: ignore[arg-type]


class _Policy(MaskableActorCriticPolicy):
    """Our network in SB3's clothes. `predict` takes raw observations, whatever the network does."""

    def __init__(self, *args: Any, agent: Agent, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.action_net, self.value_net
        self._agent, self.network = agent, agent.network

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        experience, rows = obs

        def on(part: slice) -> tuple[Tensor, Tensor, Tensor]:
            scores, values = self._agent.recall(experience, rows[part])
            logs = log_probabilities(scores, action_masks[part].bool())
            return values, logs.gather(1, actions[part, None])[:, 0], -(logs.exp() * logs).sum(1)

        values, chosen, entropy = self._agent.share(on, len(rows))
        return values, chosen, entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        agent = self._agent
        if agent.memory_size:
            raise AddamsError("a network with a memory plays through load_policy, not predict")
        if action_masks is None:
            if agent.reader:
                raise AddamsError("clues describe legal actions, so pass action_masks")
            action_masks = np.ones((len(obs), len(agent.game.action_names)), np.int8)
        seen = arrays.decisions(agent.game, obs.cpu().numpy(), np.atleast_2d(action_masks))
        inputs = agent.reader.features(*seen) if agent.reader else seen[0]
        logs = log_probabilities(agent.run(inputs, seen[1])[0], agent.tensor(seen[1]).bool())
        return self.action_dist.proba_distribution(logs)
