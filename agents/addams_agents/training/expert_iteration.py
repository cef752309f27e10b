"""Expert iteration: the teacher is the learner's own network, improved by playouts."""

import numpy as np
import torch
from numpy import ndarray

from addams_agents.policies.play import Seated
from addams_agents.policies.trials import marked_actions, play_on, try_actions
from addams_agents.training.agent import Agent
from addams_agents.training.imitation import Taught
from addams_agents.training.learner import draw
from addams_agents.training.networks import MASKED
from addams_agents.training.schema import Config
from addams_env import AddamsError, Batch, Step


class ExpertIteration(Taught):
    def __init__(self, agent: Agent, config: Config, rng: np.random.Generator) -> None:
        super().__init__(agent, config, rng)
        if agent.memory_size:
            raise AddamsError("playouts start in mid-game, so their network can't have a memory")
        self._settings, self.taught_share = config.expert_iteration, config.expert_iteration.share
        self._dealer = Batch(agent.game, 1, seed=0, threads=agent.threads)
        self._dealer.sample_state(self._dealer.reset().observation, rng)  # not every game can

    def targets(self, observations: ndarray, masks: ndarray) -> ndarray:
        """The network's own probabilities, moved towards the actions whose playouts went best."""
        settings = self._settings
        scores = np.where(masks, self._look(observations, masks)[0], MASKED)
        scores = scores * (1 - settings.smoothing)
        # The highest scores after Gumbel noise are a sample without replacement.
        ranks = (-scores - self.rng.gumbel(size=scores.shape)).argsort(axis=1).argsort(axis=1)
        is_tried = (ranks < settings.candidates) & (masks != 0)
        totals = try_actions(
            marked_actions(is_tried),
            settings.worlds,
            lambda rows: self._dealer.sample_state(observations[rows], self.rng),
            self._judge,
        )
        results = totals / settings.worlds
        mean = results.sum(axis=1, keepdims=True) / is_tried.sum(axis=1, keepdims=True)
        improved = scores + is_tried * (results - mean) / settings.temperature
        return torch.tensor(improved).softmax(1).numpy()

    def _judge(self, trials: Batch, step: Step) -> ndarray:
        """Seat 0's reward or, once it has been asked `horizon` times, the critic's estimate."""
        times_asked = np.zeros(len(trials), np.int64)

        def is_at_horizon(games: ndarray, step: Step) -> ndarray:
            times_asked[games] += (step.player == 0) & ~(step.terminated | step.truncated)
            return times_asked[games] == self._settings.horizon

        seated = Seated("playouts", self._sample, self.rng)
        rewards, stopped = play_on(trials, step, seated, is_at_horizon)
        if len(stopped):
            rewards[stopped, 0] = self._look(*trials.observe(games=stopped))[1]
        return rewards[:, 0]

    def _sample(self, observations: ndarray, masks: ndarray, rng: np.random.Generator) -> ndarray:
        return draw(self._look(observations, masks)[0], masks, rng)[0]

    def _look(self, observations: ndarray, masks: ndarray) -> list[ndarray]:
        reader = self.agent.reader
        inputs = reader.features(observations, masks) if reader else observations
        return self.agent.predict(inputs, masks)
