"""Expert iteration: the teacher is the learner's own network, improved by playouts."""

import numpy as np
import torch
from numpy import ndarray

from addams_agents.policies.play import Seated, play
from addams_agents.training.agent import Agent
from addams_agents.training.imitation import Taught
from addams_agents.training.learner import draw
from addams_agents.training.networks import MASKED
from addams_agents.training.schema import Config
from addams_env import AddamsError, Batch, Step

_TRIALS_AT_ONCE = 8192


class ExpertIteration(Taught):
    def __init__(self, agent: Agent, config: Config, rng: np.random.Generator) -> None:
        super().__init__(agent, config, rng)
        if agent.memory_size:
            raise AddamsError("playouts start in mid-game, so their network can't have a memory")
        self._settings, self.taught_share = config.expert_iteration, config.expert_iteration.share
        self._dealer = Batch(agent.game, 1, seed=0, threads=agent.threads)
        self._dealer.sample_state(self._dealer.reset().observation, rng)  # not every game can

    def targets(self, observations: ndarray, masks: ndarray) -> ndarray:
        """The network's own chances, moved towards the actions whose playouts went best."""
        settings = self._settings
        scores = np.where(masks, self._look(observations, masks)[0], MASKED)
        scores = scores * (1 - settings.smoothing)
        # The highest scores after Gumbel noise are a sample without replacement.
        ranks = (-scores - self.rng.gumbel(size=scores.shape)).argsort(axis=1).argsort(axis=1)
        is_tried = (ranks < settings.candidates) & (masks != 0)
        results = np.zeros(masks.shape)
        at_once = max(_TRIALS_AT_ONCE // (settings.worlds * settings.candidates), 1)
        for start in range(0, len(masks), at_once):
            part = slice(start, start + at_once)
            results[part][is_tried[part]] = self._try(observations[part], is_tried[part])
        mean = results.sum(axis=1, keepdims=True) / is_tried.sum(axis=1, keepdims=True)
        improved = scores + is_tried * (results - mean) / settings.temperature
        return torch.tensor(improved).softmax(1).numpy()

    def _try(self, observations: ndarray, is_tried: ndarray) -> ndarray:
        """The mean result of each action to try. A position's actions meet the same worlds."""
        count = self._settings.worlds
        positions, actions = is_tried.nonzero()
        worlds = self._dealer.sample_state(observations.repeat(count, axis=0), self.rng)
        shared = (positions[:, None] * count + np.arange(count)).ravel()
        results = self._play_on(worlds.clone(games=shared), actions.repeat(count))
        return results.reshape(-1, count).mean(axis=1)

    def _play_on(self, trials: Batch, actions: ndarray) -> ndarray:
        """Seat 0's reward or, once it has been asked `horizon` times, the critic's estimate."""
        times_asked = np.zeros(len(trials), np.int64)

        def is_at_horizon(games: ndarray, step: Step) -> ndarray:
            times_asked[games] += (step.player == 0) & ~(step.terminated | step.truncated)
            return times_asked[games] == self._settings.horizon

        step = trials.step(actions, observe=False)
        results, seated = step.rewards[:, 0].copy(), [Seated("playouts", self._sample, self.rng)]
        for move in play(trials, seated, now=step, until=is_at_horizon):
            results[move.games] = move.step.rewards[:, 0]
        if len(stopped := np.flatnonzero(times_asked == self._settings.horizon)):
            results[stopped] = self._look(*trials.observe(games=stopped))[1]
        return results

    def _sample(self, observations: ndarray, masks: ndarray, rng: np.random.Generator) -> ndarray:
        return draw(self._look(observations, masks)[0], masks, rng)[0]

    def _look(self, observations: ndarray, masks: ndarray) -> list[ndarray]:
        reader = self.agent.reader
        inputs = reader.features(observations, masks) if reader else observations
        with torch.inference_mode():
            return [output.cpu().numpy() for output in self.agent.run(inputs, masks)]
