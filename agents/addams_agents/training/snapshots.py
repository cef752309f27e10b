"""From a network in training to a policy that plays and can be saved, and back."""

import abc
import copy
import functools
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from addams_agents.errors import NotFiniteError
from addams_agents.policies.network import Network
from addams_agents.policies.scoring import Scored
from addams_agents.policies.weights import Tensors
from addams_agents.training.agent import Agent
from addams_agents.training.networks import CLUE_GAIN, load_into, tensors_of
from addams_env import BasePolicy
from addams_env.support.extras import import_extra

_HEAD = ("head.weight", "head.bias")


class Snapshot(NamedTuple):
    """A network at one moment."""

    policy: BasePolicy
    tensors: Tensors  # from which its `Converter` makes it again


class Converter(abc.ABC):
    """Each kind of stored policy has a subclass."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def snapshot(self, tensors: Tensors) -> Snapshot:
        """From weights as `to_stored` gives them."""
        return Snapshot(self.policy(tensors), tensors)

    def start_from(self, tensors: Tensors) -> None:
        """Give the network a stored policy's weights."""
        load_into(self.agent.network, self.from_stored(tensors))

    @abc.abstractmethod
    def policy(self, tensors: Tensors) -> BasePolicy: ...

    def to_stored(self, tensors: Tensors) -> Tensors:
        return tensors

    def from_stored(self, tensors: Tensors) -> Tensors:
        return tensors


def converter_for(agent: Agent) -> Converter:
    return PlainConverter(agent) if agent.config.network.is_plain else OnnxConverter(agent)


class PlainConverter(Converter):
    """A perceptron without memory, as safetensors. It is stored without its critic."""

    def policy(self, tensors: Tensors) -> Network:
        agent = self.agent
        return Network(agent.game, agent.config.network.kind, tensors, threads=agent.threads)

    def to_stored(self, tensors: Tensors) -> Tensors:
        actor = {name: t for name, t in tensors.items() if not name.startswith("critic")}
        return self._scale_clues(actor, CLUE_GAIN)

    def from_stored(self, tensors: Tensors) -> Tensors:
        """They may be for another board, with other actions but the same clues."""
        own = tensors_of(self.agent.network)
        tensors = {name: t for name, t in own.items() if name.startswith("critic")} | tensors
        for name in _HEAD:
            if self.agent.has_clues and len(tensors[name]) != len(own[name]):
                clues = self.agent.reader.clue_count
                tensors[name] = np.concatenate([own[name][:-clues], tensors[name][-clues:]])
        return self._scale_clues(tensors, 1 / CLUE_GAIN)

    def _scale_clues(self, tensors: Tensors, factor: float) -> Tensors:
        for name in _HEAD:
            tensors[name] = tensors[name].copy()
            tensors[name][len(self.agent.game.action_names) :] *= factor
        return tensors


class OnnxConverter(Converter):
    """Any other network. It plays in torch, and is saved as ONNX."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._export = import_extra("addams_agents.policies.onnx_export", "onnx")

    def policy(self, tensors: Tensors) -> Scored:
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise NotFiniteError("the network holds values that aren't finite numbers")
        game, memory_size = self.agent.game, self.agent.memory_size
        actor = _Actor(self.agent.network, tensors)
        exporter = functools.partial(self._export.to_onnx, actor, game, memory_size)
        return Scored(game, actor.score, memory_size, False, exporter)

    def require_faithful(self) -> None:
        """Refuse a network whose file would play otherwise."""
        agent = self.agent
        actor = _Actor(agent.network, tensors_of(agent.network))
        content = self._export.to_onnx(actor, agent.game, agent.memory_size)
        self._export.require_same_scores(content, actor.score, agent.game)


class _Actor(nn.Module):
    """A copy of a network on the CPU, with these weights and without its values."""

    def __init__(self, network: nn.Module, tensors: Tensors) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu().requires_grad_(False)
        load_into(self.network, tensors)
        self.eval()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        scores, _, *memory = self.network(*inputs)
        return scores, *memory

    def score(self, seen: ndarray, masks: ndarray, memory: ndarray) -> tuple[ndarray, ndarray]:
        given = [torch.tensor(seen).float(), torch.tensor(masks).bool()]
        scores, *after = self(*given, *[torch.tensor(memory)] * bool(memory.shape[1]))
        return scores.numpy(), after[0].numpy() if after else memory
