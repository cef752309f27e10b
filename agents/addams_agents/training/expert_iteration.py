"""Expert iteration: the teacher is the learner's own network, improved by playouts."""

import numpy as np
import torch
from numpy import ndarray

from addams_agents.training.agent import Agent
from addams_agents.training.config import Config
from addams_agents.training.imitation import Imitation
from addams_agents.training.learner import draw
from addams_agents.training.networks import MASKED
from addams_env import AddamsError, Batch

_TRIALS_AT_ONCE = 8192


class ExpertIteration(Imitation):
    def __init__(self, agent: Agent, config: Config, rng: np.random.Generator) -> None:
        super().__init__(agent, config, rng)
        if agent.memory_size:
            raise AddamsError("playouts start in mid-game, so their network can't have a memory")
        self._settings = config.expert_iteration
        self._dealer = Batch(agent.game, 1, seed=0, threads=agent.threads)
        self._dealer.sample_state(self._dealer.reset().observation, rng)  # not every game can

    @property
    def taught_share(self) -> float:
        return self._settings.share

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
        games = np.arange(len(trials))
        results, times_asked = np.zeros(len(games)), np.zeros(len(games), np.int64)
        while len(games):
            step = trials.step(actions, games)
            results[games] = step.rewards[:, 0]
            going = ~(step.terminated | step.truncated)
            games, masks = games[going], step.action_mask[going]
            if not len(games):
                break
            scores, values = self._look(step.observation[going], masks)
            times_asked[games] += step.player[going] == 0
            results[games] = values
            going = times_asked[games] < self._settings.horizon
            games, actions = games[going], draw(scores, masks, self.rng)[0][going]
        return results

    def _look(self, observations: ndarray, masks: ndarray) -> list[ndarray]:
        reader = self.agent.reader
        inputs = reader.features(observations, masks) if reader else observations
        with torch.inference_mode():
            return [output.cpu().numpy() for output in self.agent.run(inputs, masks)]
