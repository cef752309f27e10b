"""`Learner`: a way to improve a network. The trainer does all the rest."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from addams_agents.errors import NotFiniteError
from addams_agents.policies.weights import Tensors
from addams_agents.training.agent import Agent
from addams_agents.training.experience import Decisions, Experience
from addams_agents.training.networks import build_network, load_into, tensors_of
from addams_agents.training.schema import Config
from addams_agents.training.snapshots import converter_for
from addams_env.engine.compile import compiled

MAX_GRADIENT_NORM = 0.5


class Learner:
    """The base class of a learning algorithm for `addams train`.

    A subclass defines `learn`, and may also define `choose`. The trainer plays the games,
    evaluates, and saves. Every attribute that is a torch module or an optimiser is saved in the
    checkpoint.

    Attributes:
        network: The torch module to train.
        optimizer: An Adam optimiser of its parameters.
        agent: It runs the network. `agent.recall(experience, rows)` gives those rows' logits and
            values, with gradients.
        config: The run's settings. Your own are in `config.own`.
        rng: A NumPy `Generator`, seeded by the run.
        progress: The share of the run that is done, from 0 to 1.
        steps: The number of decisions that the run has learned from.
    """

    # A learner whose network is of another kind says how to build it, and to make a policy of it.
    build_network = staticmethod(build_network)
    converter_for = staticmethod(converter_for)

    def __init__(self, agent: Agent, config: Config, rng: np.random.Generator) -> None:
        self.agent, self.config, self.rng = agent, config, rng
        self.network = agent.network
        self.optimizer = torch.optim.Adam(self.network.parameters(), eps=1e-5, fused=True)
        self.progress = 0.0  # the share of the run that is done
        self.steps = 0  # that the run has learned from
        self._memory = np.zeros(
            (config.learning.games * agent.game.players, agent.memory_size), "f4"
        )

    def choose(self, decisions: Decisions) -> ndarray:
        """Return a legal action for each row of `decisions`.

        By default it samples from the network. It notes each `value`, and each action's
        log-probability as `log_chance`.
        """
        scores, decisions.notes["value"] = self.look(decisions)
        actions, decisions.notes["log_chance"] = draw(scores, decisions.action_mask, self.rng)
        return actions

    def learn(self, experience: Experience) -> Mapping[str, float]:
        """Improve the network from one rollout's `experience`. Return metrics to log, by name."""
        raise NotImplementedError

    def look(self, decisions: Decisions) -> tuple[ndarray, ndarray]:
        """Return the logits (rows x actions) and the values (rows) for `decisions`.

        This also advances any memory, so call it only once for each set of decisions.
        """
        memory = []
        if self.agent.memory_size:
            self._memory[decisions.slot[decisions.is_first]] = 0
            decisions.notes["memory"] = self._memory[decisions.slot]
            memory = [decisions.notes["memory"]]
        scores, values, *after = self.agent.predict(
            decisions.inputs, decisions.action_mask, *memory
        )
        if after:
            self._memory[decisions.slot] = after[0]
        return scores, values

    def minibatches(self, experience: Experience) -> Iterator[ndarray]:
        """Yield the row indices of each minibatch in one epoch over `experience`."""
        in_order = bool(self.agent.memory_size)
        return experience.minibatches(self.config.learning.minibatch, self.rng, in_order=in_order)

    def descend(self, loss: Tensor) -> None:
        """Take one step of the optimiser on `loss`, with clipped gradients."""
        self.optimizer.zero_grad()
        loss.backward()
        self.step_optimizer()

    def step_optimizer(self) -> None:
        """As `descend`, but with the gradients that the weights already have."""
        self.optimizer.param_groups[0]["lr"] = self.learning_rate
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
        self.optimizer.step()

    @property
    def playing_network(self) -> nn.Module:
        """The network that the run evaluates and saves."""
        return self.network

    def between(self, first: float, final: float) -> float:
        """Return the current value of a linear schedule that goes from `first` to `final`."""
        return first + self.progress * (final - first)

    @property
    def learning_rate(self) -> float:
        """The learning rate at this point of the run."""
        settings = self.config.learning
        return self.between(settings.learning_rate, settings.final_learning_rate)

    def state(self) -> dict[str, Tensors]:
        """Return what the checkpoint stores: named groups of named NumPy arrays."""
        return {
            part: tensors_of(held) if isinstance(held, nn.Module) else _moments_of(held)
            for part, held in self._parts().items()
        }

    def load_state(self, saved: Mapping[str, Tensors]) -> None:
        """Restore the learner from `saved`, which an earlier `state` returned."""
        for part, held in self._parts().items():
            if isinstance(held, nn.Module):
                load_into(held, saved.get(part, {}))
            else:
                _load_moments(held, saved.get(part, {}))

    def _parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        kinds = nn.Module, torch.optim.Optimizer
        parts = {name: held for name, held in vars(self).items() if isinstance(held, kinds)}
        return {"weights" if name == "network" else name: held for name, held in parts.items()}


def draw(scores: ndarray, masks: ndarray, rng: np.random.Generator) -> tuple[ndarray, ndarray]:
    """A legal action from each row's softmax, and the logarithm of its probability."""
    actions, logs = np.zeros(len(masks), np.int64), np.empty(len(masks), np.float32)
    scores = np.ascontiguousarray(scores)
    compiled(_draw)(scores, masks, rng.random(len(masks)), actions, logs)
    if not np.isfinite(logs).all():
        raise NotFiniteError("the network's outputs overflow")
    return actions, logs


def _draw(scores: ndarray, masks: ndarray, draws: ndarray, actions: ndarray, logs: ndarray) -> None:
    """`scores` and `masks` are rows x actions, and the others have a number for each row."""
    for row in range(len(masks)):
        score, mask = scores[row], masks[row]
        highest, total = -np.inf, 0.0
        for action in range(len(mask)):
            if mask[action]:
                highest = max(highest, score[action])
        for action in range(len(mask)):
            if mask[action]:
                total += np.exp(score[action] - highest)
        remaining = draws[row] * total
        for action in range(len(mask)):
            if mask[action]:
                actions[row] = action
                remaining -= np.exp(score[action] - highest)
                if remaining < 0:
                    break
        logs[row] = score[actions[row]] - highest - np.log(total)


def _moments_of(optimizer: torch.optim.Optimizer) -> Tensors:
    return {
        f"{index}.{name}": moment.cpu().numpy().copy()
        for index, moments in optimizer.state_dict()["state"].items()
        for name, moment in moments.items()
    }


def _load_moments(optimizer: torch.optim.Optimizer, moments: Tensors) -> None:
    saved = optimizer.state_dict()
    for key, array in moments.items():
        index, name = key.split(".")
        saved["state"].setdefault(int(index), {})[name] = torch.tensor(array)
    optimizer.load_state_dict(saved)
